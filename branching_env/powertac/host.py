"""Keeps a game's session alive: rebuilds it when it is needed, and carries the policies over a failure."""

from collections.abc import Callable, Mapping
from dataclasses import replace

from gridfork.branching_env.core.evaluate import Progress
from gridfork.branching_env.powertac import pickling, rebuild
from gridfork.branching_env.powertac.history import Entry, History, Inputs
from gridfork.branching_env.powertac.observation import Policy
from gridfork.branching_env.powertac.session import Session
from gridfork.branching_env.powertac.stage import Stage


class Host:
    """Owns the session. `history` is the game's own, and tells how far a new session must be played."""

    def __init__(self, stage: Stage, history: History, session: Session | None) -> None:
        self._stage, self._history = stage, history
        self.session = session
        self.newcomers: Mapping[str, Policy] = {}
        """The policies given to `Game.open`, until the record says that they took over."""
        self._dropped: Session | None = None
        """The session that failed. Its policies, which may have learned, go on in the next."""

    @property
    def has_policies(self) -> bool:
        """Whether it has policies of its own, which the record may not give back."""
        return (self.session or self._dropped) is not None

    def revive(self, progress: Progress | None) -> Session:
        """Makes the session that it lacks."""
        # Newcomers watch the game from its start, unless it can be had from snapshots alone.
        watch = self.newcomers and not (self._dropped or self._stage.record.unrepeatable)
        seats = {**self._stage.policies(), **self.newcomers} if watch else None
        self.session = rebuild.rebuild(self._stage, self._history, progress, seats)
        if self._dropped:
            state, old = self.session.state, self._dropped.state
            state.policies, state.asked = old.policies, old.asked
            self._dropped = None
        return self.session

    def play(self, inputs: Inputs, commit: Callable[[Entry], None], *, frugal: bool) -> None:
        """Plays a timeslot, which `commit` adds to the history. After any error the session is dropped."""
        assert self.session
        state = self.session.state
        now, before = self._history.timeslot, dict(state.policies)
        try:
            saved = {name: pickling.save(policy) for name, policy in before.items() if name in self.newcomers}
            commit(replace(self.session.play(inputs, frugal=frugal), policies=saved))
            state.asked, self.newcomers = {}, {}
        except BaseException:
            if self._history.timeslot == now:  # any handover is undone with the timeslot
                stayed = [name for name, policy in before.items() if state.policies.get(name) is policy]
                state.policies, state.asked = (
                    before,
                    {name: state.asked[name] for name in stayed if name in state.asked},
                )
            else:
                state.asked = {}
            self.drop()
            raise

    def drop(self) -> None:
        """Ends the processes, and keeps the policies."""
        session, self.session = self.session, None
        if session:
            self._dropped = session
            session.close()
