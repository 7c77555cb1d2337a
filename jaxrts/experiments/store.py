"""A released import path, kept for users' programs: see `jaxrts.store`."""

from jaxrts.store import open_run

__all__ = ["open_run"]
