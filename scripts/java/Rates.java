import ai.RandomBiasedAI;
import ai.mcts.naivemcts.NaiveMCTS;
import com.eclipsesource.json.JsonObject;
import java.util.List;
import java.util.function.Supplier;
import rts.GameState;

/** Measures work per second over all threads, after a warm-up. */
final class Rates {
    private static final int POSITIONS = 64;

    private final double seconds;
    private final double warmUp;
    private final int threads;

    Rates(double seconds, double warmUp, int threads) {
        this.seconds = seconds;
        this.warmUp = warmUp;
        this.threads = threads;
    }

    /** One thread's work: does the piece with this number and says how much that was. */
    private interface Job {
        int run(int piece) throws Exception;
    }

    JsonObject playouts(Arena arena, int cycles, int start) throws Exception {
        List<GameState> positions = arena.positions(POSITIONS, start);
        return measure(() -> {
            NaiveMCTS simulator = Agents.mcts(1, new RandomBiasedAI());
            return piece -> {
                GameState state = positions.get(piece % POSITIONS).clone();
                simulator.simulate(state, state.getTime() + cycles);
                return 1;
            };
        });
    }

    JsonObject search(Arena arena, int iterations, int start) throws Exception {
        List<GameState> positions = arena.positions(POSITIONS, start);
        return measure(() -> {
            NaiveMCTS search = Agents.mcts(iterations, new RandomBiasedAI());
            return piece -> {
                search.getAction(0, positions.get(piece % POSITIONS));
                return iterations;
            };
        });
    }

    JsonObject games(Arena arena, String first, String second) throws Exception {
        return measure(() -> piece -> {
            arena.play(first, second, Arena.MAX_CYCLES, null);
            return 1;
        });
    }

    private JsonObject measure(Supplier<Job> jobs) throws Exception {
        if (warmUp > 0) rate(jobs, warmUp);
        return new JsonObject().add("per_second", rate(jobs, seconds)).add("threads", threads);
    }

    /** Sums the threads' own rates, so that waiting for the last to finish is not counted. */
    private double rate(Supplier<Job> jobs, double duration) throws Exception {
        List<Double> rates = Threads.run(threads, () -> {
            Job job = jobs.get();
            long start = System.nanoTime(), done = 0;
            double elapsed;
            int piece = 0;
            do {
                done += job.run(piece++);
                elapsed = (System.nanoTime() - start) / 1e9;
            } while (elapsed < duration);
            return done / elapsed;
        });
        return rates.stream().mapToDouble(Double::doubleValue).sum();
    }
}
