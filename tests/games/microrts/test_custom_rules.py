"""Tables and maps beyond the stock ones, and which engine takes them."""

import dataclasses
import random
import subprocess
import sys

import pytest

from jaxrts import InputError, combat
from jaxrts.combat.rosters import roster_from
from jaxrts.compute import backend
from jaxrts.experiments import Arena
from jaxrts.experiments.combats import play_combats
from jaxrts.games.microrts import (
    Kind,
    MicroRTS,
    engines,
    gridnet,
    load_map,
    parse_map,
    save_map,
    to_map,
    unit_table,
)
from jaxrts.games.microrts.units import MAX_PILE
from jaxrts.interop import gridnet as environment
from tests.games.microrts.lockstep import Lockstep, scenarios

STOCK = unit_table()
SLOW = STOCK.replace(Kind.WORKER, attack_time=8)
FAR = STOCK.replace(Kind.RANGED, attack_range=4)
FEWER = dataclasses.replace(STOCK, unavailable={Kind.BARRACKS, Kind.LIGHT})
POOR, RICH = (parse_map(f"{pile} W0 B0 W1") for pile in (32_767, MAX_PILE))


@pytest.fixture
def kernel(monkeypatch):
    monkeypatch.setattr(engines, "kernel_obstacle", lambda: None)


def test_auto_is_the_kernel_where_it_can_run(kernel):
    assert [MicroRTS(table).engine_in_use for table in (STOCK, SLOW, FAR)] == ["kernel"] * 3
    assert MicroRTS(FEWER, "arrays").engine_in_use == "arrays"


@pytest.mark.parametrize(
    ("table", "engine", "cause"),
    [
        (SLOW, "arrays", r"Worker's attack time \(8\) is not shorter than Light's move time"),
        (FAR, "arrays", r"Ranged's attack range \(4\) is above 3"),
        (STOCK, "numba", "auto, kernel or arrays"),
    ],
)
def test_an_engine_that_cannot_play_is_refused(table, engine, cause):
    with pytest.raises(InputError, match=cause):
        MicroRTS(table, engine)


def test_without_numba_the_arrays_play_what_they_can(monkeypatch):
    monkeypatch.setitem(sys.modules, "numba", None)
    assert MicroRTS().engine_in_use == "arrays"
    with pytest.raises(InputError, match="numba is not installed"):
        MicroRTS(engine="kernel")
    with pytest.raises(InputError, match=r"attack range.*numba is not installed"):
        MicroRTS(FAR)


def test_on_an_accelerator_the_arrays_play(monkeypatch):
    monkeypatch.setattr(backend, "on_cpu", lambda: False)
    assert MicroRTS().engine_in_use == "arrays"


def test_making_a_game_starts_no_backend_and_choosing_imports_no_numba():
    code = """
import sys, jax
from jaxrts.games.microrts import MicroRTS
game = MicroRTS()
jax.config.update("jax_num_cpu_devices", 2)  # An error once the backend has started.
game.engine_in_use
assert "numba" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_fewer_products_and_large_piles_equal_the_reference():
    def enriched(position):
        units = [
            unit._replace(load=rng.choice((unit.load, 32_768, 65_537, MAX_PILE)))
            if unit.kind == Kind.RESOURCE
            else unit
            for unit in position.units
        ]
        return dataclasses.replace(position, units=tuple(units))

    rng = random.Random(0)
    both = Lockstep(FEWER, list(map(enriched, scenarios(0, FEWER))))
    both.game = MicroRTS(FEWER, "arrays")
    for _ in range(60):
        both.play_at_random(rng)
    both.check()
    assert both.state.load.dtype == "int32" and (both.state.load == MAX_PILE - 1).any()


def test_only_a_large_pile_widens_the_state():
    assert Arena(POOR).starts().load.dtype == "int16"
    assert Arena([POOR, RICH]).starts().load[0, 0].tolist() == [32_767, MAX_PILE]
    assert to_map(MicroRTS().start(RICH)) == RICH


@pytest.mark.parametrize("name", ["rich.xml", "rich.txt"])
def test_a_large_pile_is_saved_and_read(tmp_path, name):
    save_map(tmp_path / name, RICH)
    assert load_map(tmp_path / name) == RICH


def test_stored_tables_name_unavailable_types_only_if_there_are_some():
    assert "unavailable" not in Arena(POOR).config() | combat.microrts_roster().to_json()
    assert Arena(POOR, table=FEWER, conflict=0).config()["unavailable"] == ["Barracks", "Light"]
    assert roster_from(combat.microrts_roster(FEWER).to_json()).table == FEWER


@pytest.mark.parametrize("kinds", [{Kind.RESOURCE}, {"Light"}, Kind.LIGHT])
def test_only_products_can_be_unavailable(kinds):
    with pytest.raises(InputError, match="unavailable must be a set of Kinds"):
        dataclasses.replace(STOCK, unavailable=kinds)


@pytest.mark.parametrize(
    "use",
    [
        lambda game: gridnet.observation(game, game.start(POOR), 0),
        lambda game: gridnet.action_mask(game, game.start(POOR), 0),
        lambda game: gridnet.GridAgent(None).act(game, game.start(POOR), 0, None),
        lambda game: environment(Arena(POOR, table=game.table)),
        lambda game: play_combats(table=game.table),
    ],
)
def test_what_cannot_express_a_long_range_refuses_it(kernel, use):
    with pytest.raises(InputError, match="attack ranges up to 3, and the unit table has 4"):
        use(MicroRTS(FAR))
