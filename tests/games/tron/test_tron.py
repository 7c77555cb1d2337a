import json

import jax.numpy as jnp
import numpy as np
import pytest
from scipy import ndimage

import jaxrts
from jaxrts import Ending, InputError, Logits, Orders
from jaxrts.games import tron
from jaxrts.games.tron import territory, viewer
from jaxrts.games.tron.replays import Replay
from jaxrts.games.tron.state import from_maps

GAME, KEY = tron.Tron(), jaxrts.game_keys(0, 0)
NORTH, EAST, SOUTH, WEST = range(4)
ROOM = "7 4\n#######\n#1    #\n#    2#\n#######\n"


def board(*rows):
    return tron.parse_map("\n".join([f"{len(rows[0])} {len(rows)}", *rows]))


@pytest.mark.parametrize(
    ("rows", "turns", "winner"),
    [
        (["1 2"], [(EAST, WEST)], -1),
        (["12"], [(EAST, WEST)], -1),
        (["1#2"], [(EAST, NORTH)], -1),
        (["12 "], [(EAST, EAST)], 1),
        (["1   2"], [(EAST, EAST)], 0),
        (["1      2"], [(EAST, WEST), (WEST, WEST)], 1),
        (["1   2"], [(EAST, -1)], 0),
    ],
)
def test_crashes(rows, turns, winner):
    state = GAME.start(board(*rows))
    for moves in turns:
        assert GAME.status(state).running
        state = GAME.step(state, tuple(Orders(np.int32([move])) for move in moves), KEY)
    assert GAME.status(state) == (Ending.ELIMINATION, winner)


def test_no_policy_sees_the_others_pending_move():
    spy = Logits(
        lambda _, state, player: jnp.where(state.pending.max() >= 0, jnp.nan, jnp.zeros(4))
    )
    state = GAME.commit(GAME.start(tron.parse_map(ROOM)), 0, Orders(np.int32([SOUTH])))
    after = GAME.turn(state, spy, spy, KEY)
    assert GAME.status(after).running and after.y[0] == 2


def test_games_on_the_widest_board_follow_the_plain_rules():
    wide = tron.Map(50, 50, frozenset({(33, 46)}), ((31, 48), (32, 47)))
    keys = jaxrts.game_keys(3, np.arange(6))
    played = jaxrts.play(GAME, GAME.start(wide), tron.random(), tron.random(), keys)
    for key, winner, cycles in zip(keys, played.winner, played.cycles, strict=True):
        replay = tron.record(wide, tron.random(), tron.random(), key)
        boards, (a, b) = list(replay.boards()), (trail[-1] for trail in replay.trails())
        alive = [boards[-1].is_free(cell) and a != b for cell in (a, b)]
        assert len(boards) == len(replay.moves) == cycles
        assert winner == (alive.index(True) if any(alive) else -1)


def test_voronoi():
    boards = board("1   2", "#### "), board("1 #  ", "  #2 "), board("12   ")
    flood = territory.voronoi(from_maps(boards))
    assert flood.cells.T.tolist() == [[1, 2], [3, 3], [0, 3]]
    assert flood.edges.T.tolist() == [[1, 1], [4, 4], [0, 4]]
    assert flood.apart.tolist() == [False, True, True]


@pytest.mark.parametrize("name", tron.BUILTIN_MAPS)
def test_built_in_maps_are_symmetric_and_connected(name):
    own = tron.load_map(name)
    cells = np.array([list(row) for row in tron.format_map(own).splitlines()[1:]])
    assert ((cells == "#") == (cells == "#")[::-1, ::-1]).all()
    assert cells[::-1, ::-1][cells == "1"] == "2" and ndimage.label(cells != "#")[1] == 1


def test_a_map_reads_the_same_however_it_was_saved(tmp_path):
    text = "\n" + ROOM.replace("7 4", "7\t4 ").replace("2#", "2#  ") + " \n\n"
    (tmp_path / "m.txt").write_bytes(text.replace("\n", "\r\n").encode("utf-16"))
    assert tron.format_map(tron.load_map(tmp_path / "m.txt")) == ROOM


@pytest.mark.parametrize(
    ("old", "new", "error"),
    [
        ("7 4", "51 4", "sides must be from 1 to 50"),
        ("7 4", "7 5", "should have 5 rows"),
        ("#1    #", "#1   #", "line 3 has 6 characters"),
        ("2", "1", "needs one 1, and has 2"),
        ("2", "x", "line 4: 'x' is not"),
    ],
)
def test_a_damaged_map_is_named(old, new, error):
    with pytest.raises(InputError, match=error):
        tron.parse_map(ROOM.replace(old, new))


@pytest.mark.parametrize(
    ("call", "error"),
    [
        (lambda s: GAME.commit(s, 0, Orders(np.int32([0, 0]))), "the orders: .*shape"),
        (lambda s: GAME.resolve(s, 0, np.int32([0, 0])), "the draws: .*shape"),
        (lambda s: GAME.legal(s, np.int32([0, 1, 0])), "the players: "),
        (lambda s: GAME.evaluate(s, np.int32([[0], [1]])), "the players: "),
        (lambda s: GAME.playout(s, tron.random(), KEY, np.int32([1, 2, 3])), "the cycles: "),
        (lambda s: tron.steering(np.zeros(3)).logits(GAME, s, 0), "weights for each game"),
        (lambda s: tron.record(board("12"), tron.random(), tron.random(), KEY[None]), "one key"),
    ],
)
def test_arrays_of_the_wrong_shape_are_refused(call, error):
    with pytest.raises(InputError, match=error):
        call(GAME.start(board("1 2"), 2))


@pytest.mark.parametrize(
    ("change", "error"),
    [
        ({"jaxrts_tron": 2}, "format 2 is newer"),
        ({"map": ["3 1", 5]}, r"map\[1\] must be text"),
        ({"map": ["3 1", "1 1"]}, "map: the map needs one 1"),
        ({"moves": ["2"]}, "moves must be two equally long texts"),
        ({"moves": ["2", "5"]}, "moves must be two equally long texts"),
        ({"moves": ["22", "44"]}, "moves: they go on after the crash in turn 1"),
    ],
)
def test_a_damaged_replay_is_named(tmp_path, change, error):
    document = {"jaxrts_tron": 1, "map": ["3 1", "1 2"], "moves": ["2", "4"]}
    (tmp_path / "g.json").write_text(json.dumps(document | change))
    with pytest.raises(InputError, match=f"g.json: {error}"):
        tron.load_replay(tmp_path / "g.json")


def test_watching_shows_every_so_many_turns_and_the_last(capsys):
    replay = Replay(board("1     2"), ((EAST, WEST),) * 3)
    viewer.watch(replay, every=2)
    assert capsys.readouterr().out == "turn 0\n1     2\n\nturn 2\naa1 2bb\n\nturn 3\naaaXbbb\n\n"
    with pytest.raises(InputError, match="at least 1 turn apart"):
        viewer.watch(replay, every=-1)


@pytest.mark.slow
def test_the_commands_play_tron(command, tmp_path):
    careful, options = (
        "steering(hug=1, dead_end=-9)",
        ("--game", "tron", "--map", "open9", "--json"),
    )
    result = json.loads(command("tournament", careful, "random", "--games", 2000, *options)[1])
    assert result["score"][0][1] > 0.55
    result = json.loads(
        command("match", careful, "random", "--games", 2, "--record", "r", *options)[1]
    )
    lengths = [len(tron.load_replay(file).moves) for file in sorted(tmp_path.glob("r/game-*.json"))]
    assert np.mean(lengths) == result["mean_cycles"]
    command(
        "replay", careful, "random", "--index", 1, "--save", "g.json", "--gif", "g.gif", *options
    )
    assert tron.load_replay("g.json") == tron.load_replay("r/game-00001.json")
    short = command("replay", careful, careful, "--max-cycles", 2, *options)[1]
    assert json.loads(short)["cycles"] == 2
    assert (tmp_path / "g.gif").read_bytes().startswith(b"GIF")
    shown = command("replay", "g.json", "--game", "tron", "--cycle", 3)[1]
    assert [shown.count(symbol) for symbol in "ab12"] == [3, 3, 1, 1]
    assert (
        "plays microrts, and not tron"
        in command("match", "mcts(playout=biased)", "random", *options)[2]
    )
    assert "plays tron, and not microrts" in command("match", "voronoi", "random")[2]


def test_the_harness_plays_tron(command, tmp_path):
    (tmp_path / "e.toml").write_text(
        'jaxrts_experiment = 1\ngame = "tron"\ntask = "portfolio"\nschedule.train = 40\n'
        'setting.agents = ["steering(dead_end=9)", "steering(hug=1, dead_end=-9)"]\n'
        "learners = {best_plan = {}, uniform = {}}\nmetrics = ['won']\nschedule.test = 40"
    )
    best, uniform = json.loads(command("run", "e.toml", "--json")[1])["final"]
    assert best["mean"] > uniform["mean"] + 0.1
