"""Script-guided search of single positions or in whole games, as a kernel of its own.

The inputs are the flag that stops a call, the `Settings`, each position's player and key, the
stock evaluation, the encoded scripts, the encoded opponents, and last the game's. The outputs are
each position's problem, and its orders.

Operation 1 plays whole games. It has `Settings` and policies for each of two sides, and each game's
start and seat in place of a player. Its output is each game's ending, winner, time and problem.
"""

from collections.abc import Callable
from types import ModuleType
from typing import Annotated

import numpy as np

from jaxrts.compute.scalar import game, noise
from jaxrts.compute.scalar.bits import is_raised, quotient
from jaxrts.compute.scalar.entry import Call, argument, result
from jaxrts.compute.scalar.functions import scalar
from jaxrts.compute.scalar.game import TAKEN, Arm
from jaxrts.compute.scalar.memory import I32, I64, U8, Span, Struct, copy, fill, part, size_of, view
from jaxrts.compute.scalar.threads import own_jobs
from jaxrts.search.kernel.interface import MAX_SAMPLES

_FLAG, _SETTINGS, _PLAYERS, _KEYS, _EVALUATION, _POLICIES = range(6)
_NO_ARM = -1
_DOUBT = 40
"""A standard deviation, in the units of `game.lead`, that is added to that of the samples."""


class Settings(Struct):
    """A side that does not search has no scripts, and its policy counts as one opponent."""

    scripts: I32
    opponents: I32
    samples: I32
    playout_cycles: I32
    playouts: I32


class _Search(Struct):
    settings: Span[Settings]
    policies: I64
    """Which input is the first script."""
    player: I64
    key: I64
    left: I64
    """Playouts."""
    known: I64
    """How many of `best` have been played."""
    best: Annotated[Span[I64], MAX_SAMPLES]
    """The result of the best orders so far, in each sample."""
    tried: Annotated[Span[I64], MAX_SAMPLES]
    position: Span[U8]
    arms: Span[Arm]
    """In the orders being tried, an arm's `pulls` is 1. In the best so far, its `mean` is."""


_SEARCH_BYTES = size_of(_Search)


def kernel(rules: ModuleType) -> tuple[Callable[[Call], None], int]:
    """The kernel for the game whose scalar functions are in `rules`."""
    game.bind(rules)
    simulator_type, fixed = rules.Simulator, _SEARCH_BYTES + size_of(rules.Simulator)

    @scalar
    def run(call: Call) -> None:
        space = call.workspace
        search, heap = view(space, _Search)[0], part(space, fixed, len(space) - fixed)
        simulator = view(part(space, _SEARCH_BYTES, fixed - _SEARCH_BYTES), simulator_type)[0]
        game.attach(simulator, call)
        first, evaluation = argument(call, _POLICIES), view(argument(call, _EVALUATION), np.float32)
        game.configure(simulator, first, part(first, 0, 0), evaluation, 0)
        if call.operation:
            _matches(search, simulator, call, heap)
        else:
            _searches(search, simulator, call, heap)

    return run, fixed


@scalar
def _searches(search: _Search, simulator: object, call: Call, heap: Span[U8]) -> None:
    keys, orders = view(argument(call, _KEYS), np.int64), view(result(call, 1), np.int32)
    places = quotient(len(orders), len(keys))
    _take_side(search, call, 0)
    for lane in own_jobs(call, len(keys)):
        fill(part(orders, lane * places, places), 255)
        view(result(call, 0), np.int32)[lane] = game.load(simulator, lane)
        search.player = view(argument(call, _PLAYERS), np.int32)[lane] != 0
        if game.is_running(simulator):
            search.key = keys[lane]
            _decide(search, simulator, call, heap)
            for i in range(len(search.arms)):
                if search.arms[i].mean:
                    orders[lane * places + search.arms[i].unit] = search.arms[i].order


@scalar
def _matches(search: _Search, simulator: object, call: Call, heap: Span[U8]) -> None:
    """Playouts use the simulator's two sides, so each turn sets them only once both have chosen."""
    keys, games = view(argument(call, _KEYS), np.int64), view(argument(call, _PLAYERS), np.int32)
    half = len(heap) >> 4 << 3
    for number in own_jobs(call, len(keys)):
        row, seat = part(view(result(call, 0), np.int32), 4 * number, 4), games[2 * number + 1]
        row[3], search.key = game.load(simulator, games[2 * number]), keys[number]
        while game.is_running(simulator):
            if is_raised(argument(call, _FLAG)):
                return
            game.tidy(simulator)
            zero = _choose(search, simulator, call, part(heap, 0, half), 0, seat)
            one = _choose(search, simulator, call, part(heap, half, half), 1, seat)
            for player in range(2):
                _take_side(search, call, player ^ seat)
                own, searches = argument(call, search.policies), search.settings[0].scripts > 0
                game.take_agent(simulator, player, part(own, 0, 0) if searches else own, number)
                _propose_chosen(simulator, player, one if player else zero)
            game.turn(simulator, search.key, True)
        row[0], row[1] = game.status(simulator)
        row[2] = game.clock(simulator)


@scalar
def _propose_chosen(simulator: object, player: int, arms: Span[Arm]) -> None:
    """Proposes the arms with a `mean` by rising handle, as `Orders` without ranks are issued."""
    while True:
        first = _NO_ARM
        for i in range(len(arms)):
            if arms[i].mean and (first == _NO_ARM or arms[i].handle < arms[first].handle):
                first = i
        if first == _NO_ARM:
            return
        game.propose(simulator, player, arms[first])
        arms[first].mean = np.float32(0)


@scalar
def _take_side(search: _Search, call: Call, side: int) -> None:
    both = view(argument(call, _SETTINGS), Settings)
    search.settings = part(both, side, 1)
    search.policies = _POLICIES + side * (both[0].scripts + both[0].opponents)


@scalar
def _choose(
    search: _Search, simulator: object, call: Call, heap: Span[U8], player: int, seat: int
) -> Span[Arm]:
    """The arms of a side that searches, with a `mean` of 1 on those chosen. The position stays."""
    _take_side(search, call, player ^ seat)
    arms = view(heap, Arm)
    if search.settings[0].scripts == 0 or not game.can_act(simulator, player):
        return part(arms, 0, 0)
    arms, is_forced = part(arms, 0, game.list_arms(simulator, player, arms)), True
    for i in range(len(arms)):
        arms[i].mean = np.float32(1)
        is_forced &= arms[i].orders == 1
    if is_forced:
        return arms
    size, search.player = game.snapshot_size(simulator), player
    game.save(simulator, part(heap, 0, size))
    _decide(search, simulator, call, part(heap, size, len(heap) - size))
    game.restore(simulator, part(heap, 0, size))
    return search.arms


@scalar
def _decide(search: _Search, simulator: object, call: Call, heap: Span[U8]) -> None:
    """Finds the best script, and then for each unit in contact the best change to its order."""
    game.drop_limit(simulator)
    size, settings = game.snapshot_size(simulator), search.settings[0]
    search.position, arms = part(heap, 0, size), view(part(heap, size, len(heap) - size), Arm)
    game.save(simulator, search.position)
    search.arms = arms = part(arms, 0, game.list_arms(simulator, search.player, arms))
    search.left, search.known, followed = settings.playouts, 0, 0
    for script in range(settings.scripts):
        game.restore(simulator, search.position)
        game.take_agent(simulator, search.player, argument(call, search.policies + script), 0)
        game.suggest(simulator, search.player, search.key, arms)
        if script == 0 or _is_better(search, simulator, call, script, followed):
            followed = script
            _keep(arms)
    start = 0
    while start < len(arms) and _may_go_on(search, call):
        game.restore(simulator, search.position)
        if game.is_in_contact(simulator, arms[start]):
            _improve_unit(search, simulator, call, part(arms, start, arms[start].orders), followed)
        start += arms[start].orders


@scalar
def _improve_unit(
    search: _Search, simulator: object, call: Call, own: Span[Arm], script: int
) -> None:
    """Tries each order of one unit that costs nothing, and giving it none."""
    suggested = _NO_ARM
    for i in range(len(own)):
        suggested = i if own[i].mean else suggested
    for arm in range(_NO_ARM, len(own)):
        if arm == suggested or (arm != _NO_ARM and (own[arm].cost or own[arm].cell == TAKEN)):
            continue
        for i in range(len(search.arms)):
            search.arms[i].pulls = search.arms[i].mean > 0
        for i in range(len(own)):
            own[i].pulls = i == arm
        if _is_better(search, simulator, call, script, script):
            _keep(search.arms)


@scalar
def _keep(arms: Span[Arm]) -> None:
    for i in range(len(arms)):
        arms[i].mean = np.float32(arms[i].pulls)


@scalar
def _may_go_on(search: _Search, call: Call) -> bool:
    return search.left > 0 and not is_raised(argument(call, _FLAG))


@scalar
def _is_better(search: _Search, simulator: object, call: Call, script: int, followed: int) -> bool:
    """Whether the orders being tried beat the best so far by a standard error, on the same samples.

    After each round of the opponents, it gives up on orders that are not ahead.
    """
    settings, gain, squares = search.settings[0], 0, 0
    for sample in range(settings.samples):
        if sample == search.known and _may_go_on(search, call):
            search.best[sample] = _playout(search, simulator, call, followed, sample, False)
            search.known += 1
        if not _may_go_on(search, call):
            return False
        search.tried[sample] = _playout(search, simulator, call, script, sample, True)
        difference = search.tried[sample] - search.best[sample]
        gain, squares = gain + difference, squares + difference * difference
        if gain <= 0 and (sample + 1) % settings.opponents == 0:
            return False
    samples = settings.samples
    if gain <= 0 or gain * gain * (samples + 1) <= (squares + _DOUBT * _DOUBT * samples) * samples:
        return False
    copy(search.best, search.tried, samples)
    return True


@scalar
def _playout(
    search: _Search, simulator: object, call: Call, script: int, sample: int, is_trial: bool
) -> int:
    """Gives the first orders, lets the script play on against the sample's opponent, and scores."""
    settings, player, arms = search.settings[0], search.player, search.arms
    search.left -= 1
    game.restore(simulator, search.position)
    now, own = game.clock(simulator), argument(call, search.policies + script)
    key = noise.derive(noise.derive(search.key, now), sample)
    opponent = argument(call, search.policies + settings.scripts + sample % settings.opponents)
    game.take_agent(simulator, 1 - player, opponent, 0)
    game.take_agent(simulator, player, part(own, 0, 0), 0)
    for i in range(len(arms)):
        if arms[i].pulls > 0 if is_trial else arms[i].mean > 0:
            game.propose(simulator, player, arms[i])
    game.turn(simulator, key, True)
    game.take_agent(simulator, player, own, 0)
    while game.is_running(simulator) and game.clock(simulator) < now + settings.playout_cycles:
        game.turn(simulator, key, True)
    return game.lead(simulator, player)
