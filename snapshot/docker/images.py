"""The images that programs run in."""

import hashlib
import io
import re
import tarfile
import threading
from contextlib import suppress
from typing import Any

from docker import APIClient
from docker.errors import NotFound

from gridfork.errors import EngineError, InputError
from gridfork.snapshot.criu import root
from gridfork.snapshot.docker import client

_COPIES = "gridfork-copy"

_lock = threading.Lock()


def base(api: APIClient) -> str:
    """The image of programs that bring none. It is all but empty: the machine's own system is mounted in it."""
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        tar.addfile(_entry("tmp", type=tarfile.DIRTYPE, mode=0o1777))
        for path in root.SYSTEM:
            if path.is_symlink():
                tar.addfile(_entry(str(path)[1:], type=tarfile.SYMTYPE, linkname=str(path.readlink())))
    repository, tag = "gridfork-base", hashlib.sha256(archive.getvalue()).hexdigest()[:12]
    with _lock:
        if not _find(api, f"{repository}:{tag}"):
            api.import_image_from_data(archive.getvalue(), repository, tag)
    return f"{repository}:{tag}"


def resolve(api: APIClient, name: str, *, private: bool) -> dict[str, Any]:
    """Describe the image of that name or id. A private daemon copies it from the user's, whose tags rule."""
    if private:
        with _lock:
            try:
                with client.connected(None) as theirs:
                    if image := _find(theirs, name):
                        return _copy(theirs, api, image["Id"], name)
            except (EngineError, OSError) as error:
                if not _find(api, name):
                    raise InputError(f"cannot get the image {name!r} from your Docker daemon. {error}") from error
    if image := _find(api, name):
        return image
    raise InputError(f"Docker has no image {name!r}: pull, load or build it first")


def _copy(source: APIClient, target: APIClient, image_id: str, name: str) -> dict[str, Any]:
    """A copy keeps no name with a digest, and from containerd's image store no id. So a tag tells what it came from."""
    origin = image_id.rpartition(":")[2]
    if (found := _find(target, f"{_COPIES}:{origin}")) and (_find(target, name) or found)["Id"] == found["Id"]:
        return found
    loaded = name
    for report in target.load_image(source.get_image(name)):  # type: ignore[no-untyped-call]
        if "errorDetail" in report:
            raise EngineError(report["errorDetail"]["message"])
        if untagged := re.match(r"Loaded image ID: (\S+)", report.get("stream", "")):
            loaded = untagged[1]
    target.tag(loaded, _COPIES, origin)
    return _inspect(target, loaded)


def _find(api: APIClient, name: str) -> dict[str, Any] | None:
    with suppress(NotFound):
        return _inspect(api, name)
    return None


def _inspect(api: APIClient, name: str) -> dict[str, Any]:
    return dict(api.inspect_image(name))  # type: ignore[no-untyped-call]


def _entry(name: str, **fields: object) -> tarfile.TarInfo:
    entry = tarfile.TarInfo(name)
    for key, value in fields.items():
        setattr(entry, key, value)
    return entry
