"""One event of a game between plain weights: the kernel's hottest code.

All idle units draw first, since a draw depends on no claim and the processor can overlap them. Then
each order that fits starts at once, with no list to issue.
"""

from jaxrts.compute.noise import Purpose
from jaxrts.compute.scalar import noise
from jaxrts.compute.scalar.bits import lowest_bit, where
from jaxrts.compute.scalar.functions import inline, scalar
from jaxrts.compute.scalar.memory import F32, Span
from jaxrts.games.microrts import codes
from jaxrts.games.microrts.kernel.choose import fits, free_funds, is_overclaimed, resolve
from jaxrts.games.microrts.kernel.draw import draw
from jaxrts.games.microrts.kernel.issue import start, submit_choices
from jaxrts.games.microrts.kernel.legal import surroundings
from jaxrts.games.microrts.kernel.model import CLAIMED, NOWHERE, Game, duration, idle_words


@inline
def draw_all(game: Game, zero: Span[F32], one: Span[F32], key: int) -> int:
    """Makes the choices a draw for each idle unit, player 0's first, and counts them."""
    seed, words, count = noise.seed(key, Purpose.DRAW.value, game.time), idle_words(game), 0
    # The end of a loop is hard to predict, so if it can, one loop takes both players' units.
    for sweep in range(1 if words == 1 else 2 * words):
        if words == 1:
            offset, early, late = 0, game.idle[0], game.idle[1]
            game.idle[0] = game.idle[1] = 0
        else:
            at = 2 * sweep if sweep < words else 2 * (sweep - words) + 1
            offset, early, late, game.idle[at] = 64 * (at >> 1), game.idle[at], 0, 0
        while early | late:
            slot = offset + lowest_bit(where(early != 0, early, late))
            early, late = early & early - 1, where(early != 0, late, late & late - 1)
            unit, choice = game.units[slot], game.choices[count]
            player, around = unit.piece >> 5, surroundings(game, unit.cell)
            weights = where(player != 0, one, zero)
            choice.slot, count = slot, count + 1
            choice.order = draw(game, unit, around, game.bank[player], weights, seed)
    return count


@inline
def start_all(game: Game, key: int, count: int, is_match: bool) -> None:
    """Starts the draws that fit, and makes NONE of the others.

    In a match player 1 has not seen player 0's new claims. So each of those leaves a stamp in
    `slot_at`, which means nothing else on an empty cell, and meeting one takes the slow way.
    """
    allowed, stamp = not is_overclaimed(game), game.time & 0x7FFF | 0x8000
    for i in range(count):
        slot, order = game.choices[i].slot, where(allowed, game.choices[i].order, codes.NONE)
        unit = game.units[slot]
        player = unit.piece >> 5
        cell = where(order < codes.HARVEST, unit.cell + game.rules.offset[order], NOWHERE)
        if is_match and (game.slot_at[cell] == stamp) & (player != 0) & (cell != NOWHERE):
            _issue_blind(game, key, i, count)
            break
        stands = fits(game, unit, order, free_funds(game, player))
        if is_match:
            game.slot_at[where(stands & (player == 0), cell, NOWHERE)] = stamp
        order = where(stands, order, codes.NONE)
        rank = game.last_rank + unit.age + (game.last_age & -player)
        start(game, slot, order, duration(game, unit.piece, order), rank)
    game.last_rank += 2 * game.last_age


@scalar
def _issue_blind(game: Game, key: int, first: int, count: int) -> None:
    """Issues player 1's draws from `first` on, as if chosen without player 0's orders in sight."""
    game.chosen = count
    _toggle_claims(game, first)
    resolve(game, 1, first)
    _toggle_claims(game, first)
    for i in range(first, count):
        choice = game.choices[i]
        choice.wait, choice.place = codes.PAUSE, game.units[choice.slot].age + game.last_age
    submit_choices(game, key, first, count, True)


@inline
def _toggle_claims(game: Game, count: int) -> None:
    """Hides, or shows again, the claims of player 0's first choices, which have started."""
    for i in range(count):
        unit = game.units[game.choices[i].slot]
        if unit.piece & codes.PLAYER_0 and unit.order < codes.HARVEST:
            game.board[unit.target] ^= CLAIMED
