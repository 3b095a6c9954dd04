"""An imported game's script, and the recorded brokers that follow it."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Self

import numpy as np
from google.protobuf.message import DecodeError

from gridfork.branching_env.powertac import moves, terms
from gridfork.branching_env.powertac.state import State
from gridfork.errors import RecordError
from gridfork.snapshot.engine import Plan
from gridfork.spy_broker import gridfork_pb2 as pb
from gridfork.spy_broker import launch, messages
from gridfork.spy_broker.messages import FIRST_TIMESLOT, ID_RANGE, OPEN_TIMESLOTS, Letter
from gridfork.spy_broker.weather import Recorded

FILE = "script.bin"
FORMAT = 1

_FIRST_ID = 70_000_000  # between those of a seat and those of moves


class Script:
    """It never changes, so a game and its branches share it."""

    def __init__(self, content: pb.Script) -> None:
        self.content = content

    @classmethod
    def read(cls, game: str, data: bytes) -> Self:
        try:
            content = pb.Script.FromString(data)
        except DecodeError:
            content = pb.Script()
        if content.format > FORMAT:
            raise RecordError(f"game {game} has script format {content.format}: upgrade Gridfork to play it")
        if not (content.format and content.seeds and content.scenes):
            raise RecordError(f"game {game} has a damaged {FILE}: import its log again")
        return cls(content)

    def scene(self, timeslot: int) -> pb.Script.Scene:
        return self.content.scenes[timeslot - FIRST_TIMESLOT]

    def weather(self) -> Recorded:
        rows = np.array([list(each.outlook) for each in self.content.scenes])
        return Recorded(rows.reshape(len(rows), OPEN_TIMESLOTS + 1, -1))

    def plan(self, plan: Plan, *, study: bool = False) -> Plan:
        """The agent looks for these files as the server starts, so its start-up serves no other game."""
        server, *others = plan.programs
        seeds = {name: str(value) for name, value in sorted(self.content.seeds.items())}
        files = {**server.files, **server.late, "seeds.properties": launch.properties_file(seeds)}
        files |= {"study": b""} if study else {}
        argv = list(server.argv)
        if self.content.tariffs_first:
            # Services take turns in the order of their start. That is the class path's, but the utility awaits this.
            place = argv.index("-cp") + 1
            jars = sorted(argv[place].split(os.pathsep), key=lambda jar: Path(jar).name.startswith("balancing-market"))
            argv[place] = os.pathsep.join(jars)
        return replace(plan, programs=(replace(server, argv=tuple(argv), files=files, late={}), *others))


class Cast:
    """What the recorded brokers send before one timeslot: their logged messages, and orders for the difference."""

    def __init__(self, script: Script, state: State) -> None:
        self._script, self._state = script, state
        self._scene = script.scene(state.timeslot + 1)
        self._logged: dict[str, list[Letter]] = defaultdict(list)
        self._places: dict[int, list[tuple[int, pb.Arrival.Phase]]] = defaultdict(list)
        arrivals = self._scene.arrivals
        for index, letter in enumerate(messages.read(each.message for each in arrivals)):
            self._logged[letter.broker].append(letter)
            self._places[letter.body.id].append((index, arrivals[index].phase))
        self._posted: list[tuple[int, pb.Arrival.Phase, Letter]] = []
        self._deliveries: dict[int, tuple[str, int]] = {}

    def letters(self, broker: str) -> list[Letter]:
        return [*self._logged[broker], *self._difference(broker)]

    def post(self, letters: Sequence[Letter]) -> None:
        """Takes a broker's letters as the rules leave them. Each arrives where it did, and a new one in good time."""
        for letter in letters:
            places = self._places[letter.body.id]
            self._posted.append((*(places.pop(0) if places else (-1, pb.Arrival.CLOCK)), letter))

    def fill(self, step: pb.Step, *, actual: bool) -> None:
        self._posted.sort(key=lambda each: each[0])
        for _, phase, letter in self._posted:
            step.arrivals.add(message=letter.message, phase=phase)
        if self._scene.HasField("failure"):
            step.failure.CopyFrom(self._scene.failure)
        if actual:
            step.lotteries.extend(self._scene.lotteries)

    def settle(self, fills: Iterable[pb.Fill]) -> None:
        state = self._state
        for fill in fills:
            if key := self._deliveries.get(fill.order_id):
                state.difference_mwh[key] = state.difference_mwh.get(key, 0.0) + fill.filled_mwh
        state.difference_mwh = {key: mwh for key, mwh in state.difference_mwh.items() if key[1] > state.timeslot + 1}

    def _difference(self, broker: str) -> list[Letter]:
        """Only these orders' own fills count, so that it never undoes a move, nor mends the record's imbalance."""
        state, now = self._state, self._state.timeslot
        recorded = self._script.scene(now).demand[broker].mwh
        short = {
            delivery: mwh - state.difference_mwh.get((broker, delivery), 0.0)
            for delivery, mwh in enumerate((state.ledgers[broker].demand(now) - list(recorded)).tolist(), now + 1)
        }
        first = (list(state.ledgers).index(broker) + 1) * ID_RANGE + _FIRST_ID + now * OPEN_TIMESLOTS
        orders = []
        for move in moves.orders_to_cover(short, state.public.prices, now):
            number = first + move.delivery - now
            self._deliveries[number] = broker, move.delivery
            orders.append(terms.order(move, broker, number))
            orders[-1].broker = broker
        return messages.read(orders)
