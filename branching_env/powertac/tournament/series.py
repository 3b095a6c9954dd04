"""Games in a row: on one server, or wherever a tournament's scheduler says."""

import itertools
import logging
import secrets
from collections.abc import Iterator
from contextlib import closing

from gridfork.branching_env.powertac.observation import Policy
from gridfork.branching_env.powertac.planner import Planner
from gridfork.branching_env.powertac.stage import fork_policy
from gridfork.branching_env.powertac.tournament.entry import Entry
from gridfork.branching_env.powertac.tournament.match import Match, Played, Progress
from gridfork.errors import InputError, ServerError
from gridfork.spy_broker import keys, scheduler
from gridfork.spy_broker.bridge import Bridge
from gridfork.spy_broker.runtime import runtime

_log = logging.getLogger("gridfork")


def play(entry: Entry, policy: Policy, progress: Progress | None = None) -> Iterator[Played]:
    """Each game as it ends. Raises ServerError if none ever began; later trouble is a game's `problem`."""
    fork_policy("policy", policy)
    if isinstance(policy, Planner):
        _log.warning("Another's server cannot be branched, so this policy will play without planning")
    runtime()  # a first build must not use up the time that a server gives for logging in
    begun, problem = False, None
    for played in _games(entry, policy, progress):
        begun, problem = begun or played.game is not None, played.problem
        if begun:
            yield played
        elif entry.scheduler:
            _log.warning("No game was played: %s", problem)
    if not begun:
        raise (
            ServerError(problem)
            if problem
            else InputError(
                "the scheduler has no games for this broker. It says so of a wrong token or tournament name too"
            )
        )


def _games(entry: Entry, policy: Policy, progress: Progress | None) -> Iterator[Played]:
    seed = secrets.randbits(63) if entry.seed is None else entry.seed
    for number in itertools.islice(itertools.count(), entry.games or (None if entry.scheduler else 1)):
        venue = entry.venue
        if entry.scheduler:
            try:
                given = scheduler.next_game(entry.scheduler, entry.tournament or "", entry.token or "", entry.wait_s)
            except ServerError as error:
                yield Played(str(error))
                return
            if given is None:
                return
            venue = given
        _log.info("Joining the server at %s", venue.url)
        with closing(Bridge(venue, entry.name, entry.password)) as bridge:
            played = Match(entry, fork_policy("policy", policy), keys.key(seed, number) >> 1, bridge).play(progress)
        yield played
        if played.game is None and not entry.scheduler:
            return
