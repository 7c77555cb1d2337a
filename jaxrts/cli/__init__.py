"""The command line: each command parses, calls one function of `jaxrts.experiments`, and prints."""

from jaxrts.cli.app import main

__all__ = ["main"]
