import ai.mcts.MCTSNode;
import java.lang.reflect.Field;
import java.util.Random;
import java.util.concurrent.ThreadLocalRandom;
import rts.GameState;
import rts.UnitAction;
import util.Sampler;

/** Replaces the engine's random generators, which are static and so shared by all threads. */
final class Generators {
    private Generators() {}

    /** Draws from the calling thread's own generator. */
    static class PerThread extends Random {
        private static final long serialVersionUID = 1;

        @Override
        protected int next(int bits) {
            return ThreadLocalRandom.current().nextInt() >>> (32 - bits);
        }
    }

    /** Keeps threads from queueing for one seed, which would understate the engine's speed. */
    static void makeThreadLocal() throws ReflectiveOperationException {
        MCTSNode.r = new PerThread();
        replace(new PerThread());
    }

    /** Sets the source of damage, of strategy 2's coin and of weighted draws. */
    static void replace(Random random) throws ReflectiveOperationException {
        UnitAction.r = random;
        for (Field field : new Field[] {
            GameState.class.getDeclaredField("r"), Sampler.class.getDeclaredField("generator")
        }) {
            field.setAccessible(true);
            field.set(null, random);
        }
    }
}
