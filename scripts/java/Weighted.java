import ai.core.AI;
import ai.core.ParameterSpecification;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import rts.GameState;
import rts.PhysicalGameState;
import rts.PlayerAction;
import rts.ResourceUsage;
import rts.UnitAction;
import rts.units.Unit;

/** The six-weight policy of Yang and Ontanon: RandomBiased with one weight per verb. */
final class Weighted extends AI {
    private final double[] weights;
    private final Random random = new Generators.PerThread();

    Weighted(double[] weights) {
        if (weights.length != 6) throw new IllegalArgumentException("w: takes six weights");
        this.weights = weights;
    }

    @Override
    public void reset() {}

    @Override
    public AI clone() {
        return new Weighted(weights);
    }

    @Override
    public List<ParameterSpecification> getParameters() {
        return new ArrayList<>();
    }

    @Override
    public PlayerAction getAction(int player, GameState state) {
        PlayerAction orders = new PlayerAction();
        if (!state.canExecuteAnyAction(player)) return orders;
        PhysicalGameState board = state.getPhysicalGameState();
        ResourceUsage held = state.getResourceUsage();
        for (Unit unit : board.getUnits()) {
            if (unit.getPlayer() != player || state.getActionAssignment(unit) != null) continue;
            List<UnitAction> legal = unit.getUnitActions(state);
            UnitAction chosen = draw(legal);
            ResourceUsage needs = chosen.resourceUsage(unit, board);
            if (needs.consistentWith(held, state)) held.merge(needs);
            else chosen = legal.get(legal.size() - 1);
            orders.addUnitAction(unit, chosen);
        }
        orders.setResourceUsage(held);
        return orders;
    }

    private UnitAction draw(List<UnitAction> legal) {
        double total = 0;
        for (UnitAction a : legal) total += weights[a.getType()];
        if (total == 0) return legal.get(random.nextInt(legal.size()));
        double left = random.nextDouble() * total;
        for (UnitAction a : legal) if ((left -= weights[a.getType()]) < 0) return a;
        return legal.get(legal.size() - 1);
    }
}
