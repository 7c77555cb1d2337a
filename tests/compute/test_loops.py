"""An accelerator's loops, which seldom test their conditions, give what plain loops do."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxrts.compute import backend, loops

NUMBERS = np.arange(40, dtype=np.int32)


def halvings(number):
    """How often a number can be halved before it is 0. The body needs the guard for one game."""

    def halve(carry):
        return carry[0] // 2, carry[1] + ((carry[0] > 0) | (carry[0].ndim == 0))

    return loops.while_any(lambda carry: carry[0] > 0, halve, (number, 0 * number), passes=2)[1]


def summed(inner, number):
    """The sum of `inner` over the numbers up to this one."""

    def add(carry):
        return jnp.maximum(carry[0] - 1, 0), carry[1] + inner(carry[0])

    return loops.while_any(lambda carry: carry[0] > 0, add, (number, 0 * number), passes=3)[1]


@pytest.mark.parametrize("on_cpu", [True, False])
@pytest.mark.parametrize("outer", [jax.jit, jax.vmap])
@pytest.mark.parametrize("between", [lambda f: f, jax.jit], ids=["direct", "jit"])
@pytest.mark.usefixtures("optimised")
@pytest.mark.slow
def test_nested_loops_are_exact(monkeypatch, on_cpu, outer, between):
    monkeypatch.setattr(backend, "on_cpu", lambda: on_cpu)
    inner, lengths = between(lambda n: halvings(n)), [int(n).bit_length() for n in NUMBERS]
    found = outer(lambda n: summed(lambda m: summed(inner, m), n))(NUMBERS)
    assert found.tolist() == np.cumsum(np.cumsum(lengths)).tolist()
    assert inner(NUMBERS).tolist() == lengths


def test_an_accelerator_has_no_barrier_and_no_branch(monkeypatch):
    def traced():
        def work(x):
            return loops.if_needed(lambda: x > 0, lambda: loops.barrier(x), lambda: x)

        return str(jax.make_jaxpr(work)(1))

    assert "cond" in traced() and "barrier" in traced()
    monkeypatch.setattr(backend, "on_cpu", lambda: False)
    assert "cond" not in traced() and "barrier" not in traced()
