import ai.RandomBiasedAI;
import ai.core.AI;
import ai.core.AIWithComputationBudget;
import com.eclipsesource.json.Json;
import com.eclipsesource.json.JsonObject;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.PrintStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.BlockingQueue;
import rts.GameState;
import rts.PhysicalGameState;
import rts.PlayerAction;
import rts.ResourceUsage;
import rts.UnitAction;
import rts.UnitActionAssignment;
import rts.units.Unit;
import rts.units.UnitTypeTable;
import util.Pair;
import util.Sampler;

/**
 * Plays games between Java bots in the Java engine, and writes out every state and order.
 *
 * <p>Each line of stdin is JSON that asks for a game, which goes to stdout in the binary form that
 * recorder.py reads. The process halts when stdin closes, so it cannot outlive its parent.
 */
public final class Recorder {
    /** Why a recording stops early, numbered as in recorder.py. */
    private static final int WHOLE = 0, UNPAID = 1, HARVESTED_UNIT = 2, BOT_FAILED = 3;
    private static final int IDLE = 6 << 8, NEVER = -1, LONGEST_WAIT = 32767;
    private static final Luck LUCK = new Luck();
    private static final Map<Integer, UnitTypeTable> TABLES = new HashMap<>();
    private static final Map<String, PhysicalGameState> MAPS = new HashMap<>();
    private static final Table ENTRIES = new Table(), UNITS = new Table(), ORDERS = new Table();

    private final JsonObject request;
    private final UnitTypeTable table;
    private final GameState state;
    private int cut = WHOLE, entries, firstInterruption = NEVER;

    /** Bytes in the machine's own order, with room that grows. */
    private static final class Table {
        private ByteBuffer bytes = ByteBuffer.allocate(0);

        ByteBuffer withRoom(int size) {
            if (bytes.remaining() < size) {
                ByteBuffer larger = ByteBuffer.allocate(2 * (bytes.capacity() + size));
                bytes = larger.order(ByteOrder.nativeOrder()).put(bytes.flip());
            }
            return bytes;
        }

        void add(int... numbers) {
            for (int number : numbers) withRoom(4).putInt(number);
        }

        int size() {
            return bytes.position();
        }

        void moveTo(OutputStream out) throws IOException {
            out.write(bytes.array(), 0, size());
            bytes.clear();
        }
    }

    /** An order that the engine treats as any other, and that tells `LUCK` whose turn it is. */
    private final class Watched extends UnitAction {
        Watched(UnitAction order) {
            super(order);
        }

        @Override
        public ResourceUsage resourceUsage(Unit unit, PhysicalGameState board) {
            if (LUCK.game != null) {
                if (state.getUnitAction(unit) == this) LUCK.rival = unit;
                else LUCK.actor = unit;
            }
            return super.resourceUsage(unit, board);
        }

        @Override
        public void execute(Unit unit, GameState game) {
            if (game == state) {
                LUCK.actor = unit;
                LUCK.rival = null;
                if (cut == WHOLE) cut = knownFault(unit);
            }
            super.execute(unit, game);
        }

        /** The cases in which this build of the engine is known to depart from microRTS's rules. */
        private int knownFault(Unit unit) {
            if (getType() == TYPE_PRODUCE && getUnitType().cost > bank(unit.getPlayer())) {
                return UNPAID;
            }
            if (getType() != TYPE_HARVEST) return WHOLE;
            Unit source = state.getPhysicalGameState().getUnitAt(
                    unit.getX() + DIRECTION_OFFSET_X[getDirection()],
                    unit.getY() + DIRECTION_OFFSET_Y[getDirection()]);
            return source == null || source.getType().isResource ? WHOLE : HARVESTED_UNIT;
        }
    }

    private Recorder(JsonObject request) throws Exception {
        this.request = request;
        int version = number("table"), conflict = number("conflict"), key = 4 * version + conflict;
        table = TABLES.computeIfAbsent(key, unused -> new UnitTypeTable(version, conflict));
        String map = request.get("map").asString();
        if (!MAPS.containsKey(key + map)) MAPS.put(key + map, PhysicalGameState.load(map, table));
        state = new GameState(MAPS.get(key + map).clone(), table);
    }

    public static void main(String[] arguments) {
        OutputStream out = new FileOutputStream(FileDescriptor.out);
        PrintStream errors = System.err;
        System.setErr(new PrintStream(OutputStream.nullOutputStream()));
        System.setOut(System.err);
        BlockingQueue<String> lines = ParentLines.start();
        try {
            LUCK.install();
            while (true) {
                Recorder recorder = new Recorder(Json.parse(lines.take()).asObject());
                recorder.play();
                recorder.write(out);
            }
        } catch (Throwable failure) {
            errors.println(failure);
            Runtime.getRuntime().halt(1);
        }
    }

    /** Makes an entry at each cycle in which an order completes or is given, and at the end. */
    private void play() throws Exception {
        java.lang.reflect.Field draws = Sampler.class.getDeclaredField("generator");
        draws.setAccessible(true);
        draws.set(null, Careless.RANDOM);
        Careless.RANDOM.setSeed(request.get("seed").asLong());
        AI opener = new RandomBiasedAI(table);
        AI[] bots = {newBot("blue"), newBot("red")};
        int opening = number("opening"), limit = number("cycles");
        boolean changed = true, over = state.gameover();
        while (true) {
            PlayerAction[] lists = {new PlayerAction(), new PlayerAction()};
            boolean last = over || state.getTime() >= limit;
            for (int player = 0; player < 2 && !last; player++) {
                if (!state.canExecuteAnyAction(player)) continue;
                lists[player] = ask(state.getTime() < opening ? opener : bots[player], player);
                last = cut != WHOLE;
            }
            boolean ordered = lists[0].getActions().size() + lists[1].getActions().size() > 0;
            if (changed || ordered || last) addEntry(lists);
            if (last) return;
            LUCK.game = state;
            for (PlayerAction list : lists) {
                if (!list.getActions().isEmpty()) state.issueSafe(list);
            }
            int busy = state.getUnitActions().size();
            over = state.cycle();
            changed = state.getUnitActions().size() != busy;
            LUCK.game = null;
            if (cut != WHOLE) return;
        }
    }

    private AI newBot(String colour) throws Exception {
        Class<?> type = Class.forName(request.get(colour).asString());
        AI bot = (AI) type.getConstructor(UnitTypeTable.class).newInstance(table);
        if (bot instanceof AIWithComputationBudget) {
            ((AIWithComputationBudget) bot).setTimeBudget(number("milliseconds"));
            ((AIWithComputationBudget) bot).setIterationsBudget(-1);
        }
        return bot;
    }

    /** The bot's orders to its own units, which are all that a trace can hold. */
    private PlayerAction ask(AI bot, int player) {
        PlayerAction own = new PlayerAction();
        try {
            for (Pair<Unit, UnitAction> order : bot.getAction(player, state).getActions()) {
                Unit unit = state.getPhysicalGameState().getUnitAt(order.m_a.getX(), order.m_a.getY());
                if (unit == null || unit.getPlayer() != player) continue;
                if (order.m_b.ETA(unit) > LONGEST_WAIT) throw new Exception("too long a wait");
                own.addUnitAction(unit, new Watched(order.m_b));
            }
        } catch (Exception | LinkageError | StackOverflowError failure) {
            cut = BOT_FAILED;
        }
        return own;
    }

    private void addEntry(PlayerAction[] lists) {
        for (Unit unit : state.getUnits()) {
            UnitActionAssignment job = state.getActionAssignment(unit);
            UNITS.withRoom(16)
                    .put((byte) unit.getX())
                    .put((byte) unit.getY())
                    .putShort((short) (unit.getType().ID | unit.getPlayer() + 1 << 4))
                    .putShort((short) unit.getHitPoints())
                    .putShort((short) (job == null ? IDLE : packed(unit, job.action)))
                    .putInt(job == null ? 0 : job.time + job.action.ETA(unit) - state.getTime())
                    .putInt(unit.getResources());
        }
        Set<Unit> ordered = new HashSet<>();
        int orders = 0;
        for (PlayerAction list : lists) {
            for (Pair<Unit, UnitAction> order : list.getActions()) {
                Unit unit = order.m_a;
                boolean interrupts = !ordered.add(unit) || state.getUnitAction(unit) != null;
                if (interrupts && firstInterruption == NEVER) firstInterruption = entries;
                int parameter = Math.max(order.m_b.getDirection(), -1);
                ORDERS.add(state.getUnits().indexOf(unit), packed(unit, order.m_b), parameter);
                orders++;
            }
        }
        ENTRIES.add(state.getTime(), bank(0), bank(1), state.getUnits().size(), orders);
        entries++;
    }

    /** The verb, and four bits each for an attack's offsets, or else a direction and a product. */
    private static int packed(Unit unit, UnitAction order) {
        int first = order.getDirection(), second = 0;
        if (order.getType() == UnitAction.TYPE_PRODUCE) second = order.getUnitType().ID;
        if (order.getType() == UnitAction.TYPE_ATTACK_LOCATION) {
            first = order.getLocationX() - unit.getX();
            second = order.getLocationY() - unit.getY();
        }
        return order.getType() << 8 | nibble(first) << 4 | nibble(second);
    }

    /** A number beyond this range is as illegal as the range's ends, in a stock table. */
    private static int nibble(int number) {
        return Math.max(-8, Math.min(number, 7)) + 8;
    }

    private void write(OutputStream out) throws IOException {
        Table header = new Table();
        header.add(ENTRIES.size(), UNITS.size(), ORDERS.size());
        header.add(cut, firstInterruption, state.gameover() ? 1 : 0, state.winner());
        for (Table part : new Table[] {header, ENTRIES, UNITS, ORDERS}) part.moveTo(out);
    }

    private int bank(int player) {
        return state.getPlayer(player).getResources();
    }

    private int number(String name) {
        return request.get(name).asInt();
    }
}
