import ai.RandomBiasedAI;
import ai.mcts.naivemcts.NaiveMCTS;
import com.eclipsesource.json.JsonObject;
import java.lang.management.ManagementFactory;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;
import rts.GameState;
import rts.PhysicalGameState;

/** Measures work per second over all threads, after a warm-up. */
final class Rates {
    private static final int MOST_POSITIONS = 1024, FEWEST_POSITIONS = 256;
    private static final int CELLS_OF_POSITIONS = 1 << 18;
    private static final int WARM_UP_ROUNDS = 5, MOST_WARM_UP_ROUNDS = 15;
    private static final double QUIET_COMPILER_SHARE = 0.05;

    private final double seconds;
    private final double warmUp;
    private final int threads;
    private final Callable<?> afterWarmUp;

    Rates(double seconds, double warmUp, int threads, Callable<?> afterWarmUp) {
        this.seconds = seconds;
        this.warmUp = warmUp;
        this.threads = threads;
        this.afterWarmUp = afterWarmUp;
    }

    /** What one thread has done, and how long that took. */
    private static final class Tally {
        long count;
        long cycles;
        double seconds;
    }

    /** One thread's work: does the piece with this number, and adds it to the tally. */
    private interface Job {
        void run(int piece, Tally tally) throws Exception;
    }

    JsonObject playouts(Arena arena, int cycles, int start) throws Exception {
        List<GameState> positions = positions(arena, start);
        return measure(positions.size(), () -> {
            NaiveMCTS simulator = Agents.mcts(1, new RandomBiasedAI());
            return (piece, tally) -> {
                GameState state = positions.get(piece).clone();
                int from = state.getTime();
                simulator.simulate(state, from + cycles);
                tally.count++;
                tally.cycles += state.getTime() - from;
            };
        }).add("positions", positions.size());
    }

    JsonObject search(Arena arena, int iterations, int start) throws Exception {
        List<GameState> positions = positions(arena, start);
        return measure(positions.size(), () -> {
            NaiveMCTS search = Agents.mcts(iterations, new RandomBiasedAI());
            return (piece, tally) -> {
                search.getAction(0, positions.get(piece));
                tally.count += search.getTree().visit_count;
            };
        }).remove("mean_cycles").add("positions", positions.size());
    }

    JsonObject games(Arena arena, String first, String second, int cycles) throws Exception {
        return measure(1, () -> (piece, tally) -> {
            tally.cycles += arena.play(first, second, cycles, null).getTime();
            tally.count++;
        });
    }

    /** Fewer on a large board, where each holds much memory and their costs differ little. */
    private static List<GameState> positions(Arena arena, int start) throws Exception {
        PhysicalGameState board = arena.start().getPhysicalGameState();
        int fitting = CELLS_OF_POSITIONS / (board.getWidth() * board.getHeight());
        int count = Math.min(MOST_POSITIONS, Math.max(FEWEST_POSITIONS, fitting));
        return arena.positions(count, start);
    }

    /** Sums the threads' own rates, so that waiting for the last to finish is not counted. */
    private JsonObject measure(int pieces, Supplier<Job> jobs) throws Exception {
        if (warmUp > 0) warmUp(pieces, jobs);
        afterWarmUp.call();
        double compiled = compilerSeconds();
        long began = System.currentTimeMillis();
        List<Tally> tallies = work(pieces, jobs, seconds);
        long ended = System.currentTimeMillis();
        long count = tallies.stream().mapToLong(tally -> tally.count).sum();
        double cycles = tallies.stream().mapToLong(tally -> tally.cycles).sum();
        return new JsonObject()
                .add("per_second", tallies.stream().mapToDouble(t -> t.count / t.seconds).sum())
                .add("threads", threads)
                .add("count", count)
                .add("mean_cycles", cycles / count)
                .add("compiler_seconds", compilerSeconds() - compiled)
                .add("began", began / 1e3)
                .add("ended", ended / 1e3);
    }

    /** Goes on for up to three times as long as was asked, while the compiler is still busy. */
    private void warmUp(int pieces, Supplier<Job> jobs) throws Exception {
        double length = warmUp / WARM_UP_ROUNDS;
        long start = System.nanoTime();
        while (true) {
            double compiled = compilerSeconds();
            work(pieces, jobs, length);
            boolean busy = compilerSeconds() - compiled > QUIET_COMPILER_SHARE * length;
            double needed = length * (busy ? MOST_WARM_UP_ROUNDS : WARM_UP_ROUNDS);
            if ((System.nanoTime() - start) / 1e9 >= needed) return;
        }
    }

    private static double compilerSeconds() {
        return ManagementFactory.getCompilationMXBean().getTotalCompilationTime() / 1e3;
    }

    /** The threads go round the pieces from different starts, so that slow work sees more. */
    private List<Tally> work(int pieces, Supplier<Job> jobs, double duration) throws Exception {
        AtomicInteger started = new AtomicInteger();
        return Threads.run(threads, () -> {
            Job job = jobs.get();
            Tally tally = new Tally();
            int piece = started.getAndIncrement() * pieces / threads;
            long start = System.nanoTime();
            do {
                job.run(piece, tally);
                piece = (piece + 1) % pieces;
                tally.seconds = (System.nanoTime() - start) / 1e9;
            } while (tally.seconds < duration);
            return tally;
        });
    }
}
