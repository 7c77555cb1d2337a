import ai.RandomAI;
import ai.RandomBiasedAI;
import ai.evaluation.SimpleSqrtEvaluationFunction3;
import ai.mcts.naivemcts.NaiveMCTSNode;
import com.eclipsesource.json.Json;
import com.eclipsesource.json.JsonArray;
import com.eclipsesource.json.JsonObject;
import com.eclipsesource.json.JsonValue;
import java.io.FileReader;
import java.io.Reader;
import java.util.Iterator;
import java.util.Map;
import java.util.Random;
import rts.GameState;
import rts.PartiallyObservableGameState;
import rts.PhysicalGameState;
import rts.Player;
import rts.PlayerAction;
import rts.UnitAction;
import rts.UnitActionAssignment;
import rts.units.Unit;
import rts.units.UnitType;
import rts.units.UnitTypeTable;

/** Plays the scripts of check_reference.py and reports what the engine shows at every turn. */
final class Replay {
    private static final Map<String, String> TABLE_FIELDS = Map.ofEntries(
            Map.entry("cost", "cost"),
            Map.entry("hp", "hp"),
            Map.entry("min_damage", "minDamage"),
            Map.entry("max_damage", "maxDamage"),
            Map.entry("attack_range", "attackRange"),
            Map.entry("build_time", "produceTime"),
            Map.entry("move_time", "moveTime"),
            Map.entry("attack_time", "attackTime"),
            Map.entry("harvest_time", "harvestTime"),
            Map.entry("harvest_amount", "harvestAmount"),
            Map.entry("sight", "sightRadius"));

    private final UnitTypeTable table;
    private final GameState state;

    /** Gives the script's random numbers, and fails if the engine asks for another range. */
    private static final class Scripted extends Random {
        private static final long serialVersionUID = 1;
        private final transient Iterator<JsonValue> draws;

        Scripted(JsonValue draws) {
            this.draws = draws.asArray().iterator();
        }

        @Override
        public int nextInt(int bound) {
            JsonArray draw = draws.next().asArray();
            if (draw.get(1).asInt() != bound) {
                throw new IllegalStateException("a draw below " + bound + ", not " + draw.get(1));
            }
            return draw.get(0).asInt();
        }

        @Override
        public double nextDouble() {
            return draws.next().asDouble();
        }
    }

    private Replay(JsonObject script) throws Exception {
        table = table(script);
        state = new GameState(board(script.get("map").asObject()), table);
    }

    static JsonObject all(String path) throws Exception {
        JsonArray games = new JsonArray();
        try (Reader file = new FileReader(path)) {
            for (JsonValue script : Json.parse(file).asArray()) {
                Replay replay = new Replay(script.asObject());
                games.add(replay.play(script.asObject().get("turns").asArray()));
            }
        }
        return new JsonObject().add("games", games);
    }

    /** The players take turns, and a cycle follows player 1's. A failure is the last report. */
    private JsonArray play(JsonArray turns) throws Exception {
        JsonArray reports = new JsonArray();
        try {
            for (int index = 0; index < turns.size(); index++) {
                JsonObject turn = turns.get(index).asObject();
                int player = index % 2;
                JsonObject report = view(player).add("samples", samples(player));
                Generators.replace(new Scripted(turn.get("uniforms")));
                PlayerAction biased = new RandomBiasedAI().getAction(player, state.clone());
                reports.add(report.add("biased", Orders.write(biased)));
                Generators.replace(new Scripted(turn.get("draws")));
                state.issueSafe(orders(turn.get("orders").asArray()));
                if (player == 1) state.cycle();
            }
        } catch (RuntimeException failure) {
            reports.add(new JsonObject().add("failure", failure.toString()));
        }
        return reports;
    }

    private JsonObject view(int player) {
        JsonArray units = new JsonArray(), pending = new JsonArray(), legal = new JsonArray();
        // Only a fresh copy always lists ranged attacks by age; a stepped state may go by column.
        GameState copy = state.clone();
        for (Unit unit : copy.getUnits()) {
            units.add(Json.array(
                    unit.getType().ID, unit.getPlayer(), unit.getX(), unit.getY(),
                    unit.getHitPoints(), unit.getResources()));
            if (unit.getPlayer() != player || copy.getUnitAction(unit) != null) continue;
            for (UnitAction order : unit.getUnitActions(copy)) legal.add(Orders.write(unit, order));
        }
        for (UnitActionAssignment job : state.getUnitActions().values()) {
            int left = Math.max(1, job.time + job.action.ETA(job.unit) - state.getTime());
            pending.add(new JsonArray().add(Orders.write(job.unit, job.action)).add(left));
        }
        float value = new SimpleSqrtEvaluationFunction3().evaluate(player, 1 - player, state);
        return new JsonObject()
                .add("time", state.getTime())
                .add("banks", Json.array(bank(0), bank(1)))
                .add("units", units)
                .add("pending", pending)
                .add("legal", legal)
                .add("visible", visible(player))
                .add("over", state.gameover())
                .add("winner", state.winner())
                .add("value", value);
    }

    private int bank(int player) {
        return state.getPlayer(player).getResources();
    }

    private String visible(int player) {
        GameState fogged = new PartiallyObservableGameState(state, player);
        StringBuilder cells = new StringBuilder();
        for (int y = 0; y < state.getPhysicalGameState().getHeight(); y++) {
            for (int x = 0; x < state.getPhysicalGameState().getWidth(); x++) {
                cells.append(fogged.observable(x, y) ? '1' : '0');
            }
        }
        return cells.toString();
    }

    /** One joint order each from Random and from NaiveMCTS's explore step. */
    private JsonObject samples(int player) throws Exception {
        JsonObject samples = new JsonObject();
        if (state.gameover() || !state.canExecuteAnyAction(player)) return samples;
        Generators.makeThreadLocal();
        NaiveMCTSNode root = new NaiveMCTSNode(player, 1 - player, state.clone(), null, 1, 0, true);
        root.selectLeaf(player, 1 - player, 0.3f, 0f, 0.4f, NaiveMCTSNode.E_GREEDY, 10, 1);
        return samples
                .add("Random", Orders.write(new RandomAI().getAction(player, state.clone())))
                .add("NaiveMCTS", Orders.write(root.actions.get(0)));
    }

    private PlayerAction orders(JsonArray json) {
        PlayerAction orders = new PlayerAction();
        for (JsonValue value : json) {
            JsonObject order = value.asObject();
            int x = order.get("x").asInt(), y = order.get("y").asInt();
            Unit unit = state.getPhysicalGameState().getUnitAt(x, y);
            if (unit == null) throw new IllegalStateException("no unit for " + order);
            orders.addUnitAction(unit, Orders.read(order, table));
        }
        return orders;
    }

    /** The engine's own stock table, with the script's custom numbers, if any, written over it. */
    private static UnitTypeTable table(JsonObject script) throws ReflectiveOperationException {
        UnitTypeTable table =
                new UnitTypeTable(script.get("version").asInt(), script.get("conflict").asInt());
        JsonArray custom = script.get("custom").asArray();
        for (int id = 0; id < custom.size(); id++) {
            for (JsonObject.Member number : custom.get(id).asObject()) {
                UnitType.class
                        .getField(TABLE_FIELDS.get(number.getName()))
                        .setInt(table.getUnitType(id), number.getValue().asInt());
            }
        }
        return table;
    }

    private PhysicalGameState board(JsonObject map) {
        PhysicalGameState board =
                new PhysicalGameState(map.get("width").asInt(), map.get("height").asInt());
        for (JsonValue wall : map.get("walls").asArray()) {
            int[] cell = numbers(wall);
            board.setTerrain(cell[0], cell[1], PhysicalGameState.TERRAIN_WALL);
        }
        int[] banks = numbers(map.get("banks"));
        for (int id = 0; id < 2; id++) board.addPlayer(new Player(id, banks[id]));
        for (JsonValue value : map.get("units").asArray()) {
            int[] field = numbers(value);
            UnitType type = table.getUnitType(field[0]);
            Unit unit = new Unit(field[1], type, field[2], field[3], field[5]);
            unit.setHitPoints(field[4]);
            board.addUnit(unit);
        }
        // A board made from its size alone lacks the position cache that a cycle needs.
        return board.clone();
    }

    private static int[] numbers(JsonValue array) {
        return array.asArray().values().stream().mapToInt(JsonValue::asInt).toArray();
    }
}
