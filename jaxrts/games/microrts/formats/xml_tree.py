"""Parsing microRTS's XML within limits of size and nesting. A DOCTYPE is refused."""

import contextlib
import io
from collections.abc import Iterator
from typing import IO, Any
from xml.etree.ElementTree import Element, ParseError, XMLPullParser
from xml.parsers.expat import ErrorString

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import DefusedXMLParser

from jaxrts.errors import InputError
from jaxrts.io.files import MIB, quoted, size_text

MAP = "rts.PhysicalGameState"
TABLE = "rts.units.UnitTypeTable"
TRACE = "rts.Trace"
STATE = "rts.GameState"
_DOCUMENTS = {MAP: "a map", TABLE: "a unit table", TRACE: "a trace", STATE: "a game state"}

MAX_DEPTH = 16
MAX_ELEMENTS = 100_000
"""Held at one time. A full 128x128 board with an order for every unit has half as many."""
MAX_ENTRY_SIZE = 8 * MIB
_CHUNK = 2**16


def is_xml(text: str) -> bool:
    """Whether the text starts as XML does."""
    return text.lstrip().startswith("<")


def parse(text: str, root: str) -> Element:
    """Parses a whole document, whose root element must have the tag `root`."""
    return next(stream(io.StringIO(text), root))


def stream(text: IO[str], root: str, section: str = "", entry: str = "") -> Iterator[Element]:
    """Yields each `entry` element of the root's `section`, and last the root without them."""
    ancestors: list[Element] = []
    size = held = 0
    for event, item in _events(text, root):
        if event == "start":
            if not ancestors and (top := item).tag != root:
                found = _DOCUMENTS.get(top.tag, f"XML with the root element {quoted(top.tag)}")
                raise InputError(f"not {_DOCUMENTS[root]}: it is {found}")
            ancestors.append(item)
            held += 1
            if len(ancestors) > MAX_DEPTH:
                raise InputError(f"the XML is nested more than {MAX_DEPTH} deep")
            if held > MAX_ELEMENTS:
                raise InputError(
                    f"more than {MAX_ELEMENTS:,} XML elements in one map, table or entry"
                )
        elif event == "end":
            ancestors.pop()
            if len(ancestors) == 2 and ancestors[1].tag == section:
                ancestors[1].remove(item)
                size, held = 0, held - len(list(item.iter()))
                yield expect(item, entry)
        elif (size := size + len(item)) > MAX_ENTRY_SIZE:
            raise InputError(f"over {size_text(MAX_ENTRY_SIZE)} of XML without a complete entry")
    yield top


def _events(text: IO[str], root: str) -> Iterator[Any]:
    """Yields ElementTree's `start` and `end` events, and `("read", chunk)` for each chunk."""
    blank_lines = 0  # XML allows nothing before its declaration, so these are skipped.
    while (chunk := text.read(_CHUNK)).isspace():
        blank_lines += chunk.count("\n")
        yield "read", chunk
    blank_lines += chunk.count("\n") - chunk.lstrip().count("\n")
    chunk = chunk.lstrip()
    if not is_xml(chunk):
        raise InputError(f"not {_DOCUMENTS[root]}: it is not XML" if chunk else "the file is empty")
    parser: Any = XMLPullParser(("start", "end"))
    # defusedxml is slow, so it reads only up to the root element. No DOCTYPE can come later.
    guard = None if chunk.startswith(f"<{root}") else DefusedXMLParser(forbid_dtd=True)
    try:
        while True:
            yield "read", chunk
            if guard:
                with contextlib.suppress(
                    ParseError
                ):  # `parser` reports it, after what precedes it.
                    guard.feed(chunk) if chunk else guard.close()
            parser.feed(chunk) if chunk else parser.close()
            for event in parser.read_events():
                guard = None
                yield event
            if not chunk:
                return
            chunk = text.read(_CHUNK)
    except DefusedXmlException:
        raise InputError("XML with a DOCTYPE or entity declarations is refused") from None
    except ParseError as error:
        line = error.position[0] + blank_lines
        raise InputError(f"broken XML at line {line}: {ErrorString(error.code)}") from None


def only(parent: Element, tag: str) -> Element:
    """The parent's child with that tag, of which there must be exactly one."""
    found = parent.findall(tag)
    if len(found) != 1:
        raise InputError(f"<{parent.tag}> needs one <{tag}> and has {len(found)}")
    return found[0]


def members(parent: Element, section: str, tag: str) -> list[Element]:
    """The children of the parent's only `section`, which must all have that tag."""
    return [expect(child, tag) for child in only(parent, section)]


def expect(element: Element, tag: str) -> Element:
    """The element, if it has that tag. Skipping a misspelt one would silently change the game."""
    if element.tag != tag:
        raise InputError(f"found the element {quoted(element.tag)} where <{tag}> belongs")
    return element
