"""One program's container: its processes, its checkpoint, and the files that it wrote outside `$GROUP_DIR`."""

import os
import shutil
import subprocess
import tarfile
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path, PurePosixPath
from typing import Any

from docker import APIClient
from docker.errors import APIError

from gridfork.errors import CapacityError, EngineError
from gridfork.snapshot.criu import command, tree
from gridfork.snapshot.docker import client, images

_CHECKPOINT = "frozen"
# An overlay marks what was deleted or renamed with these. Its other attributes name inodes of one daemon.
_TAR = (
    "--numeric-owner",
    "--xattrs",
    *(f"--xattrs-include=trusted.overlay.{x}" for x in ("opaque", "redirect", "meta*")),
)


class Container:
    """Created but not started. It is removed with its run."""

    def __init__(self, api: APIClient, config: dict[str, Any], top: Path, shortcuts: Path | None) -> None:
        self._shortcuts = shortcuts
        self.init = 0
        """Its first process, as the controller sees it."""
        mounts = [{**mount, "Source": _source(top, mount["Source"])} for mount in config["HostConfig"]["Mounts"]]
        self.id: str = api.create_container_from_config(  # type: ignore[no-untyped-call]
            {
                **config,
                "Image": config["Image"] or images.base(api),
                "Labels": {client.LABEL: str(top.parent)},
                "HostConfig": {**config["HostConfig"], "Mounts": mounts},
            }
        )["Id"]
        self._details = api.inspect_container(self.id)
        driver = self._details.get("GraphDriver", {})  # Docker 29 names none for containerd's image store
        layer = (driver.get("Data") or {}).get("UpperDir")
        if not layer:
            raise EngineError("the daemon does not keep containers' files with the overlay2 driver")
        volumes = {each["Destination"]: each["Source"] for each in self._details["Mounts"] if each["Type"] == "volume"}
        self._volumes = sorted(volumes)
        self._written = [Path(layer), *(Path(volumes[name]) for name in self._volumes)]

    def hand_over(self, api: APIClient, uid: int) -> None:
        """Give the image's working folder and volumes to the program's user: most images expect to run as root."""
        mounted = [each["Destination"] for each in self._details["Mounts"] if each["Type"] == "bind"]
        folders = {PurePosixPath(name or "/") for name in (self._details["Config"]["WorkingDir"], *self._volumes)}
        for folder in folders:
            if folder == folder.parent:  # all of the image would be copied
                os.chown(self._written[0], uid, uid)
                continue
            with tempfile.TemporaryFile() as theirs, tempfile.TemporaryFile() as ours:
                theirs.writelines(api.get_archive(self.id, f"{folder}/.")[0])
                theirs.seek(0)
                with tarfile.open(fileobj=theirs) as old, tarfile.open(fileobj=ours, mode="w") as new:
                    for entry in old:
                        path = folder / entry.name
                        # What is handed over is copied with each snapshot, and nobody writes to a jar.
                        if not (any(map(path.is_relative_to, mounted)) or (path.suffix == ".jar" and entry.mode & 4)):
                            content = old.extractfile(entry) if entry.isreg() else None
                            entry.uid = entry.gid = uid
                            entry.name = str(path)[1:]
                            if entry.islnk():
                                entry.linkname = str(folder / entry.linkname)[1:]
                            entry.pax_headers = {}
                            new.addfile(entry, content)
                ours.seek(0)
                api.put_archive(self.id, "/", ours)

    def start(self, api: APIClient) -> None:
        api.start(self.id)
        self._find_init()

    def checkpoint(self, api: APIClient, target: Path) -> None:
        """Write the paused container's processes to the new folder `target`, and its files beside that."""
        request = {"CheckpointID": _CHECKPOINT, "CheckpointDir": str(target), "Exit": False}
        command.insist(lambda: self._run_criu(api, dump(target), "checkpoints", json=request), dump(target))
        for number, folder in enumerate(self._written):
            _tar("--create", "--format=posix", f"--file={target}/{number}.tar", f"--directory={folder}", ".")

    def restore(self, api: APIClient, source: Path) -> None:
        for number, folder in enumerate(self._written):
            for entry in folder.iterdir():  # Docker fills a volume from the image
                shutil.rmtree(entry) if entry.is_dir() and not entry.is_symlink() else entry.unlink()
            _tar("--extract", f"--file={source}/{number}.tar", f"--directory={folder}")
        # Docker restores only from the container's own folder.
        checkpoint = Path(api.info()["DockerRootDir"], "containers", self.id, "checkpoints", _CHECKPOINT)
        checkpoint.mkdir() if self._shortcuts else shutil.copytree(dump(source), checkpoint)
        (checkpoint / self.id).touch()  # containerd refuses an archive that it holds already
        self._run_criu(api, dump(source), "start", params={"checkpoint": _CHECKPOINT})
        shutil.rmtree(checkpoint, ignore_errors=True)
        self._find_init()

    def _run_criu(self, api: APIClient, folder: Path, action: str, **arguments: Any) -> None:
        with ExitStack() as stack:
            if shortcut := self._shortcuts and self._shortcuts / self.id:
                shortcut.mkdir()
                stack.callback(shutil.rmtree, shortcut)
                (shortcut / "images").symlink_to(folder.resolve())
            try:
                client.post(api, f"containers/{self.id}/{action}", **arguments)
            except APIError as error:
                if shortcut and (log := next(shortcut.glob("*.log"), None)):
                    raise command.failure(f"Docker says: {error.explanation}. CRIU's log", log.read_bytes()) from error
                raise

    def _find_init(self) -> None:
        """Docker's own answer holds only in the daemon's namespace."""
        for folder in sorted(Path("/proc").glob("[0-9]*"), key=lambda each: -int(each.name)):
            with suppress(FileNotFoundError, ProcessLookupError):
                ours = self.id.encode() in (folder / "cgroup").read_bytes()
                if ours and (process := tree.describe(folder)) and process.inner_pid == 1:
                    self.init = process.pid
                    return
        raise EngineError("a container ended as soon as it started")


def dump(folder: Path) -> Path:
    """CRIU's images, in a folder that `checkpoint` wrote."""
    return folder / _CHECKPOINT


def _source(top: Path, name: str) -> str:
    # A program could have put a link in its folder, and Docker would mount whatever that points to.
    if not Path(name).is_absolute() and (top / name).resolve() != top / name:
        raise EngineError(f"{name} is to be mounted, but has become a link")
    return str(top / name)


def _tar(*arguments: str) -> None:
    result = subprocess.run(["tar", *_TAR, *arguments], capture_output=True, text=True, errors="replace", check=False)
    if result.returncode:
        raise (CapacityError if "No space left" in result.stderr else EngineError)(result.stderr.strip()[-1000:])
