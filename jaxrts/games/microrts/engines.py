"""Chooses the engine that plays a unit table on this machine."""

import importlib.util

from jaxrts.compute import backend, gpu, internals
from jaxrts.errors import InputError
from jaxrts.games.microrts.units import MAX_RANGE, MOBILE, PRODUCTS, Kind, UnitTable
from jaxrts.io import files

ENGINES = "auto", "kernel", "arrays"
UNTRIED = "on a GPU it is untried, and plays only when the engine `kernel` is named"


def kernel_obstacle() -> str | None:
    """Why `auto` cannot take the kernel, or None. It starts JAX's backend, but imports no Numba."""
    for package in ("numba", "llvmlite"):
        if importlib.util.find_spec(package) is None:
            return f"{package} is not installed"
    if gpu.is_default():
        return UNTRIED
    if not backend.on_cpu():
        return "it runs on a CPU, and JAX's default backend is an accelerator"
    return internals.ffi_obstacle()


def arrays_obstacle(table: UnitTable) -> str | None:
    """Why the array engine cannot play the table exactly, or None."""
    if table.reach > MAX_RANGE:
        shooter = max(MOBILE, key=lambda kind: table[kind].attack_range)
        return f"{shooter.label}'s attack range ({table.reach}) is above {MAX_RANGE}"
    # Its cycle completes attacks last and together, which is exact only if they are the quickest.
    attacker = max(MOBILE, key=lambda kind: table[kind].attack_time)
    others = {f"{kind.label}'s move time": table[kind].move_time for kind in MOBILE}
    others |= {f"{kind.label}'s build time": table[kind].build_time for kind in PRODUCTS}
    others["Worker's harvest time"] = table[Kind.WORKER].harvest_time
    for name, cycles in others.items():
        if cycles <= table[attacker].attack_time:
            return (
                f"{attacker.label}'s attack time ({table[attacker].attack_time}) is not shorter "
                f"than {name} ({cycles})"
            )
    return None


def check_name(engine: str) -> str:
    """Returns `engine`, or refuses it if it is not one of `ENGINES`."""
    if not isinstance(engine, str) or engine not in ENGINES:
        raise InputError(f"the engine is auto, kernel or arrays, not {files.quoted(engine)}")
    return engine


def check_engine(engine: str, table: UnitTable) -> None:
    """Refuses an engine that cannot play the table here.

    JAX's backend is left unstarted unless the answer depends on it.
    """
    if check_name(engine) == "kernel" or arrays_obstacle(table):
        choose_engine(engine, table)


def choose_engine(engine: str, table: UnitTable) -> str:
    """The engine that plays the table: the one named or, for `auto`, the kernel if it can run."""
    if check_name(engine) == "arrays":
        if obstacle := arrays_obstacle(table):
            raise InputError(f"the array engine cannot play this unit table: {obstacle}")
        return "arrays"
    if (missing := kernel_obstacle()) is None:
        return "kernel"
    if engine == "kernel" and missing == UNTRIED:
        return "kernel"
    if engine == "kernel":
        raise InputError(f"the kernel cannot run here: {missing}")
    if obstacle := arrays_obstacle(table):
        raise InputError(
            f"only the kernel plays this unit table, since {obstacle}; "
            f"and the kernel cannot run here: {missing}"
        )
    return "arrays"
