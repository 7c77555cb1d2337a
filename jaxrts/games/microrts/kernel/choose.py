"""A player's list of orders, kept free of clashes by a running total of its claims."""

from jaxrts.compute.noise import Purpose
from jaxrts.compute.scalar import noise
from jaxrts.compute.scalar.bits import lowest_bit, where
from jaxrts.compute.scalar.functions import inline, scalar
from jaxrts.games.microrts import codes
from jaxrts.games.microrts.kernel.draw import draw
from jaxrts.games.microrts.kernel.interface import AgentKind
from jaxrts.games.microrts.kernel.legal import FREE_WAYS, surroundings
from jaxrts.games.microrts.kernel.model import (
    CHOSEN,
    CLAIMED,
    Agent,
    Choice,
    Game,
    Unit,
    idle_words,
)


@inline
def list_idle(game: Game, player: int) -> int:
    """Adds a NONE for each of the player's idle units, by age. Gives the index of the first."""
    first = count = game.chosen
    for word in range(idle_words(game)):
        waiting = game.idle[2 * word + player]
        while waiting:
            choice = game.choices[count]
            choice.slot, choice.order = 64 * word + lowest_bit(waiting), codes.NONE
            choice.wait, choice.place = codes.PAUSE, game.units[choice.slot].age
            waiting, count = waiting & waiting - 1, count + 1
    game.chosen = count
    return first


@inline
def free_funds(game: Game, player: int) -> int:
    return game.bank[player] - game.claimed[player]


@inline
def is_overclaimed(game: Game) -> bool:
    """Whether the productions in progress cost more than either bank holds."""
    return (free_funds(game, 0) | free_funds(game, 1)) < 0


@inline
def fits(game: Game, unit: Unit, order: int, funds: int) -> bool:
    """Whether the order's cell is unclaimed and its cost, if any, within the funds."""
    there = game.board[unit.cell + game.rules.offset[order]]
    taken = (order < codes.HARVEST) & (there & (CLAIMED | CHOSEN) != 0)
    return not taken | (game.rules.cost[order] > max(funds, 0))


@inline
def accept(game: Game, choice: Choice, order: int, funds: int) -> int:
    """Makes the order the choice if it `fits`, and otherwise NONE. Gives the funds left."""
    unit = game.units[choice.slot]
    choice.order = order = where(fits(game, unit, order, funds), order, codes.NONE)
    game.board[unit.cell + game.rules.offset[order]] |= where(order < codes.HARVEST, CHOSEN, 0)
    return funds - game.rules.cost[order]


@inline
def unmark(game: Game, first: int) -> None:
    """Clears `CHOSEN` from the cells of the choices from `first` on."""
    for i in range(first, game.chosen):
        choice = game.choices[i]
        game.board[game.units[choice.slot].cell + game.rules.offset[choice.order]] &= ~CHOSEN


@scalar
def resolve(game: Game, player: int, first: int) -> None:
    """Makes NONE of each choice from `first` on that RandomBiased's running total refuses."""
    funds, overclaimed = free_funds(game, player), is_overclaimed(game)
    for i in range(first, game.chosen):
        choice = game.choices[i]
        funds = accept(game, choice, codes.NONE if overclaimed else choice.order, funds)
    unmark(game, first)


@scalar
def choose_by_weights(game: Game, agent: Agent, player: int, key: int) -> None:
    """Adds a choice for each of the player's idle units."""
    first, funds = list_idle(game, player), free_funds(game, player)
    redraws = agent.kind == AgentKind.REDRAWING_WEIGHTS.value
    if first == game.chosen or (is_overclaimed(game) and not redraws):
        return
    seed = noise.seed(key, Purpose.DRAW.value, game.time)
    for i in range(first, game.chosen):
        unit = game.units[game.choices[i].slot]
        around = surroundings(game, unit.cell)
        order = draw(game, unit, around, game.bank[player], agent.weights, seed)
        if redraws and not fits(game, unit, order, funds):
            order = _redraw(game, unit, around, funds, agent, seed)
        funds = accept(game, game.choices[i], order, funds)
    unmark(game, first)


@scalar
def _redraw(game: Game, unit: Unit, around: int, funds: int, agent: Agent, seed: int) -> int:
    """Draws among the orders that the claims leave."""
    taken = (around >> 6 | around >> 7) & FREE_WAYS
    return draw(game, unit, around & ~taken, funds, agent.weights, noise.mix(seed))
