"""The `--set` option of the training commands."""

import pytest

from gridfork.commands.learning import settings
from gridfork.errors import InputError


def test_values_are_json_or_else_text():
    assert settings(["target-every=5", "loss=mse"], seed=1, task=None) == {"seed": 1, "target_every": 5, "loss": "mse"}


@pytest.mark.parametrize(("pair", "message"), [("keep-every=100", "is not a setting"), ("seed=2", "is given already")])
def test_a_commands_own_option_is_refused(pair, message):
    with pytest.raises(InputError, match=message):
        settings([pair], seed=1)
