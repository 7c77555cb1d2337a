import jax
import numpy as np
import pytest

from jaxrts import InputError, game_keys, play
from jaxrts.experiments import Arena, describe, match, parse_agent
from jaxrts.games.microrts import (
    Kind,
    MicroRTS,
    Verb,
    biased,
    bot,
    champion,
    decode_orders,
    expert,
    parse_map,
    scripted,
)
from jaxrts.interop.budgets import Budget, within
from jaxrts.runner import loop
from jaxrts.runner.matchups import Matchups, Outcomes
from jaxrts.search import guided_search, mcts
from jaxrts.search.guided import GuidedSearch
from jaxrts.search.kernel.host import guided

GAME, KEY = MicroRTS(engine="kernel"), jax.random.key(0)


def orders_of(agent, text):
    state = GAME.start(parse_map(text))
    return decode_orders(state, agent.act(GAME, state, 0, KEY))


@pytest.mark.parametrize(
    "text",
    [
        "champion(playouts=256)",
        "champion(samples=8, seconds=0.05)",
        "guided_search(scripts=[light_rush, expert(kite=0)], opponents=[biased], playouts=9)",
    ],
)
def test_the_text_reads_back(text):
    assert describe(parse_agent(text)) == text


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: guided_search([]), "number of scripts .* not 0"),
        (lambda: guided_search(expert(), mcts()), "opponents .* do not search"),
        (lambda: guided_search(expert(kite=[1, 2])), "same parameters in every game"),
        (lambda: champion(0), "playouts .* not 0"),
        (lambda: champion(samples=257), "samples .* not 257"),
        (
            lambda: match("champion", "biased", Arena("basesWorkers8x8A", engine="arrays"), 2),
            "needs the engine kernel",
        ),
    ],
)
def test_bad_input_is_refused(make, cause):
    with pytest.raises(InputError, match=cause):
        make()


def test_it_takes_the_java_engines_budget():
    assert describe(within(champion(), Budget(100, -1))) == "champion(seconds=0.09)"
    assert describe(within(champion(seconds=1), Budget(-1, 40))) == "champion(playouts=40)"


@pytest.mark.slow
def test_it_follows_the_script_that_does_better():
    idle, position = scripted(army=None), "K0 . . . . . . B1"
    options = {"opponents": expert(), "playout_cycles": 200}
    assert orders_of(guided_search(idle, **options), position)[0].verb == Verb.NONE
    found = orders_of(guided_search([idle, bot("heavy_rush")], **options), position)
    assert found[0].product == Kind.HEAVY


@pytest.mark.slow
def test_it_mends_the_order_of_a_unit_in_contact():
    """The script strikes the older of its two neighbours, which is the harmless one."""
    position, script = "B1 L0 R1", bot("light_rush")
    assert orders_of(guided_search(script, expert(), playouts=1), position)[0].target == (0, 0)
    assert orders_of(guided_search(script, expert()), position)[0].target == (2, 0)


@pytest.mark.slow
def test_a_position_gets_the_same_orders_alone_in_a_batch_and_under_jit():
    keys, agent = game_keys(1, range(6)), champion(64)
    states = GAME.start("FourBasesWorkers8x8", 6)
    states = GAME.advance(GAME.playout(states, GAME.default_policy(), keys, 200), keys)
    together = np.asarray(agent.act(GAME, states, 1, keys).order)
    assert (together >= 0).any()
    alone = agent.act(GAME, jax.tree.map(lambda field: field[..., 4], states), 1, keys[4])
    assert np.array_equal(alone.order, together[:, 4])
    traced = jax.jit(lambda states: agent.act(GAME, states, 1, keys).order)(states)
    assert np.array_equal(traced, together)


@pytest.mark.slow
@pytest.mark.parametrize(
    "sides",
    [
        (champion(16), expert(harvesters=[10, 20, 30, 40])),
        (
            bot("light_rush"),
            guided_search([bot("ranged_rush"), expert()], biased(), 9),
        ),
        (champion(8), guided_search(expert(), playouts=20, playout_cycles=20)),
    ],
)
@pytest.mark.usefixtures("optimised")
def test_whole_games_in_the_kernel_are_those_played_decision_by_decision(sides):
    start, keys = GAME.start("FourBasesWorkers8x8", max_cycles=1500), game_keys(2, range(4))
    matchups = Matchups.checked(GAME, start, *sides, keys, None, [0, 1, 1, 0])
    found = Outcomes.blank(4), Outcomes.blank(4)
    for outcomes, playing in zip(found, (guided.play, loop.outcomes_of), strict=True):
        for index, part in playing(GAME, matchups):
            outcomes.put(index, part)
    np.testing.assert_array_equal(*found)
    assert len(set(found[0].cycles)) > 1


def test_the_kernel_leaves_to_the_loop_the_games_that_it_cannot_play():
    class Altered(GuidedSearch):
        def act(self, *arguments):
            raise NotImplementedError

    widest, start = guided_search([expert()] * 16), GAME.start("basesWorkers8x8A")
    for other in (champion(seconds=1), mcts(), widest, Altered(**vars(champion()))):
        matchups = Matchups(start, *[None] * 3, widest if other is widest else champion(), other)
        assert guided.play(GAME, matchups) is None


@pytest.mark.slow
def test_champion_beats_expert():
    start, keys = GAME.start("basesWorkers8x8A"), game_keys(0, range(20))
    seat = np.arange(20) % 2
    assert (play(GAME, start, champion(), expert(), keys, seat=seat).winner == seat).sum() >= 15


@pytest.mark.slow
def test_by_the_clock_it_gives_orders_but_not_under_jit():
    agent = champion(seconds=0.01)
    assert orders_of(agent, "L0 W1")[0].verb == Verb.ATTACK
    with pytest.raises(InputError, match="cannot read the clock"):
        jax.jit(lambda state: agent.act(GAME, state, 0, KEY))(GAME.start("basesWorkers8x8A"))
