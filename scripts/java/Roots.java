import ai.RandomBiasedAI;
import ai.mcts.MCTSNode;
import ai.mcts.naivemcts.NaiveMCTS;
import com.eclipsesource.json.JsonArray;
import com.eclipsesource.json.JsonObject;
import rts.GameState;
import rts.PlayerAction;

/** What independent NaiveMCTS searches make of one position. */
final class Roots {
    private Roots() {}

    /** Per search: the root's mean value and children, the deepest node, and the orders chosen. */
    static JsonObject search(Arena arena, int iterations, int repeats, int player)
            throws Exception {
        GameState state = arena.start();
        if (state.gameover() || !state.canExecuteAnyAction(player)) {
            throw new IllegalArgumentException("player " + player + " has nothing to decide");
        }
        JsonArray searches = new JsonArray();
        for (int repeat = 0; repeat < repeats; repeat++) {
            NaiveMCTS search = Agents.mcts(iterations, new RandomBiasedAI());
            PlayerAction chosen = search.getAction(player, state);
            MCTSNode root = search.getTree();
            searches.add(new JsonObject()
                    .add("value", root.accum_evaluation / root.visit_count)
                    .add("children", root.children.size())
                    .add("depth", depth(root))
                    .add("orders", Orders.write(chosen)));
        }
        return new JsonObject().add("searches", searches);
    }

    private static int depth(MCTSNode node) {
        if (node.children == null) return node.depth;
        return node.children.stream().mapToInt(Roots::depth).max().orElse(node.depth);
    }
}
