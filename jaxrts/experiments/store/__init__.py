"""The run folder behind every `--out DIR`.

    run.json                     the format, command, configuration and library versions
    checkpoints/NAME.npz         array pytrees
    chunks/NAME/00000000.npz     results, appended a chunk at a time

Every file is written under a temporary name, flushed to disk and renamed, so it is either whole or
absent, whenever the process dies.
"""

from jaxrts.experiments.store.run import Run as Run
from jaxrts.experiments.store.run import Within as Within
from jaxrts.experiments.store.run import open_run
from jaxrts.experiments.store.run import optional_run as optional_run
from jaxrts.experiments.store.tables import write_csv as write_csv

__all__ = ["open_run"]
