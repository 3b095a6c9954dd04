"""Brings a past timeslot back to life: from the nearest stored snapshot, or else from the start."""

import logging
from collections.abc import Mapping
from contextlib import ExitStack

from gridfork.branching_env.core.evaluate import Progress
from gridfork.branching_env.powertac import session
from gridfork.branching_env.powertac.history import History
from gridfork.branching_env.powertac.observation import Policy
from gridfork.branching_env.powertac.session import Session
from gridfork.branching_env.powertac.stage import Stage
from gridfork.branching_env.powertac.state import State
from gridfork.branching_env.store import cache
from gridfork.errors import EngineError, RecordError, ServerError

_log = logging.getLogger("gridfork")


def stored(stage: Stage, history: History, timeslot: int) -> tuple[cache.Lease, State] | None:
    """The stored snapshot of exactly this timeslot, if it is on this history and can be used."""
    if not stage.engine.freezes or (stage.substituted and not stage.record.unrepeatable):
        return None
    lease = cache.find(stage.record, stage.stamp, timeslot)
    if lease is None:
        return None
    stage.policies()  # makes the modules of the pickled policies importable
    state = session.load_state(lease.folder)
    if state is None:
        lease.discard()
        return None
    if state.digest != history[timeslot].digest:
        lease.release()
        return None
    if stage.substituted:
        state.policies |= {name: policy.fork() for name, policy in stage.given.items()}
    return lease, state


def rebuild(
    stage: Stage, history: History, progress: Progress | None = None, policies: Mapping[str, Policy] | None = None
) -> Session:
    """A session at the history's last timeslot. With `policies` it starts over, with those in the seats."""
    with ExitStack() as stack:
        live = _nearest(stage, history) if policies is None else None
        if live is None:
            seats = stage.policies() if policies is None else policies
            live, _ = Session.start(stage, seats, history[history.first])
        stack.callback(live.close)
        start = live.state.timeslot
        for timeslot in range(start + 1, history.timeslot + 1):
            try:
                live.replay(history[timeslot])
            except RecordError as error:
                kept = ", ".join(map(str, cache.timeslots(stage.record, stage.stamp))) or "none"
                raise RecordError(f"{error} (timeslots with a snapshot: {kept})") from None
            if progress:
                progress(timeslot - start, history.timeslot - start)
        stack.pop_all()
    return live


def _nearest(stage: Stage, history: History) -> Session | None:
    earlier = [each for each in cache.timeslots(stage.record, stage.stamp) if each <= history.timeslot]
    for timeslot in reversed(earlier):
        if found := stored(stage, history, timeslot):
            lease, state = found
            try:
                return Session.restore(stage, lease.folder, state)
            except (EngineError, ServerError) as error:
                _log.info("The snapshot of timeslot %d is rebuilt: %s", timeslot, str(error).splitlines()[0])
                lease.discard()
            finally:
                lease.release()
    return None
