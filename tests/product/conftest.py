import secrets

import homes
import pytest

from gridfork.files import folders


@pytest.fixture
def own_home(tmp_path, monkeypatch):
    """An empty store, in which the test must leave nothing running."""
    monkeypatch.setenv("GRIDFORK_HOME", str(tmp_path / secrets.token_hex(4) / "home"))
    yield folders.home()
    homes.assert_nothing_left()


@pytest.fixture(scope="session")
def source(home, game_id):
    """The shared game's folder, to copy."""
    return home / "games" / game_id
