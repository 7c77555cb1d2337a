"""Training some of a linear policy's weights. Axes: `P` weights, `V` variables, `N` games."""

from collections.abc import Iterable
from typing import Any

import jax.numpy as jnp
import numpy as np
from jaxtyping import Float, Float32

from jaxrts.errors import InputError
from jaxrts.games.microrts import Linear, linear
from jaxrts.policy import Policy


class FeatureChoice:
    """Some keywords of `linear` as variables, each added to its weights in `start`."""

    def __init__(self, start: Policy, names: Iterable[str]) -> None:
        if type(start) is not Linear or start.population() is not None:
            raise InputError("features are chosen only for one linear policy, such as linear()")
        self.names = [names] if isinstance(names, str) else list(map(str, names))
        if not self.names or len(set(self.names)) < len(self.names):
            raise InputError("name at least one feature, and each only once")
        self.start = np.asarray(start.values, np.float32)
        marked = linear(**dict(zip(self.names, np.eye(len(self.names)), strict=True)))
        self.members: Float32[np.ndarray, "P V"] = np.asarray(marked.values)
        for name, column in zip(self.names, self.members.T, strict=True):
            if not column.any():
                raise InputError(f"{name} would have no effect: each type has its own weight")

    def policy(self, values: Float[np.ndarray, "V *N"]) -> Linear:
        """The policy with these values added, as far as the limit of a weight allows."""
        start = self.start.reshape(-1, *[1] * (values.ndim - 1))
        total = start + np.tensordot(self.members, values, 1)
        return linear(total.clip(-Linear.limit, Linear.limit))

    def restricted(self, optimizer: Any) -> Any:
        """An optax optimiser of whole policies, which gives `optimizer` only the variables."""
        import optax  # Slow to import.

        inner = optax.with_extra_args_support(optimizer)

        def summed(weights: Any) -> Any:
            return (jnp.asarray(weights)[:, None] * self.members).sum(axis=0)

        def spread(variables: Any) -> Any:
            return (variables * self.members).sum(axis=1)

        def variables(policy: Linear) -> Any:
            return summed(policy.values - self.start) / self.members.sum(axis=0)

        def update(
            gradient: Linear, state: Any, policy: Linear, *, value: Any, value_fn: Any, **_: Any
        ) -> tuple[Linear, Any]:
            now, own = variables(policy), summed(gradient.values)

            def loss(tried: Any) -> Any:
                return value_fn(Linear(policy.values + spread(tried - now)))

            change, state = inner.update(own, state, now, value=value, grad=own, value_fn=loss)
            return Linear(spread(change)), state

        return optax.GradientTransformationExtraArgs(lambda p: inner.init(variables(p)), update)
