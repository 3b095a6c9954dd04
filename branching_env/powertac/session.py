"""A game's running processes, with the Python state that goes with them."""

import io
import logging
import pickle
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Self

from gridfork.branching_env.core.validation import quoted
from gridfork.branching_env.powertac import turn
from gridfork.branching_env.powertac.history import Entry, Inputs, Lost, load_policy
from gridfork.branching_env.powertac.interventions import Move
from gridfork.branching_env.powertac.observation import Policy
from gridfork.branching_env.powertac.opening import Opening
from gridfork.branching_env.powertac.stage import Stage
from gridfork.branching_env.powertac.state import State
from gridfork.branching_env.powertac.traffic import Traffic
from gridfork.branching_env.store import cache, disk
from gridfork.branching_env.store.tape import Page
from gridfork.errors import EngineError, GridforkError, RecordError, ServerError
from gridfork.spy_broker import messages
from gridfork.spy_broker.client import Spy
from gridfork.spy_broker.gridfork_pb2 import Step, Turn

_GROUP, _STATE = "group", "state.pickle"


class Session:
    """After any error its two halves may disagree, so its owner closes it."""

    def __init__(
        self, stage: Stage, spy: Spy, state: State, traffic: Traffic | None = None, *, restored: bool = False
    ) -> None:
        self._stage = stage
        self.spy = spy
        self.state = state
        self.traffic = traffic or Traffic(Turn())
        """Of the last timeslot that it played."""
        self._changed = set(stage.given if stage.substituted else ())
        """Seats whose policy is known to differ from the one that played the record."""
        self._freezes = 0
        self._restored = restored

    @classmethod
    def start(cls, stage: Stage, policies: Mapping[str, Policy], recorded: Entry | None) -> tuple[Self, Entry]:
        """Starts the programs and plays the first timeslot."""
        scenario = stage.scenario
        outlook, sky = stage.weather().next(turn.future_key(scenario, None))
        step = turn.new_step(scenario, None, messages.FIRST_TIMESLOT, outlook)
        step.types.extend(messages.TYPES)
        if stage.script:
            scene = stage.script.scene(messages.FIRST_TIMESLOT)
            step.MergeFrom(Step(arrivals=scene.arrivals, lotteries=scene.lotteries))
        with ExitStack() as stack:
            plan = stage.plan()
            with _room("start the game"):
                spy = Spy(stage.engine.start(plan), stage.entrants)
            stack.callback(spy.close)
            spy.await_start()
            if stage.engine.freezes:
                spy.rehearse()
            reply = spy.advance(step)
            letters = messages.read(reply.sent)
            state = State(scenario, Opening.read(letters), sky, policies)
            early = messages.read(each.message for each in step.arrivals)
            state.desk.follow(early, early)
            state.desk.settle(state.timeslot, letters, ())
            answers = turn.finish(scenario, state, letters, {}, reply)
            entry = Entry(state.timeslot, Inputs(), state.digest, state.cash, answers)
            _compare(stage, entry, recorded)
            stack.pop_all()
        return cls(stage, spy, state, Traffic(reply, arrivals=step.arrivals)), entry

    @classmethod
    def restore(cls, stage: Stage, folder: Path, state: State) -> Self:
        """Raises EngineError unless the copy answers with the state's digest."""
        try:
            spy = _copy(stage, folder, state.digest)
        except EngineError, ServerError:  # one killed CRIU must not condemn a sound snapshot
            spy = _copy(stage, folder, state.digest)
        return cls(stage, spy, state, restored=True)

    def play(self, inputs: Inputs, *, frugal: bool = False) -> Entry:
        first = turn.Turn(self._stage.scenario, self.state, inputs, None, self._stage.load, self._stage.script)
        entry, self.traffic = first.play(self.spy, self.state.asked, frugal=frugal)
        return entry

    def page(self) -> Page:
        return self.traffic.page(self.state.public, self.state.ledgers)

    def replay(self, recorded: Entry) -> None:
        """Raises RecordError where the timeslot comes out differently."""
        stage, asked = self._stage, dict[str, tuple[Move, ...]]()
        for name, saved in recorded.policies.items():
            if not (stage.substituted and name in stage.given):
                self.state.policies[name] = load_policy(name, saved)
        again = turn.Turn(stage.scenario, self.state, recorded.inputs, recorded, stage.load, stage.script)
        entry, self.traffic = again.play(self.spy, asked, frugal=False)
        _compare(stage, entry, recorded)
        for name in asked.keys() - self._changed:
            if asked[name] != recorded.seats.get(name, ()):
                self._changed.add(name)
                logging.getLogger("gridfork").warning(
                    "The stored policy of %s does not repeat its moves at timeslot %d: it learned, changed or drew "
                    "at random. The past is as recorded, but the stored policy plays on from it",
                    *(quoted(name), recorded.timeslot - 1),
                )

    def freeze(self, folder: Path) -> None:
        self.spy.disconnect()
        self.spy.group.freeze(folder / _GROUP)
        self._freezes += 1
        # Most games have one snapshot, and would gain nothing. A foreign broker's could not outlive a bad copy.
        if self._freezes > 1 and not self._restored and not self._stage.scenario.has_foreign_brokers:
            self._go_on_from(folder)

    def _go_on_from(self, folder: Path) -> None:
        """Plays on in a copy of the snapshot just made, whose own snapshots hold only the pages that it writes."""
        try:
            copy = _copy(self._stage, folder, self.state.digest)
        except GridforkError:
            return  # the first processes are as good, and only their snapshots are larger
        first, self.spy, self._restored = self.spy, copy, True
        first.close()

    def close(self) -> None:
        self.spy.close()


def save_state(state: State, folder: Path) -> bool:
    """False where a policy or function cannot be pickled, or is lost: its module may be back the next time."""
    import cloudpickle

    class Strict(cloudpickle.Pickler):  # type: ignore[misc]
        def reducer_override(self, value: object) -> object:
            if isinstance(value, Lost):
                raise pickle.PicklingError
            return super().reducer_override(value)

    try:
        Strict(data := io.BytesIO()).dump(state)
    except Exception:  # pickling runs the user's code, which may raise anything
        return False
    (folder / _STATE).write_bytes(data.getvalue())
    return True


def load_state(folder: Path) -> State | None:
    try:
        state: State = pickle.loads((folder / _STATE).read_bytes())
    except Exception:  # a damaged file, or a policy whose module has changed
        return None
    return state


def _copy(stage: Stage, folder: Path, digest: str) -> Spy:
    with ExitStack() as stack:
        with _room("restore a snapshot"):
            spy = Spy(stage.engine.restore(folder / _GROUP), stage.entrants)
        stack.callback(spy.close)
        if spy.look().digest != digest:
            raise EngineError(f"the snapshot in {folder} holds another game")
        stack.pop_all()
    return spy


@contextmanager
def _room(task: str) -> Iterator[None]:
    if disk.free_bytes() < disk.LEAST_BYTES:
        cache.evict()
        disk.check_room(task)
    with disk.writing(task):
        yield


def _compare(stage: Stage, played: Entry, recorded: Entry | None) -> None:
    if recorded is None or played.digest == recorded.digest:
        return
    stage.record.mark_unrepeatable()
    names = [name for name, answers in recorded.answers.items() if played.answers.get(name) != answers]
    cause = (
        f"broker {' and '.join(map(quoted, names))} answered differently, so it may read the clock or think on a "
        "thread of its own" + (", or its image may have changed" if stage.scenario.has_images else "")
        if names
        else "the server played it differently"
    )
    raise RecordError(
        f"game {stage.record.game} does not repeat at timeslot {recorded.timeslot}: {cause}. "
        "Its snapshots are now kept for good, and it is served from them"
    )
