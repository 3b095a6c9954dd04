"""Where Gridfork keeps things. Both folders are readable by their owner alone."""

import os
from pathlib import Path

import platformdirs

from gridfork.errors import SetupError


def home() -> Path:
    """Games, snapshots and running branches."""
    return _private(os.environ.get("GRIDFORK_HOME") or platformdirs.user_data_dir("gridfork"))


def cache() -> Path:
    """Jars, CRIU and boot records: what can be fetched or built again."""
    return _private(os.environ.get("GRIDFORK_CACHE") or platformdirs.user_cache_dir("gridfork"))


def _private(name: str) -> Path:
    path = Path(name).expanduser().resolve()
    path.mkdir(mode=0o700, parents=True, exist_ok=True)
    return path


def check_private(path: Path) -> None:
    """Records and snapshots hold code that will be run, so nobody else may be able to change them."""
    for each in (path, path.parent):
        status = each.stat()
        if status.st_uid != os.geteuid() or status.st_mode & 0o022:
            raise SetupError(f"another user can write to {each}: change its owner or mode, or set GRIDFORK_HOME")
