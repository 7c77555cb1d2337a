"""The shared options reach each command's function as an arena, or as starts."""

import types
from pathlib import Path

import pytest

from jaxrts.arena.starts import Starts
from jaxrts.cli import output
from jaxrts.experiments import Arena, varied_starts
from jaxrts.games.microrts import STUDY_MAPS

SMALL, LARGE = "basesWorkers8x8A", "basesWorkers16x16A"


class Called(BaseException):
    """Holds the arena or the starts."""


@pytest.fixture
def given_to(command, monkeypatch):
    def stop(*args, **_):
        raise Called(next(own for own in args if isinstance(own, Arena | Starts)))

    def run(function, line):
        monkeypatch.setattr(f"jaxrts.cli.{line.split()[0]}.{function}", stop)
        with pytest.raises(Called) as called:
            command(*line.split())
        return called.value.args[0]

    return run


@pytest.mark.parametrize(
    ("function", "line", "maps"),
    [
        ("match", "match biased biased", [SMALL]),
        ("tournament", "tournament biased biased", [SMALL]),
        ("replay_game", "replay biased biased", [SMALL]),
        ("sweep", "sweep", [SMALL]),
        ("versus", "versus biased RandomAI", [SMALL]),
        ("bench_games", "bench games", [SMALL]),
        ("optimize", "optimize", STUDY_MAPS),
        ("exploit", "exploit biased", STUDY_MAPS),
        ("balance", "balance", STUDY_MAPS),
    ],
)
def test_arena_options(given_to, function, line, maps):
    assert given_to(function, line).config() == Arena(maps).config()
    arena = given_to(function, f"{line} --map {LARGE} --table 2 --conflict 3 --max-cycles 70")
    assert arena.config() == Arena(LARGE, table=2, conflict=3, max_cycles=70).config()


@pytest.mark.parametrize(
    ("function", "line"),
    [("evolve", "evolve"), ("tactics", "tactics"), ("compare_builds", "builds compare")],
)
def test_start_options(given_to, function, line):
    starts = given_to(function, f"{line} --table 2 --shift 1 --max-cycles 70")
    assert starts.config == varied_starts(Arena(LARGE, table=2, max_cycles=70), 1).config


def test_a_runs_files_follow_its_result(capsys):
    result = types.SimpleNamespace(to_json=lambda: {"wins": 1}, files={"plot": Path("a.png")})
    for as_json in False, True:
        output.show_run(result, "Won.", as_json)
    assert (
        capsys.readouterr().out == 'Won.\nplot    a.png\n{"wins": 1, "files": {"plot": "a.png"}}\n'
    )
