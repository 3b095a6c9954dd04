"""What each program's container is created from, and the files in the group's root that it mounts."""

import os
from pathlib import Path
from typing import Any

from gridfork.snapshot.criu import root
from gridfork.snapshot.engine import Program

PID = "pid"
"""In a program's own part of the root: the file to which its container's first process writes the program's id."""

_INSIDE = Path("/gridfork")
_HOSTS = "hosts"


def own(top: Path, name: str) -> Path:
    """What a container needs beside `$GROUP_DIR`: its first process's script and lifeline, and its mapped pages."""
    return top / "programs" / name


def prepare(
    program: Program, ids: list[int], image: dict[str, Any] | None, top: Path, *, private: bool
) -> dict[str, Any]:
    """Write the program's files below `top`, and give its container's configuration.

    Mounts from `top` have relative sources, so that it serves every copy of the group.
    """
    uid, *groups = ids
    settings = (image or {}).get("Config") or {}
    folder = own(top, program.name)
    (folder / root.PAGES).mkdir(mode=0o700, parents=True)
    os.mkfifo(folder / root.LIFELINE, 0o600)
    (folder / PID).touch()
    (folder / _HOSTS).write_text(root.HOSTS)
    entry = []
    if image:
        entry = ["/bin/sh", "-c", 'cd "$0" && exec "$@"', settings.get("WorkingDir") or "/"]
        entry += settings.get("Entrypoint") or []
        entry += [] if program.argv else settings.get("Cmd") or []
    script = root.init_script([program], _INSIDE / root.LIFELINE, lambda _: entry)
    (folder / root.INIT).write_text(f"exec >{_INSIDE / PID}\n{script}")
    for name in (root.LIFELINE, PID):
        os.chown(folder / name, uid, uid)
    for path in (folder, folder / root.INIT, folder / _HOSTS):
        path.chmod(0o755)
    return {
        "Image": image and image["Id"],  # never its tag, which may come to name another
        "Entrypoint": ["/bin/sh", str(_INSIDE / root.INIT)],
        "Cmd": [],
        "User": f"{uid}:{uid}",
        "Hostname": "localhost",
        # Docker 28 and later fail every restore as they set up even the network "none", for a process that does not
        # exist yet. Without that step loopback stays down, which only the private daemon mends.
        "NetworkDisabled": private,
        "StopSignal": "SIGKILL",
        "Healthcheck": {"Test": ["NONE"]},
        "HostConfig": {
            "AutoRemove": True,
            "CapDrop": ["ALL"],
            "GroupAdd": [str(gid) for gid in groups],
            "LogConfig": {"Type": "none"},
            "Memory": program.memory_bytes,
            "MemorySwap": program.memory_bytes,
            "Mounts": _mounts(program, uid, top),
            "NetworkMode": "none",
            "SecurityOpt": ["no-new-privileges"],
        },
    }


def _mounts(program: Program, uid: int, top: Path) -> list[dict[str, Any]]:
    folder = own(Path(), program.name)
    writable = {f"/{root.GROUP_DIR}": Path(root.GROUP_DIR), str(_INSIDE): folder}
    read_only = {f"/{root.PAGES}": folder / root.PAGES, "/etc/hosts": folder / _HOSTS}
    for number, path in enumerate(root.outermost([*(() if program.image else root.SYSTEM), *program.reads])):
        if root.is_private(path):
            read_only[str(path)] = folder / f"read-{number}"
            root.copy_as_public(path, top / read_only[str(path)])
        elif not (path in root.SYSTEM and path.is_symlink()):
            read_only[str(path)] = path.resolve()  # a restore cannot mount a link
    for target, name in program.mounts.items():
        writable[target] = Path(root.GROUP_DIR, program.name, name)
        if not (source := top / writable[target]).exists():
            source.mkdir(parents=True)
            os.chown(source, uid, uid)
    return [
        {"Type": "bind", "Source": str(source), "Target": target, "ReadOnly": target in read_only}
        for target, source in (writable | read_only).items()
    ]
