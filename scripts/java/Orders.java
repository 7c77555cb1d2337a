import com.eclipsesource.json.Json;
import com.eclipsesource.json.JsonArray;
import com.eclipsesource.json.JsonObject;
import rts.PlayerAction;
import rts.UnitAction;
import rts.units.Unit;
import rts.units.UnitTypeTable;
import util.Pair;

/** Orders as JSON objects with the fields of jaxrts's Order that their verbs need. */
final class Orders {
    private Orders() {}

    static JsonArray write(PlayerAction orders) {
        JsonArray json = new JsonArray();
        for (Pair<Unit, UnitAction> order : orders.getActions()) {
            json.add(write(order.m_a, order.m_b));
        }
        return json;
    }

    static JsonObject write(Unit unit, UnitAction order) {
        JsonObject json = new JsonObject();
        json.add("x", unit.getX()).add("y", unit.getY()).add("verb", order.getType());
        switch (order.getType()) {
            case UnitAction.TYPE_NONE:
                return json.add("duration", order.ETA(unit));
            case UnitAction.TYPE_ATTACK_LOCATION:
                return json.add("target", Json.array(order.getLocationX(), order.getLocationY()));
            case UnitAction.TYPE_PRODUCE:
                json.add("product", order.getUnitType().ID);
                return json.add("direction", order.getDirection());
            default:
                return json.add("direction", order.getDirection());
        }
    }

    static UnitAction read(JsonObject json, UnitTypeTable table) {
        int verb = json.get("verb").asInt(), direction = json.getInt("direction", 0);
        switch (verb) {
            case UnitAction.TYPE_NONE:
                return new UnitAction(verb, json.get("duration").asInt());
            case UnitAction.TYPE_ATTACK_LOCATION:
                JsonArray target = json.get("target").asArray();
                return new UnitAction(verb, target.get(0).asInt(), target.get(1).asInt());
            case UnitAction.TYPE_PRODUCE:
                int product = json.get("product").asInt();
                return new UnitAction(verb, direction, table.getUnitType(product));
            default:
                return new UnitAction(verb, direction);
        }
    }
}
