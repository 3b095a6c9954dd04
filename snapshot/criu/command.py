"""Runs CRIU. Both calls are made by a thread that is already in the group's network."""

import os
import select
import shutil
import signal
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from gridfork.errors import CapacityError, EngineError, GridforkError, SetupError
from gridfork.snapshot.criu import install, namespaces

_TIMEOUT_S = 300
_ATTEMPTS = 4
_OPTIONS = (
    "--no-default-config",  # /etc/criu belongs to other users of CRIU
    "--tcp-established",  # a program's processes may talk over loopback
    "--network-lock=skip",  # nothing outside can reach that network
    "--file-locks",  # every holder of a lock is in the group
    "--manage-cgroups=ignore",  # each copy is given control groups of its own
    "--file-validation=filesize",  # the manifest checks files, without parsing each library
    "--log-file=criu.log",
)
# Tells us, through CRIU's standard streams, that the images are written, and keeps the tree still until we answer.
_PAUSE = (
    '#!/bin/sh\n[ "$CRTOOLS_SCRIPT_ACTION" != post-dump ] || { echo >/proc/$PPID/fd/1; read -r _ </proc/$PPID/fd/0; }\n'
)


def program() -> Path:
    if found := install.installed():
        return found
    raise SetupError(f"CRIU {install.VERSION} is not installed: run `gridfork setup`")


def note(topic: str) -> Path:
    """A file for something found out about this machine, which holds until it boots again."""
    return program().with_name(f"{topic}-{boot_id()}")


def boot_id() -> str:
    return Path("/proc/sys/kernel/random/boot_id").read_text().strip()


def write_script(path: Path, text: str) -> None:
    # Written by another process: a fork of ours could still hold it open for writing, and then it would not run.
    subprocess.run(["/bin/sh", "-c", 'printf %s "$1" >"$0" && chmod 700 "$0"', path, text], check=True)


def dump(init: int, images: Path, mounts: list[str], work: Path, while_still: Callable[[], None]) -> None:
    """Save the tree of `init` to the new folder `images`, and call `while_still` before it goes on."""
    pause = work / "pause"
    options = [
        f"--tree={init}",
        "--leave-running",
        "--ghost-limit=1G",  # a deleted file that is still open or mapped goes into the images
        f"--action-script={pause}",
        *(f"--ext-mount-map={path}:m{index}" for index, path in enumerate(mounts)),
    ]
    write_script(pause, _PAUSE)

    def attempt() -> None:
        images.mkdir()
        with _running("dump", images, work, options) as criu:
            assert criu.stdin and criu.stdout
            # Not a plain read, since the helpers of a killed CRIU hold its output open.
            if (output := criu.stdout.fileno()) in _ready(criu, output) and criu.stdout.readline():
                while_still()
                criu.stdin.write(b"\n")

    insist(attempt, images)


def insist(attempt: Callable[[], None], images: Path) -> None:
    """Repeat a dump to `images` if a delayed ACK emptied a TCP queue as CRIU read it: the network is not locked."""
    for attempts_left in reversed(range(_ATTEMPTS)):
        try:
            return attempt()
        except EngineError as error:
            if not attempts_left or "libsoccr_save" not in str(error):
                raise
            shutil.rmtree(images, ignore_errors=True)
    return None


def restore(images: Path, root: Path, mounts: list[str], work: Path) -> None:
    """Restore a tree on the mount `root`, as a child of the calling thread."""
    options = [
        f"--root={root}",
        "--restore-detached",
        "--restore-sibling",  # the controller can then wait for its end
        *(f"--ext-mount-map=m{index}:{root}{path}" for index, path in enumerate(mounts)),
    ]
    with _running("restore", images, work, options):
        pass


@contextmanager
def _running(action: str, images: Path, work: Path, options: list[str]) -> Iterator[subprocess.Popen[bytes]]:
    with subprocess.Popen(
        [program(), action, f"--images-dir={images}", f"--work-dir={work}", *_OPTIONS, *options],
        bufsize=0,  # the answer to the pause must not wait in a buffer
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env={"PATH": "/usr/sbin:/usr/bin:/sbin:/bin", "CRIU_KDAT": str(note("kernel"))},
        start_new_session=True,  # Ctrl-C must not stop it halfway through a process
    ) as criu:
        yield criu
        _await_end(criu, action)
        assert criu.stderr
        os.set_blocking(criu.stderr.fileno(), False)  # a half-restored process, in its own session, may hold it open
        complaint = criu.stderr.read() or b""
    if criu.returncode:
        log = work / "criu.log"
        output = log.read_bytes() if log.exists() else complaint
        raise failure(f"CRIU's {action} failed with status {criu.returncode}", output)


def _ready(criu: subprocess.Popen[bytes], *files: int) -> set[int]:
    """Waits until CRIU ends or one of these files can be read, and gives the ready descriptors: none after too long."""
    handle, events = namespaces.pidfd(criu.pid), select.poll()
    try:
        for each in (handle, *files):
            events.register(each)
        return {each for each, _ in events.poll(_TIMEOUT_S * 1000)}
    finally:
        os.close(handle)


def _await_end(criu: subprocess.Popen[bytes], action: str) -> None:
    """A CRIU that is killed leaves helpers that wait for it for ever, and hold its output open."""
    status = os.waitid(os.P_PID, criu.pid, os.WEXITED | os.WNOWAIT) if _ready(criu) else None
    if status is None or status.si_status:
        os.killpg(criu.pid, signal.SIGKILL)
    if status is None:
        raise EngineError(f"CRIU's {action} did not end in {_TIMEOUT_S} s")


def failure(summary: str, log: bytes) -> GridforkError:
    """An error that quotes the lines of CRIU's log that matter."""
    lines = log.decode(errors="replace").splitlines()
    errors = [line for line in lines if "Error" in line and "RLIMIT_NOFILE" not in line]  # that one is harmless
    quote = "\n".join(errors[:10] or lines[-10:])
    return (CapacityError if "No space left on device" in quote else EngineError)(f"{summary}:\n{quote}")
