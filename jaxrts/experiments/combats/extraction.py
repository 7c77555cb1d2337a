"""Combats from files, and from games that are played for the purpose."""

import collections
import json
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from jaxrts import files
from jaxrts.arguments import check_range
from jaxrts.combat import frames, microrts_roster, records, starcraft_roster
from jaxrts.combat.detection import detect
from jaxrts.combat.rcd import read_rcd
from jaxrts.combat.records import Combat, Combats
from jaxrts.combat.rosters import Roster
from jaxrts.documents import Field
from jaxrts.errors import InputError
from jaxrts.experiments.agents import Agent, as_policy, identify
from jaxrts.experiments.progress import progress_bar
from jaxrts.experiments.starts import Starts
from jaxrts.experiments.store import optional_run
from jaxrts.experiments.verify import SUFFIXES, find_traces
from jaxrts.fixtures import Fixtures
from jaxrts.game import stack_on_host
from jaxrts.games.microrts import Map, MicroRTS, Unit, UnitTable, load_trace, unit_table
from jaxrts.games.microrts.positions import from_map
from jaxrts.games.microrts.recording import in_batches
from jaxrts.games.microrts.units import MOBILE
from jaxrts.noise import words_of
from jaxrts.runner import game_keys

GAMES = 4000
AGENTS = "worker_rush", "worker_rush"
"""Without a Base, any rush sends every unit at the nearest enemy."""
_CHUNK = 256
_VARIED = 0.6
_SIDE, _DEPTH, _MOST_UNITS, _CYCLES = 8, 3, 10, 1000


def read_combats(
    paths: Iterable[files.PathLike], progress: bool = False
) -> tuple[Combats, collections.Counter[str]]:
    """The combats in traces, `.rcd` files and folders of them; and those skipped, by cause."""
    found = find_traces(paths, (*SUFFIXES, ".rcd"))
    combats: dict[Combat, None] = {}
    skipped: collections.Counter[str] = collections.Counter()
    roster: Roster | None = None
    starcraft = starcraft_roster()
    with progress_bar(len(found), "files", progress) as report:
        for file in found:
            if file.suffix.lower() == ".rcd":
                own = starcraft
                more, left_out = read_rcd(file, own)
                skipped += left_out
            else:
                trace = load_trace(file)
                events = [(e.time, e.position.units) for e in trace.entries]
                own = microrts_roster(trace.table)
                more = list(detect(frames.of_trace(trace), _digest(events)))
            if roster and not roster.is_like(own):
                raise InputError(f"{file} has other units than {found[0]}: extract them apart")
            roster = own
            combats |= dict.fromkeys(more)
            report(1)
    assert roster
    return Combats(roster, list(combats)), skipped


def play_combats(
    games: int = GAMES,
    agents: Sequence[Agent] = AGENTS,
    starts: Starts | None = None,
    *,
    table: UnitTable | None = None,
    seed: int = 0,
    out: files.PathLike | None = None,
    progress: bool = False,
) -> Combats:
    """The combats in games from `starts` or, without any, in skirmishes under `table`."""
    check_range("the number of games", games, 1, 100_000)
    check_range("the number of agents", len(agents), 2, 2)
    game = starts.game if starts else MicroRTS(table or unit_table())
    roster, (first, second) = microrts_roster(game.table), map(as_policy, agents)
    keys = game_keys(seed, np.arange(games))
    setting: dict[str, Any] = {"starts": starts and starts.config, "units": roster.to_json()}
    setting["agents"] = [identify(first), identify(second)]
    combats: list[Combat] = []
    with optional_run(out, "combats", lambda: {"games": games, "seed": seed, **setting}) as run:
        done = run.chunk_count("combats") if run else 0
        for chunk in run.read_chunks("combats") if run else ():
            combats += [records.from_json(Field(json.loads(s)), roster) for s in chunk["lines"]]
        with progress_bar(games, "games", progress, min(done * _CHUNK, games)) as report:
            for index, begin in list(enumerate(range(0, games, _CHUNK)))[done:]:
                numbers = range(begin, min(begin + _CHUNK, games))
                own = keys[numbers.start : numbers.stop]
                state, seat = _starts(starts, game, own, seed, numbers)
                fixtures = Fixtures.checked(game, state, first, second, own, None, seat)
                played = (
                    events
                    for seats, moments in in_batches(game, fixtures)
                    for events in frames.of_moments(game.table, moments, len(seats))
                )
                # A game is known by its events, so that one played twice is never held out.
                more = [c for e in played for c in detect(e, _digest([f[:2] for f in e]))]
                if run:
                    lines = [
                        json.dumps(records.to_json(combat, roster)).encode() for combat in more
                    ]
                    run.append_chunk("combats", index, {"lines": np.array(lines, "S")}, True)
                combats += more
                report(len(numbers))
    return Combats(roster, list(dict.fromkeys(combats)))


def skirmish(dice: np.random.Generator, table: UnitTable) -> Map:
    """Two armies of 2 to 10 units, scattered at opposite ends of an 8x8 board.

    In three skirmishes of five each army has 1 to 4 types, and otherwise one.
    """
    units, most_types = [], len(MOBILE) if dice.random() < _VARIED else 1
    for player in (0, 1):
        kinds = dice.permutation(MOBILE)[: dice.integers(1, most_types + 1)]
        cells = dice.permutation(_SIDE * _DEPTH)[: dice.integers(2, _MOST_UNITS + 1)]
        for x, y in (divmod(int(cell), _SIDE) for cell in cells):
            kind = MOBILE[MOBILE.index(dice.choice(kinds))]
            units.append(Unit(kind, player, _SIDE - 1 - x if player else x, y, table[kind].hp))
    return Map(_SIDE, _SIDE, tuple(units), (0, 0))


def _starts(
    starts: Starts | None, game: MicroRTS, keys: Any, seed: int, numbers: range
) -> tuple[Any, Any]:
    if starts:
        return starts.pick(np.asarray(words_of(keys, (len(numbers),))), testing=False)
    maps = (skirmish(np.random.default_rng([seed, number]), game.table) for number in numbers)
    return stack_on_host([from_map(position, _CYCLES) for position in maps]), 0


def _digest(value: Any) -> str:
    return files.digest(repr(value))
