"""One call of an account's action: what Telegram answers, what it must be asked, and what must come back."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import aiohttp
import pytest
from telethon.tl import TLObject

from sidecar.errors import CodedError

from .mtproto import RpcError


@dataclass
class Case:
    action: str
    params: dict  # a `file` of (name, bytes) is staged first
    script: dict  # request class: its answer, or a function of the request
    requests: dict  # request class: fields of the last one of that class
    result: Any
    before: Callable | None = field(default=None, kw_only=True)  # gets the stand-in, to add messages

    def __str__(self):
        return self.action


def check(found, wanted, where="result"):
    """A dict names only some keys or attributes, a list every item, a class the type, and a function a condition."""
    if isinstance(wanted, dict):
        assert wanted or not found or isinstance(found, TLObject), f"{where} is {found}"
        for name, each in wanted.items():
            check(found.get(name) if isinstance(found, dict) else getattr(found, name), each, f"{where}.{name}")
    elif isinstance(wanted, list):
        assert len(found) == len(wanted), f"{where} is {found}"
        for number, each in enumerate(wanted):
            check(found[number], each, f"{where}[{number}]")
    elif isinstance(wanted, type):
        assert isinstance(found, wanted), f"{where} is {found}"
    elif callable(wanted):
        assert wanted(found), f"{where} is {found}"
    elif isinstance(wanted, TLObject):  # on the wire, an unset flag and a false one are the same
        assert bytes(found) == bytes(wanted), f"{where} is {found}, not {wanted}"
    else:
        assert found == wanted, f"{where} is {found!r}, not {wanted!r}"


def _http(account):
    return aiohttp.ClientSession(connector=aiohttp.UnixConnector(str(account.home.socket("account", "serve"))))


async def stage(account, name, content):
    """Hands the sidecar a file, as the relay does. Gives its handle."""
    async with _http(account) as http, http.put("http://account/v1/files", params={"name": name}, data=content) as got:
        assert got.status == 200
        return await got.text()


async def staged(account, handle):
    async with _http(account) as http, http.get("http://account/v1/files", params={"handle": handle}) as got:
        assert got.status == 200
        return await got.read()


async def run(account, case):
    if case.before:
        case.before(account.telegram)
    account.telegram.script |= case.script
    params = dict(case.params)
    if isinstance(params.get("file"), tuple):
        params["file"] = await stage(account, *params["file"])
    result = await account.call(case.action, **params)
    local = case.action == "throttle_status"  # the one action that asks Telegram nothing
    assert case.requests or local, "A case names the request that Telegram must get."
    for kind, fields in case.requests.items():
        got = account.telegram.got(kind)
        assert got, f"No {kind.__name__} in {list(map(type, account.telegram.seen))}"
        check(got[-1], fields, kind.__name__)
    check(result, case.result)
    return result


def one(action, params, kind, fields, answer=True, result=None, **more):
    """A case that is about one request."""
    return Case(action, params, {kind: answer}, {kind: fields}, {"ok": True} if result is None else result, **more)


def failing(code, name):
    def answer(_):
        raise RpcError(code, name)

    return answer


async def refusal(account, action, /, **params):
    with pytest.raises(CodedError) as caught:
        await account.call(action, **params)
    return f"{caught.value.code}: {caught.value}"
