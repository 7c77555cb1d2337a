"""Chooses the engine that plays a unit table on this machine."""

from jaxrts.compute.engines import UNTRIED, check_name, kernel_obstacle
from jaxrts.errors import InputError
from jaxrts.games.microrts.units import MAX_RANGE, MOBILE, PRODUCTS, Kind, UnitTable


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
