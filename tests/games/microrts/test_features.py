"""The features of orders against their definitions, and the tables that decode orders."""

import random
import re
from pathlib import Path

import jax
import numpy as np
import pytest

from jaxrts import InputError, take
from jaxrts.games.microrts import (
    Feature,
    MicroRTS,
    Verb,
    codes,
    encode_orders,
    list_legal,
    order_features,
    order_table,
    parse_map,
)
from jaxrts.games.microrts.arrays.features import of_units
from jaxrts.games.microrts.features import FEATURES_OF, FRACTION_BITS, MAX_WEIGHT, TYPES_OF
from jaxrts.games.microrts.units import MOBILE, PRODUCTS
from tests.games.microrts.kernel.cases import CASES, Case, crowd, moments
from tests.reference.features import Position, aim
from tests.reference.scenarios import slow_table

LONG = Case(slow_table(random.Random(0), reach=7), crowd(9, 8), (3,))
PAGE = (Path(__file__).parents[3] / "docs" / "policies.md").read_text("utf-8")
ROWS = re.findall(
    r"^\| (`.*?) \| (.*?) \| .* \|$", PAGE.split("### The features")[1].split("\n#")[0], re.M
)


def single_games(case, games=4):
    """Each moment's first games, with a player."""
    for moment in moments(case):
        for at in list(np.ndindex(case.batch))[:games]:
            yield jax.tree.map(lambda f, at=at: f[(..., *at)], (moment.state, moment.player))


def by_definition(game, state, player):
    position, width = Position(game.table, state), state.piece.shape[1]
    found = np.zeros((state.piece.size, codes.order_count(game.table), len(Feature)), np.uint8)
    for order in list_legal(game, state, player):
        cell = order.y * width + order.x
        found[cell, encode_orders(game, state, [order])[0].order[cell]] = position.features(order)
    return found


@pytest.mark.parametrize("name", [*CASES, "long ranges"])
def test_the_features_are_as_defined(name):
    case = CASES.get(name, LONG)
    game = MicroRTS(case.table, "kernel")
    for state, player in single_games(case):
        found = np.asarray(order_features(game, state, player))
        expected = by_definition(game, state, player)
        wrong = [Feature(f).name for f in np.flatnonzero((found != expected).any(axis=(0, 1)))]
        assert not wrong


def test_each_feature_occurs_for_just_the_types_that_have_a_weight():
    seen = np.zeros((len(PRODUCTS), len(Feature)), bool)
    for case in (CASES["small"], CASES["crowded"], LONG):
        for m in moments(case):
            found = np.asarray(order_features(MicroRTS(case.table), m.state, m.player)).any(axis=1)
            found = found.reshape(len(found), len(Feature), -1)
            kinds = np.asarray(m.state.piece).reshape(len(found), 1, -1) & 15
            seen |= [(found & (kinds == kind)).any(axis=(0, 2)) for kind in PRODUCTS]
    for feature in Feature:
        assert tuple(np.compress(seen[:, feature], PRODUCTS)) == TYPES_OF[feature], feature.name


@pytest.mark.slow
def test_the_arrays_give_the_kernels_features_under_a_table_that_only_the_kernel_plays():
    """A search with a JAX function among its parts takes its logits from those."""
    game, cells = MicroRTS(LONG.table), np.tile(np.arange(72, dtype=np.int32)[:, None], 3)
    on_arrays = jax.jit(of_units, static_argnums=0)
    for m in moments(LONG):
        found = on_arrays(game.table, m.state, game.legal(m.state, m.player), cells)
        np.testing.assert_array_equal(found, order_features(game, m.state, m.player), strict=True)


@pytest.mark.parametrize("engine", ["kernel", "arrays"])
def test_chosen_units_are_rows_of_the_whole(engine):
    m, table = moments(CASES["few"])[0], CASES["few"].table
    whole = np.asarray(order_features(MicroRTS(table, "kernel"), m.state, m.player))
    units = np.random.default_rng(0).integers(-3, 23, (7, 12))
    expected = np.take_along_axis(whole, units.clip(0, 19)[:, None, None], 0)
    expected *= ((units >= 0) & (units < 20))[:, None, None]
    found = jax.jit(order_features)(MicroRTS(table, engine), m.state, m.player, units)
    np.testing.assert_array_equal(found, expected, strict=True)
    assert expected.any()


@pytest.mark.parametrize(
    ("units", "cause"),
    [([0.5], "integers of shape"), ([[0]], "integers of shape"), (0, "shape"), ([2], "-1 to 1")],
)
def test_bad_units_are_refused(units, cause):
    game = MicroRTS()
    with pytest.raises(InputError, match=cause):
        order_features(game, game.start(parse_map("banks 0 0\nW0 W1")), 0, units)


def test_the_order_table_decodes_every_legal_order():
    game, verbs = MicroRTS(LONG.table), set()
    table = order_table(game)
    for m in moments(LONG):
        state = take(m.state, 0)
        for order in list_legal(game, state, 0) + list_legal(game, state, 1):
            code = encode_orders(game, state, [order])[0].order.max()
            offset = aim(order)[0] - order.x, aim(order)[1] - order.y
            way = codes.TARGETS.index(offset) if offset in codes.TARGETS[:4] else -1
            product = order.product if order.verb == Verb.PRODUCE else -1
            row = [own[code].tolist() for own in table]
            assert row == [order.verb, way, product, list(offset)]
            verbs.add((order.verb, code > codes.NONE))
    assert (Verb.ATTACK, True) in verbs and len(verbs) >= 5


def test_the_manual_has_every_feature_with_its_types():
    words = {"all": PRODUCTS, "mobile": MOBILE, "makers": PRODUCTS[:3]}
    words |= {kind.label: (kind,) for kind in PRODUCTS}
    listed = [(n, words[types]) for names, types in ROWS for n in re.findall(r"`(\w+)`", names)]
    assert listed == [(feature.name.lower(), TYPES_OF[feature]) for feature in Feature]


def test_no_logit_can_overflow():
    counts = dict.fromkeys(["CROWDING", "CRAMPED", "PLACE_CRAMPED"], 3)
    counts |= dict.fromkeys(["PRODUCT_COUNT", "WORKERS_FOR_BARRACKS", "SPARE_FUNDS"], 8)
    counts["ENEMY_DISTANCE"] = 8
    most = max(sum(counts.get(f.name, 1) for f in own) for own in FEATURES_OF.values())
    assert most * MAX_WEIGHT / np.log(2) * 2**FRACTION_BITS < 2**31
