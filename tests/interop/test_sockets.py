import contextlib
import gc
import json
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

from jaxrts import InputError, game_keys
from jaxrts.experiments import Arena, load_result, match
from jaxrts.games.microrts import Kind, MicroRTS, Verb, list_pending, to_map, unit_table
from jaxrts.games.microrts.formats import writing
from jaxrts.interop import Server, server, versus
from jaxrts.interop.messages import parse_state

TABLE = "utt\n" + writing._table(unit_table()).replace("\n", " ")
UNITS = [
    {"type": "Base", "ID": 7, "player": 0, "x": 0, "y": 0, "resources": 0, "hitpoints": 10},
    {"type": "Worker", "ID": 9, "player": 1, "x": 2, "y": 0, "resources": 0, "hitpoints": 1},
]
MOVING = {"ID": 9, "time": 10, "action": {"type": 1, "parameter": 3}}


def state(units=UNITS, actions=(MOVING,), time=12):
    players = [{"ID": 0, "resources": 5}, {"ID": 1, "resources": 5}]
    board = {"width": 8, "height": 8, "terrain": "0" * 64, "players": players, "units": units}
    return json.dumps({"time": time, "pgs": board, "actions": list(actions)})


@pytest.fixture
def served():
    log = []
    with Server("light_rush", port=0, log=log.append).in_background() as listening:
        yield listening, log


def talk(address, text):
    """The server's replies, after its greeting, to a client that says this and leaves."""
    with socket.create_connection(address) as client:
        with contextlib.suppress(OSError):
            client.sendall(text if isinstance(text, bytes) else text.encode())
            client.shutdown(socket.SHUT_WR)
            return client.makefile().read().splitlines()[1:]
        return []


def test_a_garbage_collection_in_a_game_has_little_to_walk():
    gc.unfreeze()
    everything = len(gc.get_objects())
    with Server("light_rush", port=0).in_background() as listening:
        assert talk(listening.server_address, f"budget 100 -1\n{TABLE}\n") == ["ack"] * 2
        assert len(gc.get_objects()) < everything / 20
    assert len(gc.get_objects()) > everything / 2


def test_a_conversation(served):
    listening, log = served
    lines = ["budget 100 -1", TABLE, "", 'preGameAnalysis 5  "x"', state(), "getAction 0", state()]
    lines += ["getAction 1", state(), "getAction 0", state(UNITS[:1], ()), "gameOver -1", ""]
    replies = talk(listening.server_address, "\r\n".join(lines))
    assert listening.server_address[0] == "127.0.0.1" and not log
    assert replies[:3] + replies[6:] == ["ack"] * 4 and replies[4] == "[]"
    # The Worker has claimed the cell on the right, and in the fog it has not.
    for reply, direction in ((replies[3], 2), (replies[5], 1)):
        action = {"type": 4, "parameter": direction, "unitType": "Worker"}
        assert json.loads(reply) == [{"unitID": 7, "unitAction": action}]


def test_orders_in_progress_have_the_rest_of_their_time():
    making = {"ID": 7, "time": 2, "action": {"type": 4, "parameter": 2, "unitType": "Worker"}}
    message = parse_state(state(actions=[making, MOVING]))
    pending = list_pending(message.state(unit_table(), 0))
    assert [(o.verb, o.product, left) for o, left in pending] == [
        (Verb.PRODUCE, Kind.WORKER, 40),
        (Verb.MOVE, Kind.RESOURCE, 8),
    ]
    waits = json.loads(parse_state(state()).answer(0, []))
    assert waits == [{"unitID": 7, "unitAction": {"type": 0, "parameter": 1}}]


def test_orders_complete_as_they_are_listed():
    """The Light's attack has an old order's place, so it lands before the Worker steps away."""
    light = {**UNITS[0], "type": "Light", "x": 1, "hitpoints": 4}
    blow = {"ID": 7, "time": 15, "action": {"type": 5, "x": 2, "y": 0}}
    step = {"ID": 9, "time": 10, "action": {"type": 1, "parameter": 1}}
    game = MicroRTS(engine="kernel")
    for actions, survivors in ([blow, step], 1), ([step, blow], 2):
        start = parse_state(state([light, UNITS[1]], actions, 16)).state(game.table, 0, True)
        assert len(to_map(game.cycle(start, game_keys(0, 0), 4)).units) == survivors


@pytest.mark.parametrize("agent", ["light_rush", "mcts(iterations=20)"])
def test_states_that_no_legal_play_reaches_are_answered(agent):
    """A debt, an overdue order, and moves off the board, into a unit and to one cell."""
    workers = [{**UNITS[1], "ID": 10 + x, "x": x, "y": 7} for x in (0, 1, 3, 5)]
    moves = [
        {"ID": worker["ID"], "time": issued, "action": {"type": 1, "parameter": way}}
        for worker, way, issued in zip(workers, (3, 3, 1, 3), (11, 9, 0, 12), strict=True)
    ]
    text = state([*UNITS, *workers], moves).replace('1, "resources": 5', '1, "resources": -2')
    log = []
    with Server(agent, port=0, log=log.append).in_background() as listening:
        replies = talk(listening.server_address, f"{TABLE}\ngetAction 0\n{text}\n")
    assert not log and json.loads(replies[1])[0]["unitID"] == 7


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("hello\n", "unknown command"),
        (b"\xff\xfe\x00\n", "unknown command"),
        ("x" * 9000, "longer than"),
        ("utt\n{", "in the middle of a message"),
        ("utt\n[]\n", "not a unit table"),
        (f"getAction 0\n{state()}\n", "before the unit table"),
        (f"{TABLE}\ngetAction 2\n", "player 0 or 1"),
        (f"{TABLE}\ngetAction 0\n{'[' * 5000}\n", "nested"),
        (f"{TABLE}\ngetAction 0\n<rts.Trace/>\n", "not a game state"),
        (f"{TABLE}\ngetAction 0\n{state(UNITS[:1])}\n", "absent"),
        (f"{TABLE}\ngetAction 0\n{state([3])}\n", "not a game state: pgs.units[0] must be"),
        (f"{TABLE}\ngetAction 0\n{state(time=3)}\n", "after the state's time"),
    ],
    ids=lambda value: repr(value[:20]),
)
def test_nonsense_ends_only_its_own_connection(served, monkeypatch, text, reason):
    monkeypatch.setattr(server, "MAX_LINE_BYTES", 8000)
    listening, log = served
    talk(listening.server_address, text)
    assert talk(listening.server_address, "budget 1 1\n") == ["ack"]
    assert len(log) == 1 and reason in log[0]


def test_the_command_serves_on_loopback():
    arguments = [sys.executable, "-m", "jaxrts", "serve", "biased", "--port", "0", "--json"]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE) as process:
        try:
            where = json.loads(process.stdout.readline())
            assert where["host"] == "127.0.0.1"
            assert talk((where["host"], where["port"]), "budget 1 1\n") == ["ack"]
        finally:
            process.terminate()


def test_a_port_in_use_is_an_error(served):
    with pytest.raises(InputError, match="cannot listen"):
        Server("biased", port=served[0].port)


@pytest.mark.parametrize("language", ["json", "xml"])
@pytest.mark.slow
def test_a_game_in_the_java_engine_goes_as_it_does_here(java, language):
    """LightRush wins only by building a Barracks and training in it."""
    arena = Arena("basesWorkers8x8A")
    there = versus("light_rush", "passive", arena, 2, language=language)
    here = match("light_rush", "weights(1,0,0,0,0,0)", arena, 2)
    assert (there.wins, there.cycles) == (2, here.cycles) and there.decisions[0]["count"] > 50


def test_versus_resumes_and_reports(java, command):
    args = "versus", "light_rush", "coac", "--games", 1, "--out", "run", "--json"
    status, out, _ = command(*args)
    assert status == 0 and json.loads(out)["losses"] == 1
    assert command(*args)[1] == out
    assert load_result("run").to_json() == json.loads(out)
    assert load_result("run").to_pandas()["opponent_decisions_count"][0] > 0
    assert "not one of the Java bots" in command("versus", "biased", "nobody")[2]


@pytest.mark.skipif(not Path("/proc/self/task").is_dir(), reason="needs Linux's process table")
def test_the_java_process_ends_even_if_ours_is_killed(java):
    arguments = [sys.executable, "-m", "jaxrts", "versus", "biased", "NaiveMCTS"]
    with subprocess.Popen(arguments, stderr=subprocess.DEVNULL) as process:
        try:
            referee = wait_for(lambda: referees(process.pid))[0]
        finally:
            os.kill(process.pid, signal.SIGKILL)
    assert wait_for(lambda: not command_line(referee))


def command_line(folder):
    with contextlib.suppress(OSError):
        return (folder / "cmdline").read_text()


def referees(parent):
    def is_child(folder):
        with contextlib.suppress(OSError):
            return f"\nPPid:\t{parent}\n" in (folder / "status").read_text()

    children = filter(is_child, Path("/proc").glob("[0-9]*"))
    return [child for child in children if "\0Referee\0" in (command_line(child) or "")]


def wait_for(condition):
    for _ in range(1200):
        if found := condition():
            return found
        time.sleep(0.1)
    pytest.fail("it did not happen within two minutes")
