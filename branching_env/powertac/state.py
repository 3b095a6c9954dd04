"""The Python half of a game: what the messages so far tell, and the moves and rules still to come."""

import bisect
import copy
from collections.abc import Mapping, Sequence
from operator import itemgetter
from typing import Any, Self

from gridfork.branching_env.core.market import Refusal
from gridfork.branching_env.powertac import views
from gridfork.branching_env.powertac.censor import Censor
from gridfork.branching_env.powertac.desk import Desk, Ticket
from gridfork.branching_env.powertac.interventions import Handover, Move
from gridfork.branching_env.powertac.observation import Observation, Policy
from gridfork.branching_env.powertac.opening import Opening
from gridfork.branching_env.powertac.scenario import RECORDED, Scenario
from gridfork.branching_env.powertac.valuation import Appraiser, Books
from gridfork.spy_broker import messages
from gridfork.spy_broker.gridfork_pb2 import Batch
from gridfork.spy_broker.messages import Letter
from gridfork.spy_broker.weather import Weather

_WHEN = itemgetter(0)


class Mailbag:
    """One timeslot's letters. They never change, so copies of a game share them."""

    def __init__(self, letters: Sequence[Letter]) -> None:
        self.letters = letters

    def of(self, broker: str) -> list[Letter]:
        return [each for each in self.letters if each.broker == broker or not each.broker]

    def __deepcopy__(self, memo: Any) -> Self:
        return self

    def __getstate__(self) -> dict[str, bytes]:
        return {"batch": Batch(messages=[each.message for each in self.letters]).SerializeToString()}

    def __setstate__(self, state: dict[str, bytes]) -> None:
        self.letters = messages.read(Batch.FromString(state["batch"]).messages)


class State:
    def __init__(self, scenario: Scenario, opening: Opening, sky: Weather, policies: Mapping[str, Policy]) -> None:
        self.opening = opening
        self.sky = sky
        self.policies = dict(policies)
        self.timeslot = messages.FIRST_TIMESLOT - 1
        self.digest = ""
        self.public = views.Public(opening)
        self.ledgers = {broker: views.Ledger(opening) for broker in scenario.retailers}
        self.desk = Desk(opening, scenario.retailers)
        self.censor = Censor()
        self.scheduled: list[tuple[int, Ticket, Move]] = []
        """By the timeslot at which each is due, and then as they were given."""
        self.last_handover = 0
        """The timeslot of the last one that was scheduled."""
        self.moves_given = 0
        self.asked: dict[str, tuple[Move, ...]] = {}
        """The policies' moves for the timeslot in progress. After a failure, they are not asked for again."""
        self.asleep: list[str] = []
        """Brokers whose place was handed over."""
        self.revealed: dict[str, int] = {}
        """Until which timeslot a broker sees the others' messages."""
        self.refusals: list[tuple[Ticket, Refusal]] = []
        """Of the last timeslot."""
        self.difference_mwh: dict[tuple[str, int], float] = {}
        """What recorded brokers have bought for the difference from the record, by broker and open delivery."""
        self.answers = self._mail = Mailbag(())
        self._appraiser = Appraiser(opening, scenario.server, scenario.last_timeslot)
        self._seats = [name for name, broker in scenario.brokers.items() if broker.policy not in (None, RECORDED)]
        self._edited: dict[str, Mailbag] = {}
        self._misled: dict[str, tuple[views.Public, views.Ledger]] = {}
        """The beliefs of brokers whose mail was ever changed."""

    def fork(self) -> Self:
        policies = [*self.policies.values()]
        policies += [
            move.policy
            for _, _, move in self.scheduled
            if isinstance(move, Handover) and isinstance(move.policy, Policy)
        ]
        memo: dict[int, Any] = {id(policy): policy.fork() for policy in policies}
        memo |= {id(each): each for each in (self.sky, self.public.past_prices, *self.public.clearings.values())}
        memo |= {id(offer): offer for offer in self.public.offers.values()}
        return copy.deepcopy(self, memo)

    def read(self, timeslot: int, letters: Sequence[Letter], edited: Mapping[str, Sequence[Letter]]) -> None:
        """Takes in a timeslot's true mail, and what some brokers got instead."""
        for broker in edited.keys() - self._misled.keys():
            self._misled[broker] = copy.deepcopy((self.public, self.ledgers[broker]))
        self.timeslot = timeslot
        self._mail, self._edited = Mailbag(letters), {broker: Mailbag(each) for broker, each in edited.items()}
        sorted_out: dict[str, list[Letter]] = {broker: [] for broker in ("", *self.ledgers)}
        for letter in letters:
            sorted_out[letter.broker].append(letter)
        self.public.read(timeslot, sorted_out[""])
        for broker, ledger in self.ledgers.items():
            ledger.read(timeslot, sorted_out[broker])
        self._appraiser.read(timeslot, self.ledgers)
        for broker, beliefs in self._misled.items():
            for each in beliefs:
                each.read(timeslot, self._mail_of(broker))

    def schedule(self, ticket: Ticket, move: Move) -> None:
        at = self.timeslot if move.at is None else move.at
        bisect.insort(self.scheduled, (at, ticket, move), key=_WHEN)
        if move.type == "handover":
            self.last_handover = max(self.last_handover, at)

    def take_due(self, *, by_policy: bool) -> list[tuple[Ticket, Move]]:
        """Overdue moves too, since a server on the wall clock does not wait for them."""
        due = self.scheduled[: bisect.bisect(self.scheduled, self.timeslot, key=_WHEN)]
        self.scheduled[: len(due)] = [each for each in due if each[1].by_policy != by_policy]
        return [(ticket, move) for _, ticket, move in due if ticket.by_policy == by_policy]

    @property
    def cash(self) -> dict[str, float]:
        return {broker: ledger.cash for broker, ledger in self.ledgers.items()}

    @property
    def books(self) -> Books:
        idle = {*self._seats, *self.asleep} - self.policies.keys()
        return self._appraiser.books(self.timeslot, self.public, self.ledgers, idle)

    def is_misled(self, broker: str) -> bool:
        return broker in self._misled

    def observe(self, broker: str, key: int) -> Observation:
        sees_all = self.revealed.get(broker, 0) > self.timeslot
        return self._observe(
            broker,
            key=key,
            refused=tuple(each for ticket, each in self.refusals if ticket.by_policy and ticket.broker == broker),
            rivals={other: self._observe(other) for other in self.ledgers if sees_all and other != broker},
        )

    def _observe(self, broker: str, **more: Any) -> Observation:
        public, ledger = self._misled.get(broker) or (self.public, self.ledgers[broker])
        return views.observe(broker, self.timeslot, self.opening, public, ledger, self._mail_of(broker), **more)

    def _mail_of(self, broker: str) -> list[Letter]:
        return self._edited.get(broker, self._mail).of(broker)
