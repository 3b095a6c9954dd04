"""Where Gridfork keeps things. Both folders are readable by their owner alone."""

import os
from collections.abc import Callable
from pathlib import Path

import platformdirs

from gridfork.errors import SetupError


def home() -> Path:
    """Games, snapshots and running branches."""
    return _private("GRIDFORK_HOME", platformdirs.user_data_dir)


def cache() -> Path:
    """Jars, CRIU, boot records and frozen start-ups: what can be fetched or built again."""
    return _private("GRIDFORK_CACHE", platformdirs.user_cache_dir)


def _private(variable: str, default: Callable[[str], str]) -> Path:
    name = os.environ.get(variable) or default("gridfork")
    try:
        path = Path(name).expanduser().resolve()
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
    except (OSError, RuntimeError) as error:  # The latter is for `~name` of no user.
        cause = getattr(error, "strerror", error)
        raise SetupError(f"cannot make the folder {name} ({cause}): set {variable} to one that you can write") from None
    return path


def check_private(path: Path) -> None:
    """Records and snapshots hold code that will be run, so nobody else may be able to change them."""
    for each in (path, path.parent):
        status = each.stat()
        if status.st_uid != os.geteuid() or status.st_mode & 0o022:
            raise SetupError(f"another user can write to {each}: change its owner or mode, or set GRIDFORK_HOME")
