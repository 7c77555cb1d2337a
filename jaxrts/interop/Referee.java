import ai.core.AI;
import ai.core.AIWithComputationBudget;
import ai.socket.SocketAI;
import com.eclipsesource.json.JsonArray;
import com.eclipsesource.json.JsonObject;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import rts.GameState;
import rts.PhysicalGameState;
import rts.PlayerAction;
import rts.units.UnitTypeTable;

/**
 * Plays games in the Java engine between a bot on a loopback port and a Java bot.
 *
 * <pre>Referee BOT MILLISECONDS TABLE CONFLICT CYCLES PORT LANGUAGE</pre>
 *
 * Each line of stdin is the seat of the port's bot in a game on map.xml, and a line of JSON reports
 * that game. The process halts when stdin closes, so it cannot outlive its parent.
 */
public final class Referee {
    private final UnitTypeTable table;
    private final AI remote;
    private final String bot;
    private final int budget, cycles;

    private Referee(String[] arg) throws Exception {
        int[] number = Arrays.stream(arg).skip(1).mapToInt(Integer::parseInt).toArray();
        bot = arg[0];
        budget = number[0];
        table = new UnitTypeTable(number[1], number[2]);
        cycles = number[3];
        remote = new SocketAI(budget, -1, "127.0.0.1", number[4], number[5], table);
    }

    public static void main(String[] arg) throws Exception {
        PrintStream reports = System.out;
        System.setOut(System.err);
        BlockingQueue<String> orders = new LinkedBlockingQueue<>();
        new Thread(() -> {
            new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8))
                    .lines().forEach(orders::add);
            Runtime.getRuntime().halt(0);
        }).start();
        try {
            Referee referee = new Referee(arg);
            while (true) reports.println(referee.play(Integer.parseInt(orders.take())));
        } catch (Throwable failure) {
            reports.println(new JsonObject().add("error", failure.toString()));
        }
    }

    private JsonObject play(int seat) throws Exception {
        GameState state = new GameState(PhysicalGameState.load("map.xml", table), table);
        AI[] sides = {
            remote, (AI) Class.forName(bot).getConstructor(UnitTypeTable.class).newInstance(table),
        };
        if (sides[1] instanceof AIWithComputationBudget) {
            ((AIWithComputationBudget) sides[1]).setTimeBudget(budget);
            ((AIWithComputationBudget) sides[1]).setIterationsBudget(-1);
        }
        for (AI side : sides) side.reset();
        for (AI side : sides) side.preGameAnalysis(state.clone(), 10L * budget);

        JsonArray[] milliseconds = {new JsonArray(), new JsonArray()};
        String crash = null;
        while (crash == null && !state.gameover() && state.getTime() < cycles) {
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
