import com.eclipsesource.json.JsonArray;
import com.eclipsesource.json.JsonObject;
import java.io.FileWriter;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import rts.GameState;
import rts.Trace;
import util.XMLWriter;

/** Whole games between named agents, the first as player 0. */
final class Matches {
    private Matches() {}

    static JsonObject outcomes(Arena arena, int games, String first, String second, int threads)
            throws Exception {
        if (games < 1) throw new IllegalArgumentException("GAMES must be at least 1");
        int[] winners = new int[games], lengths = new int[games];
        AtomicInteger next = new AtomicInteger();
        long start = System.nanoTime();
        Threads.run(threads, () -> {
            for (int game; (game = next.getAndIncrement()) < games; ) {
                GameState end = arena.play(first, second, Arena.MAX_CYCLES, null);
                winners[game] = end.winner();
                lengths[game] = end.getTime();
            }
            return null;
        });
        double seconds = (System.nanoTime() - start) / 1e9;
        double mean = Arrays.stream(lengths).average().getAsDouble();
        double squares = Arrays.stream(lengths).mapToDouble(n -> (n - mean) * (n - mean)).sum();
        return new JsonObject()
                .add("games", games)
                .add("wins", new JsonArray().add(count(winners, 0)).add(count(winners, 1)))
                .add("draws", count(winners, -1))
                .add("mean_cycles", mean)
                .add("sd_cycles", Math.sqrt(squares / games))
                .add("seconds", seconds);
    }

    /** The winner and the length of each game, a row for each player 0. */
    static JsonObject cross(Arena arena, List<String> agents) throws Exception {
        JsonArray rows = new JsonArray();
        for (String first : agents) {
            JsonArray row = new JsonArray();
            for (String second : agents) {
                GameState end = arena.play(first, second, Arena.MAX_CYCLES, null);
                row.add(new JsonArray().add(end.winner()).add(end.getTime()));
            }
            rows.add(row);
        }
        return new JsonObject().add("games", rows);
    }

    static JsonObject record(Arena arena, String first, String second, int cycles, String out)
            throws Exception {
        Trace trace = new Trace(arena.table);
        GameState end = arena.play(first, second, cycles, trace);
        try (FileWriter file = new FileWriter(out)) {
            XMLWriter writer = new XMLWriter(file);
            trace.toxml(writer);
            writer.flush();
        }
        return new JsonObject().add("cycles", end.getTime()).add("winner", end.winner());
    }

    private static long count(int[] values, int wanted) {
        return Arrays.stream(values).filter(value -> value == wanted).count();
    }
}
