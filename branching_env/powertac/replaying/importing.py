"""Records a game from a script, and holds every timeslot's cash against the log."""

import logging
import zlib
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

from gridfork.branching_env.core.evaluate import Progress
from gridfork.branching_env.core.validation import parse, quoted
from gridfork.branching_env.powertac import recorded
from gridfork.branching_env.powertac.history import History, Inputs
from gridfork.branching_env.powertac.replaying.reading import TOLERANCE, Reading, read_log
from gridfork.branching_env.powertac.replaying.rehearsal import rehearse
from gridfork.branching_env.powertac.scenario import RECORDED, Scenario
from gridfork.branching_env.powertac.session import Session
from gridfork.branching_env.powertac.stage import RULES, Stage
from gridfork.branching_env.powertac.state import State
from gridfork.branching_env.store.record import Record
from gridfork.errors import InputError, MismatchError
from gridfork.snapshot import engines
from gridfork.snapshot.engine import Engine
from gridfork.spy_broker import bootdata, launch
from gridfork.spy_broker.messages import FIRST_TIMESLOT

if TYPE_CHECKING:
    from gridfork.branching_env.powertac.game import Game

Stages = Callable[[str], Progress]
"""Names a stage of the work, and gives its progress callback."""

_HINT = "Check that the boot record and the server's properties (--config) are those of this game"


def import_log[Kind: "Game"](
    kind: type[Kind], log: Path, boot: Path, config: Path | None, engine: str | Engine, stages: Stages
) -> Kind:
    """Raises InputError, or MismatchError with the game that holds the timeslots before the mismatch."""
    settings = {"server": _scenario({"server": config}).server} if config else {}
    start = bootdata.read(boot)
    reading = read_log(log, start, stages("Reading the log"))
    scenario = _scenario(
        {
            **settings,
            # Fresh trials are keyed by it.
            "seed": zlib.crc32(repr(sorted(reading.script.seeds.values())).encode()),
            "timeslots": len(reading.balances),
            "brokers": {name: {"policy": RECORDED} for name in reading.brokers},
        }
    )
    choice = engines.choose(engine).engine if isinstance(engine, str) else engine
    plan = launch.game(scenario.seed, scenario.timeslots, scenario.entrants({}, {}), scenario.server, start.content)

    def play() -> Kind:
        header = {**RULES, "scenario": scenario.model_dump(mode="json"), "last_timeslot": scenario.last_timeslot}
        files = {launch.BOOT_FILE: start.content, recorded.FILE: reading.script.SerializeToString()}
        stage = Stage(scenario, Record.create({**header, "policies": {}}, files), engine, kind.load_policy, {})
        return _record(kind, stage, reading, stages("Replaying"))

    if reading.has_bonus:
        rehearse(reading, choice, plan, stages("Recovering the customers' choices"))
    try:
        game = play()
    except MismatchError as mismatch:
        if reading.has_bonus or not reading.doubts_before(mismatch.timeslot):
            raise
        with ExitStack() as stack:
            stack.callback(Record.locate(mismatch.game).delete)
            if not rehearse(reading, choice, plan, stages("Placing late messages")):
                stack.pop_all()
                raise
        game = play()
    if reading.shortfall:
        logging.getLogger("gridfork").warning(reading.shortfall)
    return game


def _scenario(fields: dict[str, object]) -> Scenario:
    usual = {"seed": 0, "brokers": {"any": {"policy": RECORDED}}, "randomness": "stock"}
    try:
        return parse(Scenario, usual | fields, "")
    except InputError as error:
        blamed = "log: has brokers that a game cannot have: " if "brokers" in fields else "config: "
        raise InputError(blamed + str(error).removeprefix("server: ")) from None


def _record[Kind: "Game"](kind: type[Kind], stage: Stage, reading: Reading, progress: Progress) -> Kind:
    with ExitStack() as stack:
        stack.callback(stage.record.delete)
        session, entry = Session.start(stage, {}, None)
        game = kind(stage, History(), session)
        stack.callback(game.close)
        while (problem := _mismatch(reading, session.state)) is None:
            game._commit(entry)
            progress(game.timeslot - FIRST_TIMESLOT, game.last_timeslot - FIRST_TIMESLOT)
            if game.timeslot == game.last_timeslot:
                stack.pop_all()
                return game
            entry = session.play(Inputs())
        if entry.timeslot == FIRST_TIMESLOT:
            raise InputError(f"log: {problem}, so nothing is imported. {_HINT}")
        game.close()
        stack.pop_all()
    raise MismatchError(
        f"{problem}. It is imported up to {game.timeslot}, as {game.id}. {_HINT}", game.id, entry.timeslot
    )


def _mismatch(reading: Reading, state: State) -> str | None:
    """Names the broker that is furthest off, and its account."""
    if not (names := reading.departing(state.timeslot, state.cash)):
        return None
    logged = reading.balances[state.timeslot - FIRST_TIMESLOT]
    broker = max(names, key=lambda name: abs(state.cash[name] - logged[name].cash))
    ledger, truth = state.ledgers[broker], logged[broker]
    gaps = {name: ledger.accounts[name] - amount for name, amount in truth.accounts.items()}
    account = max(gaps, key=lambda name: abs(gaps[name]))
    where = (
        f"its {account} account is off by {gaps[account]:,.6f}"
        if abs(gaps[account]) > TOLERANCE
        else "no account explains it: the log's transactions do not add up to its cash"
    )
    return (
        f"the game departs from its log at timeslot {state.timeslot}: broker {quoted(broker)} has {ledger.cash:,.6f} "
        f"in cash where the log says {truth.cash:,.6f}, and {where}"
    )
