"""The `criu` engine: one process tree in namespaces of its own."""

import logging
import os
import signal
import subprocess
import threading
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from gridfork.errors import CapacityError, EngineError
from gridfork.snapshot import capacity, cgroups, layout
from gridfork.snapshot.criu import command, frozen, mapping, namespaces, root, starts, tree
from gridfork.snapshot.criu.frozen import Manifest, Member
from gridfork.snapshot.engine import Group, Plan
from gridfork.snapshot.runs import Run


class CriuEngine:
    """Contains programs, freezes them and restores them. With `mapped` off, a restore reads every page."""

    name = "criu"
    freezes = True

    def __init__(self, mapped: bool = True) -> None:
        self._mapped = mapped

    def fingerprint(self) -> str:
        return frozen.fingerprint()

    def start(self, plan: Plan) -> Group:
        layout.check(plan)
        if folder := starts.place(plan):
            try:
                with ExitStack() as stack:
                    group = stack.enter_context(closing(self._waiting(folder, plan)))
                    starts.hand_over(group, plan)
                    stack.pop_all()
            except (CapacityError, EngineError, OSError) as error:  # a plain start may work, or names the cause
                logging.getLogger("gridfork").info("Starting without a kept start-up: %s", error)
            else:
                return group
        return self._start(plan)

    def _waiting(self, folder: Path, plan: Plan) -> Group:
        """A group that waits for its late files: a copy of the one in `folder`, which is made if need be."""
        with suppress(EngineError, FileNotFoundError):
            os.utime(folder)
            return self.restore(folder)
        with starts.locked(), ExitStack() as stack:
            with suppress(EngineError):
                return self.restore(folder)
            starts.make_room(folder)
            group = stack.enter_context(closing(self._start(starts.blank(plan))))
            starts.await_waiting(group, plan)
            # Unmapped, so that a copy's memory is its own, and its snapshots are like any other's.
            group.freeze(folder, mapped=False)
            stack.pop_all()
        return group

    def _start(self, plan: Plan) -> _Group:
        size = capacity.PROGRAM_BYTES * len(plan.programs)
        with frozen.explained("start the programs"), capacity.admitted(size), _new_group(self._mapped) as group:
            namespaces.in_thread(lambda: group.start(plan))
            group.confine().result()
        return group

    def restore(self, folder: Path, /) -> Group:
        with frozen.explained(f"restore {folder}"), frozen.opened(folder) as source:
            manifest = Manifest.checked(source, frozen.fingerprint())
            with capacity.admitted(manifest.restored_bytes), _new_group(self._mapped) as group:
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
        frozen.copy(source / frozen.ROOT, self._root)
        namespaces.isolate()
        self._furnish()
        try:
            command.restore(source / frozen.IMAGES, self._root, self._mounts, self._run.path)
        finally:
            self._init = next(iter(tree.children("/proc/thread-self")), 0)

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
            with frozen.explained("cap the programs' memory"):
                self._confined.result()
        proc = Path(f"/proc/{self._init}/root/proc")
        return frozenset(member.name for member in self._members if not tree.describe(proc / str(member.pid)))

    def private_bytes(self) -> int:
        return sum(process.anonymous_bytes for process in tree.processes(self._init))

    def freeze(self, target: Path, *, mapped: bool = True) -> None:
        with self._lock, frozen.explained(f"freeze to {target}"):
            if not self._init or not self._confined:
                raise EngineError("the group is closed")
            self._confined.result()
            with frozen.drafted(self._run.path, target) as draft:
                tree.await_hang_up(self._init)
                namespaces.in_thread(lambda: self._dump(draft, mapped and self._mapped))

    def _dump(self, draft: Path, mapped: bool) -> None:
        images, copy = draft / frozen.IMAGES, draft / frozen.ROOT
        mappable: dict[int, str] = {}

        def while_still() -> None:
            frozen.copy(self._root, copy)
            for process in tree.processes(self._init):
                mappable[process.inner_pid] = self._members[process.uid - root.FIRST_UID].mappable

        namespaces.join(self._init)
        command.dump(self._init, images, self._mounts, self._run.path, while_still)
        mapping.convert(images, copy, tree.mount_id(self._init, "/"), mappable if mapped else {})
        borrowed = frozen.borrowed(mapping.Files(images).names.values(), self._mounts)
        Manifest(frozen.fingerprint(), self._members, self._mounts, borrowed).write(draft)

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
