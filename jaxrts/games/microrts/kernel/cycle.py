"""The passing of time: orders complete one by one, in the order of issue."""

from jaxrts.compute.library import ON_GPU
from jaxrts.compute.noise import Purpose
from jaxrts.compute.scalar import noise
from jaxrts.compute.scalar.bits import where
from jaxrts.compute.scalar.functions import inline, scalar
from jaxrts.games.microrts import codes
from jaxrts.games.microrts.kernel import wheel
from jaxrts.games.microrts.kernel.model import (
    BASE_0,
    BASE_1,
    DEAD,
    DROPPED,
    FREE,
    MINERALS,
    MOST_SLOTS,
    NOWHERE,
    OCCUPIED,
    WHEEL,
    Game,
    Unit,
    clear_idle,
    has_idle,
    is_running,
    number_of,
    owner_of,
    set_idle,
)
from jaxrts.games.microrts.state import MAX_AGE, MAX_RANK


@scalar
def advance(game: Game, key: int) -> None:
    """Lets time pass until somebody can act or the game is over."""
    while is_running(game) and not (has_idle(game, 0) or has_idle(game, 1)):
        jump(game, key, game.limit)


@scalar
def pass_until(game: Game, key: int, until: int) -> None:
    """Lets time pass with no new orders, until then or until the game is over."""
    while is_running(game) and game.time < until:
        jump(game, key, until)


@scalar
def jump_asking(game: Game, key: int, until: int) -> None:
    """`jump`, in which an idle unit makes the next cycle an event, since it is asked again."""
    asked = has_idle(game, 0) or has_idle(game, 1)
    jump(game, key, min(until, game.time + 1) if asked else until)


@scalar
def jump(game: Game, key: int, until: int) -> None:
    """Goes to the next cycle in which an order completes, but not past `until` or the limit."""
    until = min(until, game.limit)
    if game.time < until:
        next_event(game, key, until)


@inline
def next_event(game: Game, key: int, until: int) -> None:
    """`jump`, for a time that is later than now and within the limit."""
    if game.last_rank <= MAX_RANK:
        game.last_rank = 0
    while True:
        now = wheel.next_time(game)
        if now > until or game.wheel == 0:
            game.time = until
            return
        game.time = now
        if _complete(game, key, now):
            return


@inline
def _complete(game: Game, key: int, now: int) -> bool:
    """Completes the orders that are due, and says whether there was any."""
    spoke, board, completed = now & WHEEL - 1, game.board, False
    following, last, at = game.link[spoke], game.tail[spoke], -1
    game.tail[spoke] = spoke
    game.wheel &= ~(1 << spoke)
    while at != last:
        at = following
        slot, following = at - WHEEL, game.link[at]
        unit = game.units[slot]
        if unit.due != now:
            if unit.due != DROPPED:
                wheel.append(game, slot, spoke)
            continue
        completed = True
        if where(unit.order == codes.NONE, codes.MOVE, unit.order) >= codes.PRODUCE:
            _work(game, key, slot)
            continue
        # A NONE is a move to the unit's own cell, which saves a branch that cannot be predicted.
        cell, target = unit.cell, unit.target
        look = board[cell]
        board[cell] = FREE
        board[target], game.slot_at[target] = look, slot
        unit.cell, unit.order = target, codes.IDLE
        set_idle(game, slot, unit.piece >> 5)
    return completed


@scalar
def _work(game: Game, key: int, slot: int) -> None:
    """Completes any order but a MOVE or a NONE. Its unit may have died earlier in the cycle."""
    unit = game.units[slot]
    order, target, player = unit.order, unit.target, owner_of(unit.piece)
    traits, there = game.rules.traits[unit.piece & ~DEAD], game.board[target]
    unit.order, unit.target = codes.IDLE, unit.cell
    if order >= codes.ATTACK:
        if there & OCCUPIED:
            victim = game.units[game.slot_at[target]]
            victim.hp -= traits.damage
            if traits.outcomes > 1:
                seed = noise.seed(key, Purpose.DAMAGE.value, game.time)
                victim.hp -= noise.below(noise.bits(seed, number_of(unit.cell)), traits.outcomes)
            if victim.hp <= 0:
                remove(game, game.slot_at[target])
    elif order >= codes.RETURN:
        if there & (BASE_0 | BASE_1):
            game.bank[player] += unit.load
            unit.load = 0
    elif order >= codes.HARVEST:
        if there == MINERALS:
            pile = game.units[game.slot_at[target]]
            unit.load = traits.harvest
            pile.load -= traits.harvest
            if pile.load <= 0:
                remove(game, game.slot_at[target])
    else:
        _produce(game, player, order, target)
    if unit.piece & DEAD:
        unit.cell = unit.target = NOWHERE
    else:
        set_idle(game, slot, player)


@scalar
def _produce(game: Game, player: int, order: int, cell: int) -> None:
    cost, piece = game.rules.cost[order], codes.PLAYER_0 << player | order >> 2
    game.claimed[player] -= cost
    game.board[cell] = FREE
    if game.bank[player] < cost:
        return
    game.bank[player] -= cost
    if ON_GPU and game.slots >= MOST_SLOTS:
        game.last_age = max(game.last_age, MAX_AGE)
    game.last_age += 1
    slot = game.slots
    game.slots = slot + 1
    if game.slots & 63 == 0:
        game.idle[game.slots >> 5] = game.idle[(game.slots >> 5) + 1] = 0
    unit = game.units[slot]
    unit.cell = unit.target = cell
    unit.piece, unit.age, unit.order = piece, game.last_age, codes.IDLE
    unit.hp, unit.load = game.rules.traits[piece].hp, 0
    game.board[cell], game.slot_at[cell] = game.rules.traits[piece].look, slot
    count_in(game, piece, 1)
    set_idle(game, slot, player)


@scalar
def remove(game: Game, slot: int) -> None:
    """Takes a unit off the board. An order that is due in this cycle still has its effect."""
    unit = game.units[slot]
    game.board[unit.cell] = FREE
    count_in(game, unit.piece, -1)
    clear_idle(game, slot, owner_of(unit.piece))
    unit.piece |= DEAD
    has_effect = unit.order >= codes.PRODUCE and unit.order not in (codes.NONE, codes.IDLE)
    if not (has_effect and unit.due == game.time):
        release_claims(game, unit)
        unit.cell = unit.target = NOWHERE
        unit.order, unit.due = codes.IDLE, DROPPED


@inline
def release_claims(game: Game, unit: Unit) -> None:
    if unit.order < codes.HARVEST:
        game.board[unit.target] = FREE
        game.claimed[owner_of(unit.piece)] -= game.rules.cost[unit.order]


@inline
def count_in(game: Game, piece: int, change: int) -> None:
    if piece & codes.OWNED:
        game.alive[piece >> 5] += change
        game.census[(piece >> 5) * 8 + (piece & 7)] += change
