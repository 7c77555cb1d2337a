"""Fresh games of the Java engine agree with ours, and any that did not would be reported."""

import collections
import itertools
import json
import sys

import pytest

from jaxrts import InputError
from jaxrts.compute.direct import Control
from jaxrts.experiments import verify
from jaxrts.game import Ending
from jaxrts.games.microrts import Kind, codes, load_map, parse_map, save_map, unit_table
from jaxrts.games.microrts.formats import load_trace, save_trace
from jaxrts.games.microrts.kernel.host import replays
from jaxrts.interop import verify_against_java
from jaxrts.interop.verification import engines, mix, recorder, run
from jaxrts.interop.verification.recorder import Cut
from jaxrts.store import Journal

CROWDED = parse_map("2 W0 B0 L0 W1\nW0 . . . R1\nR0 . 1 . W1\nW0 H1 B1 W1 2")
MANY_BASES = parse_map("B0 . B1\n. . .\nB0 . B1\n. . .\nB0 . B1")
QUICK = ("--against-java", "--engine", "kernel", "--map", "basesWorkers8x8A", "--max-cycles", 200)


@pytest.fixture(scope="module")
def games(java):
    """Games with dice, coins, clashes and illegal orders, in an order that is fixed by seeds."""
    bots = ("Careless", "RandomBiased"), ("Careless", "Careless"), ("Interrupting", "Careless")
    setups = [mix.Setup(n, CROWDED, 3, 2, *bots[n % 3], 0, 400, n) for n in range(150)]
    setups[1::12] = [setup._replace(map=MANY_BASES) for setup in setups[1::12]]
    with recorder.started(recorder.java_command()) as process:
        return list(process.play(setups))


@pytest.fixture(params=["kernel", pytest.param("arrays", marks=pytest.mark.slow)])
def replayed(request):
    def on_arrays(games):
        return [own for _, own in sorted(engines.on_arrays(games, Control()), key=lambda x: x[0])]

    return on_arrays if request.param == "arrays" else lambda own: list(map(engines.on_kernel, own))


def test_games_with_dice_and_coins_agree_as_far_as_they_can_be_compared(games, replayed, request):
    on_arrays, verdicts = "arrays" in request.node.name, collections.Counter()
    for game, own in zip(games, replayed(games), strict=True):
        length, interrupted = len(game.rows.entries), game.first_interruption is not None
        assert own.agreed == (game.first_interruption + 1 if on_arrays and interrupted else length)
        verdicts[run._verdict(game, own)] += 1
    stopped = {"unpaid_production", "harvested_unit"} | ({"busy_unit"} if on_arrays else set())
    assert set(verdicts) == {"agreed", *stopped}
    assert {game.outcome[0] for game in games} == {Ending.RUNNING, Ending.ELIMINATION, Ending.LIMIT}


def test_a_kept_game_replays_as_a_trace(games, tmp_path):
    traces = [recorder.to_trace(game, len(game.rows.entries)) for game in games[:6]]
    ends = [replays.play(trace, Control()) for trace in traces]
    assert any(end.tossed for end in ends) and any(end.interruptions for end in ends)
    for number, trace in enumerate(traces):
        save_trace(tmp_path / f"{number}.zip", trace)
    assert verify(tmp_path).matched == 6


def test_in_a_kept_game_each_unit_keeps_its_id(games):
    """Viewers follow units by their ids, and so does Java's replay."""
    for game in games[:12]:
        entries = recorder.to_trace(game, len(game.rows.entries)).entries
        for before, after in itertools.pairwise(entries):
            old, new = before.units_by_id(), after.units_by_id()
            assert list(new) == sorted(new)
            assert all(old[n][:2] == new[n][:2] for n in new if n <= max(old))


def corrupted(game, change):
    """The game with a change at entry 5, which is given with its units and its first busy unit."""
    rows = replays.Rows(*(own.copy() for own in game.rows))
    first, count = rows.entries[:5, 3].sum(), rows.entries[5, 3]
    units = rows.units[first : first + count]
    change(rows.entries[5], units, (units["order"] != codes.IDLE).argmax())
    return game._replace(rows=rows)


def test_a_change_to_any_part_of_a_state_is_found_at_its_entry(games, replayed):
    def flip(field, bits=1):
        def change(entry, units, busy):
            units[field][busy] ^= bits

        return change

    def pay(player):
        def change(entry, units, busy):
            entry[1 + player] += 1

        return change

    def swap_ages(entry, units, busy):
        units[[0, 1]] = units[[1, 0]]

    def forget_the_youngest(entry, units, busy):
        entry[3] -= 1

    changes = [*map(flip, replays.UNIT_ROW.names), flip("piece", codes.OWNED), pay(0), pay(1)]
    changes += [swap_ages, forget_the_youngest]
    found = replayed([games[0], *(corrupted(games[0], change) for change in changes)])
    assert found[0].outcome == games[0].outcome
    assert [(own.agreed, own.board is not None) for own in found[1:]] == [(5, True)] * len(changes)


def test_another_outcome_is_a_difference(games, replayed):
    game = next(own for own in games[::3] if own.outcome == (Ending.ELIMINATION, 1))
    (own,), wrong = replayed([game]), game._replace(outcome=(Ending.LIMIT, -1))
    assert (run._verdict(game, own), run._verdict(wrong, own)) == ("agreed", "differed")
    ((*_, difference),) = run._explain(wrong, {"any": own}, lambda name, trace: name)
    assert difference[2:5] == ("outcome", "LIMIT", "ELIMINATION, won by player 1")


def test_each_cut_is_stored_as_its_reason():
    assert [run._VERDICTS[cut] for cut in Cut][1:] == [cut.name.lower() for cut in Cut][1:]


def test_the_default_mix_agrees_on_the_kernel(java):
    result = verify_against_java(60, max_cycles=400, engine="kernel")
    own = result.engines["kernel"]
    assert result.differences == () and own.states_agreed == result.states > 3000
    assert own.agreed + sum(own.agreed_in_part.values()) == result.games == result.distinct == 60
    assert len(result.mix["tables"]) == 9 and {"Coac", "LightRush"} < set(result.mix["bots"])
    assert result.to_pandas()["agreed"].tolist() == [own.agreed]


@pytest.mark.parametrize("engine", ["kernel", pytest.param("auto", marks=pytest.mark.slow)])
def test_a_changed_rule_fails_and_its_trace_shows_the_same(java, command, monkeypatch, engine):
    slower = unit_table().replace(Kind.WORKER, build_time=51)
    monkeypatch.setattr(mix, "SIZES", [mix.SIZES[0]._replace(tables=((1, 1),))])
    monkeypatch.setattr(mix, "_table", lambda *_: slower)
    arguments = "verify", *QUICK[:2], engine, *QUICK[3:], "--games", 3, "--out", "run"
    status, out, _ = command(*arguments, "--json")
    result = json.loads(out)
    assert status == 1 and [own["differed"] for own in result["engines"].values()] in ([3], [3, 3])
    assert len(result["differences"]) == 3 * len(result["engines"])
    for found in result["differences"]:
        assert (found["field"], found["actual"] - found["expected"]) == ("wait", 1)
        status, out, _ = command("verify", found["file"], "--json")
        assert (
            status == 1
            and json.loads(out)["first_difference"] | {"engine": found["engine"]} == found
        )
        assert load_trace(found["file"]).info.map == "basesWorkers8x8A"
    status, out, _ = command(*arguments)
    assert status == 1 and f"{found['file']}: cycle {found['cycle']}" in out


def test_a_run_resumes_with_the_games_that_are_left(java, command, monkeypatch):
    arguments, played = ("verify", *QUICK, "--games", 20, "--json", "--out", "run"), []
    append, play = Journal.append, recorder.Recorder.play

    def append_and_stop(journal, *args, **options):
        append(journal, *args, **options)
        raise InputError("stopped")

    with monkeypatch.context() as patch:
        patch.setattr(Journal, "append", append_and_stop)
        assert command(*arguments)[0] == 2
    monkeypatch.setattr(
        recorder.Recorder, "play", lambda s, own: played.extend(own) or play(s, own)
    )
    status, out, _ = command(*arguments)
    assert (status, json.loads(out)["games"]) == (0, 20) and 0 < len(played) < 20
    played.clear()
    assert command(*arguments)[:2] == (0, out) and not played
    assert command(*arguments, "--seed", 1)[0] == 2


def test_a_process_that_fails_gives_its_reason():
    failing = [sys.executable, "-c", "raise SystemExit('no room')"]
    setup = mix.Setup(7, load_map("basesWorkers8x8A"), 1, 1, "Random", "Coac", 0, 9, 0)
    with recorder.started(failing) as process, pytest.raises(InputError, match=r"game 7 .*no room"):
        list(process.play([setup]))


def test_batches_hold_every_game_once_and_share_a_program():
    maps = [load_map("basesWorkers8x8A"), load_map("basesWorkers16x16A")]
    setups = mix.draw(12_000, maps, True, 3000, 0)
    batches = list(mix.batches(setups))
    assert sorted(own.number for batch in batches for own in batch) == list(range(12_000))
    for batch in batches:
        assert (
            len({own[1:4] for own in batch}) == 1 and len(batch) <= mix.size_of(batch[0].map).batch
        )
    assert mix.counts(setups)["sides"]["16"] == pytest.approx(12_000 * 0.095 / 0.995, rel=0.1)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("", "give the traces to replay, or --against-java"),
        ("--against-java game.zip", "not both"),
        ("game.zip --games 5", "--games needs --against-java"),
        ("game.zip --out run", "--out needs --against-java"),
        ("--against-java --games 0", "from 1 to 1,000,000"),
        ("--against-java --max-cycles 12001", "from 1 to 12,000"),
        ("--against-java --seed -1", "the seed must be"),
        ("--against-java --map nowhere", "no such file or built-in map"),
        ("--against-java --map alone.txt", "a player has no units on alone"),
    ],
)
def test_bad_input_is_refused(command, arguments, cause):
    save_map("alone.txt", parse_map("W0 ."))
    status, out, error = command("verify", *arguments.split())
    assert (status, out) == (2, "") and cause in error
