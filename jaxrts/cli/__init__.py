"""The command line: each command parses, calls one function, and prints."""

from jaxrts.cli.program import main as main
