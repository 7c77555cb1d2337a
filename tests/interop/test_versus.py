"""`versus`: a user's own jar, what a tournament gives a bot and asks of it, and fog."""

import dataclasses
import json
import shutil
import time
import zipfile
from pathlib import Path

import jax
import pytest

from jaxrts import InputError, Policy
from jaxrts.experiments import Arena, load_result, match, parse_agent
from jaxrts.games.microrts import parse_map, random_map
from jaxrts.interop import distribution, versus
from jaxrts.interop.java_bots import find_bot, read_jars
from jaxrts.interop.referee import cycle_limit

IDLE = "weights(1,0,0,0,0,0)"
BOTS = """
package lab;
import ai.core.*;
import rts.*;
import rts.units.UnitTypeTable;

public class Bots {
    public static class Idle extends AIWithComputationBudget {
        public Idle(UnitTypeTable table) { super(0, 0); }
        public void reset() {}
        public AI clone() { return null; }
        public java.util.List<ParameterSpecification> getParameters() { return null; }
        public PlayerAction getAction(int player, GameState state) throws Exception {
            PlayerAction waits = new PlayerAction();
            waits.fillWithNones(state, player, 10);
            return waits;
        }
    }
    /** Gives up in the fifth cycle in which it is let think. */
    public static class Thinker extends Idle implements InterruptibleAI {
        int frames;
        PlayerAction best;
        public Thinker(UnitTypeTable table) { super(table); }
        public void startNewComputation(int player, GameState state) throws Exception {
            best = getAction(player, state);
        }
        public void computeDuringOneGameFrame() throws Exception {
            if (++frames == 5 && TIME_BUDGET == 100) throw new Exception();
        }
        public PlayerAction getBestActionSoFar() { return best; }
    }
    public static class Sleeper extends Idle {
        public Sleeper(UnitTypeTable table) { super(table); }
        public PlayerAction getAction(int player, GameState state) throws Exception {
            Thread.sleep(30);
            return super.getAction(player, state);
        }
    }
    /** Gives up once it has ended a game, which it has noted in the tournament's folder. */
    public static class Learner extends Idle {
        java.io.File note;
        public Learner(UnitTypeTable table) { super(table); }
        public void preGameAnalysis(GameState state, long milliseconds, String folder) {
            note = new java.io.File(folder, "ended");
        }
        public void gameOver(int winner) throws Exception { note.createNewFile(); }
        public PlayerAction getAction(int player, GameState state) throws Exception {
            if (note.exists()) throw new Exception();
            return super.getAction(player, state);
        }
    }
    public static class Bare extends Idle {
        public Bare() { super(null); }
    }
}
"""


@pytest.fixture(scope="module")
def jar(java, tmp_path_factory):
    folder = tmp_path_factory.mktemp("my bots")
    (folder / "Bots.java").write_text(BOTS)
    options = "-cp", java / "microrts.jar", "-d", folder / "classes", folder / "Bots.java"
    distribution.call([distribution.jdk_program("javac"), *map(str, options)], "javac")
    return Path(shutil.make_archive(folder / "bots", "zip", folder / "classes"))


def test_a_search_thinks_in_every_cycle_except_in_a_folder_begun_without_that(command, jar):
    shutil.copy(jar, "bots.jar")
    args = "versus", IDLE, "lab.Bots$Thinker", "--jar", "bots.jar", "--max-cycles", 30, "--json"
    new = json.loads(command(*args, "--games", 2, "--out", "new")[1])
    assert (new["crashes"], new["mean_cycles"], new["continuing"]) == (2, 4, True)
    assert load_result("new").to_json() == new
    status, _, error = command(*args, "--games", 2, "--out", "new", "--no-continuing")
    assert status == 2 and "continuing was true" in error

    assert command(*args, "--games", 2, "--out", "old", "--no-continuing")[0] == 0
    Path("old/chunks/games/00000001.npz").unlink()
    old = json.loads(command(*args, "--games", 2, "--out", "old")[1])
    assert (old["draws"], old["mean_cycles"], old["continuing"]) == (2, 30, False)

    with zipfile.ZipFile("bots.jar", "a") as changed:
        changed.writestr("weights.txt", "1")
    assert "jars was" in command(*args, "--games", 2, "--out", "new")[2]


def test_a_released_folder_resumes_as_it_began(java, command):
    """It was made by the first release, and stopped after the first of its two games."""
    shutil.copytree(Path(__file__).with_name("released_versus"), "run")
    args = "versus", "worker_rush", "Passive", "--games", 2, "--out", "run"
    status, text, _ = command(*args)
    assert status == 0 and "Without ContinuingAI" in text
    result, here = load_result("run"), match("worker_rush", IDLE, Arena("basesWorkers8x8A"), 2)
    assert (result.wins, result.cycles, result.lost_on_time) == (2, here.cycles, (0, 0))
    assert "continuing" not in json.loads(Path("run/run.json").read_text())["config"]


@jax.tree_util.register_static
@dataclasses.dataclass(frozen=True)
class Sleeper(Policy):
    costly = True

    def act(self, game, state, player, key):
        time.sleep(0.03)
        return parse_agent(IDLE).act(game, state, player, key)


@pytest.mark.parametrize(("games", "wins", "lost_on_time"), [(1, 0, (1, 0)), (2, 1, (1, 1))])
def test_a_time_out_loses_and_player_0s_comes_first(jar, games, wins, lost_on_time):
    sides = Sleeper(), "lab.Bots$Sleeper", Arena("basesWorkers8x8A")
    result = versus(*sides, games, milliseconds=1, jars=jar, tournament_rules=True)
    assert (result.wins, result.losses, result.lost_on_time) == (wins, 1, lost_on_time)
    assert (result.cycles, result.timeouts) == (0, 0)


def test_otherwise_a_late_decision_is_only_counted(jar):
    arena = Arena("basesWorkers8x8A", max_cycles=5)
    result = versus(Sleeper(), "lab.Bots$Sleeper", arena, 1, milliseconds=1, jars=[jar])
    assert (result.draws, [side["late"] for side in result.decisions]) == (1, [1, 1])


@pytest.mark.slow
def test_a_tournaments_game_lasts_as_long_as_its_map_allows(java, command):
    Path("wide.txt").write_text("jaxrts-map 1\nW0 . . . . . . . W1")
    args = "versus", IDLE, "Passive", "--tournament-rules", "--milliseconds", 3_600_000
    result = json.loads(command(*args, "--map", "wide.txt", "--games", 1, "--json")[1])
    assert (result["draws"], result["mean_cycles"]) == (1, 4000)
    assert "leave out --max-cycles" in command(*args, "--max-cycles", 3000)[2]
    limits = [cycle_limit(random_map(side, 8)) for side in (8, 16, 24, 32, 64, 65)]
    assert limits == [3000, 4000, 5000, 6000, 8000, 12_000]


def test_a_bot_has_a_folder_and_hears_of_each_games_end(jar, caplog):
    arena = Arena(parse_map("W0 . W1"), max_cycles=5)
    result = versus(IDLE, "lab.Bots$Learner", arena, 2, jars=jar)
    assert (result.draws, result.crashes) == (1, 1)
    assert "in game 1, lab.Bots$Learner threw java.lang.Exception" in caplog.text


@pytest.mark.slow
@pytest.mark.parametrize("language", ["json", "xml"])
def test_games_under_fog_go_as_they_do_here(java, language):
    arena = Arena("basesWorkers8x8A", fog=True)
    there = versus("po_light_rush", "po_heavy_rush", arena, 2, language=language)
    here = match("po_light_rush", "po_heavy_rush", arena, 2)
    in_view = match("po_light_rush", "po_heavy_rush", Arena(arena.maps), 2)
    assert (there.wins, there.cycles) == (here.wins, here.cycles) != (in_view.wins, in_view.cycles)


def test_a_jar_with_an_engine_is_reported(java):
    arena = Arena("basesWorkers8x8A", max_cycles=1)
    result = versus(IDLE, "ai.RandomAI", arena, 1, jars=java / "microrts.jar")
    assert (result.agents[1], result.engine_jar) == ("ai.RandomAI", "microrts.jar")


def test_the_engines_classes_come_before_a_bots_copies_of_them(java, tmp_path):
    """Coac's jar has such copies."""
    with zipfile.ZipFile(tmp_path / "own.jar", "w") as own:
        own.writestr("ai/abstraction/AbstractionLayerAI.class", "not a class")
    arena = Arena(parse_map("W0 . . L1"), max_cycles=50)
    assert versus(IDLE, "LightRush", arena, 1, jars=tmp_path / "own.jar").losses == 1


@pytest.mark.slow
def test_a_competitors_jar_plays_as_the_known_bot_does(java, tmp_path):
    jar, arena = shutil.copy(java / "lib/bots/Coac.jar", tmp_path), Arena("basesWorkers8x8A")
    own, known = versus(IDLE, "ai.coac.CoacAI", arena, 1, jars=jar), versus(IDLE, "Coac", arena, 1)
    assert (own.losses, own.cycles, own.engine_jar) == (1, known.cycles, None)


def test_a_users_class_comes_before_a_known_name(java, tmp_path):
    with zipfile.ZipFile(tmp_path / "own.jar", "w") as own:
        for name in ("WorkerRush", "mine/LightRush", "ai/abstraction/HeavyRush"):
            own.writestr(f"{name}.class", "")
    jars = read_jars(tmp_path / "own.jar")
    assert find_bot("WorkerRush", jars) == ("WorkerRush", "WorkerRush")
    assert find_bot("rangedrush", jars) == ("RangedRush", "ai.abstraction.RangedRush")
    for name in ("heavyrush", "ai.abstraction.HeavyRush"):
        with pytest.raises(InputError, match="also in the engine, whose own would play"):
            find_bot(name, jars)
    assert find_bot("ai.mcts.uct.UCT", jars) == ("ai.mcts.uct.UCT",) * 2
    for name in ("LightRush", "mine/LightRush.class"):
        with pytest.raises(InputError, match=r"full name: mine\.LightRush"):
            find_bot(name, jars)


@pytest.mark.parametrize(
    ("bot", "file", "cause"),
    [
        ("lab.Nobody", "bots.jar", "nor is it a class"),
        ("lab.Bots", "bots.jar", "is no ai.core.AI"),
        ("lab.Bots$Bare", "bots.jar", "constructor that takes a UnitTypeTable"),
        ("lab.Bots$Idle", "absent.jar", "no such file"),
        ("lab.Bots$Idle", "cut.jar", "cut.jar: not a jar"),
    ],
)
def test_a_bot_that_cannot_play_is_refused(command, jar, bot, file, cause):
    shutil.copy(jar, "bots.jar")
    Path("cut.jar").write_bytes(jar.read_bytes()[:500])
    status, _, error = command("versus", IDLE, bot, "--jar", file)
    assert status == 2 and cause in error
