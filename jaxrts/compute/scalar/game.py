"""What a search's kernel needs from a game: scalar functions on one position at a time.

A game's module defines a struct called `Simulator`, which holds the position and whatever else it
needs, and a function for each one declared here. `bind` makes calls of these run those.
"""

from types import ModuleType
from typing import Any

from jaxrts.compute.scalar.entry import Call
from jaxrts.compute.scalar.functions import implement_all
from jaxrts.compute.scalar.memory import F32, I32, U8, U16, Span, Struct

CLAIMS = 1 << 15
"""Cells that orders claim are numbered below this. 0 is no cell, and 1 one that is taken."""
NO_CELL, TAKEN = 0, 1


class Arm(Struct):
    """One legal order of one unit. The game fills in all but the last two fields."""

    unit: U16
    """The unit's place on the protocol's axis `U`."""
    handle: U16
    """The game's own name for the unit. Where orders have no ranks, a lower one goes first."""
    cell: U16
    order: U8
    cost: U8
    orders: I32
    """How many arms the unit has."""
    prior: F32
    """The tree policy's probability, or NaN if that cannot choose."""
    pulls: I32
    mean: F32


def bind(game: ModuleType) -> None:
    """Has the game's functions stand for those below."""
    implement_all(__name__, game)


def attach(simulator: Any, call: Call) -> None:
    """Takes a batch of positions from the last inputs of a call."""


def load(simulator: Any, lane: int) -> Any:
    """Starts from one of them. Gives 0, or a number for why it is impossible."""


def store_as(simulator: Any, lane: int) -> None:
    """Writes the position over a copy, in the batch, of the one that was loaded."""


def configure(
    simulator: Any, playout: Span[U8], tree: Span[U8], evaluation: Span[F32], lane: int
) -> None:
    """Takes one lane's encoded playout policy, tree policy (or nothing) and evaluation."""


def clock(simulator: Any) -> Any:
    """The time."""


def status(simulator: Any) -> Any:
    """The `Ending` and the winner."""


def is_running(simulator: Any) -> Any:
    """Whether the game is not over."""


def can_act(simulator: Any, player: int) -> Any:
    """Whether the player has a unit that awaits an order."""


def drop_limit(simulator: Any) -> None:
    """Removes the cycle limit."""


def snapshot_size(simulator: Any) -> Any:
    """The bytes that `save` takes: a multiple of 8."""


def save(simulator: Any, snapshot: Span[U8]) -> None:
    """Keeps the position."""


def restore(simulator: Any, snapshot: Span[U8]) -> None:
    """Goes back to a position that was saved since the last `load`."""


def most_arms(simulator: Any, player: int) -> Any:
    """A bound on what `list_arms` lists."""


def list_arms(simulator: Any, player: int, arms: Span[Arm]) -> Any:
    """Lists the player's legal orders by unit, as `Catalogue.listing` does, and counts them."""


def funds(simulator: Any, player: int) -> Any:
    """What the orders in progress leave the player."""


def give(simulator: Any, arm: Arm, place: int, count: int) -> None:
    """Starts one of a list of `count` orders, which are free of clashes."""


def advance(simulator: Any, key: int) -> None:
    """Lets time pass until somebody can act or the game is over."""


def playout(simulator: Any, key: int, cycles: int) -> None:
    """Plays both sides by the playout policy."""


def evaluate(simulator: Any, player: int) -> Any:
    """The player's prospects."""


def resolve(simulator: Any, player: int, arms: Span[Arm], drawn: Span[I32]) -> None:
    """Sorts an arm of each unit into the game's order, and replaces those that clash."""


def tidy(simulator: Any) -> None:
    """Makes snapshots as small as they can be. Units may get new handles."""


def take_agent(simulator: Any, player: int, agent: Span[U8], lane: int) -> None:
    """Has one lane's encoded policy play a side of a match. With none, `propose` plays it."""


def propose(simulator: Any, player: int, arm: Arm) -> None:
    """Adds an order to the player's list for the next `turn`."""


def turn(simulator: Any, key: int, is_sound: bool) -> None:
    """One step of a match. Unless the proposals are sound, the game ends with a fault."""


def suggest(simulator: Any, player: int, key: int, arms: Span[Arm]) -> None:
    """Sets `pulls` to 1 on the arms that the side's policy would choose, and to 0 on the others."""


def is_in_contact(simulator: Any, arm: Arm) -> Any:
    """Whether the arm's unit is near enough to an enemy for a short search to matter."""


def lead(simulator: Any, player: int) -> Any:
    """The player's material less the opponent's, where the cheapest unit is worth about 100."""
