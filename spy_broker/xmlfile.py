"""Users' XML. Power TAC's own never has a document type, so none is let through to the server's parser."""

import collections
import io
from collections.abc import Iterator

from lxml import etree

from gridfork.errors import InputError

MAX_TAGS = 2_000_000
"""A year of weather has 220,000."""


def parse(data: bytes, refusal: str) -> etree._Element:
    """The whole tree's root. `refusal` starts the error's message."""
    return collections.deque(_elements(data, refusal), maxlen=1)[0]


def stream(data: bytes, refusal: str) -> Iterator[etree._Element]:
    """Each element once it has ended, for its tag and attributes alone. A tree would take 20 times the file's size."""
    for element in _elements(data, refusal):
        yield element
        element.clear()
        if (parent := element.getparent()) is not None:
            while element.getprevious() is not None:
                del parent[0]


def _elements(data: bytes, refusal: str) -> Iterator[etree._Element]:
    """Each as it ends, so the root comes last. The library bounds the nesting, at 256 levels."""
    if data.count(b"<") > MAX_TAGS:
        raise InputError(f"{refusal}: it has more than {MAX_TAGS:,} tags")
    try:
        for place, (_, element) in enumerate(etree.iterparse(io.BytesIO(data), resolve_entities=False)):
            if not place and element.getroottree().docinfo.doctype:
                raise InputError(f"{refusal}: it has a DOCTYPE, which could name other files; remove it")
            yield element
    except etree.XMLSyntaxError as error:
        raise InputError(f"{refusal}: {error.msg[:300]}") from None
