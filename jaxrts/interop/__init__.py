"""The rest of the microRTS ecosystem: RL environments, the Java engine's sockets, bots and maps.

`vec_env`, `microrts_ai` and `parallel_env` are modules of their own, which need extras.
"""

from jaxrts.games.tron.referee import referee_tron
from jaxrts.interop.environment import GridNet, gridnet
from jaxrts.interop.official_maps import import_maps
from jaxrts.interop.referee import versus
from jaxrts.interop.server import Server

__all__ = [
    "GridNet",
    "Server",
    "gridnet",
    "import_maps",
    "referee_tron",
    "versus",
]
