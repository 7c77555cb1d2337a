"""The methods of `MicroRTS` on the kernel. `jaxrts.Game` says what each does.

The unit table is an argument like any other, so XLA compiles nothing for a new one.
"""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Bool, Float, Float32, Int, Int32, UInt8

from jaxrts.compute import backend, noise
from jaxrts.compute.calls import Operation, Shape, call_in_xla
from jaxrts.compute.library import Library
from jaxrts.compute.noise import Keys
from jaxrts.errors import InputError
from jaxrts.game import Claims, Orders, Player
from jaxrts.games.microrts import codes
from jaxrts.games.microrts import orders as lists
from jaxrts.games.microrts.array_engine.playouts import check_differentiable
from jaxrts.games.microrts.arrays import evaluate as evaluation
from jaxrts.games.microrts.features import Feature
from jaxrts.games.microrts.kernel.host import encoding
from jaxrts.games.microrts.kernel.interface import METHODS, Method
from jaxrts.games.microrts.policies.expert import Expert
from jaxrts.games.microrts.policies.linear import Linear
from jaxrts.games.microrts.policies.weights import Weights
from jaxrts.games.microrts.state import NOTES, State, check_notes
from jaxrts.games.microrts.units import PRODUCTS, UnitTable
from jaxrts.policy import Policy

Table = Int32[Array, " words"]
_ABSENT = np.zeros(0, np.int32)


def on_kernel(function: Callable[..., Any], *static: str) -> Callable[..., Any]:
    """Compiles a function of an encoded table, which gives its games' problems and a result.

    The new function takes a `UnitTable`, and outside `jit` it refuses an impossible state.
    """
    compiled = backend.jit(function, static_argnames=static)

    @functools.wraps(function)
    def checked(table: UnitTable, *arguments: Any, **options: Any) -> Any:
        problems, result = compiled(encoding.encode_table(table), *arguments, **options)
        encoding.check_problems(problems)
        return result

    return checked


def call(
    method: int,
    table: Table,
    state: State,
    inputs: Sequence[Any] = (),
    outputs: Sequence[Shape] = (),
    *,
    key: Keys | None = None,
    player: Player | None = None,
    count: ArrayLike | None = None,
    changes: bool = False,
    library: Library = METHODS,
    policies: Sequence[Policy | None] = (),
) -> tuple[Array, Any]:
    """One operation on a batch. Gives the problems, and a list of the outputs and any new state."""
    games, batch = encoding.encode_games(table, state), np.shape(state.piece)[2:]

    def per_game(value: Any) -> Any:
        return _ABSENT if value is None else jnp.broadcast_to(value, batch).astype(jnp.int32)

    key_data = _ABSENT if key is None else noise.key_data_of(key, batch)
    given = [key_data, per_game(player), per_game(count), *inputs, *games]
    jobs = math.prod(outputs[0][0] if library is METHODS and method == Method.VALUES else batch)
    problems, *results = call_in_xla(
        Operation(
            encoding.library_for(library, *policies),
            method,
            jobs=jobs if library is METHODS else None,
        ),
        given,
        [((math.prod(batch),), np.uint8), *outputs],
        range(len(given) - len(state), len(given)) if changes else (),
    )
    if changes:
        return problems, _alone([*results[: len(outputs)], State(*results[len(outputs) :])])
    return problems, _alone(results)


def _alone(results: list[Any]) -> Any:
    return results[0] if len(results) == 1 else results


def legal(table: UnitTable, state: State, player: Player) -> Bool[Array, "U A *batch"]:
    return _legal(table, state, player, orders=codes.order_count(table))


def _legal_of(table: Table, state: State, player: Player, orders: int) -> Any:
    cells, *batch = _per_cell(state)
    return call(Method.LEGAL, table, state, (), [((cells, orders, *batch), bool)], player=player)


_legal = on_kernel(_legal_of, "orders")


def features(
    table: UnitTable, state: State, player: Player, units: Int32[Array, "K *batch"]
) -> UInt8[Array, "K A F *batch"]:
    return _features(table, state, player, units, orders=codes.order_count(table))


def _features_of(table: Table, state: State, player: Player, units: Array, orders: int) -> Any:
    outputs = [((len(units), orders, len(Feature), *units.shape[1:]), np.uint8)]
    return call(Method.FEATURES, table, state, [units], outputs, player=player)


_features = on_kernel(_features_of, "orders")


@on_kernel
def claims(table: Table, state: State, player: Player) -> Any:
    outputs = [(_per_cell(state), bool), (_per_cell(state)[1:], np.int32)]
    problems, found = call(Method.CLAIMS, table, state, (), outputs, player=player)
    return problems, Claims(*found)


@on_kernel
def visible(table: Table, state: State, player: Player) -> Any:
    return call(Method.VISIBLE, table, state, (), [(state.piece.shape, bool)], player=player)


@on_kernel
def resolve(table: Table, state: State, player: Player, draws: Int32[Array, "U *batch"]) -> Any:
    given, outputs = _list(state, Orders(draws)), [(_per_cell(state), np.int32)]
    problems, order = call(Method.RESOLVE, table, state, given, outputs, player=player)
    return problems, Orders(order)


@on_kernel
def act(table: Table, state: State, policy: Policy, player: Player, key: Keys) -> Any:
    agent = encoding.encode_agent(policy, state.time.shape)
    problems, orders = _act(
        table, state, agent, player, None if _has_notes(policy) else key, policy
    )
    return problems, orders if _has_notes(policy) else Orders(orders.order)


@on_kernel
def act_on_tactic(table: Table, state: State, stage: Array, tactic: Array, player: Player) -> Any:
    return _act(table, state, encoding.encode_tactic(stage, tactic), player, None)


def _has_notes(policy: Policy) -> bool:
    return not isinstance(policy, Weights | Linear | Expert)


def _act(
    table: Table, state: State, agent: Array, player: Player, key: Keys | None, *policy: Policy
) -> Any:
    outputs = [(_per_cell(state), np.int32), ((NOTES, *state.time.shape), np.int32)]
    problems, found = call(
        Method.ACT, table, state, [agent], outputs, key=key, player=player, policies=policy
    )
    return problems, Orders(found[0], None, found[1])


@on_kernel
def evaluate(
    table: Table, state: State, player: Player, weights: Float[ArrayLike, "3 *#batch"] | None
) -> Any:
    batch = state.time.shape
    outputs = [((2, 2, *batch), np.float32), ((2, *batch), bool), (batch, bool)]
    problems, ((loads, armies), present, sound) = call(Method.ASSETS, table, state, (), outputs)
    assets = evaluation.Assets(state.bank, loads, armies, present)
    return problems, evaluation.share(assets, sound, player, weights)


@on_kernel
def commit(table: Table, state: State, player: Player, orders: Orders) -> Any:
    return call(Method.COMMIT, table, state, _list(state, orders), player=player, changes=True)


@on_kernel
def issue(table: Table, state: State, player: Player, orders: Orders, key: Keys, pause: Any) -> Any:
    given = _list(state, orders, pause)
    return call(Method.ISSUE, table, state, given, key=key, player=player, changes=True)


@on_kernel
def replace(
    table: Table, state: State, player: Player, orders: Orders, key: Keys, pause: Any
) -> Any:
    """`issue`, in which a busy unit's new order replaces its old one."""
    given = _list(state, orders, pause)
    return call(Method.REPLACE, table, state, given, key=key, player=player, changes=True)


@on_kernel
def step(table: Table, state: State, orders: tuple[Orders, Orders], key: Keys, seat: Player) -> Any:
    first, second = orders
    given = [*_list(state, first), *_list(state, second)]
    return call(Method.STEP, table, state, given, key=key, player=seat, changes=True)


@on_kernel
def turn(table: Table, state: State, first: Policy, second: Policy, key: Keys, seat: Player) -> Any:
    agents = [encoding.encode_agent(policy, state.time.shape) for policy in (first, second)]
    options: dict[str, Any] = {"key": key, "player": seat, "policies": (first, second)}
    return call(Method.TURN, table, state, agents, changes=True, **options)


@on_kernel
def cycle(table: Table, state: State, key: Keys, cycles: ArrayLike) -> Any:
    return call(Method.CYCLE, table, state, key=key, count=clipped_cycles(cycles), changes=True)


@on_kernel
def advance(table: Table, state: State, key: Keys) -> Any:
    return call(Method.ADVANCE, table, state, key=key, changes=True)


@on_kernel
def jump(table: Table, state: State, key: Keys, moving: Array, until: Array) -> Any:
    """Takes the `moving` games to their next event, or to the next cycle if a unit is idle."""
    return call(Method.JUMP, table, state, key=key, count=jnp.where(moving, until, 0), changes=True)


@on_kernel
def observe(table: Table, state: State, player: Player) -> Any:
    return call(Method.OBSERVE, table, state, player=player, changes=True)


@on_kernel
def playout(table: Table, state: State, policy: Policy, key: Keys, cycles: ArrayLike) -> Any:
    agent = [encoding.encode_agent(policy, state.time.shape)]
    options: dict[str, Any] = {"key": key, "count": clipped_cycles(cycles), "policies": [policy]}
    return call(Method.PLAYOUT, table, state, agent, changes=True, **options)


def _values(
    table: Table,
    state: State,
    policy: Policy,
    player: Player,
    key: Keys,
    cycles: ArrayLike,
    playouts: int,
) -> Any:
    """The evaluation and the length of each playout of `playout_value`, as `[*batch, playouts]`."""
    shape = *state.time.shape, playouts
    given = encoding.encode_agent(policy, shape[:-1]), np.zeros(1, np.int32), _ABSENT
    outputs = (shape, np.float32), (shape, np.int32)
    options: dict[str, Any] = {"key": key, "player": player, "count": clipped_cycles(cycles)}
    return call(Method.VALUES, table, state, given, outputs, policies=[policy], **options)


values = on_kernel(_values, "playouts")


@on_kernel
def gradient(
    table: Table,
    state: State,
    policy: Weights | Linear,
    key: Keys,
    cycles: ArrayLike,
    factors: Float32[Array, "*batch"] | Float32[Array, "*batch playouts"],
) -> Any:
    """`playout_gradient`; or, with a further axis of factors, that of the playouts of `values`."""
    check_differentiable(policy)
    batch, factors = state.time.shape, jnp.asarray(factors, jnp.float32)
    if factors.shape[len(batch) :] == (0,):
        raise InputError(f"factors of shape {factors.shape} do not fit a batch of shape {batch}")
    first = np.array([0 if factors.ndim > len(batch) else -1], np.int32)
    factors = jnp.broadcast_to(factors, batch + factors.shape[len(batch) :])
    given = encoding.encode_agent(policy, batch), first, factors
    outputs = [((*batch, len(policy.values)), np.float32)]
    problems, sums = call(
        Method.GRADIENT, table, state, given, outputs, key=key, count=clipped_cycles(cycles)
    )
    tallied = Linear.spread if isinstance(policy, Linear) else type(policy).logs
    _, back = jax.vjp(lambda policy: tallied(policy, state), policy)
    return problems, back(jnp.moveaxis(sums, -1, 0))[0]


@on_kernel
def follow(
    table: Table,
    state: State,
    stage: Int32[Array, " n"],
    tactic: Int32[Array, "G n"],
    opponent: Policy,
    key: Keys,
    seat: Player,
    turns: Int[ArrayLike, " n"],
) -> Any:
    """Some turns of a tactic, up to its next stage: that stage, units made and alive, the games."""
    batch = state.time.shape
    agents = encoding.encode_tactic(stage, tactic), encoding.encode_agent(opponent, batch)
    outputs = (batch, np.int32), ((2, 2, len(PRODUCTS), *batch), np.int32)
    options: dict[str, Any] = {"key": key, "player": seat, "count": turns}
    return call(
        Method.FOLLOW, table, state, agents, outputs, changes=True, policies=[opponent], **options
    )


def _per_cell(state: State) -> tuple[int, ...]:
    return math.prod(state.piece.shape[:2]), *state.piece.shape[2:]


def clipped_cycles(cycles: ArrayLike) -> Array:
    """A number of cycles, within what the kernel can count."""
    return jnp.clip(cycles, 0, 2**31 - 256)


def _list(state: State, orders: Orders, pause: Any = codes.PAUSE) -> list[Any]:
    """The inputs that `take_list` reads."""
    order, rank, notes = orders
    pause = jnp.asarray(pause)
    return [
        lists.integers(state, order, "orders"),
        _ABSENT if rank is None else lists.integers(state, rank, "ranks"),
        _ABSENT if notes is None else check_notes(state, notes),
        (lists.on_board(state, pause) if pause.ndim else pause).astype(jnp.int32),
    ]
