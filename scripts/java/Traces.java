import com.eclipsesource.json.JsonArray;
import com.eclipsesource.json.JsonObject;
import java.io.FileInputStream;
import java.util.List;
import java.util.zip.ZipInputStream;
import org.jdom.input.SAXBuilder;
import rts.GameState;
import rts.PhysicalGameState;
import rts.PlayerAction;
import rts.Trace;
import rts.TraceEntry;
import rts.UnitAction;
import rts.units.Unit;
import util.Pair;

/** Loads zipped traces with the engine's own reader, and plays them again. */
final class Traces {
    private Traces() {}

    /**
     * For each file, the cycle of its first difference, or -1. With `idleOnly`, an order to a busy
     * unit is a difference too.
     */
    static JsonObject differences(List<String> files, boolean idleOnly) throws Exception {
        JsonArray cycles = new JsonArray();
        for (String file : files) {
            try (ZipInputStream zip = new ZipInputStream(new FileInputStream(file))) {
                zip.getNextEntry();
                Trace trace = new Trace(new SAXBuilder().build(zip).getRootElement());
                cycles.add(firstDifference(trace, idleOnly));
            }
        }
        return new JsonObject().add("differences", cycles);
    }

    private static int firstDifference(Trace trace, boolean idleOnly) {
        PhysicalGameState first = trace.getEntries().get(0).getPhysicalGameState();
        GameState state = new GameState(first.clone(), trace.getUnitTypeTable());
        for (TraceEntry entry : trace.getEntries()) {
            while (state.getTime() < entry.getTime()) state.cycle();
            if (!same(state, entry)) return entry.getTime();
            PlayerAction[] lists = {new PlayerAction(), new PlayerAction()};
            for (Pair<Unit, UnitAction> order : entry.getActions()) {
                Unit unit = state.getPhysicalGameState().getUnitAt(order.m_a.getX(), order.m_a.getY());
                if (idleOnly && state.getUnitAction(unit) != null) return entry.getTime();
                lists[unit.getPlayer()].addUnitAction(unit, new UnitAction(order.m_b));
            }
            for (PlayerAction list : lists) state.issueSafe(list);
        }
        // The engine's own replay, which its trace viewer uses, must arrive there too.
        TraceEntry last = trace.getEntries().get(trace.getEntries().size() - 1);
        return same(trace.getGameStateAtCycle(last.getTime()), last) ? -1 : last.getTime();
    }

    private static boolean same(GameState state, TraceEntry entry) {
        return text(state.getPhysicalGameState()).equals(text(entry.getPhysicalGameState()));
    }

    private static String text(PhysicalGameState board) {
        StringBuilder text = new StringBuilder(board.getPlayers().toString());
        for (Unit u : board.getUnits()) {
            text.append(List.of(
                    u.getType().ID, u.getPlayer(), u.getX(), u.getY(), u.getHitPoints(),
                    u.getResources()));
        }
        return text.toString();
    }
}
