"""An opponent's orders, which it chooses before a learner's are issued, and issues after them."""

from typing import Annotated

from jaxrts.compute.scalar.functions import inline, scalar
from jaxrts.compute.scalar.memory import I32, I64, U8, Span, Struct, fill, part, size_of
from jaxrts.games.microrts.kernel import fog
from jaxrts.games.microrts.kernel.agents import act, draws
from jaxrts.games.microrts.kernel.issue import submit_choices
from jaxrts.games.microrts.kernel.model import Agent, Game, has_idle, is_running
from jaxrts.games.microrts.kernel.snapshots import restore, save
from jaxrts.games.microrts.state import NOTES


class Opponent(Struct):
    """An agent, and what it has decided but not yet done."""

    agent: Agent
    player: I64
    first: I64
    """The first of its `choices`."""
    is_sound: I64
    notes: Annotated[Span[I32], NOTES]
    snapshot: Annotated[Span[U8], size_of(Game)]


@inline
def look(game: Game, player: int, seen: Span[U8]) -> None:
    """Sets `seen`, in reading order, to whether the player sees each cell."""
    fill(part(seen, 0, game.width * game.height), 0)
    fog.mark_visible(game, player, seen, 0, 1)


@scalar
def decide(game: Game, opponent: Opponent, key: int, under_fog: bool, seen: Span[U8]) -> None:
    """Adds the opponent's choices, and leaves the position as it was."""
    player, opponent.first = opponent.player, game.chosen
    for note in range(NOTES):
        opponent.notes[note] = game.notes[NOTES * player + note]
    hides = under_fog and (has_idle(game, player) or not draws(opponent.agent))
    if hides:
        save(game, opponent.snapshot)
        look(game, player, seen)
        fog.observe(game, player, seen)
    opponent.is_sound = act(game, opponent.agent, player, key)
    _swap_notes(game, opponent)
    if hides:
        restore(game, opponent.snapshot)
        for i in range(opponent.first, game.chosen):
            game.choices[i].place = game.units[game.choices[i].slot].age


@scalar
def answer(game: Game, opponent: Opponent, key: int) -> None:
    """Issues what the opponent has decided, unless the game has ended since."""
    if is_running(game):
        _swap_notes(game, opponent)
        submit_choices(game, key, opponent.first, game.chosen, False)
        if game.chosen > opponent.first:
            game.last_rank += game.last_age
        game.fault = not opponent.is_sound


@inline
def _swap_notes(game: Game, opponent: Opponent) -> None:
    for note in range(NOTES):
        at = NOTES * opponent.player + note
        game.notes[at], opponent.notes[note] = opponent.notes[note], game.notes[at]
