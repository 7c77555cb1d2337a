"""A trace as one self-contained web page."""

import json
from importlib import resources
from typing import Any

from jaxrts import files
from jaxrts.games.microrts import Kind, Order, Verb, picture
from jaxrts.games.microrts.formats import Entry, Trace

_DIRECTIONS = dict(enumerate(["up", "right", "down", "left"]))


def save_html(path: files.PathLike, trace: Trace, title: str = "microRTS replay") -> None:
    """Writes a page that plays, steps and scrubs the trace, and shows any unit's details."""
    first = trace.entries[0].position
    data = {
        "title": title,
        "width": first.width,
        "height": first.height,
        "walls": sorted(first.walls),
        "colours": {**picture.COLOURS, "owners": picture.OWNERS},
        "kinds": [
            {"name": kind.label, "hp": trace.table[kind].hp, **picture.LOOKS[kind]._asdict()}
            for kind in Kind
        ],
        "frames": list(map(_frame, trace.entries)),
    }
    write_page(path, "page.html", data)


def write_page(path: files.PathLike, name: str, data: Any) -> None:
    # Escaping `<` keeps the title, which is the user's text, from ending the script element.
    text = json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")
    template = (resources.files("jaxrts.viewer") / name).read_text("utf-8")
    files.write_bytes(path, template.replace("{{data}}", text).encode())


def _frame(entry: Entry) -> dict[str, Any]:
    ids = entry.ids_by_cell()
    return {
        "time": entry.time,
        "banks": entry.position.banks,
        "units": [[ids[unit.x, unit.y], *unit] for unit in entry.position.units],
        "orders": {ids[order.x, order.y]: _in_words(order) for order in entry.orders},
    }


def _in_words(order: Order) -> str:
    if order.verb == Verb.NONE:
        return f"wait {order.duration}"
    if order.verb == Verb.ATTACK:
        return f"attack {order.target}"
    product = f" {order.product.label}" if order.verb == Verb.PRODUCE else ""
    return f"{order.verb.name.lower()}{product} {_DIRECTIONS.get(order.direction, 'nowhere')}"
