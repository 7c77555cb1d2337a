import ai.core.AI;
import com.eclipsesource.json.Json;
import com.eclipsesource.json.JsonArray;
import com.eclipsesource.json.JsonObject;
import com.eclipsesource.json.JsonValue;
import java.io.OutputStream;
import java.io.PrintStream;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import rts.GameState;
import rts.PartiallyObservableGameState;
import rts.PhysicalGameState;
import rts.Player;
import rts.UnitAction;
import rts.UnitActionAssignment;
import rts.units.Unit;
import rts.units.UnitType;
import rts.units.UnitTypeTable;
import util.Pair;

/**
 * Asks Java bots for their orders in games that are played elsewhere.
 *
 * Each line of stdin is a question, as advisor.py writes it, and a line of JSON answers it. Bots
 * remember units by reference, so a seat keeps its objects for a whole game and updates them. The
 * process halts when stdin closes, so it cannot outlive its parent.
 */
public final class Advisor {
    private static final UnitTypeTable TABLE = new UnitTypeTable();

    /** A state whose clock can be set. */
    private static final class Mirror extends GameState {
        Mirror(PhysicalGameState board) {
            super(board, TABLE);
        }

        void setClock(int now) {
            time = now;
        }
    }

    private AI bot;
    private Mirror state;
    private Map<Integer, Unit> units = new HashMap<>();
    /** The IDs that the map's file gives its units, by which Coac recognises a map. */
    private long[] firstIds;

    public static void main(String[] arg) throws Exception {
        PrintStream answers = System.out;
        System.setOut(new PrintStream(OutputStream.nullOutputStream()));
        System.setErr(System.out);
        BlockingQueue<String> questions = ParentLines.start();
        Map<Integer, Advisor> seats = new HashMap<>();
        while (true) {
            String line = questions.take();
            try {
                JsonObject question = Json.parse(line).asObject();
                JsonArray lists = new JsonArray();
                for (JsonValue value : question.get("games").asArray()) {
                    JsonObject game = value.asObject();
                    Advisor seat = seats.computeIfAbsent(game.getInt("seat", 0), n -> new Advisor());
                    if (game.get("terrain") != null) seat.begin(question, game);
                    seat.update(game);
                    lists.add(seat.orders(question));
                }
                answers.println(new JsonObject().add("orders", lists));
            } catch (Throwable failure) {
                answers.println(new JsonObject().add("error", failure.toString()));
            }
        }
    }

    /** As in MicroRTS-Py, a clone plays. It is a new bot's, so no game affects the next. */
    private void begin(JsonObject question, JsonObject game) throws Exception {
        Class<?> type = Class.forName(question.get("bot").asString());
        bot = ((AI) type.getConstructor(UnitTypeTable.class).newInstance(TABLE)).clone();
        bot.reset();
        int[] size = numbers(question.get("size"));
        PhysicalGameState board = new PhysicalGameState(size[0], size[1]);
        board.setTerrain(numbers(game.get("terrain")));
        for (int player = 0; player < 2; player++) board.addPlayer(new Player(player, 0));
        state = new Mirror(board);
        units.clear();
        String file = game.get("file").asString();
        firstIds = file.isEmpty() ? new long[0]
                : PhysicalGameState.load(file, TABLE).getUnits().stream().mapToLong(Unit::getID).toArray();
    }

    /** The ID of the unit with this place, from 1, in the order of birth. */
    private long id(int age) {
        if (age <= firstIds.length) return firstIds[age - 1];
        return Arrays.stream(firstIds).max().orElse(0) + age - firstIds.length;
    }

    private void update(JsonObject game) {
        int now = game.get("time").asInt();
        int[] banks = numbers(game.get("banks"));
        state.setClock(now);
        for (int player = 0; player < 2; player++) state.getPlayer(player).setResources(banks[player]);
        Map<Integer, Unit> living = new HashMap<>();
        state.getUnits().clear();
        for (JsonValue value : game.get("units").asArray()) {
            int[] n = numbers(value); // age, type, player, x, y, hit points, load
            Unit unit = units.get(n[0]);
            if (unit == null) unit = new Unit(id(n[0]), n[2], TABLE.getUnitType(n[1]), n[3], n[4], 0);
            unit.setX(n[3]);
            unit.setY(n[4]);
            unit.setHitPoints(n[5]);
            unit.setResources(n[6]);
            living.put(n[0], unit);
            state.getUnits().add(unit);
        }
        units.forEach((age, unit) -> {
            if (!living.containsKey(age)) unit.setHitPoints(0);
        });
        units = living;

        List<UnitActionAssignment> jobs = new ArrayList<>();
        for (JsonValue value : game.get("pending").asArray()) {
            int[] n = numbers(value); // age, cycles left, verb, direction, product, x, y
            Unit unit = units.get(n[0]);
            UnitAction action =
                    n[2] == UnitAction.TYPE_ATTACK_LOCATION ? new UnitAction(n[2], n[5], n[6])
                    : n[2] == UnitAction.TYPE_PRODUCE
                            ? new UnitAction(n[2], n[3], TABLE.getUnitType(n[4]))
                    : new UnitAction(n[2], n[2] == UnitAction.TYPE_NONE ? n[1] : n[3]);
            jobs.add(new UnitActionAssignment(unit, action, now + n[1] - action.ETA(unit)));
        }
        jobs.sort(Comparator.comparingInt(job -> job.time));
        state.getUnitActions().clear();
        for (UnitActionAssignment job : jobs) state.getUnitActions().put(job.unit, job);
    }

    private JsonArray orders(JsonObject question) throws Exception {
        int player = question.get("player").asInt();
        boolean fog = question.get("fog").asBoolean();
        GameState seen = fog ? new PartiallyObservableGameState(state, player) : state;
        JsonArray list = new JsonArray();
        for (Pair<Unit, UnitAction> order : bot.getAction(player, seen).getActions()) {
            UnitAction action = order.m_b;
            UnitType product = action.getUnitType();
            list.add(Json.array(order.m_a.getX(), order.m_a.getY(), action.getType(),
                    action.getDirection(), product == null ? 0 : product.ID,
                    action.getLocationX(), action.getLocationY()));
        }
        return list;
    }

    private static int[] numbers(JsonValue array) {
        return array.asArray().values().stream().mapToInt(JsonValue::asInt).toArray();
    }
}
