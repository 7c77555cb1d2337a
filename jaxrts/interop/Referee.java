import ai.core.AI;
import ai.core.AIWithComputationBudget;
import ai.core.ContinuingAI;
import ai.core.InterruptibleAI;
import ai.socket.SocketAI;
import com.eclipsesource.json.Json;
import com.eclipsesource.json.JsonArray;
import com.eclipsesource.json.JsonObject;
import java.io.File;
import java.io.PrintStream;
import java.lang.reflect.InvocationTargetException;
import java.nio.charset.StandardCharsets;
import java.util.concurrent.BlockingQueue;
import rts.GameState;
import rts.PartiallyObservableGameState;
import rts.PhysicalGameState;
import rts.PlayerAction;
import rts.units.Unit;
import rts.units.UnitTypeTable;

/**
 * Plays games in the Java engine between a bot on a loopback port and a Java bot.
 *
 * <p>It reads and writes lines of JSON. The first line of stdin holds the settings. Each further
 * line asks for a game on map.xml, and a line of stdout reports it. Side 0 is the port's bot, and
 * side 1 the Java bot. The process halts when stdin closes, so it cannot outlive its parent.
 */
public final class Referee {
    private static final int NEITHER = -1;

    private final UnitTypeTable table;
    private final AI remote;
    private final String bot;
    private final int budget;
    /** The milliseconds beyond which a side loses, or 0 for no such limit. */
    private final int deadline;
    private final boolean continuing, fog;

    private Referee(JsonObject given) throws Exception {
        bot = given.get("bot").asString();
        budget = given.get("milliseconds").asInt();
        deadline = given.get("deadline").asInt();
        continuing = given.get("continuing").asBoolean();
        fog = given.get("fog").asBoolean();
        table = new UnitTypeTable(given.get("table").asInt(), given.get("conflict").asInt());
        int port = given.get("port").asInt(), language = given.get("language").asInt();
        remote = new SocketAI(budget, -1, "127.0.0.1", port, language, table);
    }

    public static void main(String[] arg) throws Exception {
        PrintStream reports = new PrintStream(System.out, true, StandardCharsets.UTF_8);
        System.setOut(System.err);
        BlockingQueue<String> lines = ParentLines.start();
        try {
            Referee referee = new Referee(Json.parse(lines.take()).asObject());
            while (true) {
                JsonObject game = Json.parse(lines.take()).asObject();
                reports.println(referee.play(game.get("seat").asInt(), game.get("cycles").asInt()));
            }
        } catch (Throwable failure) {
            reports.println(new JsonObject().add("error", failure.toString()));
        }
    }

    /** Makes the Java bot, with the budget and the wrapper that a tournament would give it. */
    private AI newBot() throws Exception {
        Class<?> type = Class.forName(bot);
        if (!AI.class.isAssignableFrom(type)) throw new Exception(bot + " is no ai.core.AI");
        AI made;
        try {
            made = (AI) type.getConstructor(UnitTypeTable.class).newInstance(table);
        } catch (NoSuchMethodException failure) {
            throw new Exception(bot + " has no public constructor that takes a UnitTypeTable");
        } catch (InvocationTargetException failure) {
            throw new Exception("the constructor of " + bot + " threw " + failure.getCause());
        }
        if (made instanceof AIWithComputationBudget) {
            ((AIWithComputationBudget) made).setTimeBudget(budget);
            ((AIWithComputationBudget) made).setIterationsBudget(-1);
        }
        return continuing && made instanceof InterruptibleAI ? new ContinuingAI(made) : made;
    }

    /** Adds a position to the digest of a game. Units' IDs differ between equal games. */
    private static long digest(long digest, GameState state) {
        for (Unit unit : state.getUnits()) {
            int[] facts = {
                unit.getType().ID, unit.getPlayer(), unit.getX(), unit.getY(),
                unit.getHitPoints(), unit.getResources()
            };
            for (int fact : facts) {
                digest = Long.rotateLeft(digest + fact, 29) * 0x9E3779B97F4A7C15L;
            }
        }
        return digest;
    }

    private JsonObject play(int seat, int cycles) throws Exception {
        GameState state = new GameState(PhysicalGameState.load("map.xml", table), table);
        AI[] sides = {remote, newBot()};
        for (AI side : sides) side.reset();
        File notes = new File("notes").getAbsoluteFile();
        notes.mkdir();
        sides[0].preGameAnalysis(state.clone(), 10L * budget);
        sides[1].preGameAnalysis(state.clone(), 10L * budget, notes.getPath());

        JsonArray[] milliseconds = {new JsonArray(), new JsonArray()};
        String crash = null;
        int overdue = NEITHER;
        long digest = digest(seat, state);
        while (!state.gameover() && state.getTime() < cycles) {
            PlayerAction[] lists = new PlayerAction[2];
            for (int player = 0; player < 2; player++) {
                int side = player ^ seat;
                long began = System.nanoTime();
                try {
                    GameState view = fog ? new PartiallyObservableGameState(state, player) : state;
                    lists[player] = sides[side].getAction(player, view);
                } catch (Exception failure) {
                    if (side == 0) throw failure;
                    crash = failure.toString();
                }
                double taken = (System.nanoTime() - began) / 1e6;
                if (state.canExecuteAnyAction(player)) milliseconds[side].add(taken);
                if (overdue == NEITHER && deadline > 0 && (long) taken > deadline) overdue = side;
            }
            if (crash != null || overdue != NEITHER) break;
            for (PlayerAction list : lists) state.issueSafe(list);
            state.cycle();
            digest = digest(digest, state);
        }
        // As in a tournament, a crash comes before a time-out, and player 0's before player 1's.
        int loser = crash == null ? overdue : 1;
        int winner = loser == NEITHER ? state.winner() : 1 - (loser ^ seat);
        for (AI side : sides) side.gameOver(winner);
        return new JsonObject()
                .add("winner", winner)
                .add("over", loser != NEITHER || state.gameover())
                .add("cycles", state.getTime())
                .add("digest", digest)
                .add("crash", crash)
                .add("overdue", crash == null ? overdue : NEITHER)
                .add("milliseconds", new JsonArray().add(milliseconds[0]).add(milliseconds[1]));
    }
}
