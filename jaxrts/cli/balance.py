"""`jaxrts balance`."""

from pathlib import Path
from typing import Annotated

import jax
import numpy as np
import typer

from jaxrts import files
from jaxrts.cli import options, output
from jaxrts.errors import InputError
from jaxrts.experiments import balance, methods
from jaxrts.experiments.balance import ALPHA, LEARNING_RATE, PLAYOUTS, TEST_PLAYOUTS, BalanceResult
from jaxrts.experiments.store import Within
from jaxrts.experiments.training_set import ITERATIONS, STATES
from jaxrts.games.microrts import STUDY_MAPS, new_network, softmax

_NETWORK_PLAYOUTS, _NETWORK_TEST_PLAYOUTS, _NETWORK_ALPHA = 100_000, 64, 3.0


def command(
    policy: Annotated[
        str, typer.Option(metavar="softmax|network", help="Six weights, or a small network.")
    ] = "softmax",
    maps: options.Maps = None,
    states: Annotated[
        int, typer.Option(metavar="N", help="Positions, of which a quarter are held out.")
    ] = STATES,
    iterations: Annotated[
        int, typer.Option(metavar="N", help="Of the search that values a position.")
    ] = ITERATIONS,
    training: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Keep those positions here, for other runs to reuse."),
    ] = None,
    playouts: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            help=f"For each method. By default {PLAYOUTS:,} ({_NETWORK_PLAYOUTS:,} for a network).",
        ),
    ] = None,
    cycles: Annotated[int, typer.Option(metavar="N", help="The length of a playout.")] = 100,
    learning_rate: Annotated[
        float, typer.Option(metavar="X", help="Adam's, in the minibatch method.")
    ] = LEARNING_RATE,
    alpha: Annotated[
        float | None,
        typer.Option(
            metavar="X",
            help=f"The paper's rate. By default {ALPHA:g} ({_NETWORK_ALPHA:g} for a network).",
        ),
    ] = None,
    max_cycles: options.MaxCycles = options.MAX_CYCLES,
    table: options.Table = options.TABLE,
    conflict: options.Conflict = None,
    seed: options.Seed = 0,
    out: options.Out = None,
    as_json: options.Json = False,
) -> None:
    """Fit a playout policy to the values of deep searches, by two methods.

    The maps default to the study's three, and the folder to one in runs/ named after the settings.
    """
    if policy not in ("softmax", "network"):
        raise InputError(f"the policy is {files.quoted(policy)}, not softmax or network")
    small = policy == "softmax"
    if playouts is None:
        playouts = PLAYOUTS if small else _NETWORK_PLAYOUTS
    if alpha is None:
        alpha = ALPHA if small else _NETWORK_ALPHA
    result = balance(
        softmax() if small else new_network(jax.random.key(np.uint32(seed))),
        options.arena(maps, table, conflict, max_cycles, STUDY_MAPS),
        train=methods(learning_rate, alpha, cycles),
        playouts=playouts,
        test_playouts=TEST_PLAYOUTS if small else _NETWORK_TEST_PLAYOUTS,
        states=states,
        iterations=iterations,
        training=training,
        seed=seed,
        out=out or Within("runs"),
        progress=True,
    )
    output.show({**result.to_json(), "files": result.files}, _text(result), as_json)


def _text(result: BalanceResult) -> str:
    table = output.table(
        ["method", "playouts", "error before", "after", "95% interval of the change", "weights"],
        (
            [
                name,
                f"{own.playouts:,}",
                f"{own.error_before:.5f}",
                f"{own.error_after:.5f}",
                "{:+.5f} to {:+.5f}".format(*own.change_interval),
                ",".join(f"{weight:.3f}" for weight in own.weights or ()),
            ]
            for name, own in result.methods.items()
        ),
    )
    return f"{table}\n\n{output.paths(result.files)}"
