"""A Docker daemon that stands for the user's own, and images made of this machine's files."""

import fcntl
import io
import re
import shutil
import subprocess
import tarfile
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from gridfork.files import folders
from gridfork.snapshot.docker import client, daemon


@contextmanager
def users_daemon():
    """Its socket, which DOCKER_HOST names. As Docker comes, it cannot checkpoint a TCP connection."""
    with tempfile.TemporaryDirectory() as name, pytest.MonkeyPatch.context() as patch:
        folder = Path(name)
        try:
            patch.setenv("DOCKER_HOST", f"unix://{daemon.join(folder)}")
            yield folder / daemon.SOCKET
        finally:
            daemon.leave(folder)
            await_end(folder)
    with client.connected(daemon.join(folders.cache() / "docker")) as api:
        for image in api.images(filters={"label": f"made-in={folder}"}):
            api.remove_image(image["Id"], force=True)


def await_end(folder):
    with (folder / "daemon.lock").open() as running:
        fcntl.flock(running, fcntl.LOCK_SH)


def build(address, name, *, programs=(), copied=(), texts=None, changes=()):
    """An image of root's files: a shell and `programs` with their libraries, `copied` paths, and `texts` by path."""
    binaries = {Path("/bin/sh"), *(Path(shutil.which(each)) for each in programs)}
    native = [*binaries, *(library for path in copied for library in path.glob("lib/**/lib[jnz]*.so"))]
    listing = subprocess.run(["ldd", *native], capture_output=True, text=True, check=False).stdout
    libraries = {Path(path) for path in re.findall(r"(/\S+) \(0x", listing)}
    outside = {path for path in binaries | libraries if not any(map(path.resolve().is_relative_to, copied))}
    with tempfile.NamedTemporaryFile() as archive:
        with tarfile.open(archive.name, "w", dereference=True) as tar:
            for path in outside:
                tar.add(path)
            for top in copied:
                for path in (top, *top.rglob("*")):
                    if path.is_file() and path.suffix not in (".jmod", ".zip", ".sym", ".jsa"):
                        tar.add(path)
            for path, text in (texts or {}).items():
                entry = tarfile.TarInfo(path.lstrip("/"))
                entry.size, entry.mode = len(text), 0o755
                tar.addfile(entry, io.BytesIO(text.encode()))
        with client.connected(address) as api:
            api.import_image_from_file(archive.name, name, changes=[*changes, f"LABEL made-in={address.parent}"])
            api.inspect_image(name)
