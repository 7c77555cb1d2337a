"""The run folder behind every `--out DIR`.

    run.json                     the format, command, configuration and library versions
    checkpoints/NAME.npz         array pytrees
    chunks/NAME/00000000.npz     results, appended a chunk at a time

Every file is written under a temporary name, flushed to disk and renamed, so it is either whole or
absent, whenever the process dies.
"""

from jaxrts.experiments.store.run import Run, Within, open_run, optional_run
from jaxrts.experiments.store.tables import write_csv

__all__ = ["Run", "Within", "open_run", "optional_run", "write_csv"]
