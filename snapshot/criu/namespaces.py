"""Linux namespaces and mounts. They are entered by throwaway threads, so the controller's own never change."""

import ctypes
import fcntl
import os
import socket
import struct
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

MOUNT, HOSTNAME, IPC, PID, NETWORK = 0x20000, 0x4000000, 0x8000000, 0x20000000, 0x40000000
_MS_RDONLY, _MS_NOSUID, _MS_NODEV, _MS_REMOUNT, _MS_BIND, _MS_REC, _MS_PRIVATE = 1, 2, 4, 32, 1 << 12, 1 << 14, 1 << 18
_MNT_DETACH = 2
_SYS_PIDFD_OPEN = 434
_SIOCSIFFLAGS, _IFF_UP = 0x8914, 1
LOOPBACK_UP = (_SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))
"""The arguments of a socket's ioctl."""

_libc = ctypes.CDLL(None, use_errno=True)


def in_thread[T](work: Callable[[], T]) -> T:
    """Do `work` in a new thread. The functions below are for such a thread alone."""
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(work).result()


def isolate(more: int = 0) -> None:
    """Take mounts that reach nobody else, a network of loopback alone, a host name, and `more` namespaces."""
    _call("unshare", MOUNT | HOSTNAME | more)
    _mount(None, Path("/"), _MS_REC | _MS_PRIVATE)
    socket.sethostname("localhost")
    isolate_network()


def isolate_network() -> None:
    """Take a network of loopback alone."""
    _call("unshare", NETWORK)
    with socket.socket() as handle:
        fcntl.ioctl(handle, *LOOPBACK_UP)


def join(pid: int) -> None:
    """Take a process's network and host name. CRIU then finds neither to save, which spares it half a dozen tools."""
    for kind in ("net", "uts"):
        with Path(f"/proc/{pid}/ns/{kind}").open("rb") as namespace:
            _call("setns", namespace.fileno(), 0)


def bind(source: Path, target: Path, *, writable: bool = False) -> None:
    _mount(source, target, _MS_BIND)
    _mount(None, target, _MS_REMOUNT | _MS_BIND | _MS_NOSUID | (0 if writable else _MS_RDONLY | _MS_NODEV))


def enter(root: Path) -> None:
    """Make the mount `root` all that this thread and its children see."""
    os.chdir(root)
    _call("pivot_root", b".", b".")
    _call("umount2", b".", _MNT_DETACH)
    os.chdir("/")


def pidfd(pid: int) -> int:
    """As `os.pidfd_open`, which portable builds of Python lack. Any thread may call it."""
    return _call("syscall", _SYS_PIDFD_OPEN, pid, 0)


def _mount(source: Path | None, target: Path, flags: int) -> None:
    _call("mount", source and bytes(source), bytes(target), None, ctypes.c_ulong(flags), None, about=source or target)


def _call(name: str, *arguments: object, about: Path | None = None) -> int:
    result: int = getattr(_libc, name)(*arguments)
    if result < 0:
        code = ctypes.get_errno()
        raise OSError(code, f"{name}: {os.strerror(code)}", about and str(about))
    return result
