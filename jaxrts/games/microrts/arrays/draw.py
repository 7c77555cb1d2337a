"""Draws orders by six weights, directly from the bit masks of legal orders."""

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float32

from jaxrts.compute import loops, noise
from jaxrts.games.grid import Bytes, anywhere, barrier, cell_numbers, count, fold, nth_bit
from jaxrts.games.microrts import codes
from jaxrts.games.microrts.arrays.legal import Legal
from jaxrts.games.microrts.units import Verb

PerVerb = Float32[Array, "6 *batch"]


def usable(weights: PerVerb) -> PerVerb:
    """Normalises weights for `draw`: at most 1, zeros made negligible, and 19 significant bits.

    Negligible weights make the draw uniform where all of a unit's orders weigh 0. With 19 bits
    a weight times a count is exact, so a fused multiply-add cannot change a draw.
    """
    _, exponent = jnp.frexp(weights.max(axis=0))
    scaled = jnp.where(weights > 0, jnp.maximum(jnp.ldexp(weights, -exponent), 2.0**-64), 2.0**-100)
    rounded = (lax.bitcast_convert_type(scaled, jnp.uint32) + 16) >> 5 << 5
    return lax.bitcast_convert_type(rounded, jnp.float32)


def draw(piece: Bytes, legal: Legal, weights: tuple[PerVerb, PerVerb], seed: noise.Bits) -> Bytes:
    """One legal order for each cell: a verb by its total weight, then one of its orders.

    `weights` are each player's, and must be `usable`.
    """

    def weight(verb: Verb) -> Array:
        first, second = weights
        return (
            first[verb] if first is second else codes.by_owner(piece, (first[verb], second[verb]))
        )

    def mass(orders: Array, each: Array) -> Array:
        return orders.astype(jnp.float32) * each

    free, near = count(legal.free), count(legal.near)
    # Bytes are counted in passes of their own, where a vector holds four times as many as floats.
    moves, makes = jnp.where(legal.mobile, free, 0), free * count(legal.products)
    attacks, jobs, makes, moves = barrier((near + legal.shots, count(legal.work), makes, moves))
    job_weight = jnp.where(legal.loaded, weight(Verb.RETURN), weight(Verb.HARVEST))
    to_attack = mass(attacks, weight(Verb.ATTACK))
    to_work = to_attack + mass(jobs, job_weight)
    to_produce = to_work + mass(makes, weight(Verb.PRODUCE))
    to_move = to_produce + mass(moves, weight(Verb.MOVE))
    bits = noise.bits(barrier(seed), cell_numbers(piece.shape))
    point = noise.unit_interval(bits) * (to_move + weight(Verb.NONE))
    attack, work, produce = point < to_attack, point < to_work, point < to_produce
    job = jnp.where(legal.loaded, np.uint8(codes.RETURN), np.uint8(codes.HARVEST))
    first = jnp.where(point < to_move, np.uint8(codes.MOVE), np.uint8(codes.NONE))
    first = jnp.where(
        attack, codes.ATTACK, jnp.where(work, job, jnp.where(produce, codes.PRODUCE, first))
    )
    choices = jnp.where(attack, attacks, jnp.where(work, jobs, jnp.where(produce, makes, moves)))
    pick = noise.below(noise.scramble(bits), choices)
    both = barrier((first.astype(jnp.int32) << 8 | pick).astype(jnp.uint16))
    first, pick = barrier(((both >> 8).astype(jnp.uint8), both.astype(jnp.uint8)))

    nth_product = (pick >= free).astype(jnp.uint8) + (pick >= 2 * free)
    produce, attack = first == codes.PRODUCE, first == codes.ATTACK
    ways = jnp.where(attack, legal.near, jnp.where(first >= codes.HARVEST, legal.work, legal.free))
    direction = nth_bit(ways, jnp.where(produce, pick - nth_product * free, pick), 4)
    order = jnp.where(produce, 4 * nth_bit(legal.products, nth_product, 3), first) + direction
    shoots = attack & (pick >= near)
    order = jnp.where(shoots, codes.FAR_ATTACK + pick - near, order)
    order = barrier(jnp.where(first == codes.NONE, codes.NONE, order))

    def aim() -> Bytes:
        nth, mask, first = order - codes.FAR_ATTACK, legal.far[0], jnp.zeros_like(order)
        for byte in legal.far[1:]:
            later = nth >= count(mask)
            nth, mask = jnp.where(later, nth - count(mask), nth), jnp.where(later, byte, mask)
            first = jnp.where(later, first + 8, first)
        target = first + nth_bit(mask, nth, 8)
        return jnp.where(codes.is_shot(order), codes.FAR_ATTACK + target, order)

    return loops.if_needed(lambda: anywhere(codes.is_shot(order)), aim, lambda: order)


def verb_residual(legal: Legal, weights: PerVerb, drawn: Bytes) -> PerVerb:
    """How often each verb was drawn, less how often it was expected.

    That is the gradient of the draws' log-probability with respect to the weights' logarithms.
    """
    free, jobs, acting = count(legal.free), count(legal.work), drawn != codes.IDLE
    verbs = {
        Verb.NONE: (jnp.ones_like(free), drawn == codes.NONE),
        Verb.MOVE: (jnp.where(legal.mobile, free, 0), codes.is_verb(drawn, codes.MOVE)),
        Verb.HARVEST: (jnp.where(legal.loaded, 0, jobs), codes.is_verb(drawn, codes.HARVEST)),
        Verb.RETURN: (jnp.where(legal.loaded, jobs, 0), codes.is_verb(drawn, codes.RETURN)),
        Verb.PRODUCE: (free * count(legal.products), codes.is_produce(drawn)),
        Verb.ATTACK: (count(legal.near) + legal.shots, codes.is_attack(drawn)),
    }
    masses = {verb: barrier(orders) * weights[verb] for verb, (orders, _) in verbs.items()}
    scale = barrier(jnp.where(acting, 1 / sum(masses.values()), 0))
    return jnp.stack([fold(jnp.add, verbs[v][1] - masses[v] * scale, bound=1) for v in Verb])
