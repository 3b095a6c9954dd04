"""Where a game's pages come from: the tape, a branch's memory, or else one replay."""

import logging
import zlib
from collections.abc import Iterator
from contextlib import closing

from gridfork.branching_env.core.evaluate import Progress
from gridfork.branching_env.powertac import rebuild
from gridfork.branching_env.powertac.history import History
from gridfork.branching_env.powertac.stage import Stage
from gridfork.branching_env.store.tape import Page, Tape
from gridfork.errors import RecordError


class Source:
    def __init__(self, stage: Stage, history: History) -> None:
        self.stage, self.history = stage, history
        self._tape = Tape(stage.record)
        timeslots = range(history.first, history.timeslot + 1)
        self._checksums = {each: zlib.crc32(line) for each in timeslots if (line := history.line(each))}
        """Of the timeslots that are the record's, which come before a branch's own."""
        self._own = {each: page for each in timeslots[len(self._checksums) :] if (page := history[each].page)}

    def pages(self, first: int, last: int) -> Iterator[Page]:
        self.fill(first, last)
        recorded = self.history.first + len(self._checksums) - 1
        yield from self._tape.pages(first, min(last, recorded))
        yield from (self._own[each] for each in range(max(first, recorded + 1), last + 1))

    def summaries(self, first: int, last: int) -> list[str]:
        self.fill(first, last)
        taped = self._tape.summaries(first, last) if first in self._checksums else {}
        return [taped[each] if each in self._checksums else self._own[each].summary for each in range(first, last + 1)]

    def fill(self, first: int, last: int, progress: Progress | None = None) -> None:
        """Replays the timeslots that have no page. Whoever else needs them waits, and does not replay them again."""
        if not (missing := self._missing(first, last)):
            return
        if self.stage.data_only:
            raise RecordError(f"game {self.stage.record.game} lacks the messages of {missing[0]}: import its log again")
        with self._tape.mending():
            if missing := self._missing(first, last):
                self._replay(missing, progress)

    def _missing(self, first: int, last: int) -> list[int]:
        taped = self._tape.checksums() if first in self._checksums else {}
        return [
            each
            for each in range(first, last + 1)
            if each not in self._own and taped.get(each, -1) != self._checksums.get(each)
        ]

    def _replay(self, missing: list[int], progress: Progress | None) -> None:
        history, start, wanted = self.history, missing[0], set(missing)
        logging.getLogger("gridfork").info("Replaying timeslots %d to %d for their messages", start, missing[-1])
        with closing(rebuild.rebuild(self.stage, history.until(max(start - 1, history.first)))) as session:
            for timeslot in range(start, missing[-1] + 1):
                if timeslot > history.first:
                    session.replay(history[timeslot])
                if timeslot in wanted and timeslot in self._checksums:
                    self._tape.write(session.page(), self._checksums[timeslot])
                elif timeslot in wanted:
                    self._own[timeslot] = session.page()
                if progress:
                    progress(timeslot - start + 1, missing[-1] - start + 1)
