"""Joining a Ray cluster. A process joins one, and stays until it ends."""

import logging
import os
import re
import signal
import socket
import threading

from gridfork.branching_env.core.validation import quoted
from gridfork.errors import InputError, SetupError, missing_extra

_ADDRESS = re.compile(r"\[?([\w.:-]+?)\]?:(\d{1,5})", re.ASCII)
_TIMEOUT_S = 10

_lock = threading.Lock()
_joined: dict[str, str] = {}
"""Ray's own name for each address that was given."""


def connect(address: str) -> None:
    """Joins the running cluster at HOST:PORT, or for "auto" the one that this machine is in. It never starts one."""
    parts = _ADDRESS.fullmatch(address) if isinstance(address, str) else None
    if address != "auto" and not (parts and int(parts[2]) < 1 << 16):
        raise InputError(f'ray: should be "auto" or the HOST:PORT of a cluster\'s head, not {quoted(str(address))}')
    # Under `uv run`, Ray would upload the working folder and build its environment on every node.
    os.environ.setdefault("RAY_ENABLE_UV_RUN_RUNTIME_ENV", "0")
    try:
        import ray
    except ImportError:
        raise missing_extra("a cluster needs Ray", "ray") from None
    with _lock:
        if ray.is_initialized():
            present = ray.get_runtime_context().gcs_address
            if address != "auto" and _joined.get(address, address) != present:
                raise InputError(f"ray: this process is in the cluster at {present}, and cannot join another")
            return
        on_terminate = signal.getsignal(signal.SIGTERM)
        try:
            if parts:  # Ray itself would try for many minutes.
                socket.create_connection((parts[1], int(parts[2])), _TIMEOUT_S).close()
            ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
        except (OSError, RuntimeError, ValueError, ray.exceptions.RayError) as error:
            raise SetupError(f"cannot join the Ray cluster at {address}: {error}") from error
        finally:
            if on_terminate is not None and threading.current_thread() is threading.main_thread():
                signal.signal(signal.SIGTERM, on_terminate)  # Ray puts in its own.
        _joined[address] = ray.get_runtime_context().gcs_address
