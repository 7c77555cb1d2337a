"""A whole study on a tiny board, and the experiments that it is made of."""

import csv
import dataclasses
import html.parser
import json

import numpy as np
import pytest

from jaxrts import InputError
from jaxrts.cli import main
from jaxrts.experiments import Arena, Grid, Record, exploit, load_policy, load_result, training_set
from jaxrts.experiments.study import PRESETS, claims, estimate_seconds, load_plan, study
from jaxrts.learners import balancing
from jaxrts.search import MCTS

pytestmark = pytest.mark.slow
NAME = "<b>=&map"
TOML = f"""
maps = ["{NAME}.txt"]
max_cycles = 40
iterations = 2
value_iterations = 20
states = 40
balance_playouts = 4096
gameplay_rounds = 20
exploit_values = [0, 1]
search_method = "cma"
warm_start = true
search_objective = false
tuning_iterations = 1
half_width = 0.2
claim_games = 6
agreement_games = 4
deep_iterations = 3
deep_games = 2
large_maps = [6]
large_games = 2
equal_time_games = 4
survey_vectors = 10
survey_games = 2
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    (folder / f"{NAME}.txt").write_text("jaxrts-map 1\nbanks 1 1\nR0 . . W1\nW0 . . R1\n")
    (folder / "plan.toml").write_text(TOML)
    return folder


@pytest.fixture(scope="module")
def plan(folder):
    return load_plan(folder / "plan.toml", PRESETS["quick"])


@pytest.fixture(scope="module")
def finished(folder, plan):
    """The study, and the seed and number of every game that it played."""
    games, play = [], Arena.play

    def watched(self, first, second, seed, numbers, *args, **kwargs):
        games.extend((seed, number) for number in np.asarray(numbers).tolist())
        return play(self, first, second, seed, numbers, *args, **kwargs)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Arena, "play", watched)
        patch.setattr("jaxrts.compute.backend.singly", lambda *_: False)  # Half as much to compile.
        return study(plan, out=folder / "out"), games


def rows(path):
    with open(path, encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def test_no_game_is_used_twice(finished):
    _, games = finished
    assert len(set(games)) == len(games) > 10_000


def test_the_tables_set_the_paper_beside_us(finished, folder, plan):
    rates = rows(folder / "out/win_rates.csv")
    assert [row["paper"] for row in rates[::8]] == ["0.2", "0.02"]
    for role, games in (("playing", plan.player_games), ("guiding", plan.playout_games)):
        own = [row for row in rates if row["role"] == role]
        assert {int(row["games"]) for row in own} == {7 * plan.runs * games}
        assert sum(int(row["wins"]) - int(row["losses"]) for row in own) == 0
    assert all(float(r["win_rate_low"]) <= int(r["wins"]) / int(r["games"]) for r in rates)
    assert [row["paper"] for row in rows(folder / "out/head_to_head.csv")][:2] == ["0.64", "0.67"]
    assert {claim.verdict for claim in finished[0].claims} == {"undecided"}


def test_every_claim_has_its_precision_and_its_departure(finished, folder):
    judged = rows(folder / "out/claims.csv")
    assert len(judged) == 27 and all(row["departure"] for row in judged)
    assert all(0 < float(row["half_width"]) < 0.5 for row in judged)
    assert load_result(folder / "out") == finished[0]
    assert finished[0].to_pandas()["claim"].tolist() == [row["claim"] for row in judged]


def test_the_open_questions_have_their_tables(finished, folder):
    agreement = rows(folder / "out/agreement.csv")
    assert [row["objective"] for row in agreement[::2]] == ["gameplay", "playout", "tree", "joint"]
    assert all(
        a["wins"] == b["losses"] for a, b in zip(agreement[::2], agreement[1::2], strict=True)
    )
    settings = {row["setting"] for row in rows(folder / "out/other_settings.csv")}
    assert settings == {"the study's", "3 iterations", "equal time", "random6x6-0"}
    survey = rows(folder / "out/survey.csv")
    assert len({tuple(row.values())[:6] for row in survey}) == 10
    assert len({row["balancing_error"] for row in survey}) > 1


def test_the_report_is_self_contained_and_names_stay_text(finished):
    tags, sources, text = set(), [], []

    class Reader(html.parser.HTMLParser):
        def handle_starttag(self, tag, attributes):
            tags.add(tag)
            sources.extend(value for name, value in attributes if name in ("src", "href"))

        def handle_data(self, data):
            text.append(data)

    Reader().feed(finished[0].files["report"].read_text(encoding="utf-8"))
    assert len(sources) == 6 and all(s.startswith("data:image/png;base64,iVBOR") for s in sources)
    assert NAME in text and "b" not in tags
    assert any("only a demonstration" in part for part in text)


def test_the_command_resumes_a_finished_study_without_playing(
    finished, folder, monkeypatch, capsys
):
    for owner, name in ((Arena, "play"), (MCTS, "search"), (balancing, "update")):
        monkeypatch.setattr(owner, name, None)
    assert main(["study", f"--config={folder}/plan.toml", f"--out={folder}/out", "--json"]) == 0
    printed = capsys.readouterr()
    assert printed.err.startswith("Time estimate")
    assert json.loads(printed.out)["claims"] == finished[0].to_json()["claims"]


def test_a_plan_without_the_later_stages_judges_weights_by_their_pulls(plan, tmp_path):
    usual = dataclasses.asdict(PRESETS["quick"])
    later = {name: usual[name] for name in usual.keys() - PRESETS["quick"].settings().keys()}
    result = study(dataclasses.replace(plan, **later), out=tmp_path)
    assert sum("most often pulls" in claim.claim for claim in result.claims) == 10
    assert rows(tmp_path / "head_to_head.csv")[-1]["search"] == "search"
    assert not {"agreement.csv", "survey.csv"} & {path.name for path in tmp_path.iterdir()}


def test_a_larger_plan_is_estimated_longer(plan):
    assert estimate_seconds(dataclasses.replace(plan, iterations=10**6)) > estimate_seconds(plan)


def test_the_training_set_is_varied_split_by_game_and_reused(finished, folder, plan, monkeypatch):
    monkeypatch.setattr(MCTS, "search", None)
    arena, out = plan.arena(), folder / "out/balance/training"
    found = training_set(arena, states=40, iterations=20, seed=plan.seed_of("balance"), out=out)
    assert (len(found.training.value), len(found.held_out.value)) == (30, 10)
    state, player, value = found.training
    assert arena.game.acting(state, player).any(axis=0).all()
    assert len(set(state.time)) > 2 and set(player) == {0, 1} and 0 < abs(value).max() <= 1
    result = json.loads((folder / "out/balance/result.json").read_text())
    saved = load_policy(folder / "out/balance/policy.json")
    assert saved.values.tolist() == result["weights"] and sum(result["weights"]) == pytest.approx(1)


def test_the_best_reply_to_standing_still_is_to_shoot(plan, tmp_path):
    grid = Grid([1], {"none": [0, 1000], "move": [0, 1000], "attack": [0, 0.01, 10]})
    result = exploit("weights(1,0,0,0,0,0)", plan.arena(), grid=grid, games=100, out=tmp_path)
    assert result.best[:2] == (0, 0) and result.games == 100


@pytest.mark.parametrize(
    ("wins", "verdict"),
    [([70, 80, 65], "reproduced"), ([30, 20, 35], "contradicted"), ([90, 90, 55], "undecided")],
)
def test_a_claim_is_decided_only_if_every_run_agrees(wins, verdict):
    assert claims.verdict_of([Record(won, 0, 100 - won, 0, 0) for won in wins]) == verdict


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_plan_reads_however_it_was_saved(tmp_path, encoding):
    (tmp_path / "p").write_bytes("jaxrts_study = 1\r\n\r\nMax-Cycles = 1_500\r\n".encode(encoding))
    assert load_plan(tmp_path / "p") == dataclasses.replace(PRESETS["cpu"], max_cycles=1500)


def test_a_plan_made_in_python_is_checked_too():
    assert dataclasses.replace(PRESETS["cpu"], runs=np.int64(2)).runs == 2
    with pytest.raises(InputError, match="runs must be a whole number from 1 to 16, not 17"):
        dataclasses.replace(PRESETS["cpu"], runs=17)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("runs = ", "not valid TOML"),
        ("runs = " + "[" * 5000, "not valid TOML"),
        ("rounds = 3", "one of jaxrts_study, maps, .*, not 'rounds'"),
        ("runs = 0", "runs must be"),
        ("runs = true", "runs must be"),
        ("runs = 2\nRuns = 3", "given twice"),
        ("maps = 'a'", "must be a list"),
        ("maps = [1]", r"maps\[0\] must be text"),
        ("exploit_values = [-1]", "a weight is -1"),
        ("jaxrts_study = 2", "format 2"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_plans_are_refused(tmp_path, text, cause):
    (tmp_path / "p.toml").write_text(text)
    with pytest.raises(InputError, match=rf"p\.toml: .*{cause}"):
        load_plan(tmp_path / "p.toml")
