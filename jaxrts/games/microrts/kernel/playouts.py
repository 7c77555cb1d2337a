"""Playouts: one agent plays both sides, and player 1 chooses seeing player 0's claims."""

from jaxrts.compute.scalar.functions import inline, scalar
from jaxrts.compute.scalar.memory import F32, Span, fill, part
from jaxrts.games.microrts.kernel.agents import act, has_weights, is_linear
from jaxrts.games.microrts.kernel.choose import list_idle
from jaxrts.games.microrts.kernel.cycle import jump_asking, next_event
from jaxrts.games.microrts.kernel.draw import add_gradient
from jaxrts.games.microrts.kernel.interface import AgentKind
from jaxrts.games.microrts.kernel.issue import submit_choices
from jaxrts.games.microrts.kernel.linear import draw_choices
from jaxrts.games.microrts.kernel.model import (
    Agent,
    Game,
    idle_words,
    is_running,
    later,
)
from jaxrts.games.microrts.kernel.weighted import draw_all, start_all


@scalar
def playout(game: Game, agent: Agent, key: int, cycles: int) -> None:
    """Plays for `cycles`, or until the game is over."""
    until = later(game, cycles)
    if not agent.is_usable:
        game.fault |= is_running(game) and game.time < until
    elif agent.kind == AgentKind.WEIGHTS.value:
        _by_weights(game, agent.weights, key, until, part(agent.weights, 0, 0))
    elif is_linear(agent):
        _by_features(game, agent, key, until, part(agent.weights, 0, 0))
    else:
        while is_running(game) and game.time < until:
            for player in range(2):
                _give_orders(game, agent, player, key)
            jump_asking(game, key, until)


@scalar
def tallied_playout(game: Game, agent: Agent, key: int, cycles: int, tally: Span[F32]) -> None:
    """A playout that tallies its draws' gradient: for a linear policy, or six weights' logs."""
    fill(tally, 0)
    if agent.is_usable and is_linear(agent):
        _by_features(game, agent, key, later(game, cycles), tally)
    elif agent.is_usable:
        _by_weights(game, agent.weights, key, later(game, cycles), tally)


@inline
def _give_orders(game: Game, agent: Agent, player: int, key: int) -> None:
    game.chosen = 0
    if has_weights(agent) or is_running(game):
        act(game, agent, player, key)
    submit_choices(game, key, 0, game.chosen, has_weights(agent))
    if has_weights(agent) or game.chosen:
        game.last_rank += game.last_age


@inline
def _by_weights(game: Game, weights: Span[F32], key: int, until: int, tally: Span[F32]) -> None:
    while is_running(game) & (game.time < until):
        count = draw_all(game, weights, weights, key)
        for i in range(count if len(tally) else 0):
            choice = game.choices[i]
            add_gradient(game, game.units[choice.slot], choice.order, weights, tally)
        start_all(game, key, count, False)
        next_event(game, key, until)


@scalar
def _by_features(game: Game, agent: Agent, key: int, until: int, tally: Span[F32]) -> None:
    """As with six weights, both players draw before any order starts."""
    while is_running(game) & (game.time < until):
        game.chosen = 0
        for player in range(2):
            list_idle(game, player)
        for word in range(2 * idle_words(game)):
            game.idle[word] = 0
        draw_choices(game, agent, 0, key, tally)
        start_all(game, key, game.chosen, False)
        next_event(game, key, until)
