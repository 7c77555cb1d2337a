"""An arena's fog reaches every game that is played in it, or is refused."""

import dataclasses
import json
from pathlib import Path

import jax
import numpy as np
import pytest

from jaxrts import InputError, Policy
from jaxrts.experiments import (
    Arena,
    GameArena,
    balance,
    bench_games,
    evolve,
    match,
    parse_agent,
    replay_game,
    sweep,
    varied_starts,
)
from jaxrts.experiments.combats import play_combats
from jaxrts.games.microrts import bot, load_trace, parse_map
from jaxrts.interop import gridnet

IDLE = "weights(1,0,0,0,0,0)"
# The Light does not see the Worker. It takes three steps of 8 cycles to reach it, and a blow of 5.
ROW = "jaxrts-map 1\nbanks 0 0\nL0 . . . W1"
WON_AT = 29
FOGGY = Arena(parse_map(ROW), max_cycles=100, fog=True)


@pytest.fixture
def on_row(command):
    Path("row.txt").write_text(ROW)

    def run(*args):
        status, out, error = command(*args, "--map", "row.txt", "--max-cycles", 100, "--json")
        return json.loads(out) if status == 0 else error

    return run


def test_under_fog_only_an_explorer_finds_its_enemy(on_row):
    def length(agent, *fog):
        return on_row("match", agent, IDLE, "--games", 1, *fog)["mean_cycles"]

    assert length("light_rush") == length("po_light_rush") == WON_AT
    assert (length("light_rush", "--fog"), length("po_light_rush", "--fog")) == (100, WON_AT)


def test_a_tournament_is_played_under_fog(on_row):
    result = on_row("tournament", "light_rush", "po_light_rush", IDLE, "--games", 1, "--fog")
    assert [row[2] for row in result["wins"]] == [0, 1, 0]


def test_a_folder_keeps_to_its_fog_and_records_its_games(on_row):
    args = "match", "light_rush", IDLE, "--games", 1
    assert on_row(*args, "--fog", "--out", "run", "--record", "games")["draws"] == 1
    assert "fog was true" in on_row(*args, "--out", "run")
    assert "fog was true" in on_row(*args, "--record", "games")
    trace = load_trace("games/game-00000.zip")
    assert (trace.entries[-1].time, len(trace.entries[-1].position.units)) == (100, 2)
    assert on_row("replay", "light_rush", IDLE, "--fog", "--save", "again.zip")["cycles"] == 100
    assert load_trace("again.zip") == trace


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Costly(Policy):
    """A policy that is asked as a search is."""

    policy: Policy
    costly = True

    def act(self, game, state, player, key):
        return self.policy.act(game, state, player, key)


@pytest.mark.parametrize(("name", "cycles"), [("light_rush", 100), ("po_light_rush", WON_AT)])
def test_a_costly_policy_is_shown_only_its_view(name, cycles):
    assert match(Costly(bot(name)), IDLE, FOGGY, 1).cycles == cycles
    assert replay_game(Costly(bot(name)), IDLE, FOGGY, 0).entries[-1].time == cycles


@pytest.mark.slow
@pytest.mark.parametrize("fog", [False, True])
def test_a_search_cannot_tell_hidden_enemies_apart(fog):
    maps = [parse_map(f"banks 0 0\nL0 . . . . . . {enemy}") for enemy in ("W1", "H1")]
    games = [replay_game("mcts(200)", IDLE, Arena(m, max_cycles=24, fog=fog), 0) for m in maps]
    first, second = ([entry.orders for entry in game.entries] for game in games)
    assert (first == second) == fog


@pytest.mark.parametrize("paired", [False, True])
@pytest.mark.slow
def test_a_sweep_is_played_under_fog(paired, tmp_path):
    def wins(arena):
        options = {"against": [Costly(parse_agent(IDLE))], "games": 1, "paired": paired}
        options["out"] = tmp_path / str(arena.fog)
        return sweep(agent="scripted(workers=[1, 2])", arena=arena, **options).to_pandas()["wins"]

    assert list(wins(FOGGY)) == [0, 0] and list(wins(Arena(FOGGY.maps, max_cycles=100))) == [1, 1]


def test_an_experiment_file_asks_for_fog(command):
    def run(task, setting):
        Path("row.txt").write_text(ROW.replace("W1", "L1"))
        Path("test.toml").write_text(
            f'jaxrts_experiment = 1\ntask = "{task}"\nopponents = ["{IDLE}"]\n'
            f'[setting]\nmaps = ["row.txt"]\nshift = 0\nmax_cycles = 100\n{setting}\n'
            "[schedule]\ntrain = 1\ntest = 1\n[learners.uniform]\n"
        )
        return command("run", "test.toml", "--json", "--out", f"{task} {setting[-4:]}")

    for fog, won in ("false", 1), ("true", 0):
        final = json.loads(run("portfolio", f'agents = ["light_rush"]\nfog = {fog}')[1])["final"]
        assert {row["mean"] for row in final if row["metric"] == "won"} == {won}
    assert "cannot run under fog" in run("prediction", 'agent = "biased"\nfog = true')[2]


@pytest.mark.parametrize(
    "work",
    [
        lambda: balance(arena=FOGGY),
        lambda: bench_games(FOGGY),
        lambda: gridnet(FOGGY),
        lambda: evolve([IDLE], varied_starts(FOGGY, 0)),
        lambda: play_combats(1, starts=varied_starts(FOGGY, 0)),
    ],
)
def test_work_that_has_no_fog_refuses_it(work):
    with pytest.raises(InputError, match="cannot run under fog"):
        work()


def test_fog_is_refused_where_it_means_nothing(command):
    with pytest.raises(InputError, match="true or false"):
        Arena(FOGGY.maps, fog="no")
    with pytest.raises(InputError, match="Tron has no fog"):
        GameArena("tron", fog=True)
    assert "holds its own map and rules" in command("replay", "game.zip", "--fog")[2]


def test_maps_are_not_padded_under_fog():
    """An explorer would make for the nearest of the added walls, and wait there."""
    arena = Arena([*FOGGY.maps, "basesWorkers8x8A"], max_cycles=100, fog=True)
    played = arena.one_size().play(bot("po_light_rush"), parse_agent(IDLE), 0, np.arange(1))
    assert played.cycles.tolist() == [WON_AT]
    with pytest.raises(InputError, match="must have one size"):
        varied_starts(arena)
