import csv
import itertools
import json

import numpy as np
import pytest

from jaxrts import InputError
from jaxrts.cli import main
from jaxrts.experiments import Arena, Grid, parse_agent, sweep
from jaxrts.experiments.policy_search.sweep_summary import Part, overview
from jaxrts.experiments.policy_search.vectors import open_vectors
from jaxrts.games.microrts import weights

MAPS = ["basesWorkers8x8A", "FourBasesWorkers8x8"]
VERBS = ["none", "move", "harvest", "return", "produce", "attack"]
IDLE, FIGHTER = [1, 0, 0, 0, 0, 0], [0, 0, 1, 1, 0, 1]


def rows(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_each_row_holds_the_games_of_its_vector_opponent_and_map(tmp_path):
    arena, opponents = Arena(MAPS), ["weights(1,0,0,0,0,0)", "biased"]
    result = sweep([IDLE, FIGHTER], opponents, arena, games=4, seed=3, out=tmp_path)
    cells = itertools.product([IDLE, FIGHTER], opponents, range(2))
    table = rows(result.files["table"])
    for number, (row, (vector, opponent, place)) in enumerate(zip(table, cells, strict=True)):
        numbers = 4 * number + np.arange(4)
        games = arena.play(weights(vector), parse_agent(opponent), 3, numbers, place, numbers % 2)
        assert [int(row[verb]) for verb in VERBS] == vector
        assert (row["opponent"], row["map"]) == (opponent, MAPS[place])
        assert [int(row[name]) for name in ("wins", "draws", "losses")] == [
            (games.score == points).sum() for points in (1, 0.5, 0)
        ]
        assert float(row["score_low"]) <= float(row["score"]) == games.score.mean()
        assert float(row["mean_cycles"]) == games.cycles.mean()
    assert [one.weights for one in result.top] == [tuple(FIGHTER), tuple(IDLE)]
    assert result.top[1].record.timeouts >= 8  # Two idle players reach the limit.
    assert result.files["plot"].read_bytes().startswith(b"\x89PNG")


def test_results_depend_on_neither_chunks_nor_interruptions(tmp_path, monkeypatch):
    def run(folder):
        result = sweep(Grid(sample=5), arena=Arena(MAPS), games=3, out=tmp_path / folder)
        return result.files["table"].read_text(), result.to_json()

    def play(self, first, second, seed, numbers, *rest):
        played.extend(numbers)
        if len(played) > allowed:
            raise KeyboardInterrupt
        return real(self, first, second, seed, numbers, *rest)

    whole, real, played, allowed = run("whole"), Arena.play, [], 16
    monkeypatch.setattr(Arena, "play", play)
    monkeypatch.setattr(Arena, "chunk_size", lambda *_: 4)
    with pytest.raises(KeyboardInterrupt):
        run("broken")
    played.clear()
    allowed = 30
    monkeypatch.setattr(Arena, "chunk_size", lambda *_: 12)
    assert run("broken") == whole
    assert played == list(range(12, 30))


def test_grids_and_samples_are_read_from_any_place():
    with open_vectors(Grid([0, 5], {"ATTACK": [1, 2, 3]}), seed=0) as grid:
        expected = list(map(list, itertools.product(*[[0, 5]] * 5, [1, 2, 3])))
        assert [*grid.read(0, 7).tolist(), *grid.read(7, grid.size).tolist()] == expected
    with open_vectors(Grid(sample=4_000_000_000), 1) as one, open_vectors(Grid(sample=9), 2) as two:
        start = one.size - 6000
        drawn = one.read(start, one.size)
        np.testing.assert_array_equal(drawn[100:200], one.read(start + 100, start + 200))
        assert (one.read(0, 9) != two.read(0, 9)).any()
        counts = [np.bincount(column.astype(int)) for column in drawn.T]
        np.testing.assert_allclose(counts, 1000, atol=120)


def test_the_overview_joins_parts_and_bins_many_values():
    def part(indices):
        vectors = np.zeros((len(indices), 6))
        vectors[:, 0], vectors[:, 1] = indices, indices % 2
        counts = np.stack([indices, 0 * indices, 23 - indices])[..., None, None]
        return Part(vectors, counts, counts[1], counts[0])

    seen = overview(lambda: map(part, np.split(np.arange(24), [5, 20])))
    assert [one.vector for one in seen.top] == list(range(23, 13, -1))
    assert seen.histogram.sum() == 24
    np.testing.assert_array_equal(seen.effects["none"].weight, np.arange(12) * 2 + 0.5)
    assert seen.effects["move"].counts[0, :, 0].tolist() == [132, 144]


@pytest.mark.slow
def test_the_command_names_a_folder_after_the_vectors(tmp_path, monkeypatch, capsys):
    def run(text):
        (tmp_path / "mine.csv").write_text(text)
        assert main(["sweep", "--vectors", "mine.csv", "--games", "2", "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    monkeypatch.chdir(tmp_path)
    first = run("0,0,1,1,0,1.5\n")
    assert first["best"] == [0, 0, 1, 1, 0, 1.5]
    assert run("0;0;1;1;0;1,5\n") == first
    assert run("0,0,1,1,0,2\n")["files"] != first["files"]
    assert main(["sweep", "--grid", "1", "--grid", "Attack=2,3", "--games", "2"]) == 0
    assert "1,1,1,1,1,3" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--grid 1,x", "not a list"),
        ("--grid 1,1", "all different"),
        ("--grid 1,nan", "finite"),
        ("--grid attack=-1", "a weight is -1"),
        ("--grid dance=1", "not one of the verbs"),
        ("--grid 1 --grid 2", "twice"),
        ("--sample 0", "sample must be"),
        ("--games 0", "games must be"),
        ("--games 100000", "4,665,600,000 games"),
        ("--vectors absent.csv", "absent.csv: no such file"),
        ("--vectors absent.csv --sample 3", "leave out"),
        ("--against nobody", "not a known agent"),
        ("--role coach", "not one of player"),
        ("--search biased", "role must be"),
    ],
)
def test_bad_input_writes_nothing(tmp_path, monkeypatch, capsys, arguments, cause):
    monkeypatch.chdir(tmp_path)
    assert main(["sweep", *arguments.split()]) == 2
    assert cause in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("vectors", [FIGHTER, [], [["a"] * 6], [[-1] * 6]])
def test_bad_arrays(tmp_path, vectors):
    with pytest.raises(InputError, match=r"shape|numbers|negative"):
        sweep(vectors, out=tmp_path)
