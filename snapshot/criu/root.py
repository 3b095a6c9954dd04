"""The file system that a group sees: a small folder of its own, and read-only mounts of what it needs."""

import os
import shutil
import stat
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from gridfork.snapshot import layout
from gridfork.snapshot.engine import Plan, Program

GROUP_DIR, LIFELINE, INIT, PAGES = "group", "lifeline", "init", "pages"
FIRST_UID = 60600
"""The first program's user; the others follow. Neither Debian nor systemd hands these out."""

SYSTEM = tuple(map(Path, ("/usr", "/bin", "/sbin", "/lib", "/lib64", "/etc/alternatives")))
HOSTS = "127.0.0.1 localhost\n"

_FIRST_PIPE_GID = 70000
_DEVICES = {"null": 3, "zero": 5, "full": 7, "random": 8, "urandom": 9}


def build(plan: Plan, root: Path) -> list[str]:
    """Fill the new folder `root`, and give the host's paths that are to be mounted in it. It sets the umask."""
    os.umask(0o022)
    for name in ("dev/shm", "etc", "proc", "tmp", PAGES):
        (root / name).mkdir(parents=True)
    for name, mode in (("dev/shm", 0o1777), ("tmp", 0o1777), (PAGES, 0o700)):
        (root / name).chmod(mode)
    for name, minor in _DEVICES.items():
        os.mknod(root / "dev" / name, stat.S_IFCHR, os.makedev(1, minor))
        (root / "dev" / name).chmod(0o666)
    (root / "dev/fd").symlink_to("/proc/self/fd")
    for number, name in enumerate(("stdin", "stdout", "stderr")):
        (root / "dev" / name).symlink_to(f"fd/{number}")
    os.mkfifo(root / LIFELINE, 0o600)
    users = hand_out(plan, root / GROUP_DIR)
    (root / "etc/hosts").write_text(HOSTS)
    lines = (f"{name}:x:{uid}:{uid}::/{GROUP_DIR}/{name}:/bin/sh\n" for name, (uid, *_) in users.items())
    (root / "etc/passwd").write_text("".join(lines))

    def unprivileged(program: Program) -> list[str]:
        ids = users[program.name]
        setpriv, groups = shutil.which("setpriv", path=os.defpath) or "setpriv", ",".join(map(str, ids))
        return [setpriv, f"--reuid={ids[0]}", f"--regid={ids[0]}", f"--groups={groups}", "--no-new-privs", "--"]

    (root / INIT).touch(0o600)
    (root / INIT).write_text(
        "mount -n -t proc -o hidepid=2,nosuid,nodev proc /proc || exit\n"
        + init_script(plan.programs, Path("/", LIFELINE), unprivileged)
    )
    return _show([*SYSTEM, *(path for program in plan.programs for path in program.reads)], root)


def hand_out(plan: Plan, folder: Path) -> dict[str, list[int]]:
    """Lay out `$GROUP_DIR` with a user for each program. Gives each one's id, followed by its pipes' group ids."""
    layout.lay_out(plan, folder)
    for path in (folder, folder / "pipes"):
        path.chmod(0o755)
    users = {program.name: [uid] for uid, program in enumerate(plan.programs, FIRST_UID)}
    for name, (uid,) in users.items():
        for path in _below(folder / name):
            os.chown(path, uid, uid)
    for gid, (pipe, names) in enumerate(plan.pipes.items(), _FIRST_PIPE_GID):
        os.chown(folder / "pipes" / pipe, 0, gid)
        (folder / "pipes" / pipe).chmod(0o660)
        for name in names:
            users[name].append(gid)
    return users


def init_script(programs: Iterable[Program], lifeline: Path, wrapper: Callable[[Program], Sequence[str]]) -> str:
    """The first process's script, for programs that will be frozen."""
    # glibc grows its large blocks with mremap, which would run past the end of a mapped file: it is to make none.
    ready = (p if p.mappable == "none" else replace(p, env={**p.env, "MALLOC_MMAP_MAX_": "0"}) for p in programs)
    return "umask 077\n" + layout.init_script(Plan(tuple(ready)), Path("/", GROUP_DIR), lifeline, wrapper)


def outermost(paths: Iterable[Path]) -> list[Path]:
    """As few paths as hold all of `paths` that exist, and what they link to."""
    wanted = {form for path in paths if path.exists() for form in (Path(os.path.normpath(path)), path.resolve())}
    return sorted(path for path in wanted if wanted.isdisjoint(path.parents))


def is_private(path: Path) -> bool:
    """Whether a program's user could not read all of it."""
    return path not in SYSTEM and not all(map(_is_public, _below(path)))


def _show(paths: list[Path], root: Path) -> list[str]:
    """Make `paths` appear in `root`, with as few mounts as will do, and give those mounts."""
    mounts = []
    for path in outermost(paths):
        inside = root / path.relative_to("/")
        inside.parent.mkdir(parents=True, exist_ok=True)
        if path in SYSTEM and path.is_symlink():
            inside.symlink_to(path.readlink())
        elif is_private(path):
            copy_as_public(path, inside)
        else:
            inside.mkdir() if path.is_dir() else inside.touch()
            mounts.append(str(path))
    return mounts


def copy_as_public(source: Path, target: Path) -> None:
    shutil.copytree(source, target, symlinks=True) if source.is_dir() else shutil.copy(source, target)
    for path in _below(target):
        if not path.is_symlink():
            path.chmod(0o755 if path.stat().st_mode & stat.S_IXUSR else 0o644)


def _is_public(path: Path) -> bool:
    needed = stat.S_IROTH | (stat.S_IXOTH if path.is_dir() else 0)
    return not path.exists() or path.stat().st_mode & needed == needed


def _below(top: Path) -> Iterator[Path]:
    yield top
    yield from top.rglob("*")
