"""Users' XML. Power TAC's own never has a document type, so none is let through to the server's parser."""

from lxml import etree

from gridfork.errors import InputError

MAX_TAGS = 2_000_000
"""A year of weather has 220,000."""


def parse(data: bytes, refusal: str) -> etree._Element:
    """`refusal` starts the error's message. The library bounds the nesting, at 256 levels."""
    if data.count(b"<") > MAX_TAGS:
        raise InputError(f"{refusal}: it has more than {MAX_TAGS:,} tags")
    try:
        root = etree.fromstring(data, etree.XMLParser(resolve_entities=False))
    except etree.XMLSyntaxError as error:
        raise InputError(f"{refusal}: {error.msg[:300]}") from None
    if root.getroottree().docinfo.doctype:
        raise InputError(f"{refusal}: it has a DOCTYPE, which could name other files; remove it")
    return root
