"""Reads a stock game's log into a script, and into what a replay must come to."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from gridfork.branching_env.core.evaluate import Progress
from gridfork.branching_env.powertac import recorded, views
from gridfork.branching_env.powertac.opening import Opening
from gridfork.branching_env.powertac.replaying.placing import Placed, Placer
from gridfork.branching_env.powertac.scenario import MAX_TIMESLOTS
from gridfork.branching_env.powertac.stage import RULES
from gridfork.errors import InputError
from gridfork.spy_broker import gridfork_pb2 as pb
from gridfork.spy_broker.bootdata import BootData
from gridfork.spy_broker.fulltranscript import FullTranscript
from gridfork.spy_broker.messages import DEFAULT_BROKER, FIRST_TIMESLOT, ID_RANGE, OPEN_TIMESLOTS, Letter, read
from gridfork.spy_broker.statelog import StateLog, Timeslot
from gridfork.spy_broker.transcript import Transcript

TOLERANCE = 1e-6

_DATA_ONLY = "Import it with --data-only, for export, the offline market and cloning"


class Balance(NamedTuple):
    cash: float
    accounts: Mapping[str, float]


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

    @property
    def last_timeslot(self) -> int:
        return FIRST_TIMESLOT + len(self.balances) - 1

    def doubts_before(self, mismatch: int) -> list[Doubt]:
        """Those that could explain it, the latest first. A misplaced order shows in the cash at its delivery."""
        return [each for each in reversed(self.doubts) if mismatch - OPEN_TIMESLOTS - 2 <= each.timeslot <= mismatch]

    def departing(self, timeslot: int, cash: Mapping[str, float]) -> list[str]:
        """The brokers whose cash is not the log's."""
        logged = self.balances[timeslot - FIRST_TIMESLOT]
        return [name for name, each in logged.items() if not abs(cash[name] - each.cash) <= TOLERANCE]


def read_log(path: Path, boot: BootData, progress: Progress) -> Reading:
    """Raises InputError."""
    log, reader = StateLog(path), None
    for timeslot in log:
        try:
            reader = reader or _Reader(log, timeslot, boot)
            if not reader.add(timeslot):
                break
        except InputError:
            raise
        except (ValueError, LookupError):
            raise log.error(f"is damaged in timeslot {timeslot.number}") from None
        progress(log.file.done, log.file.size)
    assert reader
    if len(reader.reading.balances) < 2:
        raise log.error("has fewer than two whole timeslots")
    reader.reading.script.truncated = log.truncated
    return reader.reading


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
        self._ledgers = {name: views.Ledger(opening) for name in (DEFAULT_BROKER, *self.reading.brokers)}
        self._placer = Placer(opening.least_order_mwh)
        self._weather: dict[tuple[str, int], Letter] = {}
        self._revoked: set[int] = set()

    def add(self, timeslot: Timeslot) -> bool:
        """False where the log has a gap: the stock server drops the rest of a timeslot in which it fails."""
        reading, now = self.reading, timeslot.number
        if now != reading.last_timeslot + 1 or len(reading.balances) == MAX_TIMESLOTS:
            return False
        letters = self._transcript.read(timeslot)
        received = [(index, each) for index, each in letters if timeslot.lines[index].method == "-rr"]
        sent: dict[str, list[Letter]] = defaultdict(list)
        for index, letter in letters:
            if timeslot.lines[index].method != "-rr":
                sent[letter.broker].append(letter)
        scene, unpaid = reading.script.scenes.add(outlook=self._outlook(now, sent[""])), set()
        balances = {}
        for name, ledger in self._ledgers.items():
            ledger.read(now, sent[name])
            balances[name], late = _balance(ledger, sent[name])
            unpaid |= late
            if name != DEFAULT_BROKER:
                scene.demand[name].mwh.extend(ledger.demand(now).tolist())
        reading.balances.append(balances)
        reading.studies.append(self._study(timeslot, letters))
        placed = [each for each in self._placer.place(timeslot, received, unpaid) if each.letter.broker in balances]
        for number, (letter, phase, others) in enumerate(placed + self._read_lines(timeslot, placed)):
            scene.arrivals.add(message=letter.message, phase=phase)  # type: ignore[arg-type]
            reading.doubts += [Doubt(now, number, other) for other in others]
            reading.has_bonus |= letter.type == "tariff_spec" and letter.body.signup_payment > 0
        return True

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

    def _study(self, timeslot: Timeslot, letters: Sequence[tuple[int, Letter]]) -> pb.Study:
        study = pb.Study()
        # The first subscriptions are made at set-up, and are nobody's choice.
        if timeslot.number > FIRST_TIMESLOT:
            for _, (kind, _, body, _) in letters:
                if kind == "tariff_tx" and (sign := views.MOVES.get(body.tx_type)):
                    customer = self._transcript.customers[body.customer_info]
                    tariff = body.tariff_spec if body.tariff_spec >= ID_RANGE else 0
                    study.switches.add(customer=customer, tariff=tariff, count=sign * body.customer_count)
        return study


def _balance(ledger: views.Ledger, letters: Sequence[Letter]) -> tuple[Balance, set[int]]:
    """Also gives the tariffs that came too late for the accounting, which shows as fees that the cash lacks."""
    accounts, late = dict(ledger.accounts), set()
    owed = sum(accounts.values()) - ledger.cash
    for kind, _, body, _ in reversed(letters):
        if kind == "tariff_tx" and body.tx_type == body.PUBLISH and abs(owed - body.charge) < abs(owed):
            late.add(body.tariff_spec)
            owed -= body.charge
            accounts["tariff fees"] -= body.charge
    return Balance(ledger.cash, accounts), late


def _opening(log: StateLog, first: Timeslot, boot: BootData) -> Opening:
    setup = FullTranscript(log)
    setup.exchange(first)
    game = setup.competition
    if game.simulation_base_time != boot.start_ms or not boot.customers <= {each.name for each in game.customers}:
        raise InputError("boot: is not the record that this game started from: its dates or customers differ")
    return Opening.read(read([pb.Message(competition=game), *boot.messages]))
