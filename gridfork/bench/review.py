"""How well a review keeps to its time, and what it covers in it."""

from gridfork import Buy, Game, Move
from gridfork.bench import common
from gridfork.bench.report import Figure, seconds

_SEED = 701
_SECONDS = 120
_TIMESLOTS = 336
_BLUNDER = 590


def walking() -> list[Figure]:
    with Game.start(common.scenario(_SEED, timeslots=_TIMESLOTS), engine="criu") as played:
        played.run_to(played.last_timeslot)
    with Game.open(played.id, engine="criu") as game:

        def stop(timeslot: int) -> float:
            return seconds(lambda: game.at(timeslot).close())

        days = range(game.last_timeslot - _TIMESLOTS + 1, game.last_timeslot, 24)
        # With no snapshot stored yet, the middle of the game costs what the mean stop would.
        replay_s = stop(days[len(days) // 2])
        stop_s = sum(map(stop, days)) / len(days)
    return [Figure("a stop on each day of a game", stop_s, "s", replay_s, "replaying from the start")]


def reviewing() -> list[Figure]:
    blunder: list[Move] = [Buy(delivery=_BLUNDER + lead, mwh=150) for lead in range(1, 13)]
    with Game.start(common.scenario(_SEED + 1, timeslots=_TIMESLOTS), engine="criu") as played:
        played.run_to(_BLUNDER)
        played.apply("java0", blunder)
        played.run_to(played.last_timeslot)
    with Game.open(played.id, engine="criu") as game:
        review = game.review("java0", seconds=_SECONDS)
    ranks = [rank for rank, each in enumerate(review.findings, 1) if each.decision.timeslot == _BLUNDER]
    return [
        Figure(f"a review of {_TIMESLOTS} timeslots", review.seconds, "s", _SECONDS, "its budget"),
        Figure("decisions screened", len(review.screened), "", review.decisions, "all"),
        Figure("decisions confirmed", len(review.findings), "", review.effort.top, "asked for"),
        Figure("a planted blunder's rank (0 if missed)", min(ranks, default=0), "", target="1"),
        Figure("writing the report", 1000 * seconds(review.to_html), "ms"),
    ]


PARTS = [walking, reviewing]
