import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;

/** The lines of stdin. The process halts when that closes, so it cannot outlive its parent. */
final class ParentLines {
    /** Starts a thread that reads them, since the main one may be stuck in a bot. */
    static BlockingQueue<String> start() {
        BlockingQueue<String> lines = new LinkedBlockingQueue<>();
        new Thread(() -> {
            new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8))
                    .lines().forEach(lines::add);
            Runtime.getRuntime().halt(0);
        }).start();
        return lines;
    }
}
