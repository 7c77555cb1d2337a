import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxrts import InputError
from jaxrts.experiments.strategy.evolve import _genome
from jaxrts.games.microrts.policies.plans import lattice, plan
from jaxrts.learners import case_based, genetic, hierarchical_ucb
from jaxrts.learners import dynamic_scripting as scripting

GENOME, ONE = _genome(), np.ones(1)
KEYS = jax.random.split(jax.random.key(0), 300)
BREED = jax.jit(jax.vmap(genetic.breed, (0, None, None, None)))


@pytest.fixture(scope="module")
def population():
    genes = np.array(jax.jit(jax.vmap(genetic.draw, (0, None)))(KEYS[:2], GENOME))
    reached = np.isin(np.arange(20), [[0, 1, 4]])
    return genetic.init(jnp.asarray(genes), jnp.array([0.5, 0.5]), jnp.stack([reached] * 2))


def children(population, operator):
    rates = tuple(np.eye(4)[operator].tolist())
    born = np.asarray(BREED(KEYS, population, GENOME, genetic.Constants(rates)))
    plan(np.moveaxis(born, 0, -1))  # Every child is a valid plan.
    differences = born[:, None] != np.asarray(population.genes)
    nearest = differences.sum(axis=(2, 3)).argmin(axis=1)
    return born, differences, np.asarray(population.genes)[nearest]


@pytest.mark.slow
def test_crossover_takes_each_stretch_between_shared_states_from_one_parent(population):
    _, differences, _ = children(population, genetic.CROSSOVER)
    stretches = np.split(differences, [1, 4], axis=2)
    sources = np.stack([~part.any(axis=(2, 3)) for part in stretches], axis=1)
    assert sources.any(axis=2).all()
    assert len(np.unique(sources[..., 0], axis=0)) == 8


@pytest.mark.parametrize("operator", [genetic.REPLACE, genetic.SHIFT])
@pytest.mark.slow
def test_mutations_keep_builds_and_unreached_states(population, operator):
    born, _, parents = children(population, operator)
    changed = born != parents
    assert set(np.flatnonzero(changed.any(axis=(0, 2)))) == {0, 1, 4}
    assert not changed[..., lattice.BUILD].any()
    assert changed[..., lattice.ATTACKS].any() == (operator == genetic.REPLACE)
    if operator == genetic.SHIFT:
        assert abs(born - parents).max() == 5


def test_randomising_draws_every_allowed_build(population):
    born, _, _ = children(population, genetic.RANDOMISE)
    for stage, allowed in enumerate(lattice.successors() >= 0):
        assert set(born[:, stage, lattice.BUILD]) == set(np.flatnonzero(allowed))


def test_crowding_replaces_the_similar_member_and_the_best_is_kept(population):
    child, reached = population.genes[1].at[0, 0].add(1), population.reached[0]
    told = jax.vmap(lambda key: genetic.tell(key, population, child, 0.1, reached))(KEYS)
    assert (told.fitness[:, 1] == 0.1).mean() == pytest.approx(7 / 8, abs=0.06)
    assert (told.best == population.best).all() and (told.best_fitness == 0.5).all()


def test_the_fitter_of_two_members_is_the_parent_seven_times_in_eight(population):
    ranked = genetic.init(population.genes, jnp.array([0.2, 0.7]), population.reached)
    _, _, parents = children(ranked, genetic.SHIFT)
    assert (ranked.best == ranked.genes[1]).all()
    assert (parents == ranked.best).all(axis=(1, 2)).mean() == pytest.approx(7 / 8, abs=0.06)


def test_a_child_fitter_than_all_becomes_the_best(population):
    child = population.genes[1].at[0, 0].add(1)
    told = genetic.tell(KEYS[0], population, child, 0.75, population.reached[0])
    assert (told.best == child).all() and told.best_fitness == 0.75


def test_fitness_puts_every_win_above_every_loss():
    won, share, lasted = np.array([[1, 0.3, 1], [1, 0.9, 1], [0, 0.9, 1], [0, 0.4, 0.5]]).T
    np.testing.assert_allclose(genetic.fitness(won > 0, share, lasted), [0.5, 0.9, 0.5, 0.2])


@pytest.mark.parametrize(
    ("before", "result", "after"),
    [
        ([100, 100, 100, 0], (True, 0.8, 0.6), [164, 68, 68, 0]),
        ([100, 100, 100, 0], (False, 0.3, 0.4), [54.5, 122.75, 122.75, 0]),
        ([100, 100, 100, 0], (True, 0.1, 0.5), [100, 100, 100, 0]),  # A win is never penalised.
        ([100, 100, 100, 0], (False, 0.9, 0.5), [100, 100, 100, 0]),
        ([100, 30, 170, 0], (True, 0.8, 0.6), [164, 25, 111, 0]),
        ([100, 100, 0, 0], (True, 1, 1), [175, 25, 0, 0]),
        ([100, 0, 0, 0], (False, 0, 0), [100, 0, 0, 0]),
    ],
)
def test_dynamic_scripting_moves_a_weight_and_keeps_the_sum(before, result, after):
    weights = scripting.update(jnp.array(before, jnp.float32), 0, *result)
    np.testing.assert_allclose(weights, after, atol=1e-3)


def test_dynamic_scripting_draws_in_proportion():
    dice = (jnp.arange(400) + 0.5) / 400
    drawn = jax.vmap(scripting.choose, (None, 0))(jnp.array([0.0, 100, 0, 300, 0]), dice)
    assert np.bincount(drawn, minlength=5).tolist() == [0, 100, 0, 300, 0]


def test_cat_explores_by_uses_and_then_follows_the_nearest_cases():
    cases, allowed = case_based.init(4, 1), jnp.array([True, False, True])
    here, there, played = jnp.zeros(1), jnp.full(1, 9.0), []
    for _ in range(6):
        played.append(tactic := int(case_based.choose(cases, allowed, here, 0.9)))
        cases, _ = case_based.update(cases, here, tactic, 0.3 * tactic, 0.1)
    assert played == [2, 0] * 3 and cases.uses.tolist() == [3, 3, 0, 0]
    assert cases.performance[0] == pytest.approx(0.35)
    cases, _ = case_based.update(cases, there, 0, 1.0, 1.0)
    near = case_based.Constants(neighbours=2)
    assert [case_based.choose(cases, allowed, at, 0.0, near) for at in (here, there)] == [2, 0]
    assert case_based.choose(cases, allowed, here, 0.0) == 0  # The third neighbour did best.
    cases, fitted = case_based.update(cases, there, 2, 1.0, 1.0)
    assert fitted and not case_based.update(cases, there + 1, 2, 1.0, 1.0)[1]


def test_a_case_keeps_the_mean_of_its_performances():
    cases = case_based.init(4, 1)
    for score in (0.9, 0.0, 0.3):
        cases, _ = case_based.update(cases, jnp.zeros(1), 0, score, score)
    assert cases.performance[0] == pytest.approx(0.4)


def test_ucb_takes_the_best_build_before_the_best_opener():
    elements = hierarchical_ucb.number([["a", "x"], ["a", "y"], ["b", "x"], ["b", "y"]])
    counts = hierarchical_ucb.init(6)
    for strategy, won in [(0, False)] * 3 + [(2, False), (3, True), (3, False)]:
        counts = hierarchical_ucb.update(counts, elements[strategy], won)
    assert counts.wins.tolist() == [0, 0, 0, 1, 0, 1] and counts.games == 6
    assert counts.losses.tolist() == [3, 3, 0, 2, 1, 1]
    masks = jnp.array([[1, 1, 1, 1], [1, 1, 1, 0], [1, 1, 0, 0]], bool)
    assert [hierarchical_ucb.choose(counts, elements, mask) for mask in masks] == [3, 2, 1]


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: case_based.choose(case_based.init(4, 2), ONE > 0, ONE, 0.5), "description"),
        (lambda: case_based.update(case_based.init(4, 2), ONE, 0, 1, 1), "description"),
        (lambda: genetic.init(np.ones((2, 3, 4)), ONE, np.ones((2, 3))), "fitness"),
        (lambda: genetic.init(np.ones((1, 3, 4)), ONE, np.ones((1, 1))), "reached"),
        (lambda: hierarchical_ucb.choose(hierarchical_ucb.init(2), np.eye(2), ONE > 0), "allowed"),
    ],
)
def test_shapes_that_would_broadcast_are_refused(call, cause):
    with pytest.raises(InputError, match=f"{cause}.* shape"):
        call()


def test_ucb_values_follow_mcraves_formula():
    counts = hierarchical_ucb.Counts(jnp.array([28, 58, 0, 2]), jnp.array([27, 37, 0, 0]), 150)
    cube = hierarchical_ucb.values(counts)
    np.testing.assert_allclose(cube, [1.0760, 1.0830, np.inf, np.inf], atol=1e-4)
    square = hierarchical_ucb.values(counts, hierarchical_ucb.Constants(0.5, unbeaten=False))
    np.testing.assert_allclose(square, [0.9359, 0.9353, np.inf, 3.2384], atol=1e-4)


def test_builds_do_not_share_the_counts_of_equal_names():
    elements = hierarchical_ucb.number([["a", "x"], ["a", "y"], ["b", "x"]])
    assert elements.tolist() == [[0, 1], [0, 2], [3, 4]]
