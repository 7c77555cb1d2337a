"""A search's settings and its memory: one heap, which is only ever added to."""

from typing import Annotated

import numpy as np

from jaxrts.compute.library import ON_GPU
from jaxrts.compute.scalar import floats, game
from jaxrts.compute.scalar.entry import Call, argument
from jaxrts.compute.scalar.functions import inline, scalar
from jaxrts.compute.scalar.game import CLAIMS, Arm
from jaxrts.compute.scalar.memory import F32, I32, I64, U8, Span, Struct, part, size_of, view
from jaxrts.search.kernel.interface import Failure

MOST_UNITS = 1 << (10 if ON_GPU else 14)
ARM_BYTES = size_of(Arm)
NOBODY = 0
"""No place in the heap."""


class Settings(Struct):
    method: I32
    steps: I32
    """Iterations or rounds."""
    playout_cycles: I32
    depth: I32
    ucb: I32
    width: I32


class Rates(Struct):
    epsilon_0: F32
    epsilon_l: F32
    epsilon_g: F32
    discount: F32


class Search(Struct):
    settings: Span[Settings]
    rates: Span[Rates]
    """One of each, for this search."""
    player: I64
    key: I64
    start: I64
    """The time that values are discounted from."""
    failure: I64
    flag: Span[U8]
    """Raised by the host to stop the search."""
    done: Span[I64]
    """The host's count of steps, if it keeps one."""
    heap: Span[I64]
    used: I64
    """Words of the heap."""
    newest: I64
    """The last node that was made."""
    joint: Annotated[Span[I32], MOST_UNITS]
    """An arm of each unit."""
    starts: Annotated[Span[I32], MOST_UNITS]
    sums: Annotated[Span[F32], 256]
    taken: Annotated[Span[U8], CLAIMS]
    """The cells that `joint` claims while it is built. All but `TAKEN` are otherwise 0."""


@scalar
def prepare(search: Search, simulator: object, call: Call, first: int, lane: int) -> None:
    """Takes one lane's searcher from the inputs from `first` on, and empties the heap."""
    search.settings = view(argument(call, first), Settings)
    search.rates = part(view(argument(call, first + 1), Rates), lane, 1)
    evaluation = view(argument(call, first + 2), np.float32)
    game.configure(
        simulator, argument(call, first + 3), argument(call, first + 4), evaluation, lane
    )
    search.used, search.failure, search.start = 1, Failure.NONE.value, game.clock(simulator)


@inline
def has_room(search: Search, size: int) -> bool:
    """Whether `size` more bytes fit. If they do not, the search has failed."""
    if 8 * (len(search.heap) - search.used) < size:
        search.failure = Failure.MEMORY.value
    return search.failure != Failure.MEMORY.value


@inline
def allocate(search: Search, size: int) -> int:
    """The place of `size` new bytes, for which there is known to be room."""
    place = search.used
    search.used += size + 7 >> 3
    return place


@inline
def bytes_from(search: Search, place: int) -> Span[U8]:
    """The heap from a place to its end."""
    return view(part(search.heap, place, len(search.heap) - place), np.uint8)


@inline
def arms_at(search: Search, place: int, count: int) -> Span[Arm]:
    return part(view(bytes_from(search, place), Arm), 0, count)


@scalar
def keep_position(search: Search, simulator: object) -> int:
    """Saves the position in the heap, which has room, and gives its place."""
    place = allocate(search, game.snapshot_size(simulator))
    game.save(simulator, bytes_from(search, place))
    return place


@scalar
def new_arms(search: Search, simulator: object, player: int) -> tuple[int, int]:
    """Lists the player's arms in the heap, which has room. Gives their place and their number."""
    count = game.list_arms(simulator, player, view(bytes_from(search, search.used), Arm))
    place = allocate(search, count * ARM_BYTES)
    arms = arms_at(search, place, count)
    for i in range(count):
        arms[i].pulls, arms[i].mean = 0, np.float32(0)
        if not arms[i].prior >= 0:
            search.failure = Failure.NOT_A_NUMBER.value
    return place, count


@inline
def room_to_open(simulator: object, player: int) -> int:
    """The bytes that the position and the player's arms may take."""
    return game.snapshot_size(simulator) + game.most_arms(simulator, player) * ARM_BYTES + 8


@scalar
def simulate(search: Search, simulator: object, key: int) -> F32:
    """Plays out the position, and gives its discounted value."""
    game.playout(simulator, key, search.settings[0].playout_cycles)
    tens = np.float32(game.clock(simulator) - search.start) / np.float32(10)
    value = game.evaluate(simulator, search.player) * floats.power(search.rates[0].discount, tens)
    if not abs(value) < np.inf:
        search.failure = Failure.NOT_A_NUMBER.value
    return value


@inline
def count_step(search: Search) -> None:
    if len(search.done):
        search.done[0] += 1
