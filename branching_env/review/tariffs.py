"""Retail decisions: each change to a broker's tariffs, and each week for which it left one standing."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np

from gridfork.branching_env.core.words import amount
from gridfork.branching_env.powertac import terms
from gridfork.branching_env.powertac.interventions import Alter, Drop, Move
from gridfork.branching_env.powertac.moves import Revoke, Tariff
from gridfork.branching_env.powertac.observation import Offer
from gridfork.branching_env.review.conduct import Change, Conduct, Suspect
from gridfork.errors import InputError
from gridfork.spy_broker.gridfork_pb2 import TariffSpecification

_WEEK = 168
"""A shorter horizon would set a tariff's fee and its share of the week's peaks against too little revenue."""
_LEAST_LEFT = 24
_PRICES = {"higher": 1.2, "lower": 0.8}
_UNDERCUT = 0.9


class Tariffs:
    def __init__(self, conduct: Conduct) -> None:
        self._conduct = conduct
        data = conduct.data
        self._specs: dict[int, tuple[int, TariffSpecification]] = {}
        """By id, with the timeslot after which it was sent."""
        self._changes: dict[int, tuple[list[int], list[int]]] = {}
        """By timeslot, the tariffs sent and those revoked."""
        self._offers: dict[int, tuple[Offer, ...]] = {}
        self._serving: set[int] = set()
        """The timeslots in which some customer bought from it."""
        self._kwh: defaultdict[int, np.ndarray] = defaultdict(lambda: np.zeros(data.last + 1))
        for observation, sent in data.observations(conduct.broker):
            now = observation.timeslot
            self._offers[now] = observation.tariffs
            if any(kwh > 0 for kwh in observation.usage_kwh.values()):
                self._serving.add(now)
            for each in observation.messages:
                if each.HasField("tariff_tx"):
                    self._kwh[each.tariff_tx.tariff_spec][now] += abs(each.tariff_tx.kwh)
            specs = {each.tariff_spec.id: (now, each.tariff_spec) for each in sent if each.HasField("tariff_spec")}
            revoked = [each.tariff_rev.tariff_id for each in sent if each.HasField("tariff_rev")]
            self._specs |= specs
            revoked = [each for each in revoked if each in self._specs]
            if specs or revoked:
                self._changes[now] = list(specs), revoked

    def changes(self) -> Iterator[Suspect]:
        for now, (sent, revoked) in self._changes.items():
            drop = Drop(messages=("tariff_spec", "tariff_rev"))
            unchanged = Change([drop], lambda move: None if isinstance(move, Tariff | Revoke) else move)
            them = "it" if len(sent) + len(revoked) == 1 else "them"
            instead = f"not published {them}" if sent else f"kept {them}"
            changes = {"left its tariffs alone" if sent and revoked else instead: unchanged}
            if sent:
                changes |= {f"set its prices 20% {word}": _reprice(factor) for word, factor in _PRICES.items()}
            deeds = [f"{verb} {self._named(ids)}" for verb, ids in (("published", sent), ("revoked", revoked)) if ids]
            stakes = {each: self._week_kwh(each, now) for each in sent}
            stakes |= {each: self._week_kwh(each, now - _WEEK) for each in revoked}
            subject = f"tariff {max(sent or revoked, key=stakes.__getitem__)}"
            did = f"At timeslot {now} it {', and '.join(deeds)}"
            decision = self._conduct.decision(range(now, now + 1), _WEEK, subject, did, changes)
            yield Suspect(sum(stakes.values()), decision)

    def weeks(self) -> Iterator[Suspect]:
        end = min(self._conduct.data.last, self._conduct.last_timeslot - _LEAST_LEFT)
        for number, (sent, spec) in self._specs.items():
            for now in range(sent + _WEEK, end, _WEEK):
                kwh = self._week_kwh(number, now)
                if kwh and any(offer.id == number for offer in self._offers[now]):
                    changes = {"revoked it": Change([Revoke(tariff=number)])}
                    for word, factor in _PRICES.items():
                        with suppress(InputError):  # terms that no move can state, such as a negative fee
                            moves: list[Move] = [_scaled(_successor(spec), factor), Revoke(tariff=number)]
                            changes[f"replaced it with one priced 20% {word}"] = Change(moves)
                    did = f"At timeslot {now} it kept {self._named([number])}, which it had published at {sent}"
                    decision = self._conduct.decision(range(now, now + 1), _WEEK, f"tariff {number}", did, changes)
                    yield Suspect(kwh, decision)
        yield from self._idle_weeks(end)

    def _idle_weeks(self, end: int) -> Iterator[Suspect]:
        for now in range(self._conduct.data.first + _LEAST_LEFT, end, _WEEK):
            prices = [each.price for each in self._offers[now] if each.power == "consumption" and each.price > 0]
            if prices and self._serving.isdisjoint(range(now, now + _LEAST_LEFT)):
                price = round(_UNDERCUT * min(prices), 4)
                did = f"At timeslot {now} it had no consumers, and the cheapest tariff was at {amount(min(prices))}"
                changes = {f"published one at {amount(price)}": Change([Tariff(price=price)])}
                yield Suspect(np.inf, self._conduct.decision(range(now, now + 1), _WEEK, "consumers", did, changes))

    def _week_kwh(self, tariff: int, start: int) -> float:
        return float(self._kwh[tariff][max(start, 0) : start + _WEEK].sum())

    def _named(self, ids: Sequence[int]) -> str:
        offers = [terms.offer(self._specs[each][1]) for each in ids]
        names = [f"{each.power.replace('_', ' ')} at {amount(each.price)}" for each in offers[:4]]
        if len(ids) == 1:
            return f"a tariff for {names[0]} per kWh"
        return f"{len(ids)} tariffs ({', '.join(names)}{', …' * (len(ids) > len(names))})"


def _reprice(factor: float) -> Change:
    scale = dict.fromkeys(("min_value", "max_value", "expected_mean"), factor)
    rule = Alter(messages=("tariff_spec",), scale=scale)
    return Change([rule], lambda move: _scaled(move, factor) if isinstance(move, Tariff) else move)


def _scaled(tariff: Tariff, factor: float) -> Tariff:
    fields = tariff.model_dump()
    for holder in (fields, *fields["rates"], fields["variable"] or {}):
        holder |= {name: round(holder[name] * factor, 6) for name in ("price", "low", "high") if name in holder}
    return Tariff(**fields)


def _successor(spec: TariffSpecification) -> Tariff:
    return terms.as_move(spec).model_copy(update={"supersedes": (spec.id,)})
