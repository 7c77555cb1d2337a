"""microRTS, as matches, tournaments and replays see it."""

import dataclasses
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from jaxrts.compute.engines import ENGINES
from jaxrts.game import stack_on_host
from jaxrts.games.microrts import Kind, Map, MicroRTS, UnitTable, agents, formats, record, viewer
from jaxrts.games.microrts.policies.plans import notation
from jaxrts.games.microrts.positions import from_map
from jaxrts.games.microrts.units import stored_production, unit_table
from jaxrts.games.spec import GameSpec, MapGroup, ReplaySpec
from jaxrts.io import files
from jaxrts.policy import Policy


def _rules(
    engine: str, table: UnitTable | int | files.PathLike = 1, conflict: Any = None
) -> MicroRTS:
    if isinstance(table, int):
        table = unit_table(table)
    elif not isinstance(table, UnitTable):
        table = formats.load_unit_table(table)
    if conflict is not None:
        table = dataclasses.replace(table, conflict=conflict)
    return MicroRTS(table, engine)


def _start_states(maps: Sequence[Map], max_cycles: int) -> list[MapGroup]:
    by_size: dict[tuple[int, int], list[int]] = {}
    for index, own in enumerate(maps):
        by_size.setdefault((own.width, own.height), []).append(index)
    return [
        (np.array(members), stack_on_host([from_map(maps[i], max_cycles) for i in members]))
        for members in by_size.values()
    ]


def _rules_config(game: MicroRTS) -> dict[str, Any]:
    return {
        "table": {kind.label: dataclasses.asdict(game.table[kind]) for kind in Kind},
        "conflict": int(game.table.conflict),
        **stored_production(game.table),
    }


def _record(
    game: MicroRTS,
    on: Map,
    max_cycles: int,
    first: Policy,
    second: Policy,
    keys: Any,
    seats: Any,
    fog: bool = False,
) -> Iterator[formats.Trace]:
    return record(game, from_map(on, max_cycles), first, second, keys, seat=seats, fog=fog)


def _board_text(trace: formats.Trace, cycle: int, colour: bool) -> str:
    return viewer.board_text(viewer.position_at(trace, cycle), cycle, colour)


SPEC = GameSpec(
    title="microRTS",
    rules=_rules,
    engines=ENGINES,
    rules_config=_rules_config,
    map_type=Map,
    builtin_maps=formats.BUILTIN_MAPS,
    default_map="basesWorkers8x8A",
    load_map=formats.load_map,
    map_id=lambda own: f"{own.width}x{own.height} {files.digest(formats.format_map(own))}",
    start_states=_start_states,
    agents=agents.AGENTS,
    describe=agents.describe,
    describe_network=agents.describe_network,
    constants=agents.ARMIES,
    agent_files={notation.FORMAT_KEY: notation.from_document},
    check_agent=agents.check_evaluation,
    replays=ReplaySpec(
        record=_record,
        suffix=".zip",
        save=formats.save_trace,
        load=formats.load_trace,
        sizes=lambda trace: {"entries": len(trace.entries), "cycles": trace.entries[-1].time},
        board_text=_board_text,
        watch=viewer.watch,
        save_gif=viewer.save_gif,
        save_html=viewer.save_html,
    ),
)
