"""A private Docker daemon. Processes share it, and it ends by itself when the last of them has gone."""

import fcntl
import os
import shutil
import subprocess
import sys
import threading
import time
from pathlib import Path

from gridfork.errors import EngineError, SetupError
from gridfork.snapshot.criu import command, namespaces
from gridfork.snapshot.docker import client

PACKAGE = "docker.io"
SOCKET, SHORTCUTS = "docker.sock", "shortcuts"

_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
_PATIENCE_S = 60

# The first process of the daemon's namespaces: with its end go all their processes and mounts. Its standard input is
# the file on which users hold shared locks. It keeps its own lock to the end, so nobody joins a stopping daemon.
_KEEPER = """
set -e
mount -n -t tmpfs tmpfs /run  # hides the machine's own Docker and containerd
[ ! -d /etc/docker ] || mount -n -t tmpfs tmpfs /etc/docker
mkdir -p /run/gridfork data/containerd
mount -n --bind . /run/gridfork
mount -n -t tmpfs tmpfs data/containerd  # nothing there outlives a container, and each write to it is synced
exec 3<&0
dockerd --experimental --host=unix:///run/gridfork/docker.sock --data-root="$PWD/data" --storage-driver=overlay2 \\
    --bridge=none --iptables=false --ip-forward=false --ip-masq=false --exec-opt=native.cgroupdriver=cgroupfs \\
    --log-level=warn 3<&- &
daemon=$!
(flock 3 && kill $daemon && sleep 20 && kill -KILL $daemon) &
wait $daemon
"""
# Docker passes a checkpoint through containerd's store, as an archive that it writes, hashes and unpacks again. With
# this in runc's place, CRIU uses the shortcut that bears the container's id, and Docker carries an empty archive.
_RUNC = """#!/bin/bash
shortcut=/run/gridfork/shortcuts/${!#}
if [[ " $* " =~ " "(checkpoint|restore)" " && -d $shortcut ]]; then
    for word; do
        [[ $last != --image-path ]] || : >"$word/$$-$RANDOM"  # containerd refuses an archive that it holds already
        last=$word
    done
    set -- "${@:1:$#-1}" --tcp-established --file-locks --image-path "$shortcut/images" --work-path "$shortcut" "${!#}"
fi
exec "$GRIDFORK_RUNC" "$@"
"""
# runc has CRIU restore into an empty network, and Docker sets none up for a container whose networking is disabled.
_LOOPBACK = f"""#!/bin/sh
[ "$CRTOOLS_SCRIPT_ACTION" != setup-namespaces ] || exec nsenter --target "$CRTOOLS_INIT_PID" --net \\
    "$GRIDFORK_PYTHON" -ISc "import _socket, fcntl; fcntl.ioctl(_socket.socket(), *{namespaces.LOOPBACK_UP})"
"""
_CRIU_OPTIONS = (
    "network-lock skip\nghost-limit 1G\nfile-validation filesize\n"  # the criu engine's, for its reasons
    "action-script /run/gridfork/bin/loopback\n"
)

_lock = threading.Lock()
_joined: dict[Path, int] = {}


def installed() -> bool:
    return all(shutil.which(name, path=_PATH) for name in ("dockerd", "runc"))


def join(folder: Path) -> Path:
    """The socket of the daemon that keeps its data in `folder`. It runs until this process ends, or calls `leave`."""
    from filelock import FileLock

    if not installed():
        raise SetupError("Docker's daemon is not installed: run `gridfork setup`")
    folder.mkdir(mode=0o700, exist_ok=True)
    with _lock, FileLock(folder / "start.lock"):
        if folder not in _joined:
            _joined[folder] = os.open(folder / "users.lock", os.O_CREAT | os.O_RDONLY, 0o600)
            fcntl.flock(_joined[folder], fcntl.LOCK_SH)
        if not client.answers(folder / SOCKET):
            _start(folder)
    return folder / SOCKET


def leave(folder: Path) -> None:
    if folder in _joined:
        os.close(_joined.pop(folder))


def _start(folder: Path) -> None:
    deadline = time.monotonic() + _PATIENCE_S
    with (folder / "daemon.lock").open("w") as running:
        # A daemon whose starter was killed may still be coming up, and one that crashed may still be going down.
        while not client.answers(folder / SOCKET):
            if _take(running.fileno()):
                namespaces.in_thread(lambda: _launch(folder, running.fileno()))
                break
            _wait(folder, deadline)
    with (folder / "daemon.lock").open("w") as running:
        while not client.answers(folder / SOCKET):
            _wait(folder, 0 if _take(running.fileno()) else deadline)
    with client.connected(folder / SOCKET) as api:
        client.remove_labelled(api, client.LABEL)


def _launch(folder: Path, running: int) -> None:
    for name in ("bin", SHORTCUTS):
        shutil.rmtree(folder / name, ignore_errors=True)
        (folder / name).mkdir()
    (folder / "bin/criu").symlink_to(command.program())
    command.write_script(folder / "bin/runc", _RUNC)
    command.write_script(folder / "bin/loopback", _LOOPBACK)
    (folder / "criu.conf").write_text(_CRIU_OPTIONS)
    # In the machine's own network, a daemon without a bridge would delete the bridge of the user's daemon.
    # Loopback must be up, since CRIU's first look at the kernel connects to it.
    namespaces.isolate_network()
    unshare = ["unshare", "--mount", "--propagation=slave", "--pid", "--fork", "--kill-child", "--mount-proc"]
    with (folder / "users.lock").open() as users, (folder / "daemon.log").open("w") as log:
        subprocess.run(
            ["setsid", "--fork", *unshare, "sh", "-c", _KEEPER],
            cwd=folder,
            env={
                "PATH": f"/run/gridfork/bin:{_PATH}",
                "GRIDFORK_RUNC": str(shutil.which("runc", path=_PATH)),
                "GRIDFORK_PYTHON": str(Path(sys.executable).resolve()),
                "CRIU_CONFIG_FILE": "/run/gridfork/criu.conf",
                "CRIU_KDAT": str(command.note("kernel")),
            },
            stdin=users,
            stdout=log,
            stderr=log,
            pass_fds=[running],
            check=True,
        )


def _take(lock: int) -> bool:
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _wait(folder: Path, deadline: float) -> None:
    if time.monotonic() > deadline:
        log = (folder / "daemon.log").read_text(errors="replace")
        raise EngineError(f"the private Docker daemon did not start:\n{log[-1000:]}")
    time.sleep(0.01)


def _disown() -> None:
    """A forked worker keeps the daemon alive only if it joins too."""
    global _lock
    _lock = threading.Lock()
    for folder in list(_joined):
        leave(folder)


os.register_at_fork(after_in_child=_disown)
