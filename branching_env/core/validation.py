"""Checking users' input, so that each mistake gives one message that names its field."""

import difflib
import json
import operator
import reprlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, TypeAdapter, ValidationError
from pydantic_core import ErrorDetails

from gridfork.errors import InputError

Schema = Mapping[str, Any]

MAX_NESTING = 100
_TOO_DEEP = f"it nests more than {MAX_NESTING} levels deep"
MAX_TEXT = 100_000

_MOST_ERRORS = 20_000
"""Listing one takes a kilobyte, and two bytes of input can make one."""

# Pydantic's own words for these name Python types, which mean little to the author of a JSON or TOML file.
_PLAIN_WORDS = {
    "missing": "is required",
    "model_type": "should be an object",
    "model_attributes_type": "should be an object",
    "dict_type": "should be an object",
    "tuple_type": "should be a list",
    "list_type": "should be a list",
    "callable_type": "should be (in Python) a function",
    "too_short": "should have {min_length} or more entries",
    "too_long": "should have at most {max_length} entries",
}


def _only_numbers(value: object) -> object:
    # Pydantic's strict mode would refuse numpy's numbers too.
    if isinstance(value, bool | str | bytes):
        raise ValueError(f"should be a number, not {reprlib.repr(value)}")
    return value


Integer = Annotated[int, BeforeValidator(_only_numbers)]
"""An int field that takes neither `true` nor `"1"`."""
Number = Annotated[float, BeforeValidator(_only_numbers)]
"""A float field that takes neither `true` nor `"1"`."""


class Record(BaseModel):
    """Frozen input with no unknown keys, NaN or infinity. Constructing a wrong one raises InputError."""

    # Text with a length to check must also be valid Unicode, so that it can be stored.
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, str_max_length=MAX_TEXT)

    if not TYPE_CHECKING:

        def __init__(self, /, **fields):
            with _translated(self.__pydantic_core_schema__, type(self).__name__):
                super().__init__(**fields)

        # Without this mark pydantic builds nested records through __init__, and their errors lose the outer path.
        __init__.__pydantic_base_init__ = True


def parse[T](model: type[T] | TypeAdapter[T], data: object, what: str) -> T:
    """Validate `data`, or raise InputError as `actions["buy"][0].mwh: …`.

    `what` names the whole, where the fault lies in no field or the whole is a list (`moves[0].mwh: …`).
    """
    adapter = model if isinstance(model, TypeAdapter) else TypeAdapter(model)
    with _translated(adapter.core_schema, what):
        return adapter.validate_python(data)


def read_json(data: bytes, what: str = "JSON") -> Any:
    """Decode UTF-8 JSON. A repeated key is refused, because it would silently replace the first."""
    try:
        return shallow(json.loads(data.decode("utf-8-sig"), object_pairs_hook=_without_repeats))
    except json.JSONDecodeError as error:
        cause = stop(error.doc, error.lineno, error.colno)
        raise InputError(f"{what}: cannot be read as JSON: {error}{cause}") from None
    except RecursionError:
        raise InputError(f"{what}: cannot be read: {_TOO_DEEP}") from None
    except ValueError as error:
        raise InputError(f"{what}: cannot be read: {error}") from None


def shallow[T](value: T) -> T:
    """Raises ValueError for lists and objects that nest so deeply that reading them would exhaust the stack."""
    level: list[Any] = [[value]]
    for _ in range(MAX_NESTING + 1):
        inside = (each for outer in level for each in (outer.values() if isinstance(outer, dict) else outer))
        if not (level := [each for each in inside if isinstance(each, (dict, list))]):
            return value
    raise ValueError(_TOO_DEEP)


def stop(text: str, line: int, column: int) -> str:
    """Shows where a parser stopped. The cause may be invisible in an editor, such as a no-break space."""
    rest = text.split("\n")[line - 1][column - 1 :][:30]
    return f", at {rest!a}" if rest else "" if text.strip() else "; it is empty"


def whole(field: str, value: int) -> int:
    try:
        return operator.index(value)
    except TypeError:
        raise InputError(f"{field}: should be a whole number, not {value!r}") from None


def quoted(name: object) -> str:
    """A user's name as it stands in a message."""
    return json.dumps(name, ensure_ascii=False, default=str).encode(errors="backslashreplace").decode()


def suggestion(name: object, known: list[str]) -> str:
    """What to write instead of `name`: the nearest known one, or else all of them."""
    if nearest := difflib.get_close_matches(str(name)[:200], known, n=1):
        return f"did you mean {quoted(nearest[0])}?"
    return f"expected one of {', '.join(map(quoted, known))}"


def named[T](field: str, name: object, known: Mapping[str, T]) -> T:
    if not isinstance(name, str) or name not in known:
        raise InputError(f"{field}: {quoted(name)} is unknown; {suggestion(name, list(known))}")
    return known[name]


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for key, value in pairs:
        if key in fields:
            raise ValueError(f"the key {quoted(key)} appears twice")
        fields[key] = value
    return fields


@contextmanager
def _translated(schema: Schema, what: str) -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        if (count := error.error_count()) > _MOST_ERRORS:
            raise InputError(f"{what}: has {count:,} mistakes; try a small part of it first") from None
        raise InputError(_message(error.errors(), schema, what)) from None


def _message(errors: list[ErrorDetails], schema: Schema, what: str) -> str:
    faults = [_fault(error, schema) for error in errors[:100]]
    # A misspelt key also shows as a missing one, and a wrong entry also as a wrong list: report the cause.
    typos = [path for (path, _), error in zip(faults, errors, strict=False) if error["type"] == "extra_forbidden"]
    first = typos[0] if typos else faults[0][0]
    path = max((path for path, _ in faults if path[: len(first)] == first), key=len)
    # Each member of a union gives an error of its own.
    problem, *others = dict.fromkeys(problem for at, problem in faults if at == path)
    problem = ", or ".join([problem, *(other.removeprefix("should be ") for other in others)])
    if not path and errors[0]["type"] == "value_error":
        return problem  # A check across fields names them itself.
    field = "".join(path)[:1000]
    return f"{field[1:] if field.startswith('.') else what + field}: {problem}"


def _fault(error: ErrorDetails, schema: Schema) -> tuple[list[str], str]:
    path, known = _follow(error["loc"], schema)
    kind, context = error["type"], error.get("ctx", {})
    if kind == "extra_forbidden":
        return path, f"unknown key; {suggestion(error['loc'][-1], known)}" if known else "unknown key"
    if kind in ("union_tag_invalid", "union_tag_not_found"):
        path.append("." + context["discriminator"].strip("'"))
        if "tag" not in context:
            return path, "is required"
        tags = [tag.strip("'") for tag in context["expected_tags"].split(", ")]
        return path, f"{reprlib.repr(context['tag'])} is unknown; {suggestion(context['tag'], tags)}"
    if kind == "value_error":
        return path, str(context["error"])
    if kind in _PLAIN_WORDS:
        return path, _PLAIN_WORDS[kind].format_map(context)
    return path, error["msg"].removeprefix("Input ").removeprefix("String ")


def _follow(location: tuple[int | str, ...], schema: Schema) -> tuple[list[str], list[str]]:
    """The steps to an error as a user would write them, and the keys of the last record on the way.

    Pydantic's location mixes fields, users' own keys and the labels of unions. Only the schema tells them apart.
    """
    definitions = {entry["ref"]: entry for entry in schema.get("definitions", ())}
    path: list[str] = []
    known: list[str] = []
    for step in location:
        schema = _unwrapped(schema, definitions)
        if "choices" in schema:
            schema = _member(schema["choices"], step, definitions)
        elif step == "[key]":
            path.append(" (the name)")
        elif isinstance(step, int) or schema.get("type") == "dict":
            path.append(f"[{quoted(step)}]")
            inner = schema.get("values_schema") or schema.get("items_schema") or {}
            schema = inner[0] if isinstance(inner, list) else inner
        else:
            path.append(f".{step}" if step.isidentifier() else f".{quoted(step)}")
            fields = schema["fields"] if schema.get("type") == "model-fields" else {}
            fields = {str(field.get("validation_alias", name)): field for name, field in fields.items()}
            known, schema = list(fields), fields.get(step, {})
    return path, known


def _unwrapped(schema: Schema, definitions: Mapping[str, Schema]) -> Schema:
    while inner := schema.get("schema") or definitions.get(schema.get("schema_ref", "")):
        schema = inner
    return schema


def _member(choices: Any, label: int | str, definitions: Mapping[str, Schema]) -> Schema:
    if isinstance(choices, Mapping):
        member: Schema = choices.get(label, {})
        return member
    for choice in choices:
        member = _unwrapped(choice[0] if isinstance(choice, tuple) else choice, definitions)
        if str(label).startswith(member.get("model_name", member["type"])):
            return member
    return {}
