"""Plans, `evolve`, `tactics` and `run`, on one small map so that they share their programs."""

import json

import numpy as np
import pytest

import jaxrts
from jaxrts import InputError
from jaxrts.compute import noise
from jaxrts.experiments import Arena, describe, evolve, load_result, parse_agent, varied_starts
from jaxrts.experiments.harness import load_experiment, run_experiment
from jaxrts.experiments.harness.tasks.tactics import PoolPlan, Tactics
from jaxrts.games.microrts import Kind, bot, parse_map, staged_games
from jaxrts.games.microrts.policies.plans import load_plan, parse_plan, save_plan
from jaxrts.games.microrts.policies.plans import unit_counts as unit_counts
from jaxrts.games.microrts.policies.plans.lattice import STAGES

pytestmark = pytest.mark.slow
MAP = "basesWorkers8x8A"
SMALL = "--map", MAP, "--max-cycles", 900
STARTS = varied_starts(Arena(MAP, max_cycles=900))
PLAN = parse_plan(
    {
        "base1": "workers(2) build(barracks,ranged)",
        "Base1_Ranged1": "workers(2), force(Ranged, 0, defend); build(barracks)",
        "base1-ranged2": "workers(1) force(light,1,attack) force(heavy,1,attack)",
    }
)
HEAD = 'jaxrts_experiment = 1\nopponents = ["worker_rush", "light_rush"]\nrepeats = 2\n'


def experiment(tmp_path, text):
    (tmp_path / "e.toml").write_text(text)
    return load_experiment(tmp_path / "e.toml")


def test_a_plan_walks_the_lattice_and_plays_the_same_games_as_an_agent():
    words = np.asarray(noise.key_data_of(jaxrts.game_keys(0, range(24)), (24,)))
    state, seat = STARTS.pick(words, testing=False)
    state = state._replace(limit=state.limit + 1100)
    rival, asked = jaxrts.games.microrts.scripted(army=None, guard=0, barracks=0), []

    def choose(index, stage, description):
        asked.extend(zip(index, stage, description.T.tolist(), strict=True))
        return PLAN.genes[stage].T

    played = staged_games.play(STARTS.game, state, rival, seat, words, choose)
    keys = noise.keys_from(words)
    direct = jaxrts.play(STARTS.game, state, PLAN, rival, keys, seat=seat)
    np.testing.assert_array_equal(played.outcomes, direct)
    winner = direct.score.argmax()
    assert [(STAGES[stage], seen) for game, stage, seen in asked if game == winner] == [
        ("base1", [0, 0, 1, 0, 1, 1, 0, 1]),
        ("base1-ranged1", [0, 0, 1, 0, 1, 2, 0, 2]),
        ("base1-ranged2", [0, 0, 1, 0, 1, 3, 0, 2]),
    ]
    assert played.end.lost[1, :, winner].tolist() == [1, 0, 1, 0, 0, 0]
    assert played.end.made[0, 3:, winner].astype(bool).tolist() == [True, False, False]
    visits, own = played.visits, played.visits.game == winner
    np.testing.assert_array_equal(
        visits.exit.made[..., own][..., :2], visits.entry.made[..., own][..., 1:]
    )


def test_barracks_fill_the_force_that_lacks_most():
    own = parse_plan({"base1-light2": "workers(0) force(light,2,attack) force(heavy,1,attack)"})
    boards = [
        parse_map(f"B0 K0 . K0 .\n{units}\n. . . . B1") for units in ("L0 . . . .", "L0 H0 . . .")
    ]
    state = jaxrts.stack([STARTS.game.start(board) for board in boards])
    orders = own.act(STARTS.game, state, 0, jaxrts.game_keys(0, range(2))).order
    assert (orders[1] // 4).tolist() == [Kind.HEAVY, Kind.LIGHT]


def test_the_score_is_mostly_what_was_destroyed():
    made, living = np.zeros((2, 2, 6), int)
    made[0, 1] = living[0, 1] = made[1, 3] = made[0, 2] = 1
    share = unit_counts.score_share(
        STARTS.game.table,
        unit_counts.UnitCounts(0 * made, 0 * made),
        unit_counts.UnitCounts(made, living),
    )
    assert share == pytest.approx((0.7 * 2 + 0.3 * 5) / (0.7 * 2 + 0.3 * 5 + 0.7 * 1))


def test_training_and_test_starts_are_apart_and_hold_the_forces():
    starts = varied_starts(Arena(MAP), forces={Kind.HEAVY: 2})
    words = np.arange(600, dtype=np.uint32).reshape(-1, 2)
    boards = [
        {board.tobytes() for board in np.moveaxis(starts.pick(words, testing)[0].age, -1, 0)}
        for testing in (False, True)
    ]
    assert min(map(len, boards)) > 100 and not boards[0] & boards[1]
    assert ((starts.positions.kind == Kind.HEAVY).sum(axis=(0, 1)) == 4).all()


def test_a_saved_plan_is_an_agent(tmp_path):
    save_plan(tmp_path / "plan.json", PLAN)
    assert describe(parse_agent(str(tmp_path / "plan.json"))) == describe(PLAN)
    np.testing.assert_array_equal(parse_agent(describe(PLAN)).genes, PLAN.genes)


@pytest.mark.parametrize(
    ("tactics", "error"),
    [
        ({"base3": ""}, "a field of tactics must be one of base1"),
        ({"base1": 3}, "tactics.base1 must be text"),
        (
            {"base1": "force(light,1,attack)"},
            "tactics.base1: a force's type here must be one of worker",
        ),
        ({"base2": "build(base)"}, "tactics.base2: the build here must be"),
        ({"base1": "workers(1) workers(2)"}, "given twice"),
        ({"base1": "workers(100)"}, "not a count from 0 to 99"),
        ({"base1": "workers 2"}, "is not a gene"),
    ],
)
def test_a_damaged_plan_is_named_and_kept(tmp_path, tactics, error):
    (file := tmp_path / "plan.json").write_text(
        text := json.dumps({"jaxrts_plan": 1, "tactics": tactics})
    )
    for use in (load_plan, lambda file: save_plan(file, PLAN)):
        with pytest.raises(InputError, match=error):
            use(file)
    assert file.read_text() == text


def loaded(folder):
    return json.loads(json.dumps(load_result(folder).to_json(), default=str))


def test_evolved_plans_are_saved_and_fill_the_pools_of_other_folds(command, tmp_path):
    against = "--against", "light_rush", "--against", "heavy_defense"
    sizes = "--population", 8, "--candidates", 28, "--goal", 1, "--games", 2, "--fresh-games", 16
    evolving = "evolve", *against, *sizes, *SMALL, "--out", "e", "--json"
    result = json.loads(command(*evolving)[1])
    assert result["countered"] == 2 and result == json.loads(command(*evolving)[1])
    alone = evolve(
        ["heavy_defense"], STARTS, population=8, candidates=28, goal=1, games=2, fresh_games=1
    )
    np.testing.assert_array_equal(
        alone.plans[0].plan.genes, load_plan(result["plans"][1]["file"]).genes
    )

    sizes = "--train", 2, "--test", 2, "--repeats", 2
    report = json.loads(
        command("tactics", "--plans", "e", *against, *sizes, *SMALL, "--out", "t", "--json")[1]
    )
    assert loaded("t") == report
    assert {row["learner"] for row in report["final"]} == {
        "cat",
        "dynamic_scripting",
        "best_plan",
        "uniform",
    }
    for fold, other in ((0, "1: "), (1, "0: ")):
        cases = json.loads((tmp_path / f"t/learners/0-cat/fold{fold}-repeat0.json").read_text())
        used = [case["tactic"] for own in cases["states"].values() for case in own]
        assert used and all(tactic.startswith(other) for tactic in used)


def test_no_tactic_of_a_held_out_opponent_is_allowed_however_it_is_spelled():
    pool = [
        PoolPlan(PLAN, "scripted(army=heavy)"),
        PoolPlan(PLAN, "Light_Rush"),
        PoolPlan(PLAN, None),
    ]
    allowed = (
        Tactics(STARTS, [bot("heavy_rush"), "light_rush"], pool)
        .brief(np.eye(2, dtype=bool))
        .allowed
    )
    assert allowed.any(axis=1).tolist() == [[False, True, True], [True, False, True]]
    assert allowed.any(axis=2).all()


def test_builds_compare_plays_real_pairings_once(command, tmp_path, monkeypatch):
    sizes = "--runs", 20, "--rounds", 40, "--games", 1
    args = "builds", "compare", "--against", "light_rush", *sizes, *SMALL, "--out", "b", "--json"
    report = json.loads(command(*args)[1])
    monkeypatch.setattr(type(STARTS), "play", None)
    assert json.loads(command(*args)[1]) == report == loaded("b")
    assert {row["fold"] for row in report["final"]} == {
        None,
        "light_rush",
        "made up: additive",
        "made up: needle",
    }
    rows = (tmp_path / "b/chances.csv").read_text().splitlines()
    assert len(rows) == 28 and {row.split(",")[-1] for row in rows[1:]} == {"0.0", "1.0"}


def test_the_users_own_learner_transfers_between_settings(command, tmp_path):
    (tmp_path / "own.py").write_text(
        "class Fixed:\n"
        "    def __init__(self, option): self.option = option\n"
        "    def begin(self, brief): pass\n"
        "    def act(self, q): return [self.option] * len(q.run)\n"
        "    def learn(self, experience): pass\n"
    )
    (tmp_path / "e.toml").write_text(
        f'{HEAD}task = "builds"\nschedule = {{train = 1, test = 3}}\n'
        f'setting = {{maps = ["{MAP}"], max_cycles = 900}}\n'
        f"source = {{train = 1, forces = {{light = 1}}}}\n"
        'learners.own = {python = "own.py:Fixed", option = 24}\nlearners.hierarchical_ucb = {}\n'
    )
    status, out, _ = command("run", "e.toml", "--out", "r", "--json")
    own = [row for row in json.loads(out)["transfer"] if row["learner"] == "own"]
    assert status == 0 and len(own) == 8 and all(row["difference"] == 0 for row in own)
    (tmp_path / "own.py").write_text((tmp_path / "own.py").read_text() + "# changed")
    assert "other settings" in command("run", "e.toml", "--out", "r")[2]


@pytest.mark.usefixtures("optimised")
def test_prediction_and_revision(tmp_path):
    head = f'jaxrts_experiment = 1\nopponents = ["biased"]\nrepeats = 1\nsetting.maps = ["{MAP}"]\n'
    text = 'task = "prediction"\nsetting.agent = "biased"\n'
    text += "schedule = {train = 40, test_every = 40, test = 200}\n"
    report = run_experiment(
        experiment(tmp_path, f"{head}{text}learners = {{logistic = {{}}, base_rate = {{}}}}")
    )
    accuracy = {row["learner"]: row["mean"] for row in report.final if row["metric"] == "accuracy"}
    assert accuracy["logistic"] > accuracy["base_rate"] + 0.1
    untrained = [r["mean"] for r in report.curves if (r["metric"], r["trained"]) == ("brier", 0)]
    assert untrained and all(0.15 < brier <= 0.25 for brier in untrained)  # A draw costs nothing.

    text = 'task = "revision"\nsetting.max_cycles = 600\nschedule = {train = 2, test = 1}\n'
    text += "setting.changes = {worker = {hp = 3, cost = 2, move_time = 7, harvest_amount = 2}}\n"
    report = run_experiment(
        experiment(tmp_path, f"{head}{text}learners = {{observer = {{}}, stock = {{}}}}")
    )
    found = {(row["learner"], row["metric"]): row["mean"] for row in report.final}
    assert (
        found["observer", "recovered"],
        found["observer", "kept"],
        found["stock", "recovered"],
    ) == (1, 1, 0)
