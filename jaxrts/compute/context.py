"""Carrying a caller's context managers, JAX's and our own, into the threads that work for it."""

import contextlib
import contextvars
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeVar

import jax

from jaxrts.compute.internals import thread_settings

Result = TypeVar("Result")


def in_this_context(function: Callable[..., Result]) -> Callable[..., Result]:
    """The function, made to run in any thread with the settings that this one has now."""
    settings, variables = thread_settings(), contextvars.copy_context()

    def call(*arguments: Any) -> Result:
        with jax_settings(settings):
            return variables.copy().run(function, *arguments)

    return call


@contextlib.contextmanager
def jax_settings(settings: Mapping[str, Any]) -> Iterator[None]:
    """Enters each of the `thread_settings` that this thread does not already have."""
    with contextlib.ExitStack() as stack:
        for name, own in thread_settings().items():
            if settings.get(name, own) != own:
                stack.enter_context(getattr(jax, name)(settings[name]))
        yield


@contextlib.contextmanager
def holding(variable: contextvars.ContextVar[Any], value: Any) -> Iterator[None]:
    """Gives the variable this value for the length of a `with` block."""
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)
