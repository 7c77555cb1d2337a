"""The operations behind the methods of `MicroRTS`, each on one game of a batch at a time.

The first three inputs hold each game's key, player and count of cycles, or are empty. The first
output is each game's `Problem`. `host.methods` shows the other inputs and outputs.
"""

from collections.abc import Callable
from typing import Annotated

import numpy as np

from jaxrts.compute.library import ON_GPU
from jaxrts.compute.scalar import noise
from jaxrts.compute.scalar.bits import lowest_bit, quotient
from jaxrts.compute.scalar.entry import Call, argument, result
from jaxrts.compute.scalar.functions import scalar
from jaxrts.compute.scalar.memory import F32, I32, I64, U8, Span, Struct, fill, part, size_of, view
from jaxrts.compute.scalar.threads import own_jobs
from jaxrts.game import NO_ORDER
from jaxrts.games.microrts import codes
from jaxrts.games.microrts.kernel import cycle, fog, plans
from jaxrts.games.microrts.kernel.agents import act, prepare, turn
from jaxrts.games.microrts.kernel.choose import free_funds, resolve
from jaxrts.games.microrts.kernel.evaluate import (
    ARMY_WORTH,
    BANK_WORTH,
    LOAD_WORTH,
    assets,
    evaluate,
)
from jaxrts.games.microrts.kernel.features import ALL_FEATURES, describe, survey
from jaxrts.games.microrts.kernel.interface import Method
from jaxrts.games.microrts.kernel.issue import submit_choices
from jaxrts.games.microrts.kernel.legal import list_legal
from jaxrts.games.microrts.kernel.linear import WEIGHTS
from jaxrts.games.microrts.kernel.lists import (
    LIST_INPUTS,
    OrderList,
    read_list,
    take_list,
    write_list,
)
from jaxrts.games.microrts.kernel.model import (
    AREA,
    BASE,
    DEAD,
    FEATURES,
    KINDS,
    Agent,
    Game,
    awaits_order,
    cell_at,
    has_result,
    index_of,
    is_running,
    later,
)
from jaxrts.games.microrts.kernel.packing import Batch, attach, load, store
from jaxrts.games.microrts.kernel.playouts import playout, tallied_playout
from jaxrts.games.microrts.kernel.snapshots import LARGEST_SNAPSHOT, restore, save
from jaxrts.games.microrts.state import NO_LIMIT, NOTES

_OWN = 3
"""The first of an operation's own inputs."""
_PRODUCTS = KINDS - 1


class _Workspace(Struct):
    first: Agent
    second: Agent
    given: OrderList
    share: I64
    shares: I64
    """Which of the threads that share a position's playouts this is, and how many they are."""
    tally: Annotated[Span[F32], WEIGHTS]
    orders: Annotated[Span[U8], 256]
    game: Game
    batch: Batch
    seen: Annotated[Span[U8], AREA]
    snapshot: Annotated[Span[U8], LARGEST_SNAPSHOT]


def kernel() -> tuple[Callable[[Call], None], int]:
    return _run, size_of(_Workspace)


@scalar
def _run(call: Call) -> None:
    space, method = view(call.workspace, _Workspace)[0], call.operation
    game, batch, keys = space.game, space.batch, view(argument(call, 0), np.int64)
    players, counts = view(argument(call, 1), np.int32), view(argument(call, 2), np.int32)
    attach(game, batch, call)
    if method <= Method.ACT.value and not ON_GPU:  # There, outputs start as zeros.
        fill(result(call, 1), 255 if method >= Method.RESOLVE.value else 0)
    space.share, space.shares = 0, 1
    if ON_GPU and method == Method.VALUES.value:
        space.shares = max(quotient(call.threads, batch.lanes), 1)
    for lane in own_jobs(call, batch.lanes * space.shares):
        if ON_GPU:
            space.share = quotient(lane, batch.lanes)
            lane -= space.share * batch.lanes
            if Method.RESOLVE.value <= method <= Method.ACT.value:
                orders = view(result(call, 1), np.int32)
                for at in range(lane, len(orders), batch.lanes):
                    orders[at] = NO_ORDER
        result(call, 0)[lane] = problem = load(game, batch, lane)
        key, count = keys[lane] if len(keys) else 0, counts[lane] if len(counts) else 0
        player, game.chosen = int(len(players) > 0 and players[lane] != 0), 0
        if method < Method.COMMIT.value:
            _read(space, call, key, player, count)
            continue
        _change(space, call, key, player, count)
        if problem:
            batch.fault[lane] = True
        else:
            store(game, batch)


@scalar
def _read(space: _Workspace, call: Call, key: int, player: int, cycles: int) -> None:
    game, batch, method = space.game, space.batch, call.operation
    lane, lanes = batch.lane, batch.lanes
    if method == Method.LEGAL.value:
        _legal(space, player, result(call, 1))
    elif method == Method.CLAIMS.value:
        for slot in range(game.slots):
            if game.units[slot].order < codes.HARVEST:
                result(call, 1)[index_of(game, game.units[slot].target) * lanes + lane] = 1
        view(result(call, 2), np.int32)[lane] = free_funds(game, player)
    elif method == Method.VISIBLE.value:
        fog.mark_visible(game, player, result(call, 1), lane, lanes)
    elif method == Method.FEATURES.value:
        _features(space, player, view(argument(call, _OWN), np.int32), result(call, 1))
    elif method == Method.RESOLVE.value:
        take_list(space.given, call, _OWN)
        sound = read_list(game, batch, space.given, player, False, False)
        resolve(game, player, 0)
        write_list(game, batch, view(result(call, 1), np.int32), sound)
    elif method == Method.ACT.value:
        prepare(space.first, argument(call, _OWN), lane)
        sound = space.first.is_usable != 0 and act(game, space.first, player, key)
        game.chosen *= is_running(game)
        write_list(game, batch, view(result(call, 1), np.int32), sound)
        for note in range(NOTES):
            view(result(call, 2), np.int32)[note * lanes + lane] = game.notes[NOTES * player + note]
    elif method == Method.ASSETS.value:
        found = view(result(call, 1), np.float32)
        load_0, load_1, found[2 * lanes + lane], found[3 * lanes + lane] = assets(game)
        found[lane], found[lanes + lane] = np.float32(load_0), np.float32(load_1)
        result(call, 2)[lane], result(call, 2)[lanes + lane] = game.alive[0] > 0, game.alive[1] > 0
        result(call, 3)[lane] = has_result(game)
    else:
        _many_playouts(space, call, key, player, cycles)


@scalar
def _legal(space: _Workspace, player: int, table: Span[U8]) -> None:
    game, batch = space.game, space.batch
    for slot in range(game.slots if is_running(game) else 0):
        unit = game.units[slot]
        if awaits_order(unit, player):
            row = index_of(game, unit.cell) * game.rules.orders
            for i in range(list_legal(game, unit, space.orders)):
                table[(row + space.orders[i]) * batch.lanes + batch.lane] = 1


@scalar
def _features(space: _Workspace, player: int, units: Span[I32], table: Span[U8]) -> None:
    game, lane, lanes = space.game, space.batch.lane, space.batch.lanes
    survey(game, ALL_FEATURES)
    for nth in range(quotient(len(units), lanes) if is_running(game) else 0):
        index = units[nth * lanes + lane]
        if not 0 <= index < game.width * game.height:
            continue
        y = quotient(index, game.width)
        cell = cell_at(index - y * game.width, y)
        if not game.board[cell] & codes.OWNED:
            continue
        unit = game.units[game.slot_at[cell]]
        for i in range(describe(game, unit, ALL_FEATURES, 0) if awaits_order(unit, player) else 0):
            group = game.groups[i]
            legal = group.legal
            while legal:
                shift, features = lowest_bit(legal), group.features
                row = (nth * game.rules.orders + (group.orders >> shift & 255)) * FEATURES
                while features:
                    feature = lowest_bit(features)
                    table[(row + feature) * lanes + lane] = group.values[feature] >> shift
                    features &= features - 1
                legal &= legal - 1


@scalar
def _many_playouts(space: _Workspace, call: Call, key: int, player: int, cycles: int) -> None:
    """`VALUES` or `GRADIENT`: playouts from one position, which is packed once for them all.

    The inputs are the agent, the first playout's number (-1 to play one game with its own key and
    limit), and for a gradient each playout's factor.
    """
    game, lane, lanes = space.game, space.batch.lane, space.batch.lanes
    first, found = view(argument(call, _OWN + 1), np.int32)[0], view(result(call, 1), np.float32)
    factors, start = view(argument(call, _OWN + 2), np.float32), game.time
    each = quotient(len(factors) if len(factors) else len(found), lanes)
    prepare(space.first, argument(call, _OWN), lane)
    size = len(space.first.parameters)
    if first >= 0:
        game.limit = NO_LIMIT
    save(game, space.snapshot)
    if call.operation == Method.GRADIENT.value:
        fill(part(found, size * lane, size), 0)
    for number in range(space.share, each, space.shares):
        own, at = noise.derive(key, first + number) if first >= 0 else key, lane * each + number
        if number > space.share:
            restore(game, space.snapshot)
        if call.operation == Method.VALUES.value:
            playout(game, space.first, own, cycles)
            found[at] = evaluate(game, player, BANK_WORTH, LOAD_WORTH, ARMY_WORTH)
            view(result(call, 2), np.int32)[at] = game.time - start
        else:
            tallied_playout(game, space.first, own, cycles, part(space.tally, 0, size))
            for entry in range(size):
                found[size * lane + entry] += factors[at] * space.tally[entry]


@scalar
def _change(space: _Workspace, call: Call, key: int, player: int, cycles: int) -> None:
    game, method = space.game, call.operation
    if method <= Method.REPLACE.value:
        _issue(space, call, key, player)
    elif method == Method.STEP.value:
        _step(space, call, key, player)
    elif method == Method.CYCLE.value:
        cycle.pass_until(game, key, later(game, cycles))
    elif method == Method.ADVANCE.value:
        cycle.advance(game, key)
    elif method == Method.JUMP.value:
        cycle.jump_asking(game, key, cycles)
    elif method == Method.OBSERVE.value:
        fill(part(space.seen, 0, game.width * game.height), 0)
        fog.mark_visible(game, player, space.seen, 0, 1)
        fog.observe(game, player, space.seen)
    else:
        prepare(space.first, argument(call, _OWN), space.batch.lane)
        if method == Method.PLAYOUT.value:
            playout(game, space.first, key, cycles)
            return
        prepare(space.second, argument(call, _OWN + 1), space.batch.lane)
        zero, one = (space.second, space.first) if player else (space.first, space.second)
        if method == Method.FOLLOW.value:
            _follow(space, call, zero, one, key, player, cycles)
        elif is_running(game):
            turn(game, zero, one, key)


@scalar
def _issue(space: _Workspace, call: Call, key: int, player: int) -> None:
    game, given = space.game, space.given
    trusted, busy_too = (
        call.operation == Method.COMMIT.value,
        call.operation == Method.REPLACE.value,
    )
    game.keeps_places |= busy_too and is_running(game)
    take_list(given, call, _OWN)
    sound = read_list(game, space.batch, given, player, busy_too, trusted)
    submit_choices(game, key, 0, game.chosen, False)
    if game.chosen:
        ranked = game.width * game.height if trusted else game.chosen
        game.last_rank += ranked if len(given.rank) else game.last_age
    game.fault |= not sound


@scalar
def _step(space: _Workspace, call: Call, key: int, seat: int) -> None:
    game, given, sound = space.game, space.given, True
    if not is_running(game):
        return
    for player in range(2):
        take_list(given, call, _OWN + LIST_INPUTS * (player ^ seat))
        first = game.chosen
        sound &= read_list(game, space.batch, given, player, False, False)
        span = game.chosen - first if len(given.rank) else game.last_age
        if player == 0:
            end, span_0 = game.chosen, span
    submit_choices(game, key, 0, end, False)
    game.last_rank += span_0
    submit_choices(game, key, end, game.chosen, False)
    game.last_rank += span
    game.fault = not sound
    if is_running(game):
        cycle.jump_asking(game, key, game.limit)


@scalar
def _follow(
    space: _Workspace, call: Call, zero: Agent, one: Agent, key: int, seat: int, turns: int
) -> None:
    """Plays some turns of a tactic, the first agent, but stops on entering another stage.

    The outputs are the stage, and the units made and then those alive, by side and type.
    """
    game, lane, lanes = space.game, space.batch.lane, space.batch.lanes
    own, counts = space.first.parameters, view(result(call, 2), np.int32)
    for row in range(2 * _PRODUCTS):
        counts[row * lanes + lane] = 0
    while True:
        stage = plans.entered(game, seat, own[0], part(own, 1, len(own) - 1))
        if stage != own[0] or turns == 0 or not is_running(game):
            break
        before, turns = game.slots, turns - 1
        turn(game, zero, one, key)
        for slot in range(before, game.slots):
            piece = game.units[slot].piece
            if not piece & DEAD:
                counts[((piece >> 5 ^ seat) * _PRODUCTS + (piece & 7) - BASE) * lanes + lane] += 1
    view(result(call, 1), np.int32)[lane] = stage
    for side in range(2):
        for kind in range(BASE, KINDS):
            row = (2 + side) * _PRODUCTS + kind - BASE
            counts[row * lanes + lane] = game.census[8 * (side ^ seat) + kind]
