import numpy as np
import pytest

from jaxrts.experiments.harness import Brief, Experience, Questions, estimators
from jaxrts.games.microrts import Kind, Verb
from jaxrts.games.microrts.events import UNKNOWN, Event


def taught(learner, kind, points, details, features, feedback):
    """The answers of two runs at every point, of which only the first has learned."""
    learner.begin(Brief(kind, points, [], [], np.zeros((2, len(points), 0), bool), details))
    zeros = np.zeros(len(features), int)
    learner.learn(Experience(zeros, zeros, np.array(features), zeros, np.array(feedback)))
    run, point = np.indices((2, len(points))).reshape(2, -1)
    return learner.act(Questions(run, point, None, None, True)).reshape(2, -1).tolist()


def test_the_base_rate_is_the_mean_result_with_one_draw_added():
    found = taught(estimators.BaseRate(), "prediction", ["game"], {}, [[]] * 3, [[1], [1], [0]])
    assert found == [[pytest.approx(2.5 / 4)], [0.5]]


@pytest.mark.parametrize(("given", "found"), [(2, 3), (5, 5)])
def test_the_observer_raises_a_range_but_never_lowers_it(given, found):
    shots = [
        Event(Kind.RANGED, Verb.ATTACK, UNKNOWN, cycles, distance, damage, UNKNOWN)
        for cycles, distance, damage in ((7, 1, 2), (7, 5, 4), (9, 4, UNKNOWN))
    ]
    fields = "attack_range", "min_damage", "max_damage", "attack_time"
    points, stock = [f"ranged.{field}" for field in fields], [given, 1, 1, 5]
    answers = taught(estimators.Observer(), "revision", points, {"given": stock}, shots, [[]] * 3)
    assert answers == [[found, 2, 4, 7], stock]
