"""A tool's JSON Schema, from its function's type hints."""

import inspect
import types
import typing
from collections.abc import Callable
from typing import Annotated, Any, Literal

NAMES = {str: "string", int: "integer", float: "number", bool: "boolean", dict: "object", types.NoneType: "null"}


def schema_of(handler: Callable[..., Any]) -> dict[str, Any]:
    hints = typing.get_type_hints(handler, include_extras=True)
    _, *parameters = inspect.signature(handler).parameters.values()
    return {
        "type": "object",
        "properties": {each.name: _schema(hints.get(each.name, Any)) for each in parameters},
        "required": [each.name for each in parameters if each.default is each.empty],
        "additionalProperties": False,
    }


def _schema(hint: Any) -> dict[str, Any]:
    kind, inner = typing.get_origin(hint) or hint, typing.get_args(hint)
    if kind is Annotated:
        return _schema(inner[0]) | {"description": str(inner[1])}
    if kind is Literal:
        return {"enum": list(inner)}
    if kind in (typing.Union, types.UnionType):
        return {"anyOf": [_schema(each) for each in inner]}
    if kind is list:
        return {"type": "array", "items": _schema(inner[0]) if inner else {}}
    if kind is Any:
        return {}
    if kind not in NAMES:
        raise TypeError(f"A tool cannot take a {hint}. Use str, int, float, bool, list, dict, Literal or a union.")
    return {"type": NAMES[kind]}
