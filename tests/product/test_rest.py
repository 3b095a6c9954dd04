"""`gridfork serve`, in another process, on the shared game."""

import dataclasses
import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection

import homes
import pytest
from games import WARM
from services import ASYNC, serving

import gridfork

BUY = {"type": "buy", "delivery": WARM + 2, "mwh": 20}
REQUEST = {"timeslot": WARM, "broker": "me", "horizon": 3, "trials": 2, "actions": {"<b>é</b>": [BUY]}}
START = {"seed": 1, "timeslots": 10, "brokers": {"me": {"policy": "manual"}}}
BUYER = """
import gridfork

class Buyer(gridfork.Policy):
    def act(self, observation):
        return [gridfork.Buy(delivery=observation.timeslot + ahead, mwh=3) for ahead in (1, 24)]
"""


@pytest.fixture(scope="module")
def service(game_id, tmp_path_factory):
    folder = tmp_path_factory.mktemp("registry")
    (folder / "registered.py").write_text(BUYER)
    (folder / "short.toml").write_text('seed = 1\ntimeslots = 10\nbrokers.me.policy = "registered:Buyer"')
    (folder / "all.toml").write_text('brokers.buyer-2.policy = "registered:Buyer"\nscenarios.short = "short.toml"')
    with serving("--registry", folder / "all.toml", "--warm", 1) as service:
        yield service


@pytest.fixture
def branch(service, game_id):
    """Gives the path of a new game that stands at WARM."""
    made = []

    def make():
        response = service.send(f"/games/{game_id}/branches", {"timeslot": WARM})
        assert response.status_code == 201, response.text
        made.append(response.headers["location"].removeprefix("/v1"))
        return made[-1]

    yield make
    for path in made:
        service.send(path, method="DELETE")


def test_the_answers_are_those_of_python_and_the_command_line(service, game_id, snapshot):
    response = service.send(f"/games/{game_id}/evaluations", REQUEST)
    assert response.json() == snapshot.evaluate(**REQUEST).to_dict()
    stored = service.ask(response.headers["content-location"].removeprefix("/v1"))
    assert (stored["request"], stored["result"]) == (REQUEST, response.json())
    assert response.links["alternate"]["url"] == stored["link"]
    shown = homes.answer("games", "show", game_id)
    assert service.ask(f"/games/{game_id}") == shown
    assert shown in service.ask("/games")["games"]


def test_an_observation_is_pythons(service, game_id, snapshot):
    path = f"/games/{game_id}/brokers/me/observation?timeslot={WARM}"
    brief, whole = service.ask(path), service.ask(f"{path}&history=true&messages=true")
    with snapshot.branch() as game:
        seen = game.observe("me")
    assert brief.keys() == {each.name for each in dataclasses.fields(seen)} - {"key"} | {"deliveries"}
    assert (brief["cash"], brief["subscribers"], brief["messages"]) == (seen.cash, seen.subscribers, None)
    assert brief["positions"] == {str(delivery): mwh for delivery, mwh in seen.positions.items()}
    assert len(whole["messages"]) == len(seen.messages) > 0
    for name, customer in seen.customers.items():
        assert whole["customers"][name]["history_kwh"] == list(customer.history_kwh)


def test_a_client_can_observe_evaluate_commit_and_go_on(service, branch, snapshot, digests):
    path = branch()
    with snapshot.branch() as twin:
        for now in (WARM, WARM + 1):
            seen = service.ask(f"{path}/brokers/me/observation")
            assert (seen["timeslot"], seen["cash"]) == (now, twin.cash["me"])
            moves = [BUY | {"delivery": seen["deliveries"][5]}, BUY | {"delivery": now + 3, "limit": 0}]
            request = {"broker": "me", "horizon": 1, "futures": "actual", "actions": {"buy": moves}}
            foreseen = service.ask(f"{path}/evaluations", request)["actions"]["buy"]["digests"]
            played = service.ask(f"{path}/advance", {"from": now, "moves": {"hand": [], "me": moves}})
            twin.apply("me", moves)
            twin.run(1)
            assert [played["digest"]] == foreseen == [twin.digest] != [digests[now + 1]]
            assert [(each["move"], each["outcome"]) for each in played["refused"]["me"]] == [(1, "unfilled")]
    assert service.error(f"{path}/advance", {"from": WARM}) == "409 from: the game stands at timeslot 410, not 408"
    assert service.ask(path, method="DELETE")["deleted"]
    assert service.error(f"{path}/brokers/me/observation").startswith("404 ")
    assert not service.ask(f"/jobs?game={path.removeprefix('/games/')}")["jobs"]


def test_a_refused_advance_leaves_no_move_behind(service, branch, digests, game_id):
    path = branch()
    moves = {"me": [BUY], "hand": [BUY | {"delivery": 1}]}
    assert service.error(f"{path}/advance", {"from": WARM, "moves": moves}).startswith('422 moves["hand"][0].delivery')
    assert service.error(f"{path}/advance", {"from": WARM, "to": WARM}).startswith("422 to: ")
    assert service.ask(f"{path}/advance", {"from": WARM})["digest"] == digests[WARM + 1]
    assert "is over" in service.error(f"/games/{game_id}/advance", {"from": max(digests)})


def test_a_warm_game_gives_way_to_other_games_and_processes(service, branch, digests):
    first, second = branch(), branch()
    service.ask(f"{first}/advance", {"from": WARM})
    alone = len(service.process.children())
    service.ask(f"{second}/advance", {"from": WARM})
    assert len(service.process.children()) == alone > 0
    assert WARM + 1 in service.ask(first)["snapshots"]
    with gridfork.Game.open(second.removeprefix("/games/")) as elsewhere:
        elsewhere.run(2)
        assert "is being played elsewhere" in service.error(f"{second}/advance", {"from": WARM + 3})
        assert service.error(second, method="DELETE").startswith("409 ")
    for path, now in ((second, WARM + 3), (first, WARM + 1)):
        assert service.ask(f"{path}/advance", {"from": now})["digest"] == digests[now + 1]


def test_sixteen_clients_at_once_get_the_answers_that_one_gets(service, game_id, branch, digests):
    def client(number):
        request = REQUEST | {"horizon": 2, "trials": 1, "actions": {"buy": [BUY | {"mwh": number + 1}]}}
        broker = ("me", "rival", "other", "hand")[number % 4]
        return (
            service.ask(f"/games/{game_id}/evaluations", request | {"timeslot": WARM + number % 2}),
            service.ask(f"/games/{game_id}/brokers/{broker}/observation?timeslot={WARM + number // 8}"),
        )

    path = branch()
    with ThreadPoolExecutor(16) as pool:
        together = list(pool.map(client, range(16)))
        racers = list(pool.map(lambda _: service.send(f"{path}/advance", {"from": WARM}), range(16)))
    assert together == list(map(client, range(16)))
    assert len({result["actions"]["buy"]["digests"][0] for result, _ in together}) == 16
    assert sorted(each.status_code for each in racers) == [200] + [409] * 15
    assert service.ask(path)["digest"] == digests[WARM + 1]


def test_a_request_reaches_what_the_operator_registered(service, game_id):
    assert service.ask("/registry")["scenarios"] == ["short"]
    job = service.finish(service.ask("/games", {"scenario": "short", "timeslots": 5, "to": 361}, **ASYNC))
    assert (job["result"]["timeslot"], job["result"]["last_timeslot"]) == (361, 364)
    assert service.ask(f"/games/{job['game']}/brokers/me/observation")["positions"]["384"] == pytest.approx(3)
    service.ask(f"/games/{job['game']}", method="DELETE")

    actions = {
        "policy": [{"type": "handover", "policy": "buyer-2"}],
        "moves": [{"type": "buy", "delivery": WARM + ahead, "mwh": 3} for ahead in (1, 24)],
    }
    request = {"timeslot": WARM, "broker": "hand", "horizon": 1, "trials": 1, "reward": "cash", "actions": actions}
    result = service.ask(f"/games/{game_id}/evaluations", request)
    assert result["actions"]["policy"]["effect"] == result["actions"]["moves"]["effect"] != 0


def test_every_error_has_one_shape(service, game_id):
    path = f"/games/{game_id}/evaluations"
    assert service.error("/games/absent/evaluations", REQUEST).startswith('404 game: no game has the id "absent"')
    assert service.error("/games/%2e%2e").startswith("404 game: ")
    assert service.error("/jobs/absent").startswith("404 job: ")
    assert service.error("/nowhere").startswith("404 ")
    assert service.error(path).startswith("405 ")
    assert service.error(path, b"{").startswith("422 request: cannot be read")
    assert service.error(path, b'{"\\ud800": 1}').startswith("422 ")
    assert service.error(path, REQUEST | {"broker": "you"}, **ASYNC).startswith('422 broker: "you" is not in this')
    assert service.error(path, REQUEST | {"discount": float("nan")}).startswith("422 discount: ")
    assert service.error(f"/games/{game_id}/brokers/me/observation?timeslot=x").startswith("422 timeslot: ")
    assert service.error(f"/games/{game_id}/branches", {"timeslot": 3}).startswith("422 timeslot: ")
    assert service.error("/games", START | {"to": 370}).startswith("422 to: should be a timeslot from 360 to 369")
    assert service.error(path, b" " * ((4 << 20) + 1)).startswith("413 ")


def test_a_policy_that_fails_on_altered_mail_is_the_requests_fault(service, game_id):
    lie = {"type": "alter", "direction": "to", "messages": "tariff_tx", "scale": {"kwh": 1e9}}
    request = {"timeslot": WARM, "broker": "me", "horizon": 3, "trials": 1, "actions": {"lie": [lie]}}
    message = service.error(f"/games/{game_id}/evaluations", request)
    assert message.startswith(f"422 broker 'me' failed at timeslot {WARM + 1}, after a move changed its mail: ")


def test_other_sites_are_kept_out(service):
    assert service.error("/games", Host="other.example").startswith("403 Host: ")
    assert service.error("/games", Origin="http://other.example").startswith("403 Origin: ")
    assert service.error("/games", Origin="null").startswith("403 Origin: ")
    assert service.error("/games", **{"Sec-Fetch-Site": "cross-site"}).startswith("403 ")
    assert service.send("/games", Origin=service.url).status_code == 200
    assert {each.laddr.ip for each in service.process.net_connections()} == {"127.0.0.1"}


@pytest.mark.parametrize(
    ("move", "field"),
    [
        ({"type": "handover", "policy": "gridfork.agents.simple:Simple"}, "policy"),
        ({"type": "handover", "policy": "saved.npz"}, "policy"),
        ({"type": "handover", "policy": "this"}, "policy: this service has no"),
        ({"type": "handover", "policy": "simple", "code": "gAJOLg=="}, "code"),
        ({"type": "intercept", "function": "os:getpid"}, "function"),
    ],
)
def test_a_move_cannot_name_code(service, game_id, move, field):
    for path, body in (
        ("evaluations", REQUEST | {"actions": {"a": [move]}}),
        ("evaluations", REQUEST | {"baseline": [move]}),
        ("advance", {"from": WARM, "moves": {"me": [move]}}),
    ):
        error = service.error(f"/games/{game_id}/{path}", body)
        assert error.startswith("422 ")
        assert f"[0].{field}" in error


def test_a_request_cannot_name_files_properties_or_code(service, game_id):
    assert service.error(f"/games/{game_id}/evaluations", REQUEST | {"reward": "os:getpid"}).startswith("422 reward")
    for key in ("weather", "boot", "server", "folder"):
        assert service.error("/games", START | {key: "x"}).startswith(f"422 {key}: cannot be set by a request")
    for key in ("jar", "image", "properties", "command", "registered"):
        assert key in service.error("/games", START | {"brokers": {"me": {key: "x"}}})
    for policy in ("registered:Buyer", "saved.npz"):
        assert "this service has no" in service.error("/games", START | {"brokers": {"me": {"policy": policy}}})
    assert "this service has no" in service.error("/games", {"scenario": "short.toml"})


def test_an_evaluation_ends_when_its_client_leaves(service, game_id):
    before = len(service.process.children())
    with closing(HTTPConnection(service.url.removeprefix("http://"))) as connection:
        connection.request("POST", f"/v1/games/{game_id}/evaluations", json.dumps(REQUEST | {"trials": 10_000}))
        homes.until(lambda: len(service.process.children()) > before)
        assert service.ask("/games")["games"]

    def busy():
        return len(service.process.children()) > before or service.process.cpu_percent(0.1)

    homes.until(lambda: not any(busy() for _ in range(3)))
