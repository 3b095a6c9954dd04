"""A training run's folder: its policy, its checkpoint, and its TensorBoard logs."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

from filelock import FileLock, Timeout
from pydantic import JsonValue

from gridfork.agents import saved
from gridfork.agents.learning import actor
from gridfork.branching_env.core.validation import Record, quoted
from gridfork.errors import InputError

_CHECKPOINT = f"checkpoint{saved.SUFFIX}"


class Position(Record):
    """How far a run has come."""

    given: dict[str, JsonValue]
    """All that decides its course, but for its length."""
    rounds: int = 0
    timeslots: int = 0
    history: tuple[dict[str, float], ...] = ()
    """Means of the rounds' figures, at up to a few hundred points."""


class Journal:
    """It holds the folder's lock until its `with` block ends."""

    def __init__(self, folder: Path, resume: bool) -> None:
        self.folder = folder
        self._resume = resume
        self._lock = FileLock(folder / ".lock", timeout=0)
        self._writer: Any = None

    def __enter__(self) -> Self:
        if not self._resume:
            claim(self.folder)
        elif not (self.folder / _CHECKPOINT).exists():
            raise InputError(f"resume: there is no checkpoint in {self.folder}")
        try:
            self._lock.acquire()
        except Timeout:
            raise InputError(f"another run is training in {self.folder}") from None
        return self

    def __exit__(self, *_: object) -> None:
        if self._writer:
            self._writer.close()
        self._lock.release()

    def recall(self, given: dict[str, JsonValue]) -> tuple[Position, saved.Arrays]:
        if not self._resume:
            return Position(given=given), {}
        position, arrays = saved.read(self.folder / _CHECKPOINT, "checkpoint", Position)
        for name in {**position.given, **given}:
            if (then := position.given.get(name)) != given.get(name):
                raise InputError(f"{name}: the run began with {quoted(then)}, and can only be resumed with that")
        return position, arrays

    def checkpoint(self, position: Position, arrays: saved.Arrays, policy: actor.Actor) -> None:
        saved.write(self.folder / _CHECKPOINT, "checkpoint", position, arrays)
        policy.save(self.folder / actor.FILE)

    def keep(self, timeslots: int, policy: actor.Actor) -> None:
        policy.save(self.folder / f"policy-{timeslots}{saved.SUFFIX}")

    def log(self, timeslots: int, figures: Mapping[str, float]) -> None:
        from gridfork.agents.trainable import tf

        self._writer = self._writer or tf.summary.create_file_writer(str(self.folder / "logs"), flush_millis=5000)
        with self._writer.as_default(step=timeslots):
            for name, value in figures.items():
                tf.summary.scalar(name, value)


def claim(folder: Path) -> None:
    """Makes the folder of a new run, and spares an earlier one's work."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot make the folder {folder}: {error.strerror}") from None
    if (folder / _CHECKPOINT).exists() or (folder / actor.FILE).exists():
        raise InputError(f"{folder} holds a policy already: resume its run, or name another folder")
