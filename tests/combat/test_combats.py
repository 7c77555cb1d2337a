import json

import jax
import numpy as np
import pytest

import jaxrts
from jaxrts import InputError, combat
from jaxrts.combat import frames
from jaxrts.combat.combats import Fighter
from jaxrts.combat.detection import Frame, detect
from jaxrts.experiments import load_result
from jaxrts.experiments.combats import extraction, play_combats, predict, read_combats
from jaxrts.experiments.combats.evaluation import Evaluation
from jaxrts.games.microrts import MicroRTS, bot, parse_map, record
from jaxrts.games.microrts.positions import from_map

RCD = """C:\\replays\\a,b.rep,1f2e
NEW_COMBAT,100,180,REINFORCEMENT 77
ARMY_UPGRADES 0,U_238_Shells:1
ARMY_START 3
1,Terran_Marine,10,10,40,0,0
2,Terran_SCV,11,10,60,0,0
ARMY_START 5
7,Protoss_Zealot,12,10,90,30,0
ARMY_END 3
2,Terran_SCV,11,10,60,0,0
ARMY_END 5
7,Protoss_Zealot,11,10,80,0,0
KILLS
1,150
UNITS_NOT_PARTICIPATED
2
NEW_COMBAT,300,400,PEACE
ARMY_START 3
4,Terran_Vulture_Spider_Mine,1,1,20,0,0
ARMY_END 3
UNITS_NOT_PARTICIPATED
"""


@pytest.mark.parametrize(
    "text", [RCD, "\ufeff" + RCD.lower().replace(",", ";").replace("\n", "\r\n\r\n")]
)
def test_an_rcd_file(tmp_path, text):
    (tmp_path / "a.RCD").write_bytes(text.encode())
    found, skipped = read_combats([tmp_path])
    (one,) = found.combats
    units = [(u.army, found.roster.names[u.kind], u.hp, u.died) for u in one.fighters]
    assert units == [(0, "Terran_Marine", 40, 150), (1, "Protoss_Zealot", 120, None)]
    assert (one.horizon, skipped) == (80, {"mines": 1})
    combat.save_combats(tmp_path / "c.json", found)
    assert combat.load_combats(tmp_path / "c.json").combats == [one]


@pytest.mark.parametrize(
    ("old", "new", "error"),
    [
        ("10,10,40", "10,ten,40", "line 5: 'ten' is not a number"),
        ("180,REINFORCEMENT", "80,REINFORCEMENT", "line 2: the combat ends before"),
        ("1,150", "1", "line 14: '1' is not a row of KILLS"),
        ("ARMY_END 3\nUNITS_NOT_PARTICIPATED\n", "", "combat 2 is cut short"),
    ],
)
def test_a_damaged_rcd_file_is_named(tmp_path, old, new, error):
    (tmp_path / "a.rcd").write_text(RCD.replace(old, new))
    with pytest.raises(InputError, match=error):
        read_combats([tmp_path / "a.rcd"])


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("1,150\n", "", "a unit neither died nor survived"),
        ("Terran_Marine", "Terran_Bunker", "unknown type Terran_Bunker"),
        ("10,10,40", "10,10,0", "impossible hit points or place"),
        ("PARTICIPATED\n2", "PARTICIPATED\n7", "not two armies"),
    ],
)
def test_an_unusable_rcd_combat_is_skipped_and_counted(tmp_path, old, new, cause):
    (tmp_path / "a.rcd").write_text(RCD.replace(old, new))
    found, skipped = read_combats([tmp_path])
    assert not found.combats and skipped == {"mines": 1, cause: 1}


@pytest.mark.parametrize(
    ("time", "alive", "attacks", "ending", "members"),
    [
        (5, [0, 2, 3], {}, "ARMY_DESTROYED", 2),
        (200, [0, 1, 2, 3], {}, "PEACE", 2),
        (20, [0, 1, 2, 3], {3: 1}, "REINFORCEMENT", 2),
        (10, [0, 1, 2, 3], {3: 1}, "GAME_END", 3),
    ],
)
def test_how_a_combat_ends(time, alive, attacks, ending, members):
    units = {
        n: Fighter(army, 0, x, 0, 1, None)
        for n, (army, x) in enumerate([(0, 0), (1, 1), (0, 2), (0, 40)])
    }
    later = Frame(time, {n: units[n] for n in alive}, attacks, lambda: None)
    first = next(detect([Frame(0, units, {0: 1}, lambda: None), later], "game"))
    assert (first.ending, first.end, len(first.fighters)) == (ending, time, members)


def test_a_combat_takes_in_the_units_within_two_hops():
    places = [(0, 0), (1, 1), (0, 5), (0, 10), (0, 16)]
    units = {n: Fighter(army, 0, x, 0, 1, None) for n, (army, x) in enumerate(places)}
    first = Frame(0, units, {0: 1}, lambda: None)
    (found,) = detect([first, Frame(5, {1: units[1]}, {}, lambda: None)], "game")
    assert [unit.x for unit in found.fighters] == [0, 1, 5, 10]


def test_a_trace_gives_the_combats_of_the_game_that_it_records(tmp_path):
    game, rush, played = MicroRTS(), bot("worker_rush"), play_combats(6, out=tmp_path).combats
    assert load_result(tmp_path).combats == played
    maps = [extraction.skirmish(np.random.default_rng([0, n]), game.table) for n in range(6)]
    starts = jaxrts.game.stack_on_host([from_map(position, 1000) for position in maps])
    traces = record(game, starts, rush, rush, jaxrts.game_keys(0, np.arange(6)))
    traced = [own for trace in traces for own in detect(frames.of_trace(trace), "")]
    assert len(played) >= 6 and [own[1:] for own in traced] == [own[1:] for own in played]


def test_javas_traces_have_combats(shared_data):
    found, _ = read_combats(sorted((shared_data / "traces" / "random").rglob("*-v1-c1-*.zip"))[:3])
    assert any(unit.died for own in found.combats for unit in own.fighters)


@pytest.mark.slow
@pytest.mark.usefixtures("optimised")
def test_extract_fit_predict_and_evaluate(command, tmp_path):
    assert command("combat", "extract", "--games", 300, "--out", "run")[0] == 0
    saved = (tmp_path / "combats.json").read_bytes()
    command("combat", "extract", "--games", 300, "--out", "run")
    assert (tmp_path / "combats.json").read_bytes() == saved
    command("combat", "fit", "combats.json")
    model = "--model", "combat-model.json", "--json"
    assert "has learned from" in command("combat", "evaluate", "combats.json", *model)[2]
    result = json.loads(command("combat", "evaluate", "--games", 200, "--seed", 1, *model)[1])
    scores = {
        name: own["similarity"] for name, own in (result["models"] | result["baselines"]).items()
    }
    assert len(scores) == 13 and result["simulation"]["similarity"] > 0.92
    assert result["simulation"]["winner_accuracy"] > 0.8
    frame = Evaluation(**result).to_pandas().set_index("method")
    assert frame["similarity"].drop("simulation").to_dict() == scores
    assert scores["decreased_spatial_tuned"] > scores["decreased_tuned"] + 0.03
    for name in ("sustained", "decreased"):
        assert (
            scores[f"{name}_tuned"]
            > max(scores[f"{name}_hardcoded"], scores["costlier_wins"]) + 0.05
        )
    found = json.loads(command("combat", "predict", "5 heavy, Light=1", "Worker", *model)[1])
    assert {own["winner"] for own in found["models"].values()} == {0}

    (tmp_path / "combat-model.json").write_text(text := '{"jaxrts_combat_model": 1, "units": 3}')
    assert "types is missing" in command("combat", "fit", "combats.json")[2]
    assert (tmp_path / "combat-model.json").read_text() == text


def test_a_game_keeps_the_id_by_which_fitted_files_know_it(tmp_path):
    (tmp_path / "a.rcd").write_text(RCD)
    assert read_combats([tmp_path])[0].combats[0].game == "25d92795daf301ff"


def test_predict_knows_starcraft_and_refuses_nonsense(command):
    assert command("combat", "predict", "2 zerglings", "1 corsair")[1].count("stalemate") == 3
    in_parts = command("combat", "predict", "Light + 2 Light; Light=1", "Worker")[1]
    assert in_parts == command("combat", "predict", "4 Light", "Worker")[1]
    fight = predict("4 Light", "Worker").to_pandas()
    assert fight[["army", "winner", "Light"]][:2].to_numpy().tolist() == [[0, 0, 4], [1, 0, 0]]
    assert "'Ork' is not one of" in command("combat", "predict", "2 Light", "3 Ork")[2]
    assert "not a group" in command("combat", "predict", "2 Light", "3")[2]


def test_the_leaf_value_favours_the_army_that_would_win():
    state = MicroRTS().start(parse_map("banks 0 0\nH0 . . R1"), 2)
    value = jax.jit(lambda own, state: own(state, np.arange(2)))(combat.leaf_value(), state)
    np.testing.assert_allclose(value, [1 / 3, -1 / 3], rtol=1e-6)
