import numpy as np
import pytest

from jaxrts import InputError, combat
from jaxrts.combat.combats import Board, Combat, Combats, Fighter, Pending
from jaxrts.combat.spatial import learned_correction
from jaxrts.game import join, take
from jaxrts.games.microrts import Kind, Map, Unit, parse_map

WORKER, LIGHT, HEAVY, RANGED = range(4)


def fight(*fighters):
    return Combat("game", 100, 150, "ARMY_DESTROYED", fighters, Board(8, 8, frozenset()))


@pytest.mark.parametrize(
    ("row", "horizon", "winner", "frames"),
    [
        ("H0 R1", np.inf, 0, 5),
        ("W0 W1", np.inf, -1, 5),
        ("W0 . . R1", np.inf, 1, 5),
        ("W0 . . R1", 4, -1, 4),
        # The Light steps off the Heavy's first aim at 16, and is hit by the second blow.
        ("H0 . . L1", np.inf, 0, 22),
        ("W0 . .", np.inf, 0, 0),
    ],
)
def test_duels_worked_by_hand(row, horizon, winner, frames):
    found = combat.spatial(combat.deploy(parse_map(f"banks 0 0\n{row}")), np.float32(horizon))
    assert (found.winner, found.frames, found.stalemate) == (winner, frames, False)


def test_orders_under_way_decide_a_duel_whatever_else_is_in_the_batch():
    first, second = Fighter(0, WORKER, 0, 0, 1, None), Fighter(1, WORKER, 1, 0, 1, None)
    striking = first._replace(pending=Pending(True, 1, 0, 102))
    dodging = second._replace(pending=Pending(False, 2, 0, 101))
    crowd = [Fighter(army, HEAVY, 7 * army, y, 4, None) for army in (0, 1) for y in range(3)]
    fights = [fight(first, second), fight(striking, second), fight(striking, dodging)]
    found = combat.spatial(combat.deploy([*fights, fight(*crowd)]))
    assert found.winner[:3].tolist() == [-1, 0, 0]
    # The dodged blow misses. The first steps from 2 to 12, out of the second's aim, and strikes.
    assert found.frames[:3].tolist() == [5, 2, 17]


def test_the_correction_learns_what_the_model_gets_wrong_but_respects_the_horizon():
    worker, heavy = Fighter(0, WORKER, 0, 0, 1, None), Fighter(1, HEAVY, 1, 0, 4, 105)
    upsets = Combats(combat.microrts_roster(), [fight(worker, heavy)] * 2)
    units, horizon = combat.deploy(upsets.combats), np.float32([np.inf, 3])
    assert combat.spatial(units, horizon).winner.tolist() == [1, -1]
    corrected = combat.spatial(units, horizon, correction=learned_correction(upsets, 0))
    assert corrected.survivors.sum(axis=1).tolist() == [[1, 1], [0, 1]]


def test_what_cannot_be_deployed_is_refused():
    horde = tuple(Unit(Kind.WORKER, 0, *divmod(n, 20), 1) for n in range(257))
    with pytest.raises(InputError, match="257 units: the limit for positions is 256"):
        combat.deploy(Map(20, 20, horde))
    with pytest.raises(InputError, match="only combats of microRTS"):
        combat.deploy([fight()._replace(board=None)])


def test_a_wrong_shape_is_refused():
    units = combat.deploy(parse_map("banks 0 0\nW0 W0 R1"))
    with pytest.raises(InputError, match="the units must be"):
        combat.spatial(units._replace(hp=units.hp[:, :1]))
    with pytest.raises(InputError, match="the horizon must be"):
        combat.spatial(units, np.ones(2))


def test_a_wide_batch_ends_as_its_parts_do():
    dice = np.random.default_rng(0)

    def army(side):
        rows = dice.integers(0, [4, 8, 8], (dice.integers(1, 4), 3)).tolist()
        return [Fighter(side, *row, 4, None) for row in rows]

    units = combat.deploy([fight(*army(0), *army(1)) for _ in range(600)])
    parts = [combat.spatial(take(units, slice(at, at + 300))) for at in (0, 300)]
    for wide, narrow in zip(combat.spatial(units), join(parts), strict=True):
        np.testing.assert_array_equal(wide, narrow)
