"""What the operator sets up: addresses, the token and the registry. Nothing here listens on a socket."""

import pytest
from fastapi.testclient import TestClient

from gridfork import InputError
from gridfork.service.access import Access
from gridfork.service.app import create_app
from gridfork.service.registry import Registry

TOKEN = "0123456789abcdef"


@pytest.mark.parametrize("settings", [{"host": "0.0.0.0"}, {"host": "::"}, {"host": ""}, {"names": ("lab.example",)}])
def test_any_address_but_loopback_needs_a_token(settings):
    with pytest.raises(InputError, match="needs a token"):
        Access(**settings)
    with pytest.raises(InputError, match="GRIDFORK_TOKEN: should have 16"):
        Access(**settings, token="short")


def test_with_a_token_only_the_page_itself_is_open(own_home):
    app = create_app(access=Access("0.0.0.0", ("Lab.example",), TOKEN))
    with TestClient(app, base_url="http://lab.example") as client:

        def status(path, **headers):
            return client.get(path, headers=headers).status_code

        assert status("/") == status("/static/app.js") == 200
        assert status("/v1/games") == status("/v1/jobs", Authorization=f"Bearer {TOKEN}0") == 401
        client.headers["Authorization"] = f"Bearer {TOKEN}"
        assert status("/v1/games") == status("/v1/games", Host="192.0.2.7:8000") == 200
        assert status("/v1/games", Host="other.example") == status("/v1/games", Origin="http://other.example") == 403
        assert client.get("/openapi.json").json()["security"] == [{"token": []}]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('brokers.tuc.jar = "absent.jar"', r'brokers\["tuc"\]: jar: there is no file'),
        ('brokers.mine.policy = "absent:Mine"', r'brokers\["mine"\]: cannot make'),
        ('brokers.simple.builtin = "reference"', "is taken by a built-in policy"),
        ('scenarios.finals = "absent.toml"', r'scenarios\["finals"\]: .*absent.toml'),
        ("[scenario]", 'did you mean "scenarios"'),
        ("[", "registry: .* is not TOML"),
    ],
)
def test_the_operator_hears_of_a_fault_in_the_registry(tmp_path, text, message):
    (tmp_path / "registry.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        Registry.load(tmp_path / "registry.toml")
