"""Speed away from the headline's case: other interfaces, sizes, timeslots and seeds, and a very long game."""

import functools
from collections.abc import Iterator
from contextlib import closing

import psutil

from gridfork import Game, Request
from gridfork.bench import common
from gridfork.bench.common import WARM
from gridfork.bench.report import Figure, seconds
from gridfork.branching_env.core.validation import parse
from gridfork.snapshot import engines
from gridfork.spy_broker import boot, launch, messages, weather
from gridfork.spy_broker import gridfork_pb2 as pb
from gridfork.spy_broker.client import Spy

_SEED = 401
_SPAN = 720


def _cases(game: Game, by_rest: common.Ask, timeslot: int, sizes: list[tuple[int, int]]) -> Iterator[Figure]:
    game.run_to(timeslot)
    with game.snapshot() as snapshot:
        snapshot.evaluate(**common.request(timeslot, 1, 1))  # so that Python, timed first, is no colder than the rest
        for actions, horizon in sizes:
            asked = common.request(timeslot, actions, horizon)
            name = f"{len(game.scenario.brokers)} brokers, timeslot {timeslot}, {actions} actions, horizon {horizon}"
            python = seconds(functools.partial(snapshot.evaluate, parse(Request, asked, "request")))
            yield Figure(f"{name}: Python", python, "s")
            for interface, ask in (("command line", common.by_command_line), ("REST", by_rest)):
                yield Figure(
                    f"{name}: {interface}", seconds(functools.partial(ask, game.id, asked)), "s", python, "Python"
                )


def requests() -> list[Figure]:
    figures: list[Figure] = []
    with common.by_rest() as by_rest:
        with Game.start(common.scenario(_SEED)) as game:
            figures += _cases(game, by_rest, 361, [(8, 24)])
            figures += _cases(game, by_rest, WARM, [(1, 1), (1, 168), (200, 1)])
            figures += _cases(game, by_rest, 1700, [(8, 24)])
        with Game.start(common.scenario(_SEED + 1, java=8)) as game:
            figures += _cases(game, by_rest, WARM, [(8, 24)])
    return figures


def long_game() -> list[Figure]:
    with Game.start(common.scenario(_SEED + 2, timeslots=14_400)) as game:

        def span() -> tuple[float, float]:
            each_ms = 1000 * seconds(lambda: game.run(_SPAN)) / _SPAN
            return each_ms, (game.private_bytes + psutil.Process().memory_info().rss) / 1e6

        game.run_to(WARM)  # a cold start would flatter the end
        first_ms, first_mb = span()
        game.run_to(game.last_timeslot // 2)
        middle_mb = span()[1]
        game.run_to(game.last_timeslot - _SPAN)
        last_ms, last_mb = span()
    return [
        Figure(
            "a timeslot in the last 720 of 14,400", last_ms, "ms", first_ms, "720 from timeslot 480", "at most twice"
        ),
        Figure("memory halfway", middle_mb, "MB", first_mb, "at timeslot 1,200", "bounded"),
        Figure("memory at the end", last_mb, "MB", first_mb, "at timeslot 1,200", "bounded"),
    ]


def encodings() -> list[Figure]:
    """Two days of the server's messages, each encoded both ways inside the server, after three days to warm up."""
    engine, entrants = engines.choose("auto").engine, common.scenario(_SEED).entrants({}, {})
    record = boot.record(engine, {}, None)
    sky = weather.Generated.at(messages.FIRST_TIMESLOT, boot.start_ms(record))
    turns = []
    with closing(Spy(engine.start(launch.game(_SEED, 1440, entrants, {}, record)), entrants)) as spy:
        spy.await_start()
        for timeslot in range(messages.FIRST_TIMESLOT, WARM):
            outlook, sky = sky.next(_SEED)
            step = pb.Step(weather=weather.messages(timeslot, outlook), types=messages.TYPES, probe=pb.Probe(xml=True))
            turns.append(spy.advance(step))
    turns = turns[-48:]
    protobuf_kb = sum(each.ByteSize() for turn in turns for each in turn.sent) / 1000 / len(turns)
    xml_kb = sum(len(each.encode()) for turn in turns for each in turn.xml) / 1000 / len(turns)
    protobuf_ms, xml_ms = (
        sum(getattr(turn, name) for turn in turns) / 1e6 / len(turns) for name in ("protobuf_ns", "xml_ns")
    )
    return [
        Figure("a timeslot's messages as protobuf", protobuf_kb, "kB", xml_kb, "XML"),
        Figure("encoding them", protobuf_ms, "ms", xml_ms, "XML"),
    ]


PARTS = (requests, long_game, encodings)
