"""`gridfork serve`, in another process, on the shared game."""

import json
import subprocess
from contextlib import closing
from http.client import HTTPConnection

import homes
import psutil
import pytest
from games import WARM

REQUEST = {
    "timeslot": WARM,
    "broker": "me",
    "horizon": 3,
    "trials": 2,
    "actions": {"<b>é</b>": [{"type": "buy", "delivery": WARM + 2, "mwh": 20}]},
}


class Service:
    def __init__(self, process):
        self.process = psutil.Process(process.pid)
        self.address = json.loads(process.stdout.readline())["url"].removeprefix("http://")

    def send(self, path, body=None, **headers):
        connection = HTTPConnection(self.address, timeout=120)
        data = body if isinstance(body, bytes | None) else json.dumps(body)
        connection.request("GET" if body is None else "POST", f"/v1{path}", data, headers)
        return closing(connection)

    def ask(self, path, body=None, **headers):
        with self.send(path, body, **headers) as connection:
            response = connection.getresponse()
            return response.status, json.loads(response.read())

    def error(self, path, body=None, **headers):
        status, fields = self.ask(path, body, **headers)
        assert fields == {"error": {"status": status, "message": fields["error"]["message"]}}
        return f"{status} {fields['error']['message']}"


@pytest.fixture(scope="module")
def service(game_id):
    with subprocess.Popen([*homes.GRIDFORK, "serve", "--port", "0", "--json"], stdout=subprocess.PIPE) as process:
        try:
            yield Service(process)
        finally:
            process.terminate()


def test_the_answers_are_those_of_python_and_the_command_line(service, game_id, snapshot):
    assert service.ask(f"/games/{game_id}/evaluations", REQUEST) == (200, snapshot.evaluate(**REQUEST).to_dict())
    shown = homes.answer("games", "show", game_id)
    assert service.ask(f"/games/{game_id}") == (200, shown)
    assert shown in service.ask("/games")[1]["games"]


def test_every_error_has_one_shape(service, game_id):
    path = f"/games/{game_id}/evaluations"
    assert service.error("/games/absent/evaluations", REQUEST).startswith('404 game: no game has the id "absent"')
    assert service.error("/games/%2e%2e").startswith("404 game: ")
    assert service.error("/nowhere").startswith("404 ")
    assert service.error(path).startswith("405 ")
    assert service.error(path, b"{").startswith("422 request: cannot be read")
    assert service.error(path, REQUEST | {"broker": "you"}).startswith('422 broker: "you" is not in this game')
    assert service.error(path, REQUEST | {"discount": float("nan")}).startswith("422 discount: ")
    assert service.error(path, b" " * ((4 << 20) + 1)).startswith("413 ")


def test_other_sites_are_kept_out(service):
    assert service.error("/games", Host="other.example").startswith("403 Host: ")
    assert service.error("/games", Origin="http://other.example").startswith("403 Origin: ")
    assert service.error("/games", Origin="null").startswith("403 Origin: ")
    assert service.ask("/games", Origin=f"http://{service.address}")[0] == 200
    assert {each.laddr.ip for each in service.process.net_connections()} == {"127.0.0.1"}


@pytest.mark.parametrize(
    ("changes", "field"),
    [
        ({"reward": "os:getpid"}, "reward"),
        ({"actions": {"a": [{"type": "handover", "policy": "gridfork.agents.simple:Simple"}]}}, "[0].policy"),
        ({"actions": {"a": [{"type": "handover", "policy": "this"}]}}, "[0].policy"),
        ({"actions": {"a": [{"type": "handover", "policy": "simple", "code": "gAJOLg=="}]}}, "[0].code"),
        ({"actions": {"a": [{"type": "intercept", "function": "os:getpid"}]}}, "[0].function"),
    ],
)
def test_a_request_cannot_name_code(service, game_id, changes, field):
    error = service.error(f"/games/{game_id}/evaluations", REQUEST | changes)
    assert error.startswith("422 ")
    assert f"{field}: " in error


def test_an_evaluation_ends_when_its_client_leaves(service, game_id):
    with service.send(f"/games/{game_id}/evaluations", REQUEST | {"trials": 10_000}):
        homes.until(service.process.children)
        assert service.ask("/games")[0] == 200

    def idle():
        return not any(service.process.children() or service.process.cpu_percent(0.1) for _ in range(3))

    homes.until(idle)
