"""A review of one broker's play in a Power TAC game."""

import heapq
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gridfork.branching_env.core.evaluate import Progress, check_broker
from gridfork.branching_env.core.market import Origin
from gridfork.branching_env.core.review import Decision, Effort, Finding, Search, search
from gridfork.branching_env.powertac.game import Game
from gridfork.branching_env.powertac.interventions import Move
from gridfork.branching_env.powertac.scenario import RECORDED
from gridfork.branching_env.review.conduct import Conduct, Suspect
from gridfork.branching_env.review.tariffs import Tariffs
from gridfork.branching_env.review.trading import Trading
from gridfork.files import drafts

if TYPE_CHECKING:
    import pandas as pd

_RECORDED = (
    "On other futures this broker's logged limit orders may fill differently, and it cannot mend that. "
    "This flatters the alternatives that trade early or late, which use market orders."
)
_REPLAYING = "On the replay engine each branch plays the game from its start, so few decisions fit the time."


@dataclass(frozen=True, repr=False)
class Review(Search[Move]):
    """A broker's costliest decisions in a game, and all that was screened to find them."""

    game: str
    broker: str
    engine: str
    effort: Effort
    cash: "pd.DataFrame" = field(compare=False)
    """A row for each timeslot of the game, and a column for each broker."""
    notes: tuple[str, ...]
    """What limits the answer."""

    def to_dict(self) -> dict[str, Any]:
        """The JSON form. A finding's `request` gives its `effect` again."""
        findings = [
            _decision(each.decision)
            | {"alternative": each.alternative, "effect": each.effect, "interval": list(each.interval)}
            | {"decisive": each.decisive, "breakdown": dict(each.outcome.breakdown)}
            | {"rivals": dict(each.outcome.rivals), "request": request_fields(each)}
            for each in self.findings
        ]
        screened = [
            _decision(each.decision) | {"alternative": each.best, "effect": each.effect} for each in self.screened
        ]
        facts = {name: getattr(self, name) for name in ("game", "broker", "engine", "decisions", "branches", "seconds")}
        return facts | {"notes": list(self.notes), "findings": findings, "screened": screened}

    def to_html(self) -> str:
        """The report: one page that needs no other file."""
        from gridfork.branching_env.review import report

        return report.render(self)

    def save(self, path: str | Path) -> None:
        """Writes the report, whole or not at all."""
        with drafts.replacing(Path(path)) as file:
            file.write(self.to_html().encode())

    def __repr__(self) -> str:
        return f"<review of {self.broker!r} in game {self.game}, with {len(self.findings)} findings>"


def review(game: Game, broker: str, effort: Effort, screening: Progress | None, confirming: Progress | None) -> Review:
    check_broker("broker", broker, game.brokers)

    engine, notes = game.engine, dict.fromkeys([] if game.freezes else [_REPLAYING])
    if broker in game.scenario.brokers and game.scenario.brokers[broker].policy == RECORDED:
        notes[_RECORDED] = None

    @contextmanager
    def seek(timeslot: int) -> Iterator[Origin[Move]]:
        # Each snapshot is stored, and the next is replayed from it: so the game is walked only once.
        with game.at(timeslot) as snapshot:
            notes.update(dict.fromkeys(snapshot.notes))
            yield snapshot.unobserved

    found = search(seek, broker, decisions(game, broker), effort, screening=screening, confirming=confirming)
    cash = game.data.summary().pivot(index="timeslot", columns="broker", values="cash")[list(game.brokers)]
    return Review(
        **vars(found), game=game.id, broker=broker, engine=engine, effort=effort, cash=cash, notes=tuple(notes)
    )


def decisions(game: Game, broker: str) -> list[Decision[Move]]:
    """The standard decisions, in the order in which they deserve time: each kind gets an equal share of it."""
    conduct = Conduct(game, broker)
    trading, tariffs = Trading(conduct), Tariffs(conduct)
    kinds = (trading.unusual_orders(), trading.days(), tariffs.changes(), tariffs.weeks())
    return [decision for _, decision in heapq.merge(*map(_queue, kinds), key=lambda each: each[0])]


def request_fields(finding: Finding[Move]) -> dict[str, Any]:
    request = finding.request
    fields = {name: getattr(request, name) for name in ("timeslot", "broker", "horizon", "trials")}
    fields |= {"baseline": list(map(_move, request.baseline))} if request.baseline else {}
    return fields | {"actions": {name: list(map(_move, moves)) for name, moves in request.actions.items()}}


def _queue(suspects: Iterable[Suspect]) -> Iterator[tuple[int, Decision[Move]]]:
    """By stake, each with the timeslots that it and those before it take."""
    spent = 0
    for _, decision in sorted(suspects, key=lambda each: -each.stake):
        spent += decision.horizon * (len(decision.alternatives) + 1)
        yield spent, decision


def _decision(decision: Decision[Move]) -> dict[str, Any]:
    return {"timeslot": decision.timeslot, "horizon": decision.horizon, "did": decision.did}


def _move(move: Move) -> dict[str, Any]:
    """A user's function or policy has no JSON form, and stands as its name."""
    return {"type": move.type, **move.model_dump(mode="json", exclude_defaults=True, fallback=repr)}
