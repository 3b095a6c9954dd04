"""One timeslot: moves, seats and rules make the server's Step, and its Turn moves the state on."""

import zlib
from collections.abc import Callable, Sequence

from gridfork.branching_env.core.validation import parse
from gridfork.branching_env.powertac import censor, checks, moves, views
from gridfork.branching_env.powertac.desk import Ticket
from gridfork.branching_env.powertac.history import Entry, Inputs, Lost
from gridfork.branching_env.powertac.interventions import MOVES, Handover, Intercept, Move, Reveal, Rule
from gridfork.branching_env.powertac.observation import Policy
from gridfork.branching_env.powertac.recorded import Cast, Script
from gridfork.branching_env.powertac.scenario import MANUAL, Scenario
from gridfork.branching_env.powertac.state import Mailbag, State
from gridfork.branching_env.powertac.traffic import Traffic
from gridfork.errors import BrokerError, InputError, MisledError
from gridfork.spy_broker import gridfork_pb2 as pb
from gridfork.spy_broker import keys, messages, weather
from gridfork.spy_broker.client import Spy
from gridfork.spy_broker.messages import Letter


def future_key(scenario: Scenario, trial: int | None) -> int:
    return keys.key("future", scenario.seed) if trial is None else trial


def new_step(scenario: Scenario, trial: int | None, timeslot: int, outlook: weather.Outlook) -> pb.Step:
    step = pb.Step(weather=weather.messages(timeslot, outlook))
    if trial is not None or scenario.randomness == "keyed":
        step.future = future_key(scenario, trial)
    return step


def finish(
    scenario: Scenario, state: State, letters: Sequence[Letter], edited: dict[str, list[Letter]], reply: pb.Turn
) -> dict[str, int]:
    """Takes in the end of a timeslot. Returns the checksums of the Java brokers' answers."""
    state.read(reply.timeslot, letters, edited)
    state.digest, state.answers = reply.digest, Mailbag(messages.read(reply.answers))
    sums = {name: 0 for name, broker in scenario.brokers.items() if broker.policy is None}
    for letter in state.answers.letters:
        if letter.broker in sums:
            sums[letter.broker] = zlib.crc32(letter.body.SerializeToString(), sums[letter.broker])
    return sums


def ask(scenario: Scenario, state: State, broker: str, policy: Policy, key: int) -> tuple[Move, ...]:
    """A policy's moves for this timeslot. Raises BrokerError where it fails, or makes a move that a seat cannot."""
    if isinstance(policy, Lost):
        policy()
    now, observation = state.timeslot, state.observe(broker, key)

    def failure(problem: str) -> BrokerError:
        if state.is_misled(broker):
            return MisledError(broker, f"failed at timeslot {now}, after a move changed its mail: {problem}")
        return BrokerError(broker, f"failed at timeslot {now}: {problem}")

    try:
        answer = policy.act(observation)
    except Exception as error:
        raise failure(f"its policy raised {error!r}") from error
    try:
        chosen = parse(MOVES, answer, "")
        checks.check_moves(chosen, [broker], now, scenario.last_timeslot + messages.OPEN_TIMESLOTS)
        for index, move in enumerate(chosen):
            if not isinstance(move, moves.Sending):
                raise InputError(f"[{index}]: a policy can only send orders and tariff moves")
            if isinstance(move, moves.Order) and move.replace:
                raise InputError(f"[{index}].replace: a policy's orders are the broker's own")
    except InputError as error:
        raise failure(f"its policy's moves{error}") from None
    return chosen


class Turn:
    """Plays the next timeslot. With `recorded`, policies and functions give what they gave then."""

    def __init__(
        self,
        scenario: Scenario,
        state: State,
        inputs: Inputs,
        recorded: Entry | None,
        load: Callable[[str], Policy],
        script: Script | None,
    ) -> None:
        self._scenario, self._state, self._inputs, self._recorded, self._load = scenario, state, inputs, recorded, load
        self._now = state.timeslot
        self._cast = script and Cast(script, state)
        self._key = future_key(scenario, inputs.trial)
        self._seats: dict[str, tuple[Move, ...]] = {}
        self._edits: list[bytes] = []
        self._recorded_edits = iter(recorded.edits if recorded else ())

    def play(self, spy: Spy, asked: dict[str, tuple[Move, ...]], *, frugal: bool) -> tuple[Entry, Traffic]:
        """`asked` gathers the policies' moves. Those that it holds from a failed attempt are not asked for again."""
        state, now = self._state, self._now
        state.censor.forget(now)
        for broker, move in self._inputs.moves:
            state.schedule(Ticket(move.broker or broker, state.moves_given, by_policy=False), move)
            state.moves_given += 1
        given = state.take_due(by_policy=False)
        for ticket, move in given:
            self._intervene(ticket.broker, move)
            if isinstance(move, Handover):
                asked.pop(ticket.broker, None)  # those were the moves of the policy that has left
        self._ask_seats(asked)
        by_policies = state.take_due(by_policy=True)

        outlook, state.sky = state.sky.next(self._key)
        step = new_step(self._scenario, self._inputs.trial, now + 1, outlook)
        for broker in state.ledgers:
            step.mail.extend(self._mail(broker, by_policies, given))
        if self._cast:
            self._cast.fill(step, actual=self._inputs.trial is None)
        step.asleep.extend(state.asleep)
        step.intercept.extend(each for each in state.ledgers if state.censor.watches("to", each, now))
        step.types.extend(views.TYPES if frugal and not step.intercept and not self._is_read() else messages.TYPES)

        reply = spy.advance(step)
        letters = messages.read(reply.sent)
        state.refusals = state.desk.settle(now, letters, reply.fills)
        if self._cast:
            self._cast.settle(reply.fills)
        edited: dict[str, list[Letter]] = {}
        traffic = Traffic(reply, state.answers.letters, step.mail, edited, step.arrivals)
        if step.intercept:
            for broker in step.intercept:
                mail = Mailbag(letters).of(broker)
                if (changed := state.censor.edit("to", broker, now, mail, self._call)) != mail:
                    edited[broker] = changed
            reply = spy.deliver(pb.Delivery(mail=[_bundle(broker, each) for broker, each in edited.items()]))
        answers = finish(self._scenario, state, letters, edited, reply)
        entry = Entry(now + 1, self._inputs, state.digest, state.cash, answers, self._seats, tuple(self._edits))
        return entry, traffic

    def _is_read(self) -> bool:
        """Whether some policy may look at the raw messages."""
        state = self._state
        return state.last_handover > self._now or any(policy.reads_messages for policy in state.policies.values())

    def _intervene(self, broker: str, move: Move) -> None:
        state = self._state
        if isinstance(move, Rule):
            state.censor.add(broker, move, self._now)
        elif isinstance(move, moves.Order) and move.replace:
            state.censor.withhold_orders(broker, move.delivery)
        elif isinstance(move, Reveal):
            state.revealed[broker] = max(state.revealed.get(broker, 0), self._now + move.timeslots)
        elif isinstance(move, Handover):
            state.policies.pop(broker, None)
            state.scheduled = [each for each in state.scheduled if not (each[1].by_policy and each[1].broker == broker)]
            if move.policy != MANUAL:
                # A fork, because every trial gets the same move.
                state.policies[broker] = self._load(move.policy) if isinstance(move.policy, str) else move.policy.fork()
            state.asleep += [broker] * (broker not in state.asleep)

    def _ask_seats(self, asked: dict[str, tuple[Move, ...]]) -> None:
        for broker, policy in self._state.policies.items():
            # In a replay the policy still sees every timeslot, so that it knows what it knew then.
            if broker not in asked and not (self._recorded and isinstance(policy, Lost)):
                asked[broker] = ask(self._scenario, self._state, broker, policy, self._key)
        self._seats = dict(self._recorded.seats if self._recorded else asked)
        for broker, chosen in self._seats.items():
            for number, move in enumerate(chosen):
                self._state.schedule(Ticket(broker, number, by_policy=True), move)

    def _send(self, broker: str, due: list[tuple[Ticket, Move]]) -> list[Letter]:
        mine = [(ticket, move) for ticket, move in due if ticket.broker == broker and isinstance(move, moves.Sending)]
        return [letter for ticket, move in mine if (letter := self._state.desk.send(ticket, move, self._now))]

    def _mail(
        self, broker: str, by_policies: list[tuple[Ticket, Move]], given: list[tuple[Ticket, Move]]
    ) -> list[pb.Mail]:
        """A broker's own messages, as the rules leave them, and then those of the moves made for it."""
        state = self._state
        seated, held = broker in self._seats or broker in state.asleep, state.answers.of(broker)
        cast = None if seated or broker == messages.DEFAULT_BROKER else self._cast
        own = kept = self._send(broker, by_policies) if seated else cast.letters(broker) if cast else held
        if state.censor.watches("from", broker, self._now):
            kept = state.censor.edit("from", broker, self._now, own, self._call)
        state.desk.follow(own, kept)
        if cast:
            cast.post(kept)
            kept = []
        # The server holds a program's answers already, and needs to hear only of a change.
        answers, added = ([], kept) if seated else (kept, [])
        mail = [] if answers == held else [_bundle(broker, answers)]
        if added := added + self._send(broker, given):
            mail.append(pb.Mail(broker=broker, messages=[each.message for each in added]))
        return mail

    def _call(self, rule: Intercept, letter: Letter) -> list[pb.Message]:
        if self._recorded:
            self._edits.append(next(self._recorded_edits, b""))  # the digest tells if the calls differ
        else:
            self._edits.append(pb.Batch(messages=censor.call_function(rule, letter)).SerializeToString())
        return list(pb.Batch.FromString(self._edits[-1]).messages)


def _bundle(broker: str, letters: Sequence[Letter]) -> pb.Mail:
    return pb.Mail(broker=broker, messages=[each.message for each in letters], replace=True)
