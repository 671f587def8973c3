"""Builds a request from JSON, by the types in Telethon's schema.

Telethon itself would take a string for an object, and look it up or open it as a file. Here each value must have the
type of its field, so the guard sees all that goes out. tests/test_account_raw.py holds that.
"""

import base64
import contextlib
import inspect
import re
import typing
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

from telethon import utils
from telethon.tl import TLRequest, types
from telethon.tl.alltlobjects import tlobjects

from sidecar.errors import CodedError

from .client import Account
from .views import Json

DEEPEST, MOST_PEERS = 12, 100
METHODS = {
    f"{kind.__module__.rpartition('.')[2]}.{kind.__name__.removesuffix('Request')}": kind
    for kind in tlobjects.values()
    if issubclass(kind, TLRequest)
}
PEERS: dict[str, Callable[[Any], Any]] = {
    "TypeInputPeer": utils.get_input_peer,
    "TypeInputUser": utils.get_input_user,
    "TypeInputChannel": utils.get_input_channel,
    "TypeInputDialogPeer": utils.get_input_dialog,
    "TypeInputNotifyPeer": lambda it: types.InputNotifyPeer(utils.get_input_peer(it)),
}
FORMS = {
    int: "a whole number",
    float: "a number",
    bool: "true or false",
    str: "a string",
    bytes: "base64",
    datetime: "an ISO 8601 time",
}


def kinds_of(name: str) -> dict[str, Any]:
    """The constructors of a type such as `TypeInputPeer`."""
    union = getattr(types, name, None)
    return {each.__name__: each for each in typing.get_args(union) or filter(None, [union])}


class Builder:
    def __init__(self, account: Account) -> None:
        self._account = account
        self.peers: list[Any] = []

    async def build(self, kind: Any, given: Json, where: str, depth: int = 0) -> Any:
        """Each peer in `given` is replaced there by its id."""
        if depth > DEEPEST:
            raise _wrong(where, f"is nested more than {DEEPEST} deep")
        wanted = inspect.signature(kind).parameters
        if unknown := given.keys() - wanted.keys() - {"_"}:
            raise _wrong(where, f"has no field {min(unknown)[:40]!r}. It has: {', '.join(wanted) or 'none'}")
        built = {}
        for name, field in wanted.items():
            optional = typing.get_origin(field.annotation) is typing.Union
            if given.get(name) is not None:
                inner = typing.get_args(field.annotation)[0] if optional else field.annotation
                built[name] = await self._value(inner, given, name, f"{where}.{name}", depth)
            elif optional or field.default is None:
                built[name] = None
            else:
                raise _wrong(where, f"needs {name}")
        return kind(**built)

    async def _value(self, kind: Any, holder: Any, key: str | int, where: str, depth: int) -> Any:
        value = holder[key]
        if typing.get_origin(kind) is list:
            if not isinstance(value, list):
                raise _wrong(where, "must be a list")
            [inner] = typing.get_args(kind)
            return [await self._value(inner, value, each, f"{where}[{each}]", depth) for each in range(len(value))]
        if kind in FORMS:
            return _simple(kind, value, where)
        if (name := getattr(kind, "__forward_arg__", kind)) in PEERS and type(value) in (str, int):
            if len(self.peers) == MOST_PEERS:
                raise _wrong(where, f"is past the limit of {MOST_PEERS} peers")
            self.peers.append(found := await self._account.entity(value))
            holder[key] = utils.get_peer_id(found)
            return PEERS[name](found)
        kinds = kinds_of(name)
        if not (isinstance(value, dict) and isinstance(said := value.get("_"), str)):
            said = ""
        if not (chosen := kinds.get(said[:1].upper() + said[1:])):
            peer = "an id, a @username or " * (name in PEERS)
            raise _wrong(where, f'must be {peer}an object whose "_" is one of: {", ".join(kinds)}')
        return await self.build(chosen, value, where, depth + 1)


def _simple(kind: type, value: Any, where: str) -> Any:
    if type(value) is kind or (kind is float and type(value) is int):
        return value
    with contextlib.suppress(ValueError):
        if isinstance(value, str) and kind is int and re.fullmatch(r"-?[0-9]{1,20}", value):
            return int(value)
        if isinstance(value, str) and kind is bytes:
            return base64.b64decode(value, validate=True)
        if isinstance(value, str) and kind is datetime:
            return (moment := datetime.fromisoformat(value)).replace(tzinfo=moment.tzinfo or UTC)
    raise _wrong(where, f"must be {FORMS[kind]}")


def _wrong(where: str, fault: str) -> CodedError:
    return CodedError("invalid_argument", f"{where} {fault}.")
