"""The `criu` engine: one process tree in namespaces of its own."""

import errno
import functools
import hashlib
import os
import platform
import shutil
import signal
import subprocess
import threading
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from pathlib import Path

from gridfork.errors import CapacityError, EngineError
from gridfork.snapshot import capacity, cgroups, layout
from gridfork.snapshot.criu import command, frozen, install, mapping, namespaces, root, tree
from gridfork.snapshot.criu.frozen import Manifest, Member
from gridfork.snapshot.engine import Group, Plan
from gridfork.snapshot.runs import Run

_FORMAT = 1


class CriuEngine:
    """Contains programs, freezes them and restores them. With `mapped` off, a restore reads every page."""

    name = "criu"
    freezes = True

    def __init__(self, mapped: bool = True) -> None:
        self._mapped = mapped

    def fingerprint(self) -> str:
        return _fingerprint()

    def start(self, plan: Plan) -> Group:
        layout.check(plan)
        size = capacity.PROGRAM_BYTES * len(plan.programs)
        with _explained("start the programs"), capacity.admitted(size), _new_group(self._mapped) as group:
            namespaces.in_thread(lambda: group.start(plan))
            group.confine().result()
        return group

    def restore(self, folder: Path, /) -> Group:
        with _explained(f"restore {folder}"), frozen.opened(folder) as source:
            manifest = Manifest.read(source)
            if manifest.fingerprint != _fingerprint():
                raise EngineError("it was frozen with another CPU, kernel, C library or CRIU")
            frozen.compare(frozen.sizes(source / frozen.IMAGES), manifest.images)
            frozen.compare(frozen.stamps(manifest.borrowed), manifest.borrowed)
            size = sum(manifest.images.values()) + capacity.PROGRAM_BYTES * len(manifest.members)
            with capacity.admitted(size), _new_group(self._mapped) as group:
                namespaces.in_thread(lambda: group.restore(source, manifest))
                group.confine()  # not awaited: the kernel takes an RCU grace period to move a process
        return group


class _Group:
    def __init__(self, mapped: bool) -> None:
        self._mapped = mapped
        self._run = Run()
        self._root = self._run.path / frozen.ROOT
        self.folder = self._root / root.GROUP_DIR
        self._members: list[Member] = []
        self._mounts: list[str] = []
        self._init = 0
        self._started: subprocess.Popen[bytes] | None = None
        self._confined: Future[None] | None = None
        self._lock = threading.Lock()

    def start(self, plan: Plan) -> None:
        namespaces.isolate(namespaces.PID | namespaces.IPC)
        self._mounts = root.build(plan, self._root)
        self._furnish()
        namespaces.enter(self._root)
        self._started = subprocess.Popen(
            ["/bin/sh", f"/{root.INIT}"],
            env={"PATH": "/usr/local/bin:/usr/bin:/bin"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
        self._init = self._started.pid
        assert self._started.stdout
        with self._started.stdout as output:
            pids = output.read().split()
        if len(pids) != len(plan.programs) or not all(map(bytes.isdigit, pids)):
            raise EngineError(b" ".join(pids).decode(errors="replace"))
        for program, pid in zip(plan.programs, pids, strict=True):
            self._members.append(Member(program.name, int(pid), program.memory_bytes, program.mappable))

    def restore(self, source: Path, manifest: Manifest) -> None:
        self._members, self._mounts = manifest.members, manifest.mounts
        frozen.compare(frozen.copy(source / frozen.ROOT, self._root), manifest.files)
        namespaces.isolate()
        self._furnish()
        try:
            command.restore(source / frozen.IMAGES, self._root, self._mounts, self._run.path)
        finally:
            self._init = next(iter(tree.children(Path("/proc/thread-self"))), 0)

    def _furnish(self) -> None:
        self._run.hold(self._root / root.LIFELINE)
        namespaces.bind(self._root, self._root, writable=True)
        for path in self._mounts:
            namespaces.bind(Path(path), Path(f"{self._root}{path}"))

    def confine(self) -> Future[None]:
        """Begin to apply the memory caps. A group that cannot have them is killed."""

        def apply() -> None:
            try:
                files = cgroups.create(self._run.path, {member.name: member.memory_bytes for member in self._members})
                tree.confine(self._init, dict(enumerate(files.values(), root.FIRST_UID)))
            except BaseException:
                os.kill(self._init, signal.SIGKILL)
                raise

        pool = ThreadPoolExecutor(1)
        self._confined = pool.submit(apply)
        pool.shutdown(wait=False)
        return self._confined

    def ended(self) -> frozenset[str]:
        if self._confined and self._confined.done():
            with _explained("cap the programs' memory"):
                self._confined.result()
        proc = Path(f"/proc/{self._init}/root/proc")
        return frozenset(member.name for member in self._members if not tree.describe(proc / str(member.pid)))

    def private_bytes(self) -> int:
        return sum(process.anonymous_bytes for process in tree.processes(self._init))

    def freeze(self, target: Path) -> None:
        with self._lock, _explained(f"freeze to {target}"):
            if not self._init or not self._confined:
                raise EngineError("the group is closed")
            if target.exists():
                raise EngineError("it exists already")
            self._confined.result()
            tree.await_hang_up(self._init)
            draft = self._run.path / "frozen"  # in the run's folder, so that a sweep finds it if we die
            try:
                draft.mkdir(mode=0o700)
                namespaces.in_thread(lambda: self._dump(draft))
                draft.rename(target)
            finally:
                shutil.rmtree(draft, ignore_errors=True)

    def _dump(self, draft: Path) -> None:
        images, copy = draft / frozen.IMAGES, draft / frozen.ROOT
        files: dict[str, int] = {}
        mappable: dict[int, str] = {}

        def while_still() -> None:
            files.update(frozen.copy(self._root, copy))
            for process in tree.processes(self._init):
                mappable[process.inner_pid] = self._members[process.uid - root.FIRST_UID].mappable

        namespaces.join(self._init)
        command.dump(self._init, images, self._mounts, self._run.path, while_still)
        mapping.convert(images, copy, tree.root_mount(self._init), mappable if self._mapped else {})
        files = {name: size for name, size in files.items() if not name.startswith(f"{root.PAGES}/")}
        files |= {f"{root.PAGES}/{name}": size for name, size in frozen.sizes(copy / root.PAGES).items()}
        mounted = tuple(f"{path}/" for path in self._mounts)
        borrowed = frozen.stamps(
            name for name in mapping.Files(images).names.values() if f"{name}/".startswith(mounted)
        )
        Manifest(_fingerprint(), self._members, self._mounts, frozen.sizes(images), files, borrowed).write(draft)

    def close(self) -> None:
        with self._lock:
            if self._confined:
                wait([self._confined])
            if self._init:
                os.kill(self._init, signal.SIGKILL)  # the first process takes its whole namespace with it
                self._started.wait() if self._started else os.waitpid(self._init, 0)
                self._init = 0
            self._run.close()


@contextmanager
def _new_group(mapped: bool) -> Iterator[_Group]:
    """A group that is closed again unless it comes up."""
    with ExitStack() as stack:
        group = _Group(mapped)
        stack.callback(group.close)
        yield group
        stack.pop_all()


@contextmanager
def _explained(task: str) -> Iterator[None]:
    try:
        yield
    except (OSError, EngineError) as error:
        full = isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)
        raise (CapacityError if full else EngineError)(f"cannot {task}: {error}") from error


@functools.cache
def _fingerprint() -> str:
    with Path("/proc/cpuinfo").open() as cpus:
        features = next((line for line in cpus if line.startswith(("flags", "Features"))), "")
    system = platform.uname()
    parts = (_FORMAT, install.BUILD, system.release, system.version, system.machine, platform.libc_ver(), features)
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]
