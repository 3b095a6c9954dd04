import numpy as np
import pytest
from core.toy_market import Buy, Earn, ToyRequest
from pydantic import TypeAdapter

from gridfork.branching_env.core.validation import parse, read_json
from gridfork.errors import InputError


def refusal(function, *arguments, **fields):
    with pytest.raises(InputError) as caught:
        function(*arguments, **fields)
    return str(caught.value)


def request(**fields):
    return {"broker": "me", "actions": {"a": []}} | fields


@pytest.mark.parametrize(
    ("move", "message"),
    [
        ({"type": "buy", "units": float("nan")}, ".units: should be a finite number"),
        ({"type": "buy", "units": True}, ".units: should be a number, not True"),
        ({"type": "buy", "units": "3"}, ".units: should be a number, not '3'"),
        ({"type": "buy"}, ".units: is required"),
        ({"type": "buy", "unit": 1}, '.unit: unknown key; did you mean "units"?'),
        ({"type": "buy", "units": 1, "buy": 1}, '.buy: unknown key; expected one of "type", "units"'),
        ({"type": "earn", "spread": -1}, ".spread: should be greater than or equal to 0"),
        ({"type": "buys"}, ".type: 'buys' is unknown; did you mean \"buy\"?"),
        ({"units": 1}, ".type: is required"),
        (3, ": should be an object"),
    ],
)
def test_a_wrong_move_is_named_by_its_path(move, message):
    fields = request(actions={"buy early": [{"type": "earn"}, move]})
    assert refusal(parse, ToyRequest, fields, "request") == f'actions["buy early"][1]{message}'
    assert refusal(ToyRequest, **fields) == f'actions["buy early"][1]{message}'


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ([], "request: should be an object"),
        ({"actions": {"a": []}}, "broker: is required"),
        (request(horizn=3), 'horizn: unknown key; did you mean "horizon"?'),
        (request(horizon=0), "horizon: should be greater than or equal to 1, or 'end'"),
        (request(trials=True), "trials: should be a number, not True"),
        (request(trials=10**6), "trials: should be less than or equal to 10000"),
        (request(discount=0), "discount: should be greater than 0"),
        (request(reward="os:system"), "reward: should be 'worth', 'cash' or 'margin', or (in Python) a function"),
        (request(actions={}), "actions: should have 1 or more entries"),
        (request(actions={"": []}), 'actions[""] (the name): should have at least 1 character'),
        (request(actions={"a": {"type": "earn"}}), 'actions["a"]: should be a list'),
        (request(futures="actual", trials=2), "trials: there is only one actual future"),
        (request(futures="actual", budget=99), 'budget: needs "fresh" futures'),
        (request(actions={name: [] for name in "abcd"}, budget=13), "budget: should be at least 14 branches"),
    ],
)
def test_a_wrong_request_names_its_field(data, message):
    assert refusal(parse, ToyRequest, data, "request").startswith(message)


def test_a_bare_list_or_record_names_its_field():
    assert refusal(parse, TypeAdapter(list[Buy]), [{"units": 1}, {}], "moves") == "moves[1].units: is required"
    assert refusal(Buy, units=float("inf")) == "units: should be a finite number"


def test_numpy_numbers_are_numbers():
    made = ToyRequest(**request(actions={"a": [Earn(mean=np.float32(2))]}, trials=np.int64(3)))
    assert (made.trials, made.actions["a"][0].mean) == (3, 2)


@pytest.mark.parametrize(("fields", "trials"), [({}, 8), ({"futures": "actual"}, 1), ({"budget": 40}, 20)])
def test_defaults_survive_json(fields, trials):
    made = ToyRequest(**request(**fields))
    assert (made.trials, made.horizon) == (trials, 48)
    assert parse(ToyRequest, read_json(made.model_dump_json().encode()), "request") == made


def test_json_may_begin_with_a_byte_order_mark():
    assert read_json('{"é": 1}'.encode("utf-8-sig")) == {"é": 1}


@pytest.mark.parametrize(
    ("data", "problem"),
    [
        (b'{"a": 1, "a": 2}', '"a" appears twice'),
        (b"{", "line 1"),
        (b"\xff", "utf-8"),
        (b"[" * 10**5, "nests more than 100"),
    ],
    ids=["repeat", "cut short", "not text", "too deep"],
)
def test_broken_json_is_bad_input(data, problem):
    assert problem in refusal(read_json, data)


def test_json_that_is_cut_off_after_a_comma_does_not_blame_the_comma():
    assert "comma" not in refusal(read_json, b'{"a": [1,\n')
