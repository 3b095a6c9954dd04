"""Schemathesis, on a real service and game."""

import shutil
from collections import Counter

import homes
import hypothesis
import schemathesis
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import content_type_conformance, response_schema_conformance
from services import serving

from gridfork import InputError
from gridfork.branching_env.core.validation import parse
from gridfork.service.bodies import Start
from gridfork.service.registry import Registry

EXAMPLES = 12
SETTINGS = hypothesis.settings(
    max_examples=EXAMPLES,
    deadline=None,
    derandomize=True,
    database=None,
    phases=[hypothesis.Phase.generate],
    suppress_health_check=list(hypothesis.HealthCheck),
)
TINY = {"broker": "me", "horizon": 1, "futures": "actual", "actions": {"nothing": []}}


def is_a_sound_start(body):
    try:
        return Registry().scenario(parse(Start, body, "request"))
    except InputError:
        return False


def test_schemathesis_finds_no_server_error_and_no_undescribed_answer(source, own_home):
    statuses = Counter()
    with serving() as served:
        schema = schemathesis.openapi.from_dict(served.client.get(f"{served.url}/openapi.json").json())
        schema.validate()
        for operation in (each.ok() for each in schema.get_all_operations()):
            real = {"game": homes.copy(source), "broker": "me"}
            if operation.path.endswith("/charts"):  # without its messages, the game would be played again
                shutil.copytree(source / "tape", homes.folder(real["game"]) / "tape")
            if "{job}" in operation.path:
                real["job"] = served.send(f"/games/{real['game']}/evaluations", TINY).links["alternate"]["url"][-16:]
            for mode in schemathesis.GenerationMode:
                fuzz(served, operation, mode, real, statuses)
    assert len({label for label, _ in statuses}) == 15
    assert {status for _, status in statuses} >= {200, 201, 404, 409, 422}


def fuzz(served, operation, mode, real, statuses):
    """Most cases are pointed at what exists, or nearly all would end at 404."""

    @SETTINGS
    @hypothesis.given(operation.as_strategy(generation_mode=mode), hypothesis.strategies.integers(0, 3))
    def check(case, astray):
        if astray < 3:
            case.path_parameters = {name: real[name] for name in case.path_parameters or ()}
        if operation.label == "POST /v1/games" and is_a_sound_start(case.body):
            return  # a start takes seconds
        if astray < 2 and operation.path.endswith("/evaluations") and isinstance(case.body, dict):
            case.body |= {"timeslot": 408, "broker": "me", "horizon": 1, "trials": 1, "budget": None}
        if astray < 2 and operation.path.endswith("/advance") and isinstance(case.body, dict):
            case.body |= {"from": served.ask(f"/games/{real['game']}")["timeslot"], "to": None}
        response = case.call(base_url=served.url, timeout=120)
        statuses[operation.label, response.status_code] += 1
        case.validate_response(
            response, checks=[not_a_server_error, content_type_conformance, response_schema_conformance]
        )

    try:
        check()
    except hypothesis.errors.Unsatisfiable:  # a route that takes nothing cannot be given anything wrong
        assert mode.is_negative


def test_the_examples_of_the_description_work(source, own_home):
    with serving() as served:
        paths = served.ask("/openapi.json")["paths"]
        game = homes.copy(source)
        for path, methods in paths.items():
            for body in (each["requestBody"] for each in methods.values() if "requestBody" in each):
                example = body["content"]["application/json"]["example"]
                if "{game}" in path:
                    served.ask(path.removeprefix("/v1").format(game=game), example, Prefer="respond-async")
                else:
                    assert is_a_sound_start(example)
