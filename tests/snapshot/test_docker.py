"""What the docker engine does beyond the contract: images, the choice of a daemon, and the private one's life."""

import os
import shutil
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import daemons
import psutil
import pytest

from gridfork.errors import EngineError, InputError
from gridfork.files import folders
from gridfork.snapshot import engines, runs
from gridfork.snapshot.criu import command, probe
from gridfork.snapshot.docker import client
from gridfork.snapshot.engine import Plan, Program

SHELL = Program(
    "shell",
    ("argument",),
    env={"ADDED": "added"},
    files={"settings": b"set\n"},
    image="toy:latest",
    mounts={"/work/settings": "settings", "/work/log": "log"},
)
PLAN = Plan((SHELL,), {"in": ("shell",)})


def build(address, version):
    texts = {
        "/entry": '#!/bin/sh\nwhile read -r line; do eval "$line"; echo .; done <>"$GROUP_DIR/pipes/in"\n',
        **dict.fromkeys(("/work/state", "/work/old/file", "/volume/state", "/volume/old", "/version"), f"{version}\n"),
    }
    changes = ['ENTRYPOINT ["/entry"]', "WORKDIR /work", "VOLUME /volume", "ENV OWN=own"]
    daemons.build(address, "toy", programs=("cat", "ln", "mkdir", "mv", "rm"), texts=texts, changes=changes)


@pytest.fixture
def theirs(working):
    working("docker")
    with daemons.users_daemon() as address:
        build(address, 1)
        yield address


@pytest.fixture
def tell(toys):
    def tell(group, line):
        log = group.folder / "shell/output.log"
        start = log.stat().st_size
        (group.folder / "pipes/in").write_text(f"{line}\n")
        toys.until(lambda: log.read_text()[start:].endswith(".\n"))
        return " ".join(log.read_text()[start:-2].split())

    return tell


def test_an_image_is_copied_from_a_daemon_that_cannot_checkpoint_and_branches_with_its_files(theirs, toys, tell):
    engine = engines.choose("auto", images=True).engine
    assert engine.name == "docker" and engine.private
    with pytest.raises(InputError, match="'absent:1'"):
        engine.start(Plan((Program("a", (), image="absent:1"),)))
    with closing(engine.start(PLAN)) as group:
        assert tell(group, "echo $1 $OWN $ADDED $PWD; cat settings") == "argument own added /work set"
        assert "Permission denied" in tell(group, "echo 2 >/version")
        assert not tell(
            group, "echo a >>state; echo b >>/volume/state; echo c >log/new; rm -r old /volume/old; mkdir old"
        )
        frozen = toys.freeze(group)
        tell(group, "echo later >state; echo later >/volume/state")
    build(theirs, 2)
    with closing(engine.start(PLAN)) as newer:
        assert tell(newer, "cat /version") == "2"
    copy = toys.restore(engine, frozen)
    assert (
        tell(copy, "cat /version state /volume/state log/new; echo old/* /volume/*")
        == "1 1 a 1 b c old/* /volume/state"
    )
    assert (copy.folder / "shell/log/new").read_text() == "c\n"

    assert not tell(copy, 'mv "$HOME/log" "$HOME/moved"; ln -s "' + str(theirs.parent) + '" "$HOME/log"')
    with pytest.raises(EngineError, match="log is to be mounted, but has become a link"):
        toys.restore(engine, toys.freeze(copy))
    copy.close()


_LOOPBACK = """
import socket
door = socket.create_server(("localhost", 0))
print("ready", flush=True)
open("../pipes/in", "r+b", 0).readline()
socket.create_connection(("localhost", door.getsockname()[1]))
print("alive")
"""


def test_a_restored_container_reaches_localhost(working):
    python = (str(Path(sys.executable).resolve()), "-ISc", _LOOPBACK)
    probe.prove(working("docker"), Program("echo", python, reads=(Path(sys.base_prefix),)), "loopback", cached=False)


def test_a_daemon_that_can_checkpoint_is_used_and_left_without_containers(theirs, toys, tell, home):
    flags = '[[ " $* " =~ " "(checkpoint|restore)" " ]] && set -- "${@:1:$#-1}" --tcp-established --file-locks "${!#}"'
    command.write_script(theirs.with_name("bin") / "runc", f'#!/bin/bash\n{flags}\nexec "$GRIDFORK_RUNC" "$@"\n')
    engine = engines.choose("docker").engine
    assert engine.address == theirs
    with closing(engine.start(PLAN)) as group:
        tell(group, "kept=memory; echo file >state")
        frozen = toys.freeze(group)
    with closing(engine.restore(frozen)) as copy:
        assert tell(copy, "echo $kept; cat state") == "memory file"
    with client.connected(theirs) as api:
        assert not api.containers(all=True)
        assert not api.volumes()["Volumes"]


CONTROLLER = """
import sys
from gridfork.snapshot.engine import Plan, Program
from gridfork.snapshot.engines import choose
engine = choose("docker").engine
group = engine.start(Plan((Program("a", ("sleep", "600"), env={"MARK": sys.argv[1]}),)))
with group._paused():  # as in a freeze: it cannot see its lifeline end
    print("paused", flush=True)
    input()
"""


@pytest.mark.parametrize("shared", [True, False])
def test_nothing_survives_a_controller_that_is_killed_in_a_freeze(working, toys, home, tmp_path, shared):
    engine = working("docker")
    cache = folders.cache() if shared else tmp_path
    if not shared:
        # As on a fresh machine, where CRIU first looks at the kernel from inside the daemon's namespaces.
        built = command.program().parent
        shutil.copytree(built, tmp_path / built.name, ignore=shutil.ignore_patterns(command.note("*").name))
    with subprocess.Popen(
        [sys.executable, "-c", CONTROLLER, home.name],
        env={**os.environ, "GRIDFORK_CACHE": str(cache)},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    ) as controller:
        assert controller.stdout.readline() == b"paused\n"
        (program,) = toys.marked(home.name)
        keeper = next(each for each in program.parents() if each.name() == "unshare")
        started = keeper.children(recursive=True)
        assert "dockerd" in map(psutil.Process.name, started)
        (run,) = home.glob("runs/*")
        controller.kill()
    if not shared:
        daemons.await_end(cache / "docker")
        assert not any(map(psutil.Process.is_running, started))
        assert str(cache) not in Path("/proc/self/mountinfo").read_text()
    runs.sweep()
    assert not toys.marked(home.name)
    with engine.connected() as api:
        assert not api.containers(all=True, filters={"label": f"{client.LABEL}={run}"})


def test_only_docker_runs_an_image():
    with pytest.raises(InputError, match="only docker"):
        engines.choose("replay", images=True)
