"""Keeps watch over blocking calls. gRPC's futures would start a thread for each, which slows every timeslot."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_TICK_S = 0.2


class Watch:
    """For one call at a time. Its thread ends when it finds no call, and starts again with the next."""

    def __init__(self, cancel: Callable[[], None]) -> None:
        self._cancel = cancel
        self._lock = threading.Lock()
        self._checks: Iterator[None] | None = None
        self._fault: Exception | None = None
        self._thread: threading.Thread | None = None

    @contextmanager
    def over(self, checks: Iterator[None]) -> Iterator[None]:
        """Steps through `checks` while the call lasts. An error of theirs cancels it, and is raised in its place."""
        try:
            with self._lock:
                self._checks, self._fault = checks, None
                if not (self._thread and self._thread.is_alive()):
                    self._thread = threading.Thread(target=self._run, daemon=True)
                    self._thread.start()
            yield
        finally:
            with self._lock:  # so no check outlasts the call
                self._checks = None
            if self._fault and not isinstance(sys.exception(), KeyboardInterrupt | SystemExit):
                raise self._fault from None

    def _run(self) -> None:
        seen = None
        while True:
            time.sleep(_TICK_S)
            with self._lock:
                if self._checks is None or self._fault:
                    self._thread = None
                    return
                try:
                    if self._checks is seen:
                        next(self._checks)
                except Exception as error:
                    self._fault = error
                    self._cancel()
                seen = self._checks
