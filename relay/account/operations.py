"""The REST API's operations and its OpenAPI document, from the table of actions. Pure."""

import contextlib
import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from importlib.metadata import version
from typing import Any

from jsonschema import Draft202012Validator, FormatChecker

from relay.providers.schema import Declared, Json, compact
from sidecar.errors import CodedError, wrong_arguments

STATUS = {
    "malformed": 400,
    "unauthorized": 401,
    "read_only": 403,
    "forbidden": 403,
    "not_found": 404,
    "invalid_argument": 409,  # it fits the schema, and the action refuses it
    "telegram_rpc": 409,
    "too_large": 413,
    "flood_wait": 429,
    "auth_required": 503,
    "unavailable": 503,
    "outcome_unknown": 504,
}
THEIR_TAG, HEALTH, UPLOAD, SOURCES = "telethon-plus", "/healthz", "/api/files", ("file_url", "file")
MOMENT = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)", re.ASCII | re.IGNORECASE)
FORMATS = FormatChecker(["date"])
FORMATS.checks("date-time")(lambda value: not isinstance(value, str) or bool(MOMENT.fullmatch(value)))
TEXT = {"type": "string"}
ERROR = {
    "type": "object",
    "required": ["error", "message", "detail"],
    "properties": {"error": TEXT, "message": TEXT, "detail": {}, "seconds": {"type": "integer"}, "type": TEXT},
}


@dataclass
class Operation:
    method: str
    path: str
    theirs: bool
    actions: list[Declared] = field(default_factory=list)  # two only where a file tells them apart

    @cached_property
    def in_path(self) -> list[str]:
        return re.findall(r"\{(\w+)}", self.path)

    def read(self, words: dict[str, list[str]], body: Any) -> tuple[Declared, Json]:
        """The action and its parameters. `words` are those of the path and the query."""
        if not isinstance(body, dict):
            raise CodedError("malformed", "The body must be a JSON object.")
        with_file = any(name in body for name in SOURCES)
        action = min(self.actions, key=lambda each: ("file_url" in each.properties) != with_file)
        if stray := [name for name in words if name in body or not (self.method == "GET" or name in self.in_path)]:
            raise CodedError("malformed", f"{stray[0][:60]!r} is given twice, or belongs in the JSON body.")
        params = body | {name: _typed(each, action.properties.get(name, {})) for name, each in words.items()}
        # The sidecar would take "1" for 1, as suits a model. Here the document is the contract.
        errors = Draft202012Validator(action.input_schema, format_checker=FORMATS).iter_errors(params)
        if faults := [{"loc": list(each.path), "msg": each.message[-200:]} for each in errors][:20]:
            raise CodedError("malformed", wrong_arguments(faults), detail=faults)
        return action, params

    def described(self) -> Json:
        first = self.actions[0]
        listed = first.properties if self.method == "GET" else self.in_path
        parameters = [
            {
                "name": name,
                "in": "path" if name in self.in_path else "query",
                "required": name in first.input_schema.get("required", ()),
                "schema": _linked(first, compact(first.properties[name])),
            }
            for name in listed
        ]
        answer: Json = {"*/*" if first.downloads else "application/json": {}}
        described = {
            "operationId": max(each.id for each in self.actions) + "_route" * self.theirs,
            "description": " Or: ".join(each.description for each in self.actions),
            "tags": [THEIR_TAG if self.theirs else first.effect],
            "parameters": parameters,
            "responses": _responses(answer),
        }
        if self.method != "GET":
            bodies = list(map(self._body, self.actions))
            content = {"application/json": {"schema": {"anyOf": bodies} if bodies[1:] else bodies[0]}}
            described["requestBody"] = {"required": all(each["required"] for each in bodies), "content": content}
        return described

    def _body(self, action: Declared) -> Json:
        body = {
            "type": "object",
            "additionalProperties": False,
            "properties": {name: each for name, each in action.properties.items() if name not in self.in_path},
            "required": [name for name in action.input_schema.get("required", ()) if name not in self.in_path],
        }
        if self.actions[1:] and "file_url" in action.properties:
            body["anyOf"] = [{"required": [name]} for name in SOURCES]
        return _linked(action, body)


def operations(actions: Iterable[Declared]) -> list[Operation]:
    found: dict[tuple[str, str], Operation] = {}
    for action in actions:
        for route in filter(None, [f"POST /api/actions/{action.id}", action.surfaces.get("route")]):
            method, path = route.split()[:2]
            theirs = route == action.surfaces.get("route")
            found.setdefault((method, path), Operation(method, path, theirs)).actions.append(action)
    return list(found.values())


def document(offered: list[Operation], uploads: bool) -> Json:
    health = {"operationId": "healthz", "description": "Whether the accounts are connected. It asks Telegram nothing."}
    paths: Json = {HEALTH: {"get": health | {"responses": _responses({"application/json": {}})}}}
    for each in offered:
        paths.setdefault(each.path, {})[each.method.lower()] = each.described()
    if uploads:
        handle = {"type": "object", "required": ["file"], "properties": {"file": TEXT}}
        upload = {
            "operationId": "upload",
            "description": "Keep a file for a day. Give the answer's `file` to an action that takes one.",
            "parameters": [{"name": "name", "in": "query", "required": True, "schema": TEXT | {"minLength": 1}}],
            "requestBody": {"content": {"application/octet-stream": {"schema": TEXT | {"format": "binary"}}}},
            "responses": _responses({"application/json": {"schema": handle}}),
        }
        paths[UPLOAD] = {"put": upload}
    schemas = {
        f"{action.id}.{name}": _linked(action, part)
        for each in offered
        for action in each.actions
        for name, part in action.input_schema.get("$defs", {}).items()
    }
    return {
        "openapi": "3.1.0",
        "info": {"title": "relayctl: the Telegram account", "version": version("relayctl")},
        "security": [{"key": []}],
        "paths": paths,
        "components": {
            "schemas": schemas | {"Error": ERROR},
            "securitySchemes": {"key": {"type": "http", "scheme": "bearer"}},
        },
    }


def _responses(answer: Json) -> Json:
    error = {"application/json": {"schema": {"$ref": "#/components/schemas/Error"}}}
    codes = {status: [code for code in STATUS if STATUS[code] == status] for status in sorted(STATUS.values())}
    failures = {str(status): {"description": ", ".join(each), "content": error} for status, each in codes.items()}
    return {"200": {"description": "Done", "content": answer}} | failures


def _linked(action: Declared, schema: Json) -> Json:
    return dict(json.loads(json.dumps(schema).replace('"#/$defs/', f'"#/components/schemas/{action.id}.')))


def _typed(words: list[str], schema: Json) -> Any:
    """What a URL spells, as the type that the schema wants. What does not fit is left for the schema to refuse."""
    kinds = {each.get("type"): each for each in schema.get("anyOf", [schema])}
    if "array" in kinds or words[1:]:
        return [_typed([each], kinds.get("array", {}).get("items", {})) for each in words]
    if "string" not in kinds and re.fullmatch(r"true|false|-?[0-9][0-9.]{0,30}", words[0].lower()):
        with contextlib.suppress(ValueError):
            return json.loads(words[0].lower())
    return words[0]
