"""The run folder behind every `--out DIR`.

    run.json                     the format, command, configuration, engine and library versions
    checkpoints/NAME.npz         array pytrees
    chunks/NAME/00000000.npz     results, appended a chunk at a time

A command opens a `Run`, or a `NoRun` that stores nothing if it has no folder. It resumes its work
through a `Journal`, and writes its reports through the run and its plans and policies through
`outputs`. Every file is written under a temporary name, flushed to disk and renamed, so it is
either whole or absent, whenever the process dies.
"""

from jaxrts.store.journal import Journal as Journal
from jaxrts.store.run import Run as Run
from jaxrts.store.run import Within as Within
from jaxrts.store.run import open_run
from jaxrts.store.run import optional_run as optional_run

__all__ = ["open_run"]
