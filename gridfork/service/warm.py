"""The games that stay running between requests, and the snapshots that stay open."""

import logging
import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from weakref import WeakValueDictionary

from gridfork import Game, Snapshot
from gridfork.branching_env.store import catalog
from gridfork.errors import ConflictError, GridforkError, UnknownGameError
from gridfork.service.work import Watch

IDLE_S = 600
SNAPSHOTS = 8

_POLL_S = 0.05
_DELETE_WAIT_S = 2


@dataclass
class Live:
    game: Game
    moves_given: int = 0
    """Where the next move stands in the count that the game's refusals use."""
    used: float = field(default_factory=time.monotonic)


class Warm:
    """Only a cache: the record stays the truth, and other processes may play on or delete a game between requests."""

    def __init__(self, engine: str, limit: int) -> None:
        self.engine = engine
        self._limit = limit
        self._lock = threading.Lock()
        self._turns: WeakValueDictionary[Hashable, threading.Lock] = WeakValueDictionary()
        self._games: dict[str, Live] = {}
        """An entry changes only in its game's turn."""
        self._snapshots: OrderedDict[tuple[str, int], Snapshot] = OrderedDict()

    def open(self, game_id: str) -> Game:
        """The record as it stands, with no process."""
        return Game.open(game_id, engine=self.engine)

    def adopt(self, game: Game) -> None:
        game.release()
        with self._turn_of(game.id):
            if self._games.setdefault(game.id, Live(game)).game is not game:  # a client was quicker
                game.close()

    @contextmanager
    def hold(self, game_id: str, watch: Watch, check: Callable[[Game], None] = lambda _: None) -> Iterator[Live]:
        """The running game, for one request at a time. `check` sees the record first, and may refuse."""
        turn = self._turn_of(game_id)
        while not turn.acquire(timeout=_POLL_S):
            watch.check()
        try:
            live = self._current(game_id, watch, check)
            try:
                yield live
                live.game.release()
            except BaseException:  # it may hold moves that were never played
                self._retire(game_id)
                raise
            live.used = time.monotonic()
        finally:
            turn.release()
            self.trim()

    def snapshot(self, recorded: Game, timeslot: int, watch: Watch) -> Snapshot:
        """Clients that ask for one timeslot at once share one replay."""
        key = (recorded.id, timeslot)
        turn = self._turn_of(key)
        while not turn.acquire(timeout=_POLL_S):
            watch.check()
        try:
            snapshot = (
                self._snapshots.get(key)
                or self._freeze(recorded.id, timeslot, watch)
                or _recall(recorded, timeslot, watch)
            )
            with self._lock:
                self._snapshots[key] = snapshot
                self._snapshots.move_to_end(key)
                if len(self._snapshots) > SNAPSHOTS:
                    self._snapshots.popitem(last=False)  # not closed: its files go with its last user
            return snapshot
        finally:
            turn.release()

    def delete(self, game_id: str) -> None:
        turn = self._turn_of(game_id)
        if not turn.acquire(timeout=_DELETE_WAIT_S):
            raise ConflictError(f"game: {game_id} is being played, and cannot be deleted now")
        try:
            catalog.delete(game_id)
            self._drop(game_id)
        finally:
            turn.release()

    def trim(self, limit: int | None = None) -> None:
        """Stops the games beyond the limit, and those long idle. One that is in use stays."""
        latest_first = sorted(self._games.copy().items(), key=lambda item: -item[1].used)
        for place, (game_id, live) in enumerate(latest_first):
            if place >= (self._limit if limit is None else limit) or time.monotonic() - live.used > IDLE_S:
                turn = self._turn_of(game_id)
                if turn.acquire(blocking=False):
                    try:
                        self._retire(game_id)
                    finally:
                        turn.release()

    def close(self) -> None:
        self.trim(0)
        self._snapshots.clear()

    def _turn_of(self, key: Hashable) -> threading.Lock:
        with self._lock:
            return self._turns.setdefault(key, threading.Lock())

    def _current(self, game_id: str, watch: Watch, check: Callable[[Game], None]) -> Live:
        try:
            recorded = self.open(game_id)
        except UnknownGameError:
            self._drop(game_id)
            raise
        check(recorded)
        live = self._games.get(game_id)
        if live is None or live.game.timeslot != recorded.timeslot:
            if live:
                self._games.pop(game_id).game.close()
            if recorded.freezes:  # any replay happens here, where it can be followed and given up
                _recall(recorded, recorded.timeslot, watch).close()
            live = self._games[game_id] = Live(recorded)
        return live

    def _freeze(self, game_id: str, timeslot: int, watch: Watch) -> Snapshot | None:
        """From the running game, for as long as that stands at this timeslot."""
        turn = self._turn_of(game_id)
        while (live := self._games.get(game_id)) and live.game.timeslot == timeslot:
            if turn.acquire(timeout=_POLL_S):
                try:
                    if self._games.get(game_id) is live and live.game.timeslot == timeslot:
                        live.used = time.monotonic()
                        return live.game.at(timeslot)
                finally:
                    turn.release()
            watch.check()
        return None

    def _retire(self, game_id: str) -> None:
        """With a snapshot, so that it goes on with no replay, even if a broker does not repeat."""
        if live := self._games.get(game_id):
            try:
                with closing(live.game) as game, suppress(UnknownGameError):
                    if game.freezes and game.is_running:
                        game.at(game.timeslot).close()
            except GridforkError as error:
                logging.getLogger("gridfork").warning("Game %s is recorded, but without a snapshot: %s", game_id, error)
            finally:
                del self._games[game_id]

    def _drop(self, game_id: str) -> None:
        if live := self._games.pop(game_id, None):
            live.game.close()
        with self._lock:
            for key in [key for key in self._snapshots if key[0] == game_id]:
                del self._snapshots[key]


def _recall(recorded: Game, timeslot: int, watch: Watch) -> Snapshot:
    progress = watch.stage(f"Reaching timeslot {timeslot}")
    progress(0, 1)  # a replay says nothing until its server has started
    return recorded.at(timeslot, progress)
