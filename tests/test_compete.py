"""Playing for real: the unpatched server on loopback, with its own JMS and wall clock."""

import json
import os
import re
import socket
import threading
import time
from contextlib import ExitStack, closing
from dataclasses import replace

import homes
import pytest
from schedulers import login, scheduling
from typer.testing import CliRunner

import gridfork
from gridfork import Buy, InputError, Sell, Tariff
from gridfork.agents.simple import Simple
from gridfork.bench import unpatched
from gridfork.branching_env.powertac.tournament import match
from gridfork.branching_env.powertac.tournament.entry import Entry
from gridfork.cli import app
from gridfork.errors import ServerError
from gridfork.snapshot.engine import Plan
from gridfork.snapshot.replay import ReplayEngine
from gridfork.spy_broker import boot, messages, scheduler
from gridfork.spy_broker import gridfork_pb2 as pb

TOKEN = "s3cret &token"


class Server:
    """The stock server. The first of its brokers never comes, so that ours has neither the first place nor its ids."""

    def __init__(self, entry):
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.url = f"tcp://127.0.0.1:{free.getsockname()[1]}"
        settings = {
            "server.jmsManagementService.jmsBrokerUrl": self.url,
            "server.competitionControlService.loginTimeout": "100",
        }
        program = unpatched.server(boot.record(ReplayEngine(), {}, None), 300, ["absent", entry], settings, days=30)
        self.group = ReplayEngine().start(
            Plan((replace(program, env={"JAVA_TOOL_OPTIONS": "-XX:TieredStopAtLevel=1"}),))
        )
        self.folder, self.close = self.group.folder / "server", self.group.close

    def log(self):
        return "".join(each.read_text() for each in self.folder.glob("log/powertac-sim*.trace"))

    def wait_for(self, condition):
        deadline = time.monotonic() + 120
        while not condition(self.log()):
            assert time.monotonic() < deadline
            time.sleep(0.05)

    def timeslots(self):
        return self.log().count("Elapsed time")

    def end(self):
        (self.folder / "abort").touch()

    def final_cash(self):
        self.wait_for(lambda log: "Final balance" in log)
        return float(re.search(r'Final balance.*"mine":(\S+)', self.log())[1])


class Scripted(Simple):
    """Goes by its turns and not by timeslots, since a busy machine may skip any."""

    def __init__(self, server):
        super().__init__(price=0.1)
        self.server, self.seen = server, []

    def fork(self):
        return self

    def act(self, observation):
        self.seen.append(observation)
        far, turn = observation.timeslot + 20, len(self.seen)
        if turn == 2:
            raise ZeroDivisionError("a bug")
        if turn == 3:
            return [Buy(delivery=observation.timeslot, mwh=1)]
        if turn == 4:
            return [Buy(delivery=far, mwh=2, limit=0.001), Buy(delivery=far, mwh=3), Sell(delivery=far, mwh=0.001)]
        if turn == 5:
            wanted = self.server.timeslots() + 4
            self.server.wait_for(lambda log: log.count("Elapsed time") >= wanted)
            return [Buy(delivery=observation.timeslot + 1, mwh=1), Tariff(power="production", price=0.02)]
        if turn == 6:
            terms = {"curtail": 0.5, "variable": gridfork.Variable(low=0.1, high=0.3)}
            return [
                Tariff(name="flex", power="interruptible_consumption", price=0.2, **terms),
                gridfork.RateUpdate(tariff="flex", delivery=far, price=0.15),
                gridfork.Control(tariff="flex", delivery=far, ratio=0.2),
                gridfork.BalancingOrder(tariff="flex", price=0.05),
                gridfork.Expire(tariff="flex", expires=far),
                Tariff(name="dear", price=0.9),
                gridfork.Revoke(tariff="dear"),
            ]
        if turn > 7 and observation.usage_kwh and ("mine", 0.02) in {(t.broker, t.price) for t in observation.tariffs}:
            self.server.end()
        return super().act(observation)


@pytest.fixture(scope="module")
def game():
    with closing(Server("mine")) as server:
        policy = Scripted(server)
        [played] = gridfork.compete(policy, name="mine", url=server.url)
        cash = server.final_cash()
        return played, policy.seen, cash, (server.folder / "log/powertac-sim-0.state").read_text()


def test_a_policy_plays_a_whole_game_and_knows_the_servers_cash(game):
    played, seen, cash, _ = game
    assert played.problem is None
    assert played.cash == cash != 0
    assert sum(played.accounts.values()) == pytest.approx(cash)
    assert played.accounts["retail"] > 0 > played.accounts["tariff fees"]
    assert set(played.brokers) == {"default broker", "mine"}
    offers = {(each.power, each.price) for each in seen[-1].tariffs if each.broker == "mine"}
    assert offers >= {("consumption", 0.1), ("production", 0.02)}


def test_the_server_takes_every_kind_of_move(game):
    received = set(re.findall(r"(\w+)::35\d{7}::-rr", game[3]))
    assert received >= {"Order", "TariffSpecification", "VariableRateUpdate", "EconomicControlEvent", "BalancingOrder"}
    assert received >= {"TariffExpire", "TariffRevoke"}
    assert set(re.findall(r"TariffStatus::\d+::new::\d+::35\d+::35\d+::(\w+)", game[3])) == {"success"}


def test_it_sees_what_a_seat_sees(game):
    last = game[1][-1]
    assert last.hour == last.timeslot % 24
    assert last.weather and len(last.forecast) == 24 and last.prices and last.usage_kwh
    assert {len(each.history_kwh) for each in last.customers.values()} == {336}
    assert set(last.usage_kwh) <= set(last.customers)
    readers = {each.WhichOneof("body"): each.broker for seen in game[1] for each in seen.messages}
    assert {readers[kind] for kind in ("orderbook", "trade", "weather_report", "ts_done")} == {""}
    assert {readers[kind] for kind in ("cash", "tariff_tx", "market_posn", "balance_tx")} == {"mine"}
    sales = [each.tariff_tx for each in last.messages if each.HasField("tariff_tx")]
    assert {each.tariff_spec for each in sales} <= {each.id for each in last.tariffs if each.broker == "mine"}


def test_it_hears_what_became_of_its_moves(game):
    seen = game[1]
    assert any(each.positions.get(seen[3].timeslot + 20) == pytest.approx(3) for each in seen[4:])
    assert {(each.move, each.outcome) for each in seen[4].refused} >= {(0, "unfilled"), (2, "refused")}


def test_trades_go_to_the_best_limits_first():
    def order(number, mwh, timeslot=400, **limit):
        return pb.Order(id=number, timeslot=timeslot, mwh=mwh, **limit)

    buys = [order(1, 4, limit_price=-30), order(2, 4, limit_price=-50), order(3, 4), order(4, 4, timeslot=300)]
    sales = [order(5, -2, limit_price=90), order(6, -2, limit_price=20)]
    mail = [pb.Message(market_tx={"timeslot": 400, "mwh": mwh}) for mwh in (5, 1, -2)]
    found = match.fills(buys + sales, messages.read([*mail, pb.Message(order_status={"order_id": 4})]))
    assert {each.order_id: each.filled_mwh for each in found} == {1: 0, 2: 2, 3: 4, 5: 0, 6: 2}


def test_it_plays_on_when_it_fails_or_is_late(game):
    played, seen, *_ = game
    assert (played.failed, played.asked) == (2, len(seen))
    assert played.late >= 1 and played.skipped >= 1 and played.slowest_s > 0.5
    assert played.asked + played.skipped in (played.timeslot - 360, played.timeslot - 359)
    assert seen[5].timeslot - seen[4].timeslot > 1
    assert [each.move for each in seen[5].refused] == [0]


def test_a_tournament_goes_on_after_a_server_has_gone_away(tmp_path):
    with ExitStack() as stack:
        lost, whole = (stack.enter_context(closing(Server("mine/q7"))) for _ in range(2))
        answers = ("<retry>1</retry>", login(lost.url), login(f"failover:{whole.url}"), "<done></done>")
        url, queries = stack.enter_context(scheduling(*answers))
        lines = {"username": "mine ", "tourneyUrl": url, "tourneyName": "finals", "authToken": TOKEN}
        config = tmp_path / "broker.properties"
        config.write_text("".join(f"samplebroker.core.powerTacBroker.{k} = {v}\r\n" for k, v in lines.items()))

        def intervene():
            for server, act in ((lost, lost.close), (whole, whole.end)):
                server.wait_for(lambda log: re.search(r"(?i)new tariff 35000", log))  # each game's fork offers one
                act()

        (thread := threading.Thread(target=intervene)).start()
        done = homes.command("compete", "simple", "--config", config, "--timeout-s", 8, "--json")
        thread.join()
        first, second = json.loads(done.stdout)["games"]
        assert re.match(r"the bridge heard nothing for 8 s after timeslot 3\d\d", first["problem"])
        assert (second["problem"], second["cash"]) == (None, whole.final_cash())
    assert done.returncode == 1
    assert queries == 4 * [{"authToken": [TOKEN], "requestJoin": ["finals"], "type": ["xml"]}]
    assert "s3cret" not in done.stdout + done.stderr


@pytest.mark.parametrize(
    ("answer", "error", "words"),
    [
        ("<done></done>", InputError, "wrong token or tournament name"),
        (404, ServerError, "HTTP Error 404"),
        ("<b>", ServerError, "mismatched tag"),
        ("<hello/>", ServerError, "none of login, retry and done"),
        (login("vm://here?brokerConfig=xbean:file:beans.xml"), ServerError, "is not like tcp://HOST:PORT"),
    ],
)
def test_a_scheduler_that_gives_no_game_is_an_error(answer, error, words, caplog):
    with scheduling(answer) as (url, _), pytest.raises(error, match=words) as caught:
        gridfork.compete("simple", name="mine", scheduler=url, tournament="finals", token=TOKEN, wait_s=0.3)
    assert "s3cret" not in caplog.text + str(caught.value)


def test_a_policy_that_looks_ahead_is_told_that_it_cannot(caplog):
    with scheduling("<done></done>") as (url, _), pytest.raises(InputError, match="no games"):
        gridfork.compete(gridfork.LookAhead(gridfork.Thesis()), name="mine", scheduler=url, tournament="t", token=TOKEN)
    assert "without planning" in caplog.text


def test_a_scheduler_may_falter():
    with scheduling(503, login("tcp://127.0.0.1:1")) as (url, _):
        assert scheduler.next_game(url, "finals", TOKEN, patience_s=0.5).queue == "q7"


def test_no_server_is_an_error_that_leaves_nothing_behind(tmp_path, monkeypatch):
    monkeypatch.setenv("GRIDFORK_HOME", str(tmp_path / "home"))
    with socket.socket() as closed, pytest.raises(ServerError, match=r"not let in within 0\.5 s"):
        closed.bind(("127.0.0.1", 0))
        gridfork.compete("simple", name="mine", url=f"127.0.0.1:{closed.getsockname()[1]}", games=3, wait_s=0.5)
    homes.assert_nothing_left()


def test_options_override_the_file_and_the_default_is_loopback(tmp_path):
    config = tmp_path / "broker.properties"
    config.write_text(
        "\ufeff# as the sample broker's\nsamplebroker.core.powerTacBroker.username = Sample\n"
        "samplebroker.core.powerTacBroker.tourneyUrl =\nsamplebroker.marketManagerService.minMWh = 0.001\n"
        "samplebroker.core.jmsManagementService.jmsBrokerUrl = tcp://localhost:7\n"
    )
    assert Entry.read(config, {"name": None}) == Entry(name="Sample", url="tcp://localhost:7")
    assert Entry.read(config, {"name": "B", "url": "localhost:8"}) == Entry(name="B", url="tcp://localhost:8")
    assert Entry(name="B").venue.url == "tcp://127.0.0.1:61616"


def test_a_scheduler_gets_the_brokers_token_and_never_the_services(tmp_path, monkeypatch):
    monkeypatch.setenv("GRIDFORK_TOKEN", "the-secret-of-the-service")
    (config := tmp_path / "broker.properties").write_text("samplebroker.core.powerTacBroker.authToken = filed")
    with scheduling("<done></done>") as (url, queries):
        words = ["compete", "simple", "--name", "mine", "--scheduler", url, "--tournament", "finals"]
        refusal = CliRunner().invoke(app, words).exception
        CliRunner().invoke(app, [*words, "--config", str(config)])
        CliRunner().invoke(app, words, env={"GRIDFORK_BROKER_TOKEN": "exported"})
    assert [each["authToken"] for each in queries] == [["filed"], ["exported"]]
    assert isinstance(refusal, InputError) and "GRIDFORK_BROKER_TOKEN" in str(refusal)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"name": None}, "name: is required"),
        ({"name": "my-broker"}, "the server ignores any other sender"),
        ({"name": "default broker"}, "is taken"),
        ({"url": "localhost"}, "url: should be like tcp://"),
        ({"url": "vm://localhost:1"}, "url: should be like tcp://"),
        ({"scheduler": "file:///nowhere", "tournament": "t", "token": "t"}, "http or https"),
        ({"scheduler": "http://localhost:1"}, "needs the tournament's name and the broker's token"),
        ({"scheduler": "http://localhost:1", "url": "localhost:1"}, "only one of the two"),
        ({"games": 0}, "games"),
        ({"games": 10**20}, "games: should be less than"),
        ({"gmaes": 1}, 'did you mean "games"'),
        ({"config": os.devnull + "/absent"}, "config"),
        ({"policy": "simpel"}, 'policy: "simpel" is unknown'),
        ({"policy": Simple}, "should be an instance of gridfork.Policy"),
    ],
)
def test_a_wrong_entry_is_refused_before_anything_starts(settings, words):
    with pytest.raises(InputError, match=words):
        gridfork.compete(**{"policy": "simple", "name": "mine", **settings})
