"""XML parsed in bounded memory, with no DOCTYPE and so no entities."""

from collections.abc import Iterable, Iterator
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import DefusedXMLParser

from jaxrts.errors import InputError
from jaxrts.files import MIB, quoted, size_text

MAP = "rts.PhysicalGameState"
TABLE = "rts.units.UnitTypeTable"
TRACE = "rts.Trace"
STATE = "rts.GameState"
_DOCUMENTS = {MAP: "a map", TABLE: "a unit table", TRACE: "a trace", STATE: "a game state"}

MAX_DEPTH = 16
MAX_ELEMENTS = 100_000
"""Held at one time. A full 128x128 board with an order for every unit has half as many."""
MAX_RECORD = 8 * MIB


def is_xml(text: str) -> bool:
    """Whether the text starts as XML does."""
    return text.lstrip().startswith("<")


def parse(text: str, root: str) -> Element:
    """A whole document, whose root element must be `root`."""
    return next(stream([text], root))


def stream(
    chunks: Iterable[str], root: str, records: tuple[str, str] = ("", "")
) -> Iterator[Element]:
    """Each record as it ends, then the root without them.

    `records` gives the tag of a section of the root, and the tag of that section's children.
    """
    builder = _Builder(root, *records)
    # The expat parser is driven directly because defusedxml's own handlers are slow.
    parser = DefusedXMLParser(forbid_dtd=True).parser
    parser.ordered_attributes = False
    parser.DefaultHandlerExpand = parser.CommentHandler = parser.ProcessingInstructionHandler = None
    parser.StartElementHandler = builder.start
    parser.EndElementHandler = builder.end
    parser.CharacterDataHandler = builder.tree.data
    started = False
    skipped_lines = pending = 0
    try:
        for chunk in chunks:
            pending += len(chunk)
            if not started:  # XML allows nothing before its declaration, not even a blank line.
                skipped_lines += chunk.count("\n") - chunk.lstrip().count("\n")
                chunk = chunk.lstrip()
                started = bool(chunk)
                if started and not is_xml(chunk):
                    raise InputError(f"not {_DOCUMENTS[root]}: it is not XML")
            parser.Parse(chunk, False)
            if builder.records:
                pending = 0
                yield from builder.records
                builder.records.clear()
            elif pending > MAX_RECORD:
                raise InputError(f"over {size_text(MAX_RECORD)} of XML without a complete entry")
        if not started:
            raise InputError("the file is empty")
        parser.Parse("", True)
    except DefusedXmlException:
        raise InputError("XML with a DOCTYPE or entity declarations is refused") from None
    except expat.ExpatError as error:
        line = error.lineno + skipped_lines
        raise InputError(f"broken XML at line {line}: {expat.ErrorString(error.code)}") from None
    yield from builder.records
    yield builder.tree.close()


def only(parent: Element, tag: str) -> Element:
    """The one child with that tag."""
    found = parent.findall(tag)
    if len(found) != 1:
        raise InputError(f"<{parent.tag}> needs one <{tag}> and has {len(found)}")
    return found[0]


def members(parent: Element, section: str, tag: str) -> list[Element]:
    """The children of the one `section`, which must all have that tag."""
    return [expect(child, tag) for child in only(parent, section)]


def expect(element: Element, tag: str) -> Element:
    """The element, if it has that tag. Skipping a misspelt one would silently change the game."""
    if element.tag != tag:
        raise InputError(f"found the element {quoted(element.tag)} where <{tag}> belongs")
    return element


class _Builder:
    """Builds the tree within the limits, moving finished records out of it."""

    def __init__(self, root: str, section: str, record: str) -> None:
        self.tree = TreeBuilder()
        self.records: list[Element] = []
        self._root = root
        self._section = section
        self._record = record
        self._open: list[Element] = []
        self._held = 0

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        if not self._open and tag != self._root:
            found = _DOCUMENTS.get(tag, f"XML with the root element {quoted(tag)}")
            raise InputError(f"not {_DOCUMENTS[self._root]}: it is {found}")
        self._open.append(self.tree.start(tag, attributes))
        self._held += 1
        if len(self._open) > MAX_DEPTH:
            raise InputError(f"the XML is nested more than {MAX_DEPTH} deep")
        if self._held > MAX_ELEMENTS:
            raise InputError(f"more than {MAX_ELEMENTS:,} XML elements in one map, table or entry")

    def end(self, tag: str) -> None:
        self.tree.end(tag)
        element = self._open.pop()
        if len(self._open) == 2 and self._open[1].tag == self._section:
            self._open[1].remove(element)
            self._held -= len(list(element.iter()))
            self.records.append(expect(element, self._record))
