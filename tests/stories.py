"""Plays a branch and keeps what every broker saw, so that tests can check the money by hand."""

from dataclasses import dataclass

from gridfork import Policy, Regulation, Revoke, Tariff, Variable

DEFAULT = "default broker"
FLAT = Tariff(price=0.06, name="flat")
VARIABLE = Tariff(price=0.06, variable=Variable(low=0.02, high=0.1), name="variable")
CURTAILABLE = Tariff(power="interruptible_consumption", price=0.05, curtail=0.5, name="curtailable")
STORAGE = Tariff(power="storage", price=0.05, regulation=Regulation(up=0.1, down=0.02), name="storage")


@dataclass(frozen=True)
class Story:
    seen: dict
    """Observations by timeslot and broker, from the snapshot's own timeslot on."""
    accounts: dict
    """What each account added to each broker's cash."""
    refused: tuple
    digest: str

    def mail(self, broker, kind, *timeslots):
        """The bodies of one type that reached a broker in these timeslots, or in all that were played."""
        return [
            getattr(message, kind)
            for timeslot in timeslots or list(self.seen)[1:]
            for message in self.seen[timeslot][broker].messages
            if message.HasField(kind)
        ]

    def bills(self, broker, purpose, *timeslots):
        """Its tariff transactions of one type, such as "CONSUME"."""
        return [each for each in self.mail(broker, "tariff_tx", *timeslots) if each.tx_type == getattr(each, purpose)]

    def traded_mwh(self, broker, delivery, *timeslots):
        return sum(each.mwh for each in self.mail(broker, "market_tx", *timeslots) if each.timeslot == delivery)

    def trading_times(self, broker):
        return sorted({each.posted_timeslot for each in self.mail(broker, "market_tx")})

    def subscribers(self, broker, timeslot):
        return sum(self.seen[timeslot][broker].subscribers.values())


def play(snapshot, moves, timeslots, broker="hand"):
    with snapshot.branch() as game:
        game.apply(broker, moves)
        before = game.books.cash
        seen = {game.timeslot: {name: game.observe(name) for name in game.brokers}}
        for _ in range(timeslots):
            game.run(1)
            seen[game.timeslot] = {name: game.observe(name) for name in game.brokers}
        accounts = {
            name: {account: amount - before[name][account] for account, amount in after.items()}
            for name, after in game.books.cash.items()
        }
        return Story(seen, accounts, game.refused, game.digest)


def newcomers(broker):
    """Moves for a broker that bring it many customers at 409. The default broker has none before."""
    if broker == DEFAULT:
        return [Revoke(broker=each, tariff="consumption") for each in ("me", "rival", "other")]
    return [Tariff(price=0.06)]


class Script(Policy):
    """Makes the moves listed for each timeslot, and shows each observation to `watch`."""

    def __init__(self, moves, watch=lambda observation: None):
        self.moves, self.watch = moves, watch

    def act(self, observation):
        self.watch(observation)
        return self.moves.get(observation.timeslot, [])
