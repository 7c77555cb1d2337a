import dataclasses

import jax
import numpy as np
import pytest

from jaxrts import InputError
from jaxrts.arena.agents import identify
from jaxrts.experiments import load_policy, save_policy
from jaxrts.games.microrts import MicroRTS, network, new_network, parse_map
from jaxrts.search import mcts

GAME = MicroRTS()
NEW = new_network(jax.random.key(0))
NETWORK = network(NEW.hidden, np.random.default_rng(0).normal(size=NEW.output.shape))


def logits(board, player, cell):
    position = parse_map(board.replace("/", "\n"))
    table = NETWORK.logits(GAME, GAME.start(position), player)
    return np.asarray(table)[cell[1] * position.width + cell[0]]


def test_a_unit_sees_two_steps_from_its_own_side_and_edges_as_walls():
    seen = logits("W0 B0 W1 . / 5 . . .", 0, (0, 0))
    for alike in (
        logits("W1 B1 W0 . / 5 . . .", 1, (0, 0)),
        logits("# W0 B0 W1 H1 / # 5 . . . / # # # # #", 0, (1, 0)),
    ):
        np.testing.assert_allclose(alike, seen, atol=1e-5)
    for other in ("W0 B0 W0 . / 5 . . W1", "W0 K0 W1 . / 5 . . .", "W0+1 B0 W1 . / 5 . . ."):
        assert abs(logits(other, 0, (0, 0)) - seen).max() > 0.01


def test_it_is_saved_without_loss_alone_and_inside_a_search(tmp_path):
    save_policy(tmp_path / "p.json", mcts(playout=NETWORK, tree=NEW))
    loaded = load_policy(tmp_path / "p.json")
    jax.tree.map(np.testing.assert_array_equal, (loaded.playout, loaded.tree), (NETWORK, NEW))
    assert len(identify(NETWORK)) < 80 and identify(NETWORK) != identify(NEW)


@pytest.mark.slow
def test_it_serves_as_tree_and_playout_policy():
    """It prefers to go down, so a search of one iteration does; and its playouts never shoot."""
    output = np.zeros_like(NEW.output)
    output[2, -1], output[36:64, -1] = 30, -30
    down, board = (
        dataclasses.replace(NEW, output=output),
        parse_map("banks 0 0\n. R0 .\n. . .\nW1 # ."),
    )
    result = mcts(1, playout=down, tree=down).search(GAME, GAME.start(board), 0, jax.random.key(0))
    assert result.orders.order[1] == 2
    assert result.value == pytest.approx((2 * 80 / 120 - 1) * 0.99**10, rel=1e-4)


@pytest.mark.parametrize(
    ("hidden", "output", "cause"),
    [(NEW.hidden, NEW.hidden, "have shapes"), (NEW.hidden * np.nan, NEW.output, "finite")],
)
def test_bad_weights_are_refused(hidden, output, cause):
    with pytest.raises(InputError, match=cause):
        network(hidden, output)
