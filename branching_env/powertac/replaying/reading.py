"""Reads a stock game's log into a script, and into what a replay must come to."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from gridfork.branching_env.core.evaluate import Progress
from gridfork.branching_env.powertac import recorded, views
from gridfork.branching_env.powertac.opening import Opening
from gridfork.branching_env.powertac.replaying.accounts import Accounts, Balance
from gridfork.branching_env.powertac.replaying.placing import Placed, Placer, Play
from gridfork.branching_env.powertac.scenario import MAX_TIMESLOTS
from gridfork.branching_env.powertac.stage import RULES
from gridfork.errors import InputError
from gridfork.spy_broker import gridfork_pb2 as pb
from gridfork.spy_broker.bootdata import BootData
from gridfork.spy_broker.fulltranscript import FullTranscript
from gridfork.spy_broker.messages import DEFAULT_BROKER, FIRST_TIMESLOT, ID_RANGE, OPEN_TIMESLOTS, Letter, read
from gridfork.spy_broker.statelog import CUT_SHORT, StateLog, Timeslot
from gridfork.spy_broker.transcript import Transcript

TOLERANCE = 1e-6

_UNREAD = frozenset({"RegulationCapacity", "EvCustomer", "addAsk", "addBid", "postBalancingControl", "updateBalance"})
_DATA_ONLY = "Import it with --data-only, for export, the offline market and cloning"


class Doubt(NamedTuple):
    """Another phase in which one of a scene's arrivals may have come."""

    timeslot: int
    arrival: int
    phase: int


@dataclass
class Reading:
    """Its lists hold one entry a timeslot."""

    script: pb.Script = field(default_factory=lambda: pb.Script(format=recorded.FORMAT))
    brokers: list[str] = field(default_factory=list)
    """In the order of login, without the default broker."""
    balances: list[dict[str, Balance]] = field(default_factory=list)
    studies: list[pb.Study] = field(default_factory=list)
    doubts: list[Doubt] = field(default_factory=list)
    has_bonus: bool = False
    shortfall: str | None = None
    """Why it ends before the game did, for the user."""

    @property
    def last_timeslot(self) -> int:
        return FIRST_TIMESLOT + len(self.balances) - 1

    def doubts_before(self, mismatch: int) -> list[Doubt]:
        """Those that could explain it, the latest first. A misplaced order shows in the cash at its delivery."""
        return [each for each in reversed(self.doubts) if mismatch - OPEN_TIMESLOTS - 2 <= each.timeslot <= mismatch]

    def departing(self, timeslot: int, cash: Mapping[str, float]) -> list[str]:
        """The brokers whose cash is not the log's. A timeslot in which the server fails states none."""
        logged = self.balances[timeslot - FIRST_TIMESLOT]
        return [name for name, each in logged.items() if name in cash and not abs(cash[name] - each.cash) <= TOLERANCE]


def read_log(path: Path, boot: BootData, progress: Progress) -> Reading:
    """Raises InputError."""
    log, reader = StateLog(path, _UNREAD), None
    for timeslot in log:
        try:
            reader = reader or _Reader(log, timeslot, boot)
            if not reader.add(timeslot):
                last = reader.reading.last_timeslot
                reader.reading.shortfall = (
                    f"The server skipped a timeslot after {last}, or failed early in it, which cannot be played again: "
                    f"the game is imported up to {last}. --data-only reads the whole log"
                )
                break
        except InputError:
            raise
        except ValueError, LookupError:
            raise log.error(f"is damaged in timeslot {timeslot.number}") from None
        progress(log.file.done, log.file.size)
    assert reader
    if len(reader.reading.balances) < 2:
        raise log.error("has fewer than two whole timeslots")
    reading = reader.reading
    reading.script.truncated = log.truncated
    if log.truncated and not reading.shortfall:
        reading.shortfall = CUT_SHORT % reading.last_timeslot
    return reading


class _Reader:
    def __init__(self, log: StateLog, first: Timeslot, boot: BootData) -> None:
        if log.version != RULES["powertac"]:
            version = f"Power TAC {log.version[:30]}" if log.version else "an old Power TAC"
            raise log.error(f"is from {version}, and only {RULES['powertac']} can be played again. {_DATA_ONLY}")
        if first.number != FIRST_TIMESLOT:
            raise log.error(f"starts at timeslot {first.number}, and a game here at {FIRST_TIMESLOT}. {_DATA_ONLY}")
        self.reading = Reading(brokers=[line.args[0] for line in first.lines if line[::2] == ("Broker", "new")])
        if not self.reading.brokers:
            raise log.error("is of a game in which no broker logged in")
        marks = [
            line.kind for line in first.lines if line.method == "setState" or line.kind == "DistributionTransaction"
        ]
        self.reading.script.tariffs_first = marks[0] == "Tariff"
        self._transcript = Transcript(log)
        opening = _opening(log, first, boot)
        self._accounts = {name: Accounts(opening) for name in (DEFAULT_BROKER, *self.reading.brokers)}
        self._placer = Placer(opening.least_order_mwh)
        self._weather: dict[tuple[str, int], Letter] = {}
        self._revoked: set[int] = set()
        self._controls: dict[int, list[Letter]] = defaultdict(list)
        """By the timeslot that they are for."""

    def add(self, whole: Timeslot) -> bool:
        """False where the log has a gap that cannot be played again."""
        parts = _parts(whole, self.reading.last_timeslot + 1)
        if not parts or whole.number >= FIRST_TIMESLOT + MAX_TIMESLOTS:
            return False
        plays = [self._placer.play(each) for each in parts]
        if not all(each.reached_customers for each in plays):
            return False
        for timeslot, play in zip(parts, plays, strict=True):
            self._add(timeslot, play)
        return True

    def _add(self, timeslot: Timeslot, play: Play) -> None:
        reading, now = self.reading, timeslot.number
        letters = self._transcript.read(timeslot)
        received = [(index, each) for index, each in letters if timeslot.lines[index].method == "-rr"]
        sent: dict[str, list[Letter]] = defaultdict(list)
        for index, letter in letters:
            if timeslot.lines[index].method != "-rr":
                sent[letter.broker].append(letter)
        scene, failed = reading.script.scenes.add(outlook=self._outlook(now, sent[""])), play.failed_before is not None
        balances = {name: each.read(now, sent[name], failed=failed) for name, each in self._accounts.items()}
        for name in reading.brokers:
            scene.demand[name].mwh.extend(self._accounts[name].ledger.demand(now).tolist())
        reading.balances.append(balances)
        # The subscriptions before the clock's first tick are made at set-up, and are nobody's choice.
        reading.studies.append(self._study(each for index, each in letters if index > play.ends[pb.Arrival.CLOCK]))
        unpaid = {tariff for each in self._accounts.values() for tariff in each.unpaid}
        placed = [each for each in self._placer.place(play, received, unpaid) if each.letter.broker in balances]
        for number, (letter, phase, others) in enumerate(placed + self._read_lines(timeslot, placed)):
            scene.arrivals.add(message=letter.message, phase=phase)
            reading.doubts += [Doubt(now, number, other) for other in others]
            reading.has_bonus |= letter.type == "tariff_spec" and letter.body.signup_payment > 0
            if letter.type == "economic_control" and letter.body.timeslot_index >= now:
                self._controls[letter.body.timeslot_index].append(letter)
        controls = self._controls.pop(now, ())
        if failed:
            left = [each.body.id for each in controls if not play.took(pb.Arrival.CONTROL, each, ())]
            scene.failure.CopyFrom(pb.Failure(before=play.failed_before, controls=left))

    def _read_lines(self, timeslot: Timeslot, placed: Sequence[Placed]) -> list[Placed]:
        """Takes the seeds. Gives a revocation for each tariff that the server ended because it cut its broker off."""
        self._revoked |= {each.letter.body.tariff_id for each in placed if each.letter.type == "tariff_rev"}
        ended = []
        for kind, number, method, args in timeslot.lines:
            if kind == "RandomSeed" and method == "init":
                self.reading.script.seeds[";".join(args[:3])] = int(args[3])
            elif method == "setState" and args == ["KILLED"] and (tariff := int(number)) not in self._revoked:
                broker = self._transcript.owners[tariff]
                revoke = pb.TariffRevoke(id=tariff, broker=broker, tariff_id=tariff)
                ended.append(pb.Message(broker=broker, tariff_rev=revoke))
        return [Placed(each, pb.Arrival.TARIFFS, ()) for each in read(ended)]

    def _outlook(self, now: int, letters: Sequence[Letter]) -> list[float]:
        self._weather |= {(each.type, each.body.current_timeslot): each for each in letters if "weather" in each.type}
        report, forecast = (self._weather.pop((kind, now)).body for kind in ("weather_report", "weather_forecast"))
        if len(forecast.predictions) != OPEN_TIMESLOTS:
            raise ValueError
        rows = (report, *forecast.predictions)
        return [
            value
            for each in rows
            for value in (each.temperature, each.wind_speed, each.wind_direction, each.cloud_cover)
        ]

    def _study(self, letters: Iterable[Letter]) -> pb.Study:
        study = pb.Study()
        for kind, _, body, _ in letters:
            if kind == "tariff_tx" and (sign := views.MOVES.get(body.tx_type)):
                customer = self._transcript.customers[body.customer_info]
                tariff = body.tariff_spec if body.tariff_spec >= ID_RANGE else 0
                study.switches.add(customer=customer, tariff=tariff, count=sign * body.customer_count)
        return study


def _parts(timeslot: Timeslot, due: int) -> list[Timeslot]:
    """A timeslot in which the server failed has no last line, and so comes as part of the next whole one."""
    if timeslot.number == due:
        return [timeslot]
    lines = timeslot.lines
    ticks = [index for index, line in enumerate(lines) if line.kind == "TimeService"]
    if len(ticks) != timeslot.number - due + 1:
        return []
    bounds = pairwise([0, *ticks[1:], len(lines)])
    return [Timeslot(number, lines[start:end]) for number, (start, end) in enumerate(bounds, due)]


def _opening(log: StateLog, first: Timeslot, boot: BootData) -> Opening:
    setup = FullTranscript(log)
    setup.exchange(first)
    game = setup.competition
    if game.simulation_base_time != boot.start_ms or not boot.customers <= {each.name for each in game.customers}:
        raise InputError("boot: is not the record that this game started from: its dates or customers differ")
    return Opening.read(read([pb.Message(competition=game), *boot.messages]))
