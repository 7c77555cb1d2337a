import json
import math
from pathlib import Path
from types import SimpleNamespace

import pytest

from jaxrts import InputError
from jaxrts.arena.base import GameArena
from jaxrts.experiments import Arena, load_result, match
from jaxrts.experiments.evaluation.ladder_result import Opponent, rating_of
from jaxrts.games.microrts import load_trace
from jaxrts.ladder import ladder, versions

pytestmark = pytest.mark.usefixtures("java")


LATER = [pytest.param(n, marks=pytest.mark.slow) for n in range(2, versions.latest() + 1)]


@pytest.mark.parametrize("number", [1, *LATER])
def test_a_versions_opponents_play_as_they_did_when_rated(number):
    version = versions.load_version(number)
    arena = versions.ladder_arena(version)
    for rung in version.rungs:
        assert versions.check_of(rung.agent, rung.share, arena) == rung.check, rung.name


def test_champion_is_refused_off_a_cpu_before_any_game(monkeypatch):
    monkeypatch.setattr("jaxrts.ladder.play.backend", SimpleNamespace(on_cpu=lambda: False))
    with pytest.raises(InputError, match="needs a CPU: here, choose version 2"):
        ladder("biased")


def test_the_rating_is_the_one_that_expects_the_score():
    def against(rating, games):
        return Opponent(games, 0, 0, 0, 0, "", rating, 0, {}, 0)

    assert rating_of(10 / 11, [against(100, 5), against(None, 50)]) == pytest.approx(500)
    assert rating_of((10 / 11 + 3 / 2) / 4, [against(0, 1), against(400, 3)]) == pytest.approx(400)
    assert rating_of(1, [against(0, 1)]) == math.inf


def test_an_opponent_is_rated_as_in_the_table():
    result = ladder("heavy_rush", 2, version=1)
    low, high = result.rating_interval
    assert low < versions.load_version(1).ratings["heavy_rush"] < high < low + 130
    assert "data:image/png" in result._repr_html_()
    own = result.opponents[-1]
    again = match("heavy_rush", own.name, Arena("competition"), 16, seed=own.seed, shift=1)
    assert (own.name, own.maps, result.games) == ("worker_rush", again.maps, 160)
    assert result.to_pandas().shape == (80, 12)


@pytest.mark.slow
def test_a_killed_run_resumes_and_saves_a_loss(command, monkeypatch):
    line = "ladder", "ranged_rush", "--games", 2, "--replays", 1, "--out", "run", "--json"
    play, calls = GameArena.play, []

    def counted(*args):
        calls.append(args)
        if len(calls) == 4:
            raise InputError("killed")
        return play(*args)

    monkeypatch.setattr(GameArena, "play", counted)
    assert command(*line, "--version", 1)[0] == 2
    with pytest.raises(InputError, match="unfinished"):
        load_result("run")
    monkeypatch.setattr(versions, "latest", lambda: 2)
    status, out, _ = command(*line)
    assert status == 0 and len(calls) == 4 + 7 + 1  # The last call finds the loss.

    result, shown = load_result("run"), json.loads(out)
    assert result.opponents == ladder("ranged_rush", 2, version=1).opponents
    assert shown.pop("files")["plot"] == str(result.files["plot"]) and shown == result.to_json()
    ((name, page),) = result.replays.items()
    assert name == next(own.name for own in result.opponents if own.losses)
    (winner,) = {
        u.owner for u in load_trace(page.with_suffix(".zip")).entries[-1].position.units
    } - {-1}
    assert f"as player {1 - winner}, loses to {name}" in page.read_text("utf-8")


@pytest.mark.slow
def test_java_bots_are_scored_and_not_rated(tmp_path, monkeypatch):
    small = Arena("basesWorkers8x8A", max_cycles=400)
    monkeypatch.setattr(versions, "ladder_arena", lambda *_: small)
    result = ladder("worker_rush", 2, java="passive", version=1, replays=0, out=tmp_path)
    last = result.opponents[-1]
    assert (last.name, last.rating, last.wins) == ("Passive", None, 2)
    assert result.rating == ladder("worker_rush", 2, version=1).rating
    assert load_result(tmp_path) == result


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ("--games 3", "must be even"),
        ("--games 52", "2 to 50"),
        ("--version 99", "no version 99"),
        ("--engine arrays", "on arrays, choose version 1"),
        ("--bot Coac", "needs --java"),
        ("--java --bot Nobody", "not one of the Java bots"),
    ],
)
def test_bad_input_is_refused_before_any_folder(command, given, cause):
    status, _, err = command("ladder", "biased", *given.split())
    assert status == 2 and cause in err and not Path("runs").exists()
