"""Reads and writes CRIU's image files: two magic numbers, then protobuf messages that each follow their length."""

import functools
import struct
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from google.protobuf import descriptor_pb2, message_factory

from gridfork.snapshot.criu import install

_MAGIC_BYTES = 8
_LENGTH = struct.Struct("<I")


def new(kind: str, **fields: object) -> Any:
    """A message of CRIU's type `kind`."""
    return _classes()[kind](**fields)


def read(path: Path, kind: str, *, head: str | None = None) -> list[Any]:
    """The file's messages, of which the first may be of another type, `head`."""
    data, position, messages = path.read_bytes(), _MAGIC_BYTES, list[Any]()
    while position < len(data):
        (length,) = _LENGTH.unpack_from(data, position)
        position += _LENGTH.size + length
        messages.append(_classes()[kind if messages else head or kind].FromString(data[position - length : position]))
    return messages


def rewrite(path: Path, messages: Iterable[Any]) -> None:
    with path.open("r+b") as file:
        file.seek(_MAGIC_BYTES)
        for message in messages:
            data = message.SerializeToString()
            file.write(_LENGTH.pack(len(data)) + data)
        file.truncate()


@functools.cache
def _classes() -> dict[str, Any]:
    formats = install.install().with_name(install.FORMATS).read_bytes()
    return message_factory.GetMessages(descriptor_pb2.FileDescriptorSet.FromString(formats).file)
