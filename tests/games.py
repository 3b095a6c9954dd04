"""The scenario that tests share."""

import gridfork

WARM = 408


def scenario(**changes):
    """Two Java brokers, a seat with a policy, and a seat that only makes the moves it is given."""
    brokers = {
        "me": {"policy": "simple"},
        "rival": {"builtin": "reference"},
        "other": {"builtin": "reference"},
        "hand": {"policy": "manual"},
    }
    return gridfork.Scenario(**{"seed": 7, "timeslots": 200, "brokers": brokers, **changes})
