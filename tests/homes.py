"""Stores of a test's own, the command line on them, and what is left behind in them."""

import json
import os
import secrets
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
from games import WARM

from gridfork.files import folders

GRIDFORK = (sys.executable, "-m", "gridfork")


def command(*words, stdin=None):
    return subprocess.run([*GRIDFORK, *map(str, words)], input=stdin, capture_output=True, text=True)


def answer(*words, stdin=None):
    done = command(*words, "--json", stdin=stdin)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def folder(game):
    return folders.home() / "games" / game


def copy(source, until=WARM, **changes):
    """A new game in the present home: the record in `source` up to a timeslot, and its snapshot at WARM."""
    source, target = Path(source), folder(f"copy-{secrets.token_hex(4)}")
    target.parent.mkdir(mode=0o700, exist_ok=True)
    (target / "snapshots").mkdir(parents=True)
    target.chmod(0o700)
    linked = ["--link"] * (source.stat().st_dev == target.stat().st_dev)
    subprocess.run(["cp", "-a", *linked, *source.glob(f"snapshots/{WARM}-*"), target / "snapshots"], check=True)
    header = json.loads((source / "game.json").read_text())
    header["scenario"] |= changes
    (target / "game.json").write_text(json.dumps(header))
    (target / "boot.xml").write_bytes((source / "boot.xml").read_bytes())
    lines = (source / "timeslots.jsonl").read_bytes().splitlines(keepends=True)
    (target / "timeslots.jsonl").write_bytes(b"".join(lines[: until - 359]))
    return target.name


def truncate(path):
    """Cuts a file in half, and spares the snapshots that share it."""
    with path.open("rb") as file:
        half = file.read(min(path.stat().st_size // 2, 4096))
    status = path.stat()
    path.unlink()
    path.write_bytes(half)
    os.chown(path, status.st_uid, status.st_gid)


def processes():
    """Every process that works in a run folder of the present home, whoever its parent is by now."""
    mark, found = "/".join(folders.home().parts[-2:]) + "/runs/", []
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            root = Path(f"/proc/{process.pid}/mountinfo").read_text()
            if mark in root or mark in process.cwd():
                found.append(process)
    return found


def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.005)


def assert_nothing_left():
    assert not processes()
    assert not list(folders.home().glob("runs/*"))
    assert not list(folders.home().glob("games/.*"))


def on_small_disk(size_mb, place, function, *arguments):
    """Calls a test module's function in another process, whose home is on a tmpfs that no other process sees."""
    call = f"import runpy; runpy.run_path({function.__code__.co_filename!r})[{function.__name__!r}](*{arguments!r})"
    script = f'mount -t tmpfs -o size={size_mb}m small "$1" && exec "$2" -c "$3"'
    environment = {
        "GRIDFORK_HOME": str(place / secrets.token_hex(4) / "home"),
        "PYTHONPATH": os.pathsep.join(sys.path),
    }
    words = ["unshare", "--mount", "sh", "-c", script, "sh", place, sys.executable, call]
    assert subprocess.run(words, env=os.environ | environment).returncode == 0, "its output is above"


def fill_disk(leave_bytes=0):
    """Gives the file that takes the room."""
    path = folders.home() / "filler"
    with path.open("ab") as file:
        if (size := psutil.disk_usage(str(path)).free - leave_bytes) > 0:
            os.posix_fallocate(file.fileno(), file.tell(), size)
    return path
