"""The `docker` engine: a container for each program. They share no network, so they freeze and restore in parallel."""

import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path

from docker import APIClient

from gridfork.errors import EngineError
from gridfork.snapshot import capacity, layout
from gridfork.snapshot.criu import frozen, mapping, root, tree
from gridfork.snapshot.criu.frozen import Manifest, Member
from gridfork.snapshot.docker import client, configs, container, daemon, images
from gridfork.snapshot.docker.container import Container
from gridfork.snapshot.engine import Group, Plan, Program
from gridfork.snapshot.runs import Run

_UNREAD = "unread"
_PIPE_BYTES = 1 << 20


class DockerEngine:
    """Runs on the daemon at the socket `address`. A `private` one is kept by `daemon`, and is ours to start again."""

    name = "docker"
    freezes = True

    def __init__(self, address: Path, *, private: bool) -> None:
        self.address, self.private = address, private
        with client.connected(address) as api:
            self._version = api.api_version
            parts = (f"{part['Name']} {part['Version']}" for part in api.version().get("Components", ()))
        self._fingerprint = frozen.fingerprint(self.name, "" if private else str(address), *parts)

    def fingerprint(self) -> str:
        return self._fingerprint

    def connected(self) -> AbstractContextManager[APIClient]:
        return client.connected(self.address, self._version)

    def start(self, plan: Plan) -> Group:
        layout.check(plan, images=True)
        size = capacity.PROGRAM_BYTES * len(plan.programs)
        with frozen.explained("start the programs"), capacity.admitted(size), self._new_group() as group:
            group.start(plan)
        return group

    def restore(self, folder: Path, /) -> Group:
        with frozen.explained(f"restore {folder}"), frozen.opened(folder) as source:
            manifest = Manifest.checked(source, self._fingerprint)
            with capacity.admitted(manifest.restored_bytes), self._new_group() as group:
                group.restore(source, manifest)
        return group

    @contextmanager
    def _new_group(self) -> Iterator[_Group]:
        if self.private:
            daemon.join(self.address.parent)
        with ExitStack() as stack:
            group = _Group(self)
            stack.callback(group.close)
            yield group
            stack.pop_all()


class _Group:
    def __init__(self, engine: DockerEngine) -> None:
        self._engine, self._controller = engine, os.getpid()
        self._run = Run()
        self._root = self._run.path / frozen.ROOT
        self.folder = self._root / root.GROUP_DIR
        self._members: list[Member] = []
        self._containers: dict[str, Container] = {}
        self._pipes: dict[str, int] = {}
        self._lifelines: list[int] = []
        self._lock = threading.Lock()

    def start(self, plan: Plan) -> None:
        users = root.hand_out(plan, self.folder)
        self._furnish()

        def start(api: APIClient, program: Program) -> Member:
            image = images.resolve(api, program.image, private=self._engine.private) if program.image else None
            config = configs.prepare(program, users[program.name], image, self._root, private=self._engine.private)
            created = self._create(api, program.name, config)
            if image:
                created.hand_over(api, users[program.name][0])
            created.start(api)
            return Member(program.name, self._await_pid(program.name), program.memory_bytes, program.mappable, config)

        self._members = self._each(start, plan.programs)

    def restore(self, source: Path, manifest: Manifest) -> None:
        self._members = manifest.members
        frozen.copy(source / frozen.ROOT, self._root)
        self._furnish()
        for name, pipe in self._pipes.items():
            os.write(pipe, (source / _UNREAD / name).read_bytes())

        def restore(api: APIClient, member: Member) -> None:
            self._create(api, member.name, member.container).restore(api, source / frozen.IMAGES / member.name)

        self._each(restore, self._members)

    def ended(self) -> frozenset[str]:
        return frozenset(
            member.name
            for member in self._members
            if member.name not in self._containers
            or not tree.describe(Path(f"/proc/{self._containers[member.name].init}/root/proc/{member.pid}"))
        )

    def private_bytes(self) -> int:
        return sum(each.anonymous_bytes for one in self._containers.values() for each in tree.processes(one.init))

    def freeze(self, target: Path) -> None:
        with self._lock, frozen.explained(f"freeze to {target}"):
            if not self._containers:
                raise EngineError("the group is closed")
            with frozen.drafted(self._run.path, target) as draft:
                for each in self._containers.values():
                    tree.await_hang_up(each.init)
                with self._paused(), self._drained(draft / _UNREAD):
                    frozen.copy(self._root, draft / frozen.ROOT)
                    held = self._each(lambda api, member: self._dump(api, member, draft), self._members)
                borrowed = {name: stamp for each in held for name, stamp in each.items()}
                Manifest(self._engine.fingerprint(), self._members, [], borrowed).write(draft)

    def close(self) -> None:
        with self._lock:
            if os.getpid() != self._controller:  # a forked worker has disowned the run and its descriptors
                return
            self._containers = {}
            while self._lifelines:  # a line ends a container, so that Docker removes them all at once
                with suppress(BlockingIOError):
                    os.write(self._lifelines.pop(), b"\n")
            self._run.close()

    def _dump(self, api: APIClient, member: Member, draft: Path) -> dict[str, str]:
        """Gives the stamps of the host's files that the container holds."""
        dumped, folder = self._containers[member.name], draft / frozen.IMAGES / member.name
        folder.mkdir(parents=True)
        dumped.checkpoint(api, folder)
        mapping.convert(
            container.dump(folder),
            configs.own(draft / frozen.ROOT, member.name),
            tree.mount_id(dumped.init, f"/{root.PAGES}"),
            {process.inner_pid: member.mappable for process in tree.processes(dumped.init)},
        )
        mounts = [
            each["Target"] for each in member.container["HostConfig"]["Mounts"] if each["Source"] == each["Target"]
        ]
        return frozen.borrowed(mapping.Files(container.dump(folder)).names.values(), mounts)

    @contextmanager
    def _paused(self) -> Iterator[None]:
        """All stand still from before the first checkpoint until after the last, so that they show one moment."""
        paused: list[str] = []

        def pause(api: APIClient, each: Container) -> None:
            api.pause(each.id)
            paused.append(each.id)

        try:
            self._each(pause, self._containers.values())
            yield
        finally:
            self._each(lambda api, each: api.unpause(each), paused)

    @contextmanager
    def _drained(self, folder: Path) -> Iterator[None]:
        """Keep the pipes' unread bytes in `folder`. CRIU would restore them once for each container."""
        unread = dict.fromkeys(self._pipes, b"")
        try:
            folder.mkdir()
            for name, pipe in self._pipes.items():
                with suppress(BlockingIOError):
                    unread[name] = os.read(pipe, _PIPE_BYTES)
                (folder / name).write_bytes(unread[name])
            yield
        finally:
            for name, pipe in self._pipes.items():
                os.write(pipe, unread[name])

    def _furnish(self) -> None:
        client.enrol(self._run.path, self._engine.address)
        self._pipes = {path.name: self._run.hold(path) for path in (self.folder / "pipes").iterdir()}

    def _create(self, api: APIClient, name: str, config: dict[str, object]) -> Container:
        self._lifelines.append(self._run.hold(configs.own(self._root, name) / root.LIFELINE))
        shortcuts = self._engine.address.with_name(daemon.SHORTCUTS) if self._engine.private else None
        self._containers[name] = Container(api, config, self._root, shortcuts)
        return self._containers[name]

    def _await_pid(self, name: str) -> int:
        deadline = time.monotonic() + 30
        while not (pid := (configs.own(self._root, name) / configs.PID).read_bytes().strip()).isdigit():
            if time.monotonic() > deadline:
                raise EngineError(f"the container of {name!r} did not start its program")
            time.sleep(0.002)
        return int(pid)

    def _each[T, R](self, work: Callable[[APIClient, T], R], items: Iterable[T]) -> list[R]:
        """Do `work` on all items at once. All of it has ended by the time that an error is raised."""

        def connected(item: T) -> R:
            with self._engine.connected() as api:
                return work(api, item)

        with ThreadPoolExecutor(32) as pool:
            return list(pool.map(connected, items))
