"""Java properties files, such as Power TAC's `server.properties`."""

from pathlib import Path

from gridfork.errors import InputError
from gridfork.files.sheet import read_bytes

MAX_BYTES = 1 << 20


def read(path: Path, what: str) -> dict[str, str]:
    """Values are trimmed, as the server trims them. A key with two values is refused, since one would be lost."""
    import javaproperties

    text = read_bytes(path, what, MAX_BYTES).decode("utf-8-sig", "replace")  # comments are often in Latin-1
    if "\0" in text:
        raise InputError(f"{what}: {path} is not a properties file; save it as plain text in UTF-8")
    try:
        pairs = javaproperties.loads(text, object_pairs_hook=list)
    except javaproperties.InvalidUEscapeError as error:
        raise InputError(f"{what}: {path} is not a properties file: {error}") from None
    values: dict[str, str] = {}
    for key, value in pairs:
        if values.setdefault(key.strip(), value.strip()) != value.strip():
            raise InputError(f"{what}: {path} sets {key!r} twice, to different values")
    return values
