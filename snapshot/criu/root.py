"""The file system that a group sees: a small folder of its own, and read-only mounts of what it needs."""

import os
import shutil
import stat
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from gridfork.snapshot import layout
from gridfork.snapshot.engine import Plan, Program

GROUP_DIR, LIFELINE, INIT, PAGES = "group", "lifeline", "init", "pages"
FIRST_UID = 60600
"""The first program's user; the others follow. Neither Debian nor systemd hands these out."""

_FIRST_PIPE_GID = 70000
_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib64", "/etc/alternatives")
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
    uids = {program.name: FIRST_UID + index for index, program in enumerate(plan.programs)}
    (root / "etc/hosts").write_text("127.0.0.1 localhost\n")
    (root / "etc/passwd").write_text("".join(f"{n}:x:{u}:{u}::/{GROUP_DIR}/{n}:/bin/sh\n" for n, u in uids.items()))
    _lay_out(plan, root, uids)
    return _show([*map(Path, _SYSTEM), *(path for program in plan.programs for path in program.reads)], root)


def _lay_out(plan: Plan, root: Path, uids: dict[str, int]) -> None:
    layout.lay_out(plan, root / GROUP_DIR)
    for name, uid in uids.items():
        for path in _below(root / GROUP_DIR / name):
            os.chown(path, uid, uid)
    gids = {pipe: _FIRST_PIPE_GID + index for index, pipe in enumerate(plan.pipes)}
    for pipe, gid in gids.items():
        os.chown(root / GROUP_DIR / "pipes" / pipe, 0, gid)
        (root / GROUP_DIR / "pipes" / pipe).chmod(0o660)

    def unprivileged(program: Program) -> list[str]:
        uid = uids[program.name]
        groups = ",".join(map(str, [uid, *(gids[pipe] for pipe, users in plan.pipes.items() if program.name in users)]))
        setpriv = shutil.which("setpriv", path=os.defpath) or "setpriv"
        return [setpriv, f"--reuid={uid}", f"--regid={uid}", f"--groups={groups}", "--no-new-privs", "--"]

    # glibc grows its large blocks with mremap, which would run past the end of a mapped file: it is to make none.
    programs = [
        p if p.mappable == "none" else replace(p, env={**p.env, "MALLOC_MMAP_MAX_": "0"}) for p in plan.programs
    ]
    script = layout.init_script(
        replace(plan, programs=tuple(programs)), Path("/", GROUP_DIR), Path("/", LIFELINE), unprivileged
    )
    (root / INIT).touch(0o600)
    (root / INIT).write_text(f"mount -n -t proc -o hidepid=2,nosuid,nodev proc /proc || exit\numask 077\n{script}")


def _show(paths: list[Path], root: Path) -> list[str]:
    """Make `paths` appear in `root`, with as few mounts as will do, and give those mounts."""
    links = {path for path in map(Path, _SYSTEM) if path.is_symlink()}
    wanted = {form for path in paths if path.exists() for form in (Path(os.path.normpath(path)), path.resolve())}
    mounts = []
    for path in sorted(path for path in wanted if wanted.isdisjoint(path.parents)):
        inside = root / path.relative_to("/")
        inside.parent.mkdir(parents=True, exist_ok=True)
        if path in links:
            inside.symlink_to(path.readlink())
        elif str(path) not in _SYSTEM and not all(map(_is_public, _below(path))):
            _copy_as_public(path, inside)
        else:
            inside.mkdir() if path.is_dir() else inside.touch()
            mounts.append(str(path))
    return mounts


def _copy_as_public(source: Path, target: Path) -> None:
    """A program's user could not read the original."""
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
