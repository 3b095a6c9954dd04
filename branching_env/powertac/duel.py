"""The game that training and comparing play where no scenario is given."""

from pathlib import Path

from gridfork.branching_env.core.validation import parse
from gridfork.branching_env.powertac.scenario import Scenario


def duel(policy: str) -> Scenario:
    """The seat "me" against one reference broker."""
    brokers = {"me": {"policy": policy}, "rival": {"builtin": "reference"}}
    return parse(Scenario, {"seed": 0, "brokers": brokers}, "scenario")


def lasting(scenario: Scenario | str | Path, timeslots: int | None) -> Scenario:
    """A scenario, or that of a file, with another length if one is given."""
    given = Scenario.load(scenario) if isinstance(scenario, str | Path) else parse(Scenario, scenario, "scenario")
    return given if timeslots is None else parse(Scenario, {**dict(given), "timeslots": timeslots}, "scenario")
