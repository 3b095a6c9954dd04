"""What every engine must do, and proof that these tests notice an engine that does not."""

import os
import pickle
import shutil
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from gridfork.errors import CapacityError, EngineError, InputError
from gridfork.snapshot import engines, runs
from gridfork.snapshot.engine import Plan, Program


@pytest.fixture(params=engines.NAMES)
def engine(request, working):
    return working(request.param)


@pytest.fixture(params=[name for name in engines.NAMES if name != "replay"])
def freezer(request, working):
    return working(request.param)


def test_a_program_gets_its_folder_and_environment_but_not_ours(engine, toys, monkeypatch):
    monkeypatch.setenv("SECRET", "ours")
    text = "two\nlines, 'quoted' $HOME `é`"
    group = toys.start(engine, toys.program(env={"TEXT": text}))
    assert toys.ask(group, "os.environ['TEXT'], os.environ.get('SECRET')") == (text, None)
    toys.ask(group, "(GROUP / 'a/note').write_text('hello')")
    assert (group.folder / "a/note").read_text() == "hello"
    assert group.private_bytes() > 8 << 20


def test_ended_names_programs_that_exit_or_never_start(engine, toys):
    plan = Plan((Program("stays", ("sleep", "600")), Program("exits", ("true",)), Program("absent", ("no-such",))))
    with closing(engine.start(plan)) as group:
        toys.until(lambda: len(group.ended()) > 1)
        assert group.ended() == {"exits", "absent"}
        assert "no-such" in (group.folder / "absent/output.log").read_text()


def test_pipes_join_programs(engine, toys):
    group = toys.start(engine, toys.program("a"), toys.program("b"), pipes={"p": ("a", "b")})
    toys.ask(group, "os.write(pipes['p'], b'hello')")
    assert toys.ask(group, "os.read(pipes['p'], 9)", "b") == b"hello"


@pytest.mark.parametrize(
    ("plan", "named"),
    [
        (Plan((Program("../up", ("true",)),)), "../up"),
        (Plan((Program("pipes", ("true",)),)), "pipes"),
        (Plan((Program("a", ("true",)),) * 2), "'a' is taken"),
        (Plan((Program("a", ("true",), files={"../up": b""}),)), "../up"),
        (Plan((Program("a", ("true",), reads=(Path("/no/such"),)),)), "/no/such"),
        (Plan((Program("a", ("true",)),), {"p": ("a", "ghost")}), "ghost"),
    ],
)
def test_a_wrong_plan_is_refused(engine, plan, named):
    with pytest.raises(InputError, match=named):
        engine.start(plan)


def test_a_start_is_refused_when_memory_is_short(engine, toys, monkeypatch):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=100 << 20))
    with pytest.raises(CapacityError, match="100 MB are free"):
        toys.start(engine)


def _held():
    cgroups = set(Path("/sys/fs/cgroup").glob("**/gridfork-*"))
    return psutil.Process().num_fds(), psutil.Process().children(), Path("/proc/self/mountinfo").read_text(), cgroups


def test_close_leaves_nothing(engine, toys, home):
    *before, _ = _held()
    groups = [toys.start(engine, toys.program(env={"MARK": home.name}))]
    if engine.freezes:
        groups.append(toys.restore(engine, toys.freeze(groups[0])))
    assert len(toys.marked(home.name)) == 2 * len(groups)
    names = {f"gridfork-{run.name}" for run in home.glob("runs/*")}
    for group in groups * 2:
        group.close()
    *after, cgroups = _held()
    assert not toys.marked(home.name), "processes are left"
    assert after == before
    assert not names & {path.name for path in cgroups}
    assert not any(group.folder.exists() for group in groups)


CONTROLLER = """
import os, pickle, sys
from pathlib import Path
from gridfork.snapshot.engines import choose
engine = choose(sys.argv[1]).engine
groups = [engine.start(pickle.load(sys.stdin.buffer)), *(engine.restore(Path(path)) for path in sys.argv[2:])]
if os.fork():  # a worker, which outlives the controller
    print('forked', flush=True)
os.read(0, 1)
"""


def test_groups_die_with_their_controller_and_a_sweep_spares_the_living(engine, toys, home):
    program = toys.program(env={"MARK": home.name})
    ours = toys.start(engine, program)
    frozen = [toys.freeze(ours)] if engine.freezes else []
    with subprocess.Popen(
        [sys.executable, "-c", CONTROLLER, engine.name, *frozen], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as controller:
        controller.stdin.write(pickle.dumps(Plan((program,))))
        controller.stdin.flush()
        assert controller.stdout.readline() == b"forked\n"
        toys.until(lambda: len(toys.marked(home.name)) == 2 * (2 + len(frozen)))
        controller.kill()
        toys.until(lambda: len(toys.marked(home.name)) == 2)
        runs.sweep()
    assert [ours.folder.is_relative_to(run) for run in home.glob("runs/*")] == [True]
    assert toys.ask(ours, "add(1)") == 1


def test_a_copy_starts_where_the_original_stood(freezer, toys):
    group = toys.start(freezer)
    toys.ask(group, "live(1), Path('/tmp/note').write_text('kept')")
    before, frozen = toys.ask(group, "state()"), toys.freeze(group)
    toys.ask(group, "live(2)")
    copy = toys.restore(freezer, frozen)
    assert toys.ask(copy, "state()") == before, "the copy differs"
    assert toys.ask(copy, "Path('/tmp/note').read_text()") == "kept"
    toys.ask(copy, "live(2)")
    assert toys.ask(copy, "state()") == toys.ask(group, "state()")
    assert not copy.ended()


def test_copies_share_nothing(freezer, toys):
    group = toys.start(freezer)
    toys.ask(group, "live(1)")
    before, frozen = toys.ask(group, "state()"), toys.freeze(group)
    with ThreadPoolExecutor() as pool:
        sibling, *changed = pool.map(lambda _: toys.restore(freezer, frozen), range(4))
    for seed, copy in enumerate(changed, 2):
        toys.ask(copy, f"live({seed}), Path('diary').write_text('changed'), Path('/tmp/note').touch()")
    for other in (group, sibling, toys.restore(freezer, frozen)):
        assert toys.ask(other, "state(), Path('/tmp/note').exists()") == (before, False), "a change leaked"
    assert all(value != before[key] for key, value in toys.ask(changed[0], "state()").items())


def test_a_copy_has_pipes_of_its_own_with_their_unread_bytes(freezer, toys):
    group = toys.start(freezer, toys.program("a"), toys.program("b"), pipes={"p": ("a", "b")})
    toys.ask(group, "os.write(pipes['p'], b'old ')")
    copy = toys.restore(freezer, toys.freeze(group))
    toys.ask(copy, "os.write(pipes['p'], b'new')")
    assert [toys.ask(each, "os.read(pipes['p'], 99)", "b") for each in (group, copy)] == [b"old ", b"old new"]


def test_a_copy_of_a_copy_outlives_its_frozen_folders(freezer, toys):
    original = toys.start(freezer)
    group = toys.start(freezer)
    for seed in range(3):
        frozen = toys.freeze(group)
        group.close()
        group = toys.restore(freezer, frozen.rename(frozen.with_name("renamed")))
        shutil.rmtree(frozen.parent)
        assert toys.ask(group, f"live({seed}), state()") == toys.ask(original, f"live({seed}), state()")


def test_a_program_that_had_ended_stays_so(freezer, toys):
    group = toys.start(freezer, toys.program("a"), toys.program("b"))
    assert toys.ask(group, "os._exit(1)", "b") == "died"
    toys.until(group.ended)
    assert toys.restore(freezer, toys.freeze(group)).ended() == {"b"}


def test_freeze_waits_for_a_connection_to_close(freezer, toys):
    group = toys.start(freezer)
    with toys.connect(group) as channel:
        channel.sendall(b"1\n")
        channel.recv(9)
        channel.sendall(b"__import__('time').sleep(0.3)\n")
        channel.shutdown(socket.SHUT_WR)
        frozen = toys.freeze(group)
    assert toys.ask(toys.restore(freezer, frozen), "add(1)") == 1


@pytest.mark.parametrize("damage", [Path.unlink, lambda path: os.truncate(path, path.stat().st_size // 2)])
def test_any_damaged_file_is_an_error(freezer, toys, home, damage):
    frozen = toys.freeze(toys.start(freezer))
    files = [path for path in frozen.rglob("*") if not path.is_symlink() and path.is_file() and path.stat().st_size]
    assert len(files) > 3
    for path in files:
        path.rename(home / "intact")  # it may be a hard link, which the running group shares
        shutil.copy(home / "intact", path)
        damage(path)
        with pytest.raises(EngineError, match=path.name):
            toys.restore(freezer, frozen)
        (home / "intact").rename(path)
    assert toys.ask(toys.restore(freezer, frozen), "add(1)") == 1


@pytest.mark.parametrize("expose", [lambda path: path.chmod(0o770), lambda path: os.chown(path, 12345, -1)])
def test_a_folder_that_others_could_write_is_refused(freezer, toys, expose):
    frozen = toys.freeze(toys.start(freezer))
    expose(frozen)
    with pytest.raises(EngineError, match="other users"):
        toys.restore(freezer, frozen)


@pytest.mark.parametrize("restored", [False, True])
def test_programs_are_contained(freezer, toys, tmp_path, restored):
    shown, private, hidden = tmp_path / "shown", tmp_path / "private", tmp_path / "hidden"
    for path, mode in ((shown, 0o666), (private, 0o600), (hidden, 0o666)):
        path.write_text(path.name)
        path.chmod(mode)
    program = toys.program(reads=(shown, private), memory_bytes=64 << 20)
    group = toys.start(freezer, program, toys.program("b"), pipes={"p": ("b",)})
    if restored:
        group = toys.restore(freezer, toys.freeze(group))
    assert len({0, toys.ask(group, "os.getuid()"), toys.ask(group, "os.getuid()", "b")}) == 3
    boxed = freezer.name == "docker"  # it mounts even copies, and its first process has the program's user
    for expression, answer in {
        f"open('{shown}').read(), open('{private}').read()": ("shown", "private"),
        f"open('{shown}', 'w')": "OSError",
        f"open('{private}', 'w')": "OSError" if boxed else "PermissionError",
        f"open('{hidden}')": "FileNotFoundError",
        "open('/new', 'w')": "PermissionError",
        "open(GROUP / 'b/diary')": "PermissionError",
        "open(GROUP / 'pipes/p', 'r+b', 0)": "PermissionError",
        "[name for _, name in socket.if_nameindex()]": ["lo"],
        "sum(name.isdigit() for name in os.listdir('/proc'))": 3 if boxed else 2,
        "'NoNewPrivs:\\t1' in open('/proc/self/status').read()": True,
        "len(b'x' * (16 << 20))": 16 << 20,
    }.items():
        assert toys.ask(group, expression) == answer, expression
    toys.freeze(group)  # the caps are in force by then
    assert toys.ask(group, "len(b'x' * (200 << 20))") == "died" or psutil.swap_memory().total


def test_a_programs_links_are_not_followed(freezer, toys, tmp_path):
    (tmp_path / "ours").write_text("ours")
    group = toys.start(freezer)
    toys.ask(group, f"os.symlink('{tmp_path}', 'folder'), os.symlink('{tmp_path}/ours', 'file')")
    copy = toys.restore(freezer, toys.freeze(group))
    assert toys.ask(copy, "os.readlink('folder'), os.path.exists('file')") == (str(tmp_path), False)
    assert (tmp_path / "ours").stat().st_uid == os.getuid()


class Defective:
    """A real engine with one thing wrong."""

    def __init__(self, engine):
        self.freezes, self.start, self._restore = engine.freezes, engine.start, engine.restore
        self._copies = []


class SharesAFile(Defective):
    def restore(self, frozen):
        self._copies.append(copy := self._restore(frozen))
        if copy is not self._copies[0]:
            (copy.folder / "a/diary").unlink()
            (copy.folder / "a/diary").hardlink_to(self._copies[0].folder / "a/diary")
        return copy


class LosesAFile(Defective):
    def restore(self, frozen):
        copy = self._restore(frozen)
        os.truncate(copy.folder / "a/diary", 0)
        return copy


@pytest.mark.parametrize(
    ("defect", "test", "complaint"),
    [
        (SharesAFile, test_copies_share_nothing, "a change leaked"),
        (LosesAFile, test_a_copy_starts_where_the_original_stood, "the copy differs"),
    ],
)
def test_the_contract_rejects_a_planted_defect(freezer, toys, defect, test, complaint):
    with pytest.raises(AssertionError, match=complaint):
        test(defect(freezer), toys)


def test_the_contract_rejects_a_close_that_ends_nothing(working, toys, home):
    def start(plan):
        group = toys.start(working("replay"), *plan.programs)
        return SimpleNamespace(folder=group.folder, close=lambda: None)

    with pytest.raises(AssertionError, match="processes are left"):
        test_close_leaves_nothing(SimpleNamespace(start=start, freezes=False), toys, home)
