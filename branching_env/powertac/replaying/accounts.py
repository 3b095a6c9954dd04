"""Follows one broker's accounts through a log, as its mail would tell them in the replay."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from gridfork.branching_env.powertac.opening import Opening
from gridfork.branching_env.powertac.views import Ledger
from gridfork.spy_broker.messages import Letter


class Balance(NamedTuple):
    cash: float
    accounts: Mapping[str, float]


class Accounts:
    def __init__(self, opening: Opening) -> None:
        self.ledger = Ledger(opening)
        self.unpaid: set[int] = set()
        """The tariffs that came too late for the last accounting, which shows as fees that the cash lacks."""
        self._pending: list[Letter] = []
        """The transactions of timeslots in which the server failed, which its next accounting takes."""
        self._unsettled = 0.0
        """What was due for delivery in such timeslots, and is never paid."""

    def read(self, timeslot: int, letters: Sequence[Letter], *, failed: bool) -> Balance:
        ledger, mail, self._pending, self.unpaid = self.ledger, [*self._pending, *letters], [], set()
        if failed:
            self._pending = [each for each in mail if each.type != "balancing_control"]
            trades = [each.body for each in mail if each.type == "market_tx" and each.body.timeslot == timeslot]
            self._unsettled += ledger.trades.get(timeslot, (0, 0))[1] + sum(e.price * abs(e.mwh) for e in trades)
            ledger.read(timeslot, [each for each in mail if each.type == "balancing_control"])
            return Balance(ledger.cash, dict(ledger.accounts))
        ledger.read(timeslot, mail)
        accounts = dict(ledger.accounts)
        owed = sum(accounts.values()) - self._unsettled - ledger.cash
        for kind, _, body, _ in reversed(mail):
            if kind == "tariff_tx" and body.tx_type == body.PUBLISH and abs(owed - body.charge) < abs(owed):
                self.unpaid.add(body.tariff_spec)
                owed -= body.charge
                accounts["tariff fees"] -= body.charge
        return Balance(ledger.cash, accounts)
