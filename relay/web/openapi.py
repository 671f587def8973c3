"""The API's OpenAPI document, from the table of operations."""

import inspect
import typing
from collections.abc import Iterable
from importlib.metadata import version
from typing import Any

from pydantic import TypeAdapter

from relay.manage.table import Operation

ROOT, REFERENCE = "/api/v1", "#/components/schemas/{model}"
Json = dict[str, Any]
ERRORS = {
    "400": "The arguments are wrong.",
    "401": "The key is missing or wrong.",
    "403": "The key lacks a scope.",
    "404": "There is no such thing.",
    "409": "It was refused.",
    "413": "The body is too large.",
    "429": "Too many requests. Retry-After gives the seconds to wait.",
    "503": "A service does not answer.",
}


def document(operations: Iterable[Operation]) -> Json:
    schemas = {"Error": _object(error={"type": "string"}, message={"type": "string"})}
    paths = {f"{ROOT}/{each.name}": {"post" if each.writes else "get": _describe(each, schemas)} for each in operations}
    error = _content({"$ref": REFERENCE.format(model="Error")})
    return {
        "openapi": "3.1.0",
        "info": {"title": "relayctl management API", "version": version("relayctl")},
        "paths": paths,
        "components": {
            "schemas": schemas,
            "responses": {status: {"description": meaning, **error} for status, meaning in ERRORS.items()},
            "securitySchemes": {"key": {"type": "http", "scheme": "bearer"}},
        },
    }


def _describe(operation: Operation, schemas: Json) -> Json:
    given, result = (
        TypeAdapter(kind).json_schema(ref_template=REFERENCE)
        for kind in (operation.params, typing.get_type_hints(operation.handler)["return"])
    )
    schemas |= given.pop("$defs", {}) | result.pop("$defs", {})
    required = given.get("required", [])
    query = [
        {"name": name, "in": "query", "required": name in required, "schema": schema}
        for name, schema in given["properties"].items()
    ]
    return {
        "operationId": operation.name,
        "tags": [operation.area],
        "description": inspect.getdoc(operation.handler),
        "security": [{"key": [operation.scope]}],
        **(
            {"requestBody": {"required": bool(required), **_content(given)}}
            if operation.writes
            else {"parameters": query}
        ),
        "responses": {
            "200": {"description": "Done.", **_content(_object(result=result))},
            **{status: {"$ref": f"#/components/responses/{status}"} for status in ERRORS},
        },
    }


def _object(**properties: Json) -> Json:
    return {"type": "object", "properties": properties, "required": list(properties)}


def _content(schema: Json) -> Json:
    return {"content": {"application/json": {"schema": schema}}}
