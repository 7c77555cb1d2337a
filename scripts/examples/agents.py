"""A scripted agent of your own: one Worker mines, another builds a Barracks, and the rest attack.

jaxrts match scripts/examples/agents.py:rush biased
jaxrts match 'scripts/examples/agents.py:rush(miners=2)' light_rush --map basesWorkers16x16A
"""

from jax import Array

from jaxrts.games.microrts import Kind, PlayerView, RuleAgent


def rules(miners: Array, view: PlayerView) -> list[Array]:
    workers, base, barracks = view.own(Kind.WORKER), view.own(Kind.BASE), view.own(Kind.BARRACKS)
    mining = view.oldest(workers, miners) & base.any() & view.minerals.any()
    builder = view.oldest(workers & ~mining) & ~barracks.any() & (workers.sum() > miners + 3)
    army = view.own() & ~mining
    return [
        view.attack(view.own()),
        view.produce(barracks, Kind.LIGHT),
        view.produce(base & (workers.sum() < 8), Kind.WORKER),
        view.produce(builder, Kind.BARRACKS),
        view.harvest(mining),
        view.return_load(mining),
        view.walk_toward(mining & view.loaded, base),
        view.walk_toward(mining & ~view.loaded, view.minerals),
        view.walk_toward(army, view.enemy()),
    ]


def rush(miners: int = 1) -> RuleAgent:
    return RuleAgent(rules, miners)
