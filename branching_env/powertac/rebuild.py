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
    # A branch's moves that are not yet due leave its digest as it was, so an equal digest is not enough.
    if not (stage.engine.freezes and history.is_recorded(timeslot)):
        return None
    if stage.substituted and not stage.record.unrepeatable:
        return None
    lease = cache.find(stage.record, stage.stamp, timeslot)
    if lease is None:
        return None
    stage.policies()  # makes the modules of the pickled policies importable
    state = session.load_state(lease.folder)
    if state is None or state.digest != history[timeslot].digest:
        lease.release()
        return None
    if stage.substituted:
        state.policies |= {name: policy.fork() for name, policy in stage.given.items()}
    return lease, state


def rebuild(
    stage: Stage, history: History, progress: Progress | None = None, policies: Mapping[str, Policy] | None = None
) -> Session:
    """A session at the history's last timeslot. With `policies` it starts over, with those in the seats."""
    try:
        with ExitStack() as stack:
            live = _nearest(stage, history) if policies is None else None
            from_start = live is None
            if live is None:
                seats = stage.policies() if policies is None else policies
                live, _ = Session.start(stage, seats, history[history.first])
            stack.callback(live.close)
            start = live.state.timeslot
            for timeslot in range(start + 1, history.timeslot + 1):
                live.replay(history[timeslot])
                if progress:
                    progress(timeslot - start, history.timeslot - start)
            if from_start and history.is_recorded(history.timeslot):
                cache.prove(stage.record, history.timeslot)
            stack.pop_all()
    except RecordError as error:
        usable = cache.timeslots(stage.record, stage.stamp)
        kept = ", ".join(map(str, usable)) or "none"
        if stale := [each for each in cache.timeslots(stage.record) if each not in usable]:
            kept += f"; {len(stale)} more need the engine, machine and release that made them"
        raise RecordError(f"{error} (timeslots with a snapshot: {kept})") from None
    return live


def _nearest(stage: Stage, history: History) -> Session | None:
    earlier = [each for each in cache.timeslots(stage.record, stage.stamp) if each <= history.timeslot]
    for timeslot in reversed(earlier):
        if found := stored(stage, history, timeslot):
            lease, state = found
            try:
                return Session.restore(stage, lease.folder, state)
            except (EngineError, ServerError) as error:
                _log.info("The snapshot of timeslot %d does not restore: %s", timeslot, str(error).splitlines()[0])
                if lease.replaceable:
                    lease.discard()
            finally:
                lease.release()
    return None
