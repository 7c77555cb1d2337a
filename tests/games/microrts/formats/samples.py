"""Small files in microRTS's formats, and a check of how a reader refuses one."""

import io
import json
import re
import zipfile

import pytest

from jaxrts.errors import InputError
from jaxrts.games.microrts.maps import Map, Unit
from jaxrts.games.microrts.units import MOBILE, Kind, products_of, unit_table

MAP_XML = """<rts.PhysicalGameState width="4" height="3">
<terrain>001100000001</terrain>
<players><rts.Player ID="0" resources="3"/><rts.Player ID="1" resources="7"/></players>
<units>
<rts.units.Unit type="Base" ID="9" player="1" x="2" y="1" resources="0" hitpoints="6"/>
<rts.units.Unit type="Resource" ID="4" player="-1" x="0" y="0" resources="20" hitpoints="1"/>
<rts.units.Unit type="Worker" ID="5" player="0" x="1" y="2" resources="1" hitpoints="1"/>
</units>
</rts.PhysicalGameState>
"""
MAP = Map(
    width=4,
    height=3,
    units=(
        Unit(Kind.BASE, 1, 2, 1, hp=6),
        Unit(Kind.RESOURCE, -1, 0, 0, hp=1, load=20),
        Unit(Kind.WORKER, 0, 1, 2, hp=1, load=1),
    ),
    banks=(3, 7),
    walls=frozenset({(2, 0), (3, 0), (3, 2)}),
)


def table_document(table):
    types = [
        {
            "ID": kind.value,
            "name": kind.label,
            "cost": unit.cost,
            "hp": unit.hp,
            "minDamage": unit.min_damage,
            "maxDamage": unit.max_damage,
            "attackRange": unit.attack_range,
            "produceTime": unit.build_time,
            "moveTime": unit.move_time,
            "attackTime": unit.attack_time,
            "harvestTime": unit.harvest_time,
            "harvestAmount": unit.harvest_amount,
            "sightRadius": unit.sight,
            "isResource": kind == Kind.RESOURCE,
            "isStockpile": kind == Kind.BASE,
            "canHarvest": kind == Kind.WORKER,
            "canMove": kind in MOBILE,
            "canAttack": kind in MOBILE,
            "produces": [product.label for product in products_of(table, kind)],
        }
        for kind, unit in zip(Kind, table.types, strict=True)
    ]
    return {"moveConflictResolutionStrategy": table.conflict.value, "unitTypes": types}


def table_xml(table):
    lines = [f'<rts.units.UnitTypeTable moveConflictResolutionStrategy="{table.conflict.value}">']
    for fields in table_document(table)["unitTypes"]:
        products = "".join(f'<produces type="{name}"/>' for name in fields.pop("produces"))
        text = " ".join(f'{k}="{json.dumps(v).strip(chr(34))}"' for k, v in fields.items())
        lines.append(f"<rts.units.UnitType {text}>{products}</rts.units.UnitType>")
    return "\n".join([*lines, "</rts.units.UnitTypeTable>\n"])


def entry_xml(time, *orders, position=MAP_XML):
    """An entry whose orders are pairs of a unit id and the attributes of its action."""
    actions = "".join(f'<action unitID="{n}"><UnitAction {text}/></action>' for n, text in orders)
    return f'<rts.TraceEntry time="{time}">{position}<actions>{actions}</actions></rts.TraceEntry>'


def trace_xml(*entries):
    table = table_xml(unit_table(2, 3))
    return f"<rts.Trace>\n{table}<entries>\n{''.join(entries)}\n</entries>\n</rts.Trace>\n"


def zipped(members, method=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as archive:
        for name, contents in members.items():
            archive.writestr(name, contents)
    return buffer.getvalue()


def write(folder, contents):
    """A file whose name says nothing of its format."""
    path = folder / "sample.dat"
    path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
    return path


def assert_refused(load, path, cause):
    """The message names the file once, then the cause, and is short."""
    with pytest.raises(InputError) as caught:
        load(path)
    before, _, message = str(caught.value).partition(f"{path}: ")
    assert not before
    assert str(path) not in message
    assert re.search(cause, message), message
    assert len(message) < 300
