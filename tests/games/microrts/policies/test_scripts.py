import jax
import numpy as np
import pytest
from scipy import ndimage

import jaxrts
from jaxrts import InputError
from jaxrts.experiments import Arena, describe, match, parse_agent
from jaxrts.games.directions import STEPS
from jaxrts.games.microrts import (
    BOTS,
    Kind,
    MicroRTS,
    Verb,
    bot,
    decode_orders,
    parse_map,
    scripted,
    to_map,
)
from jaxrts.games.microrts.policies.scripts import ALL_BOTS
from jaxrts.games.microrts.policies.scripts.paths import NO_WAY, first_step
from scripts import java_peer

pytestmark = pytest.mark.usefixtures("either_engine")

GAME, KEY = MicroRTS(), jax.random.key(0)
WAYS = "up", "right", "down", "left"


def start(rows, bank=0):
    """The rows, in the top left corner of an open 7x8 board."""
    cells = [row.split() for row in rows.split("/")]
    cells += [[]] * (8 - len(cells))
    text = "\n".join(" ".join(row + ["."] * (7 - len(row))) for row in cells)
    return GAME.start(parse_map(f"banks {bank} 0\n{text}"))


def words(order):
    if order.verb in (Verb.NONE, Verb.ATTACK):
        return "wait" if order.verb == Verb.NONE else f"attack {order.target}"
    what = order.product.label if order.verb == Verb.PRODUCE else order.verb.name.lower()
    return f"{what} {WAYS[order.direction]}"


@pytest.mark.parametrize(
    ("agent", "bank", "rows", "expected"),
    [
        ("light_rush", 0, "L0 # W1/. # ./. . .", ["move down"]),
        ("light_rush", 0, "L0 # W1/# # .", ["wait"]),
        ("light_rush", 0, ". . B1@2/. . ./W1@1 . L0", ["move left"]),
        ("light_rush", 0, ". . B1@1/. . ./W1@2 . L0", ["move up"]),
        ("light_rush", 0, "R0 # . W1", ["attack (3, 0)"]),
        ("light_rush", 0, "R0 . . ./# # # W1", ["move right"]),
        # The older takes the cell between them, and the younger goes round.
        ("light_rush", 0, "L0 . L0/# . ./# W1 #", ["move right", "move down"]),
        ("light_rush", 1, "9 W0 B0/. . ./. . W1", ["harvest left", "wait"]),
        ("light_rush", 0, "9 W0+1 B0/. . ./. . W1", ["return right", "wait"]),
        ("light_rush", 1, "9 . ./. . B0/W1 . .", ["Worker up"]),
        ("light_rush", 0, "9 W0 W1", ["attack (2, 0)"]),
        ("light_defense", 0, "9 W0 W1", ["wait"]),
        ("heavy_rush", 2, ". . ./. K0 ./. . ./. . W1", ["Heavy right"]),
        ("heavy_rush", 3, "K0 . K0/. . ./. . W1", ["Heavy right", "wait"]),
        ("worker_rush", 9, ". K0 ./. . W1", ["wait"]),
        ("worker_rush", 1, "9 W0 B0/W0 . ./W1", ["harvest left", "Worker right", "attack (0, 2)"]),
        ("light_rush", 10, "W0 . ./. . W1", ["Base right"]),
        ("light_rush", 15, "W0 . . . . W0/. . ./. . W1", ["Base right", "Barracks right"]),
        ("light_rush", 14, "W0 . . . . W0 W1", ["Base right", "attack (6, 0)"]),
        # Half the height is 4.
        ("light_defense", 0, "B0 . . L0/./././. . . W1", ["wait", "move down"]),
        ("light_defense", 0, "B0 . . . L0/./././. . . . W1", ["wait", "wait"]),
        ("light_defense", 0, "B0 . . . L0/././. . . . W1", ["wait", "move down"]),
        ("light_defense", 0, ". . . . L0/././././. . . . W1", ["move down"]),
        ("scripted(workers=2, barracks=0)", 5, "9 W0 B0/./W1", ["harvest left", "Worker right"]),
    ],
)
def test_orders(agent, bank, rows, expected):
    state = start(rows, bank)
    orders = parse_agent(agent).act(GAME, state, 0, KEY)
    assert list(map(words, decode_orders(state, orders))) == expected


FAR = "/./././. . . . . . W1"


@pytest.mark.parametrize(
    ("agent", "rows", "expected"),
    [
        ("light_rush", "L0/./." + FAR, ["wait"]),
        # A Light sees 2 cells far. (2, 1) and (1, 2) are as near, and the first in reading wins.
        ("po_light_rush", "L0 . ./# . ./." + FAR, ["move right"]),
        ("po_light_rush", "L0 # ./. . ./." + FAR, ["move down"]),
        ("po_light_rush", "././. . L0" + FAR, ["move left"]),
        ("po_light_rush", "L0 . ./. . #/." + FAR, ["wait"]),
        # It takes the cell of a unit that it cannot see for an empty one.
        ("po_light_rush", "L0 . ./# . 9/." + FAR, ["move right"]),
        ("po_light_rush", "././. . L0 . W1" + FAR, ["move right"]),
        ("po_worker_rush", "9 W0 B0/./." + FAR, ["harvest left", "wait"]),
        ("po_worker_rush", "W0 . ./# . ./." + FAR, ["move right"]),
    ],
)
def test_orders_under_fog(agent, rows, expected):
    view = GAME.observe(start(rows), 0)
    orders = parse_agent(agent).act(GAME, view, 0, KEY)
    assert list(map(words, decode_orders(view, orders))) == expected


def test_a_builder_keeps_its_site_when_an_older_unit_comes_into_sight():
    state, agent = start("./././B1@1 . . . W0@4/././. . . . . B0@3 9@2", bank=5), bot("light_rush")
    ages = []
    for _ in range(2):
        view = GAME.observe(state, 0)
        ages.append(int(view.age.max()))
        state = GAME.cycle(GAME.issue(state, 0, agent.act(GAME, view, 0, KEY), KEY), KEY, 10)
    (barracks,) = (u for u in to_map(GAME.cycle(state, KEY, 200)).units if u.kind == Kind.BARRACKS)
    assert ages == [3, 4] and (barracks.x, barracks.y) == (3, 2)


def test_a_builder_keeps_its_site_while_it_walks_there():
    state, agent = start("./././. . . . W0/./B0 . . . . . B1", bank=5), bot("light_rush")
    for _ in range(2):
        state = GAME.issue(state, 0, agent.act(GAME, state, 0, KEY), KEY)
        assert not GAME.observe(state, 1).notes.any() and GAME.observe(state, 0).notes.any()
        state = GAME.cycle(state, KEY, 10)
    (barracks,) = (u for u in to_map(GAME.cycle(state, KEY, 200)).units if u.kind == Kind.BARRACKS)
    assert (barracks.x, barracks.y) == (3, 2)


@pytest.mark.slow
def test_first_steps_lie_on_shortest_paths_across_words_of_bits():
    dice, games = np.random.default_rng(0), 200
    free = dice.random((7, 70, games)) > 0.22
    (y, x), (v, u) = dice.integers((7, 70), size=(2, games, 2)).transpose(0, 2, 1)
    free[y, x, range(games)] = free[v, u, range(games)] = False
    apart = abs(x - u) + abs(y - v) > 1
    places = (np.int32(row * 128 + column) for row, column in ((y, x), (v, u)))
    found = np.asarray(jaxrts.jit(first_step)(free, *places, np.ones(games, np.int32), apart))
    for game in np.flatnonzero(apart):
        reached = np.zeros((7, 70), bool)
        reached[v[game], u[game]] = True
        ways = []
        for _ in range(free[..., game].size):
            reached = ndimage.binary_dilation(reached, mask=free[..., game])
            around = np.pad(reached, 1)[y[game] :, x[game] :]
            if ways := [d for d, (dx, dy) in enumerate(STEPS) if around[1 + dy, 1 + dx]]:
                break
        assert found[game] in (ways or [NO_WAY])
    assert 10 < (found[apart] == NO_WAY).sum() < 100


@pytest.mark.usefixtures("optimised")
def test_a_population_plays_as_its_members_do():
    arena, numbers = Arena("basesWorkers8x8A"), np.arange(64)
    members = [bot(BOTS[number % len(BOTS)]) for number in numbers]
    everyone = jax.tree.map(lambda *own: np.stack(own), *members)
    together = arena.play(everyone, parse_agent("biased"), 0, numbers, seat=numbers // 32)
    for index in (0, 7):
        alone = arena.play(members[index], parse_agent("biased"), 0, numbers, seat=numbers // 32)
        assert np.array_equal(alone.cycles[index::8], together.cycles[index::8])
    assert not np.array_equal(alone.cycles, together.cycles)


@pytest.mark.parametrize(
    ("name", "board"),
    [
        ("worker_rush", "basesWorkers8x8Obstacle"),
        ("light_rush", "basesWorkers8x8A"),
        ("ranged_rush", "basesWorkers8x8Obstacle"),
        ("light_defense", "basesWorkers8x8A"),
    ],
)
@pytest.mark.slow
@pytest.mark.parametrize("either_engine", ["kernel"], indirect=True)
def test_outcomes_are_near_the_java_bots(java, name, board):
    file = java_peer.map_path(board)
    theirs = java_peer.run("outcomes", file, 400, name, "biased")
    ours = match(name, "biased", Arena(file), 1000, fixed_sides=True)
    assert ours.wins / 1000 == pytest.approx(theirs["wins"][0] / 400, abs=0.1)
    assert ours.mean_cycles == pytest.approx(theirs["mean_cycles"], rel=0.15)


@pytest.mark.slow
@pytest.mark.parametrize("either_engine", ["kernel"], indirect=True)
def test_a_rush_explores_as_the_java_bot_does(java):
    names = "po_worker_rush", "po_light_rush", "po_heavy_rush", "po_ranged_rush"
    file = java_peer.map_path("basesWorkers8x8A")
    theirs = java_peer.run("cross", file, *names, fog=True)["games"]
    for first, second in [(0, 0), (0, 1), (1, 0), (1, 2), (2, 3)]:
        bots = bot(names[first]), bot(names[second])
        ours = jaxrts.play(GAME, GAME.start(file), *bots, KEY[None], fog=True)
        assert [ours.winner[0], ours.cycles[0]] == theirs[first][second]


def test_scripts_have_texts():
    assert [describe(parse_agent(name.upper())) for name in ALL_BOTS] == list(ALL_BOTS)
    assert len(BOTS) == 8  # They are the default opponents, which stored runs rely on.
    assert describe(scripted(explore=True)) == "po_light_rush"
    assert describe(scripted(2, explore=True)).endswith("guard=inf, explore=true)")
    assert describe(scripted()) == "light_rush"
    text = "scripted(workers=3, harvesters=2, bases=1, barracks=inf, army=heavy, guard=0.25)"
    assert describe(parse_agent(text)) == text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("scripted(workers=1.5)", "workers is 1.5"),
        ("scripted(guard=nan)", "guard is nan"),
        ("scripted(explore=2)", "true or false"),
        ("scripted(army=3)", "light, heavy, ranged or none"),
        ("scripted(bases=biased)", "are numbers"),
        ("scripted(bases=[1, 2])", "not a population"),
        ("light_rush(2)", "too many"),
    ],
)
def test_bad_scripts_are_refused(text, message):
    with pytest.raises(InputError, match=message):
        parse_agent(text)
