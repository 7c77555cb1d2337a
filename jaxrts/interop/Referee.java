import ai.core.AI;
import ai.core.AIWithComputationBudget;
import ai.socket.SocketAI;
import com.eclipsesource.json.Json;
import com.eclipsesource.json.JsonArray;
import com.eclipsesource.json.JsonObject;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import rts.GameState;
import rts.PhysicalGameState;
import rts.PlayerAction;
import rts.units.UnitTypeTable;

/**
 * Plays games in the Java engine between a bot on a loopback port and a Java bot.
 *
 * <p>Each line of stdin orders a game, and a line of stdout reports it, both in JSON. The process
 * halts when stdin closes, so it cannot outlive its parent.
 */
public final class Referee {
    private Referee() {}

    public static void main(String[] arg) throws Exception {
        PrintStream reports = System.out;
        System.setOut(System.err);
        BlockingQueue<String> orders = new LinkedBlockingQueue<>();
        new Thread(() -> {
            new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8))
                    .lines().forEach(orders::add);
            Runtime.getRuntime().halt(0);
        }).start();
        while (true) {
            try {
                reports.println(play(Json.parse(orders.take()).asObject()));
            } catch (Throwable failure) {
                reports.println(new JsonObject().add("error", failure.toString()));
            }
            reports.flush();
        }
    }

    private static JsonObject play(JsonObject order) throws Exception {
        int seat = order.get("seat").asInt(), budget = order.get("milliseconds").asInt();
        UnitTypeTable table = new UnitTypeTable(
                order.get("version").asInt(), order.get("conflict").asInt());
        GameState state = new GameState(
                PhysicalGameState.load(order.get("map").asString(), table), table);
        AI[] sides = {
            new SocketAI(budget, -1, "127.0.0.1", order.get("port").asInt(),
                    order.get("language").asInt(), table),
            (AI) Class.forName(order.get("bot").asString())
                    .getConstructor(UnitTypeTable.class).newInstance(table),
        };
        if (sides[1] instanceof AIWithComputationBudget) {
            ((AIWithComputationBudget) sides[1]).setTimeBudget(budget);
            ((AIWithComputationBudget) sides[1]).setIterationsBudget(-1);
        }
        sides[1].reset();
        for (AI side : sides) side.preGameAnalysis(state.clone(), 10L * budget);

        JsonArray[] milliseconds = {new JsonArray(), new JsonArray()};
        String crash = null;
        while (crash == null && !state.gameover() && state.getTime() < order.get("cycles").asInt()) {
            PlayerAction[] lists = new PlayerAction[2];
            for (int side = 0; side < 2; side++) {
                int player = side ^ seat;
                long began = System.nanoTime();
                try {
                    lists[player] = sides[side].getAction(player, state);
                } catch (Exception failure) {
                    if (side == 0) throw failure;
                    crash = failure.toString();
                    lists[player] = new PlayerAction();
                }
                if (state.canExecuteAnyAction(player)) {
                    milliseconds[side].add((System.nanoTime() - began) / 1e6);
                }
            }
            for (PlayerAction list : lists) state.issueSafe(list);
            state.cycle();
        }
        int winner = crash == null ? state.winner() : seat;
        sides[0].gameOver(winner);
        return new JsonObject()
                .add("winner", winner)
                .add("over", crash != null || state.gameover())
                .add("cycles", state.getTime())
                .add("crash", crash)
                .add("milliseconds", new JsonArray().add(milliseconds[0]).add(milliseconds[1]));
    }
}
