import jax
import numpy as np
import pytest

from jaxrts import InputError, combat
from jaxrts.combat import Armies, Parameters
from jaxrts.combat.combats import Combat, Combats, Fighter
from jaxrts.combat.learning import borda, learned_dpf

MODELS = combat.sustained, combat.decreased, combat.lanchester
SOLDIER, GUNNER, PLANE, BOMBER = np.eye(4)
"""The soldier and the bomber hit the ground, the plane the air, and the gunner both."""
HITS = np.array([[1, 1, 0, 0], [1, 1, 1, 1], [0, 0, 1, 1], [1, 1, 0, 0]], np.float32)
UNITS = Parameters(
    np.full(4, 10, np.float32), np.arange(4) > 1, HITS, np.tile(np.float32([1, 2, 3, 4]), (3, 1))
)


def fight(model, first, second, horizon=np.inf):
    found = model(UNITS, Armies(np.stack([first, second])), horizon)
    return (
        found.survivors.tolist(),
        pytest.approx(float(found.frames), rel=1e-3),
        bool(found.stalemate),
    )


@pytest.mark.parametrize(
    ("model", "left", "frames"),
    [
        (combat.sustained, 4, 6),
        (combat.decreased, 4, 2 + 2 + 2.5),
        (combat.lanchester, 4, 10 * np.arctanh(3 / 5)),
    ],
)
def test_five_against_three(model, left, frames):
    assert fight(model, 5 * SOLDIER, 3 * SOLDIER) == ([[left, 0, 0, 0], [0] * 4], frames, False)
    assert fight(model, 3 * SOLDIER, 5 * SOLDIER)[0] == [[0] * 4, [left, 0, 0, 0]]


@pytest.mark.parametrize("model", MODELS)
def test_the_edges(model):
    assert fight(model, 3 * SOLDIER, 3 * SOLDIER)[0] == [[0] * 4] * 2
    assert fight(model, SOLDIER, PLANE) == ([[1, 0, 0, 0], [0, 0, 1, 0]], 0, True)
    assert fight(model, 2 * BOMBER, 9 * SOLDIER) == ([[0, 0, 0, 2], [0] * 4], 45, False)
    assert fight(model, 2 * BOMBER, 9 * SOLDIER, 22.0) == ([[0, 0, 0, 2], [5, 0, 0, 0]], 22, False)
    assert fight(model, 0 * PLANE, PLANE) == ([[0] * 4, [0, 0, 1, 0]], 0, False)
    survivors, _, stalemate = fight(model, 9 * SOLDIER, SOLDIER + PLANE)
    if model is combat.sustained:  # The dead soldier fires on, as long as its army lasts.
        assert survivors == [[0] * 4, [0, 0, 1, 0]]
    else:
        assert survivors == [[9, 0, 0, 0], [0, 0, 1, 0]] and stalemate


@pytest.mark.parametrize("model", MODELS)
def test_losses_follow_the_target_order(model):
    (first, second), _, _ = fight(model, 6 * SOLDIER + 2 * GUNNER, 6 * SOLDIER)
    assert first[1] == 0 < first[0] and not any(second)


def test_dual_attackers_clear_one_layer_after_the_other():
    assert fight(combat.sustained, 4 * GUNNER, SOLDIER + PLANE)[:2] == ([[0, 4, 0, 0], [0] * 4], 5)
    assert fight(combat.sustained, GUNNER + 4 * SOLDIER, SOLDIER + 2 * PLANE)[1] == 20


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.slow
def test_a_batch_of_starcraft_fights_is_sound_and_equals_vmap(model):
    units, dice = combat.starcraft_roster().parameters, np.random.default_rng(0)
    count = dice.integers(1, 9, (2, 40, 64)) * (dice.random((2, 40, 64)) < 0.06)
    found = model(units, Armies(count))
    assert (found.survivors >= 0).all() and (found.survivors <= count).all()
    assert np.isfinite(found.frames).all() and found.stalemate.any()
    each = jax.vmap(lambda one: model(units, Armies(one)).survivors, -1, -1)(count)
    np.testing.assert_array_equal(each, found.survivors)


def test_starcrafts_damage_depends_on_layer_and_size():
    roster = combat.starcraft_roster()
    dpf = roster.parameters.dpf
    vulture, dragoon, zealot, wraith = map(
        roster.find, ["vulture", "Protoss Dragoon", "ZEALOT", "Terran_Wraith"]
    )
    found = [dpf[vulture, dragoon], dpf[dragoon, zealot], dpf[dragoon, wraith], dpf[zealot, wraith]]
    assert found == pytest.approx([5 / 30, 10 / 30, 20 / 30, 0])
    assert roster.parameters.hp[zealot] == 160


def test_learning_from_kills():
    rows = [(0, 1, 4, None)] * 2 + [(0, 2, 4, None), (1, 0, 1, 10), (1, 3, 6, 14), (1, 1, 4, None)]
    fighters = tuple(Fighter(army, kind, 0, 0, hp, died) for army, kind, hp, died in rows)
    found = Combats(combat.microrts_roster(), [Combat("g", 5, 20, "PEACE", fighters)])
    dpf = learned_dpf(found)
    assert dpf[1:3, [0, 3]].ravel() == pytest.approx([1 / 3 / 5, 6 / 3 / 4] * 2)
    assert dpf[0, 0] == pytest.approx(0.2)
    worker, light, heavy, ranged = borda(found)[1]
    assert (worker, ranged, light) == (2, 1, 0) and heavy < 0


def test_similarity():
    count = np.stack([5 * SOLDIER, 2 * PLANE + GUNNER])
    assert combat.similarity(count, count * [[1], [0]], np.stack([3 * SOLDIER, PLANE])) == 1 - 3 / 8


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        ("marines", "Terran_Marine"),
        ("Zergling", "Zerg_Zergling"),
        ("zerg zerglings", "Zerg_Zergling"),
        ("SCVs", "Terran_SCV"),
        ("sunken colonies", "Zerg_Sunken_Colony"),
        ("Heavies", "Heavy"),
        ("marin", None),
        ("lings", None),
    ],
)
def test_a_type_is_found_as_people_type_it(typed, name):
    rosters = combat.starcraft_roster(), combat.microrts_roster()
    found = [own.names[own.find(typed)] for own in rosters if own.find(typed) is not None]
    assert found == ([name] if name else [])


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        ((UNITS, Armies(np.ones((4, 2)))), r"the armies must be \[2, 4, \*batch\].*\(4, 2\)"),
        ((UNITS, Armies(np.ones((2, 4, 3)), np.ones((2, 4)))), "the armies must be"),
        ((UNITS, Armies(np.ones((2, 4))), np.ones(2)), "the horizon must be"),
        ((UNITS._replace(dpf=HITS[:1]), Armies(np.ones((2, 4)))), "the parameters must be"),
    ],
)
def test_a_wrong_shape_is_refused(model, arguments, error):
    with pytest.raises(InputError, match=error):
        model(*arguments)


@pytest.mark.parametrize(
    "shapes", [[(4, 2)] * 3, [(2, 4), (2, 1), (2, 4)], [(2, 2, 2), (2, 2, 2), (2, 2)]]
)
def test_similarity_refuses_unlike_shapes(shapes):
    with pytest.raises(InputError, match="count, predicted and actual must be"):
        combat.similarity(*map(np.ones, shapes))
