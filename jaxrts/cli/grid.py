"""The option `--grid`, of `sweep` and `exploit`."""

from typing import Annotated

from jaxrts.cli.options import option
from jaxrts.errors import InputError
from jaxrts.experiments import Grid
from jaxrts.experiments.policy_search.objectives import WEIGHT_VALUES
from jaxrts.io import files

GridValues = Annotated[
    list[str] | None,
    option(
        "[VERB=]W,W,...",
        "The weights to try, for all verbs (by default 0,1,2,3,4,5) or for one, as in "
        "attack=1,10. Repeat it for several verbs.",
    ),
]


def parse_grid(texts: list[str], sample: int | None = None) -> Grid:
    """The grid that `--grid` describes."""
    given: dict[str, list[float]] = {}
    for text in texts:
        verb, _, numbers = text.rpartition("=")
        if (verb := verb.strip().lower()) in given:
            raise InputError(f"--grid is given twice for {verb or 'all verbs'}")
        try:
            given[verb] = [float(number) for number in numbers.split(",")]
        except ValueError:
            raise InputError(
                f"--grid {files.quoted(text)} is not a list like 0,1,5 or attack=0.5,2"
            ) from None
    return Grid(given.pop("", WEIGHT_VALUES), given, sample=sample)
