"""What every game owes to the `Game` protocol. A new game adds a line to `CASES`."""

from typing import Any, NamedTuple

import jax
import numpy as np
import pytest

import jaxrts
from jaxrts import NO_ORDER, Ending, Orders, take
from jaxrts.games import tron
from jaxrts.games.tron.state import from_maps
from tests.games.microrts import lockstep
from tests.games.microrts.lockstep import GAMES, KEYS, SEATS, assert_same, each


class Case(NamedTuple):
    game: jaxrts.Game
    starts: Any
    """A function from a seed and a cycle limit to `GAMES` different positions of one size."""
    policy: Any
    """A function from a seed to a policy with parameters for each game."""
    clashes: bool = True
    """Whether a player's own orders can clash."""


def tron_starts(seed, limit=3000):
    return from_maps(
        [tron.random_map(32, 32, walls=0, seed=n + GAMES * seed) for n in range(GAMES)], limit
    )


def tron_policies(seed):
    dice = np.random.default_rng(seed).normal(size=(4, GAMES))
    return tron.steering(*(dice + np.array([[2], [0], [-2], [0]])))


CASES = {
    "microrts": Case(
        lockstep.STOCK,
        lambda seed, limit=3000: lockstep.states_of(lockstep.scenarios(seed), limit),
        lockstep.varied_weights,
    ),
    "tron": Case(tron.Tron(), tron_starts, tron_policies, clashes=False),
}


@pytest.fixture(params=CASES)
def case(request):
    return CASES[request.param]


@pytest.fixture
def game(case):
    return case.game


@pytest.fixture
def policy(case):
    return case.policy(0)


@pytest.fixture
def state(case, game, policy):
    """Games under way, of which some are over."""
    state = game.playout(case.starts(0), policy, KEYS, np.arange(GAMES, dtype=np.int32))
    assert 0 < game.status(state).running.sum() < GAMES
    return state


def ranked(orders):
    """The orders with ranks from 1 to U, last cell first."""
    rank = np.arange(len(orders.order), 0, -1, dtype=np.int32)
    return Orders(orders.order, np.broadcast_to(rank[:, None], orders.order.shape))


def random_legal(game, state, player):
    legal = np.asarray(game.legal(state, player))
    order = (np.random.default_rng(0).random(legal.shape) * legal).argmax(axis=1)
    return np.where(legal.any(axis=1), order, NO_ORDER).astype(np.int32)


def test_the_game_is_a_hashable_pytree_without_leaves(game):
    assert jax.tree.leaves(game) == []
    assert {game: 1}[jax.tree.map(abs, game)] == 1
    assert isinstance(game.default_policy(), jaxrts.Policy)


def test_every_field_of_a_state_has_the_batch_last(state):
    assert {field.shape[-1] for field in jax.tree.leaves(state)} == {GAMES}
    assert_same(jaxrts.stack([take(state, 0), take(state, 1)]), take(state, slice(2)))


@pytest.mark.parametrize("player", [0, 1])
def test_each_acting_unit_has_a_legal_order_that_claims_nothing(game, state, player):
    acting, legal = np.asarray(game.acting(state, player)), np.asarray(game.legal(state, player))
    catalogue = game.catalogue(state)
    free = (catalogue.cell < 0) & (catalogue.cost == 0)
    assert acting.any() and not acting[:, ~np.asarray(game.status(state).running)].any()
    assert (legal.any(axis=1) == acting).all()
    assert ((legal & free[..., None]).any(axis=1) == acting).all()
    assert sorted(catalogue.listing) == list(range(legal.shape[1]))


@pytest.mark.parametrize("player", [0, 1])
def test_resolved_draws_respect_the_claims_and_can_be_committed(case, game, state, player):
    state = game.advance(state, KEYS)
    draws = random_legal(game, state, player)
    orders, claims = game.resolve(state, player, draws), jax.device_get(game.claims(state, player))
    catalogue = game.catalogue(state)
    for i, order in enumerate(np.asarray(orders.order).T):
        (units,) = np.nonzero(order != NO_ORDER)
        cells = [cell for cell in catalogue.cell[units, order[units]] if cell >= 0]
        assert units.tolist() == np.flatnonzero(draws[:, i] != NO_ORDER).tolist()
        assert len(set(cells)) == len(cells) and not claims.taken[cells, i].any()
        assert catalogue.cost[order[units]].sum() <= max(claims.funds[i], 0)
    kept = (orders.order == draws)[draws != NO_ORDER].mean()
    assert 0.5 < kept < 1 if case.clashes else kept == 1
    assert not game.acting(game.commit(state, player, ranked(orders)), player).any()


def test_committing_and_then_stepping_equals_stepping_with_the_orders(game, state):
    orders = ranked(game.resolve(state, 0, random_legal(game, state, 0)))
    nothing = ranked(Orders(np.full(orders.order.shape, NO_ORDER, np.int32)))
    direct = game.step(state, (orders, nothing), KEYS, each(0))
    committed = game.step(game.commit(state, 0, orders), (nothing, nothing), KEYS, each(0))
    assert (game.clock(direct) == game.clock(committed)).all()
    for player in (0, 1):
        assert (game.legal(direct, player) == game.legal(committed, player)).all()
        np.testing.assert_array_equal(
            game.evaluate(direct, player), game.evaluate(committed, player)
        )


def test_advancing_stops_as_soon_as_somebody_can_act(game, state):
    def waiting(state):
        acts = game.acting(state, 0).any(axis=0) | game.acting(state, 1).any(axis=0)
        return np.asarray(game.status(state).running & ~acts)

    for player in (0, 1):
        draws = np.where(SEATS == 0, random_legal(game, state, player), NO_ORDER)
        state = game.commit(state, player, ranked(game.resolve(state, player, draws)))
    advanced, before = game.advance(state, KEYS), waiting(state)
    assert before.any() and not waiting(advanced).any()
    assert ((game.clock(advanced) > game.clock(state)) == before).all()
    assert_same(take(advanced, ~before), take(state, ~before))


def test_nothing_changes_a_finished_game(case, game, policy):
    short, long = (game.playout(case.starts(1, n), policy, KEYS, each(99)) for n in (33, 3000))
    state = jaxrts.game.select(SEATS == 0, short, long)
    status = jax.device_get(game.status(state))
    assert {Ending.RUNNING, Ending.LIMIT, Ending.ELIMINATION} == set(status.ending.tolist())
    assert (status.winner[status.ending != Ending.ELIMINATION] == -1).all()
    units, codes, _ = game.legal(state, 0).shape
    orders = ranked(Orders(np.random.default_rng(1).integers(-2, codes, (units, GAMES), np.int32)))
    for after in (
        game.commit(state, 0, orders),
        game.advance(state, KEYS),
        game.step(state, (orders, orders), KEYS, SEATS),
        game.turn(state, policy, case.policy(1), KEYS, SEATS),
        game.playout(state, policy, KEYS, each(50)),
    ):
        assert_same(take(after, ~status.running), take(state, ~status.running))
    assert (game.status(game.without_limit(state)).ending != Ending.LIMIT).all()


def test_a_playout_lasts_its_cycles_and_can_be_taken_in_parts(game, state, policy):
    whole = game.playout(state, policy, KEYS, each(70))
    running, elapsed = game.status(whole).running, game.clock(whole) - game.clock(state)
    assert (elapsed[running] == 70).all() and (elapsed <= 70).all()
    assert_same(
        game.playout(game.playout(state, policy, KEYS, each(33)), policy, KEYS, each(37)), whole
    )


def test_the_evaluation_favours_the_winner(game, state):
    values, winner = np.stack([game.evaluate(state, p) for p in (0, 1)]), game.status(state).winner
    assert (abs(values) <= 1).all()
    (won,) = np.nonzero(winner >= 0)
    assert won.size and (values[winner[won], won] >= values[1 - winner[won], won]).all()


def test_a_game_depends_on_its_key_and_on_nothing_else_in_the_batch(game, state, policy):
    whole = game.playout(state, policy, KEYS, each(100))
    for index in (np.arange(GAMES)[::-1], each(5), np.arange(GAMES) % 7):
        part = game.playout(take(state, index), policy.take(index), KEYS[index], each(100))
        assert_same(part, take(whole, index))
    rekeyed = game.playout(state, policy, KEYS[::-1], each(100))
    assert (game.evaluate(rekeyed, 0) != game.evaluate(whole, 0)).sum() > GAMES // 8


def test_a_batch_can_have_two_axes_and_legacy_keys(game, state, policy):
    def folded(tree):
        return jax.tree.map(lambda field: field[..., :15].reshape(*field.shape[:-1], 3, 5), tree)

    legacy = np.asarray(jax.random.key_data(KEYS))[:15].reshape(3, 5, 2)
    expected = folded(game.playout(state, policy, KEYS, each(100)))
    assert_same(game.playout(folded(state), folded(policy), legacy, 100), expected)


def test_a_batch_can_be_a_single_game(game, state, policy):
    whole = game.playout(state, policy, KEYS, each(100))
    for i in range(4):
        assert_same(game.playout(take(state, i), take(policy, i), KEYS[i]), take(whole, i))


def test_vmap_over_the_first_axis_equals_the_batch(game, state, policy):
    def leading(tree):
        return jax.tree.map(lambda field: np.moveaxis(field, -1, 0), tree)

    mapped = jax.jit(jax.vmap(game.playout))(leading(state), leading(policy), KEYS)
    assert_same(mapped, leading(game.playout(state, policy, KEYS, each(100))))


def test_a_scan_of_turns_under_vmap_equals_the_batch_and_compiles_once(case, game):
    traces = []

    def twenty_turns(state, first, second, key, seat):
        traces.append(None)
        return jax.lax.scan(
            lambda s, _: (game.turn(s, first, second, key, seat), 0), state, length=20
        )[0]

    mapped = jaxrts.jit(jax.vmap(twenty_turns, (-1, -1, -1, 0, 0), -1))
    for seed in range(3):
        rest = case.policy(seed), case.policy(seed + 9), jaxrts.game_keys(seed, range(GAMES)), SEATS
        expected = start = case.starts(seed, 100 + seed)
        for _ in range(20):
            expected = game.turn(expected, *rest)
        assert_same(mapped(start, *rest), expected)
    assert len(traces) == 1
