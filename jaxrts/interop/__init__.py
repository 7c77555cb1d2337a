"""The rest of the microRTS ecosystem: RL environments, the Java engine's sockets, bots and maps.

`vec_env`, `microrts_ai` and `parallel_env` are modules of their own, which need extras.
"""

from jaxrts.interop.environment import REWARDS, EnvState, GridNet, Info, TimeStep, gridnet
from jaxrts.interop.official_maps import import_maps
from jaxrts.interop.referee import JAVA_BOTS, VersusResult, versus
from jaxrts.interop.server import Server
from jaxrts.interop.tron_referee import Verdict, referee_tron

__all__ = [
    "JAVA_BOTS",
    "REWARDS",
    "EnvState",
    "GridNet",
    "Info",
    "Server",
    "TimeStep",
    "Verdict",
    "VersusResult",
    "gridnet",
    "import_maps",
    "referee_tron",
    "versus",
]
