"""Makes a game of a stock server's log without playing it again, so that its version does not matter."""

import copy
import hashlib
import itertools
import logging
import math
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from typing import NamedTuple

from gridfork.branching_env.core.evaluate import Progress
from gridfork.branching_env.core.validation import parse, quoted
from gridfork.branching_env.powertac import views
from gridfork.branching_env.powertac.history import Entry, Inputs
from gridfork.branching_env.powertac.opening import Opening
from gridfork.branching_env.powertac.scenario import MANUAL, MAX_TIMESLOTS, Scenario
from gridfork.branching_env.powertac.stage import RULES
from gridfork.branching_env.powertac.state import Mailbag
from gridfork.branching_env.powertac.traffic import Traffic
from gridfork.branching_env.store import cache, disk
from gridfork.branching_env.store.record import Record
from gridfork.branching_env.store.tape import Tape
from gridfork.errors import InputError
from gridfork.spy_broker import bootdata, messages
from gridfork.spy_broker import gridfork_pb2 as pb
from gridfork.spy_broker.fulltranscript import FullTranscript
from gridfork.spy_broker.messages import FIRST_TIMESLOT, Letter
from gridfork.spy_broker.statelog import CUT_SHORT, StateLog

OLDEST = (1, 4)
MAX_SKIPPED = 1000
"""An overloaded stock server skips timeslots, but never so many at once."""

_log = logging.getLogger("gridfork")


class _Exchange(NamedTuple):
    timeslot: int
    received: list[Letter]
    sent: list[Letter]


def import_data(path: str | Path, boot: str | Path | None = None, progress: Progress | None = None) -> str:
    """Gives the id of a game that has the log's data, and cannot be played. A failure leaves nothing behind."""
    log = StateLog(Path(path))
    history = None if boot is None else bootdata.read(Path(boot))
    transcript = FullTranscript(log)
    with ExitStack() as stack:
        scratch = cache.scratch()
        stack.callback(scratch.release)
        tape = stack.enter_context(closing(Tape(Record(scratch.folder, {}))))
        lines = []
        for line in _write(tape, log, transcript, history):
            lines.append(line)
            if progress:
                progress(log.file.done, log.file.size)
        last = FIRST_TIMESLOT + len(lines) - 1
        scenario = _scenario(log, transcript, len(lines)).model_dump(mode="json")
        header = {**RULES, "data_only": True, "server": log.version, "scenario": scenario, "policies": {}}
        record = Record.create({**header, "last_timeslot": last, "truncated": log.truncated}, {})
        try:
            tape.move_to(record)
            record.append(b"\n".join(lines))
            record.release()
        except BaseException:
            record.delete()
            raise
    if transcript.unreadable:
        _log.warning("Lines from brokers that are malformed, and left out: %d", transcript.unreadable)
    if log.truncated:
        _log.warning(CUT_SHORT, last)
    return record.game


def _write(tape: Tape, log: StateLog, transcript: FullTranscript, boot: bootdata.BootData | None) -> Iterator[bytes]:
    """Writes each timeslot's page, and gives its line of the record."""
    timeslots, digest = _exchanges(log, transcript, boot), hashlib.sha256()
    first = next(timeslots)
    opening = Opening.read(first.sent)
    public = views.Public(opening)
    ledgers = {broker: views.Ledger(opening) for broker in _scenario(log, transcript, 0).retailers}
    late: list[Letter] = []
    for now, received, sent in itertools.chain([first], timeslots):
        letters = late + sent
        try:
            late = [fee for broker, ledger in ledgers.items() for fee in _unbooked(now, letters, broker, ledger)]
            letters = [each for each in letters if each not in late] if late else letters
            public.read(now, letters)
            for broker, ledger in ledgers.items():
                ledger.read(now, Mailbag(letters).of(broker))
        except KeyError as error:
            raise log.error(f"is damaged: timeslot {now} names customer {error}, who is not in the game") from None
        cash = {broker: each.cash for broker, each in ledgers.items()}
        if not all(map(math.isfinite, cash.values())):
            raise log.error(f"has a balance in timeslot {now} that is not a number")
        page = Traffic(pb.Turn(timeslot=now, sent=[each.message for each in letters]), received).page(public, ledgers)
        digest.update(page.summary.encode())
        line = Entry(now, Inputs(), digest.hexdigest(), cash).to_line()
        disk.check_room("import the log")
        tape.write(page, zlib.crc32(line))
        yield line
    for broker, ledger in ledgers.items():
        if abs(gap := _gap(ledger)) > 0.01:
            _log.warning("The log's transactions leave %.2f of the final cash of %s unexplained", gap, quoted(broker))


def _gap(ledger: views.Ledger) -> float:
    return ledger.cash - sum(ledger.accounts.values())


def _unbooked(now: int, letters: list[Letter], broker: str, ledger: views.Ledger) -> list[Letter]:
    """The fees for tariffs that arrived while the server drew up its accounts, which only the cash can tell."""
    mail = Mailbag(letters).of(broker)
    fees = [each for each in mail if each.type == "tariff_tx" and each.body.tx_type == pb.TariffTransaction.PUBLISH]
    if not (fees and fees[0].body.charge):
        return []
    (trial := copy.deepcopy(ledger)).read(now, mail)
    count = (_gap(ledger) - _gap(trial)) / fees[0].body.charge
    return fees[-round(count) :] if 0.5 < count < len(fees) + 0.5 else []


def _exchanges(log: StateLog, transcript: FullTranscript, boot: bootdata.BootData | None) -> Iterator[_Exchange]:
    due = FIRST_TIMESLOT
    for timeslot in log:
        now, first = timeslot.number, due == FIRST_TIMESLOT
        if first:
            _check_start(log, now)
        elif now - due > MAX_SKIPPED or now - FIRST_TIMESLOT >= MAX_TIMESLOTS:
            raise log.error(f"is damaged: timeslot {now} follows {due - 1}")
        received, sent = transcript.exchange(timeslot)
        if first:
            sent = [*_opening(log, transcript.competition, boot), *sent]
        if now > due:
            _log.warning("The server skipped timeslots %d to %d, which stay empty", due, now - 1)
        yield from (_Exchange(each, [], []) for each in range(due, now))
        yield _Exchange(now, messages.read(received), messages.read(sent))
        due = now + 1


def _check_start(log: StateLog, timeslot: int) -> None:
    if log.release and log.release < OLDEST:
        raise log.error(f"is from Power TAC {log.version}, and the oldest that can be read is 1.4")
    if timeslot != FIRST_TIMESLOT:
        problem = "is that of a bootstrap, not of a game" if timeslot == 0 else f"starts at timeslot {timeslot}"
        raise log.error(f"{problem}: a game's log starts at timeslot {FIRST_TIMESLOT}")


def _opening(log: StateLog, game: pb.Competition, boot: bootdata.BootData | None) -> list[pb.Message]:
    names = [each.name for each in game.customers]
    if not names or len(set(names)) < len(names) or game.bootstrap_timeslot_count not in range(24, 361, 24):
        raise log.error("lacks the game's set-up, or holds that of several games")
    if boot and (boot.start_ms != game.simulation_base_time or not boot.customers & set(names)):
        raise InputError("boot: is not the record that this game started from: its dates or customers differ")
    return [pb.Message(competition=game), *(boot.messages if boot else ())]


def _scenario(log: StateLog, transcript: FullTranscript, timeslots: int) -> Scenario:
    brokers = {name: {"policy": MANUAL} for name in transcript.retailers[1:]}
    try:
        return parse(Scenario, {"seed": 0, "timeslots": max(timeslots, 2), "brokers": brokers}, "scenario")
    except InputError as error:
        raise log.error(f"has brokers that a game cannot have: {error}") from None
