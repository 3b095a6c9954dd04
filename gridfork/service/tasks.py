"""What the routes do to games. Slow work is checked first, and then handed back as a task."""

from typing import Any

from gridfork import Game, Request
from gridfork.branching_env.core.evaluate import check_broker
from gridfork.branching_env.core.market import Refusal
from gridfork.branching_env.core.validation import parse, quoted
from gridfork.branching_env.powertac.observation import Observation
from gridfork.errors import ConflictError, InputError
from gridfork.service.answers import Advanced, Standing
from gridfork.service.bodies import Advance, Branch, Start
from gridfork.service.registry import Registry
from gridfork.service.warm import Warm
from gridfork.service.work import Task, Watch
from gridfork.spy_broker.messages import FIRST_TIMESLOT
from gridfork.workflows import operations


class Tasks:
    def __init__(self, warm: Warm, registry: Registry, ray: str | None) -> None:
        self._warm, self._registry, self._ray = warm, registry, ray

    def start(self, fields: Any) -> Task:
        body = parse(Start, fields, "request")
        scenario = self._registry.scenario(body)
        stop = FIRST_TIMESLOT if body.to is None else body.to
        operations.check_timeslot("to", stop, FIRST_TIMESLOT, scenario.last_timeslot)

        def run(watch: Watch) -> str:
            watch.stage("Starting the server and the brokers")(0, 1)
            game = Game.start(scenario, engine=self._warm.engine)
            self._warm.adopt(game)
            watch.game = game.id
            with self._warm.hold(game.id, watch) as live:
                live.game.run_to(max(stop, live.game.timeslot), watch.stage("Playing"))
                return Standing(**operations.standing(live.game)).model_dump_json()

        return Task("start", None, f"start: {', '.join(scenario.brokers)}", fields, run)

    def evaluation(self, game_id: str, fields: Any) -> Task:
        asked, recorded = parse(Request, fields, "request"), self._warm.open(game_id)
        actions = {name: self._registry.moves(f"actions[{quoted(name)}]", each) for name, each in asked.actions.items()}
        baseline = self._registry.moves("baseline", asked.baseline)
        # Fixed now, since the game may play on before a job's turn comes.
        timeslot = recorded.timeslot if asked.timeslot is None else asked.timeslot
        request = asked.model_copy(update={"timeslot": timeslot, "actions": actions, "baseline": baseline})
        recorded.check(request)

        def run(watch: Watch) -> str:
            snapshot = self._warm.snapshot(recorded, timeslot, watch)
            return snapshot.evaluate(request, progress=watch.stage("Playing branches"), ray=self._ray).to_json()

        title = f"{request.broker} at {timeslot}: {', '.join(actions)}"
        return Task("evaluation", game_id, title, fields | {"timeslot": timeslot}, run)

    def advance(self, game_id: str, fields: Any) -> Task:
        body = parse(Advance, fields, "request")
        moves = {name: self._registry.moves(f"moves[{quoted(name)}]", each) for name, each in body.moves.items()}
        stop = body.start + 1 if body.to is None else body.to

        def check_fresh(game: Game) -> None:
            if game.timeslot != body.start:
                raise ConflictError(f"from: the game stands at timeslot {game.timeslot}, not {body.start}")

        # On a copy that never plays, so that a wrong move leaves none of the others in the running game.
        check_fresh(trial := self._warm.open(game_id))
        if trial.timeslot == trial.last_timeslot:
            raise ConflictError(f"game: {game_id} is over; make a branch of an earlier timeslot to play on from there")
        operations.check_timeslot("to", stop, body.start + 1, trial.last_timeslot)
        for broker, own in moves.items():
            check_broker("moves", broker, trial.brokers)
            try:
                trial.apply(broker, own)
            except InputError as error:
                raise InputError(str(error).replace("moves", f"moves[{quoted(broker)}]", 1)) from None
        places = [(broker, place) for broker, own in moves.items() for place in range(len(own))]

        def run(watch: Watch) -> str:
            with self._warm.hold(game_id, watch, check_fresh) as live:
                game, first, known = live.game, live.moves_given, len(live.game.refused)
                for broker, own in moves.items():
                    game.apply(broker, own)
                live.moves_given += len(places)
                game.run_to(stop, watch.stage("Playing"))
                refused: dict[str, list[Refusal]] = {}
                for each in (each for each in game.refused[known:] if each.move >= first):
                    broker, place = places[each.move - first]
                    refused.setdefault(broker, []).append(Refusal(each.timeslot, place, each.outcome, each.reason))
                return Advanced(**operations.standing(game), refused=refused).model_dump_json()

        return Task("advance", game_id, f"advance from {body.start} to {stop}", fields, run)

    def branch(self, game_id: str, fields: Any, watch: Watch) -> Standing:
        wanted, recorded = parse(Branch, fields, "request").timeslot, self._warm.open(game_id)
        timeslot = recorded.timeslot if wanted is None else wanted
        operations.check_timeslot("timeslot", timeslot, FIRST_TIMESLOT, recorded.timeslot)
        if timeslot == recorded.timeslot:  # the copy takes this snapshot along, and goes on with no replay
            self._warm.snapshot(recorded, timeslot, watch)
        with recorded.copy(timeslot) as game:
            return Standing(**operations.standing(game))

    def observe(self, game_id: str, broker: str, timeslot: int | None, watch: Watch) -> Observation:
        recorded = self._warm.open(game_id)
        check_broker("broker", broker, recorded.brokers)
        if recorded.data_only:
            at = recorded.timeslot if timeslot is None else timeslot
            operations.check_timeslot("timeslot", at, FIRST_TIMESLOT, recorded.timeslot)
            return next(recorded.data.between(at, at).observations(broker))[0]
        if timeslot in (None, recorded.timeslot):
            with self._warm.hold(game_id, watch) as live:
                if timeslot in (None, live.game.timeslot):
                    return live.game.observe(broker)
        assert timeslot is not None
        with self._warm.snapshot(recorded, timeslot, watch).branch() as past:
            return past.observe(broker)
