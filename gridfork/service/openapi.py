"""The OpenAPI description. Routes read their own bodies, for the messages that files get, so FastAPI is told here."""

from importlib.metadata import version
from typing import Any

from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi
from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue, models_json_schema
from pydantic_core import core_schema

from gridfork import Request
from gridfork.service import answers, bodies
from gridfork.service.failures import Failure

ERRORS: dict[int | str, dict[str, Any]] = {
    status: {"model": Failure, "description": cause}
    for status, cause in (
        (404, "No such game or job"),
        (409, "The game or job is not in the state that the request needs"),
        (422, "Bad input. The message names the field"),
        (429, "Too much is waiting. Retry-After says when to try again"),
        ("default", "Any other error has this shape too"),
    )
}

_BODIES: dict[type[BaseModel], str] = {
    bodies.Start: "Start",
    bodies.Advance: "Advance",
    bodies.Branch: "Branch",
    Request: "Evaluation",
}
_REFERENCE = "#/components/schemas/{model}"
_BOUNDS = {"ge": "minimum", "gt": "exclusiveMinimum", "le": "maximum", "lt": "exclusiveMaximum"}
_PREFER = {
    "name": "Prefer",
    "in": "header",
    "description": "respond-async gives 202 and a job at once",
    "schema": {"type": "string", "examples": ["respond-async"]},
}


def takes(model: type[BaseModel], example: dict[str, Any], *, job: bool = False) -> dict[str, Any]:
    """A route's keywords, for its body and for whether it can become a job."""
    content = {"schema": {"$ref": _REFERENCE.format(model=_BODIES[model])}, "example": example}
    required = any(field.is_required() for field in model.model_fields.values()) or job
    body = {"required": required, "content": {"application/json": content}}
    return {
        "openapi_extra": {"requestBody": body} | ({"parameters": [_PREFER]} if job else {}),
        "responses": {202: {"model": answers.Job, "description": "A job, at Location"}} if job else {},
    }


def describe(app: FastAPI, *, token: bool) -> dict[str, Any]:
    about = "What-ifs for Power TAC: start a game, observe it, compare actions, commit the best and play on."
    document = get_openapi(title="Gridfork", version=version("gridfork"), description=about, routes=app.routes)
    references, found = models_json_schema(
        [(model, "validation") for model in _BODIES], ref_template=_REFERENCE, schema_generator=_WithoutPython
    )
    schemas = found["$defs"]
    for model, name in _BODIES.items():
        schemas[name] = schemas.pop(references[model, "validation"]["$ref"].rpartition("/")[2]) | {"title": name}
    for schema in schemas.values():
        if "type" in schema["properties"]:  # a move's, which only its Python class can leave out
            schema["required"] = ["type", *schema.get("required", ())]
    document["components"]["schemas"] |= schemas
    if token:
        document["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        document["security"] = [{"token": []}]
    return document


class _WithoutPython(GenerateJsonSchema):
    """Leaves out the move that holds a function. Pydantic itself leaves out a handover's Policy object."""

    def generate_inner(self, schema: Any) -> JsonSchemaValue:
        """Pydantic leaves its own names on the bounds of a number that has a validator."""
        return {_BOUNDS.get(key, key): value for key, value in super().generate_inner(schema).items()}

    def tagged_union_schema(self, schema: core_schema.TaggedUnionSchema) -> JsonSchemaValue:
        choices = {tag: choice for tag, choice in schema["choices"].items() if tag != "intercept"}
        return super().tagged_union_schema({**schema, "choices": choices})

    def definitions_schema(self, schema: core_schema.DefinitionsSchema) -> JsonSchemaValue:
        kept = [each for each in schema["definitions"] if ".Intercept:" not in each["ref"]]
        return super().definitions_schema({**schema, "definitions": kept})
