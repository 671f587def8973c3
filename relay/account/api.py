"""The port of REST and MCP, and its door.

Anything on this machine can connect, and so can a page in its browser. No body is read until the key is known.
"""

import logging
import re
from typing import Any

from fastapi import Request
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from pydantic_core import from_json
from starlette.requests import ClientDisconnect
from starlette.types import Message, Receive, Scope, Send

from relay import serving
from sidecar.errors import CodedError, SetupError
from sidecar.http import read_up_to

from . import tools
from .desk import Desk
from .keys import Key, Keys
from .operations import UPLOAD
from .rest import Rest, failure

log = logging.getLogger(__name__)
LARGEST, DEEPEST, LONGEST_PATH = 128 << 10, 32, 1000
LOCAL = re.compile(r"(https?://)?(localhost|127\.0\.0\.1)(:[0-9]+)?", re.IGNORECASE)


class Door:
    def __init__(self, desk: Desk) -> None:
        self._keys, self._rest = Keys(desk.core.database), Rest(desk).app
        self.mcp = StreamableHTTPSessionManager(tools.server(desk), json_response=True, stateless=True)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, unread = Request(scope, receive), list[Message]()
        try:
            scope["key"] = self._admit(request)
            if scope["path"] != UPLOAD:
                body, more = await read_up_to(request.stream(), LARGEST)
                if more or len(scope["path"]) > LONGEST_PATH:
                    raise CodedError("too_large", f"A request is at most {LARGEST >> 10} KiB. Files go to {UPLOAD}.")
                scope["json"], unread = _parsed(body), [{"type": "http.request", "body": body}]
        except CodedError as error:
            return await failure(error)(scope, receive, send)
        except ClientDisconnect:
            return None

        async def again() -> Message:
            return unread.pop() if unread else await receive()

        return await (self.mcp.handle_request if scope["path"] in ("/mcp", "/mcp/") else self._rest)(scope, again, send)

    def _admit(self, request: Request) -> Key:
        if not all(map(LOCAL.fullmatch, [request.headers.get("Host", ""), *request.headers.getlist("Origin")])):
            raise CodedError("forbidden", "Host and Origin must be 127.0.0.1 or localhost. A proxy must set them so.")
        scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
        if not (scheme.lower() == "bearer" and (key := self._keys.find(secret.strip()))):
            raise CodedError("unauthorized", "Send `Authorization: Bearer KEY`, from `relayctl account key add NAME`.")
        return key


async def serve(desk: Desk, port: int) -> None:
    try:
        listener = serving.listen(port, "RELAY_ACCOUNT_PORT")
    except SetupError as error:
        log.error("REST and MCP are off. %s", error)
        return
    log.info("The account's REST and MCP are at http://127.0.0.1:%s.", port)
    async with (door := Door(desk)).mcp.run():
        await serving.serve(door, listener)


def _parsed(body: bytes) -> Any:
    try:
        level = [value := from_json(body or b"{}", allow_inf_nan=False)]
    except ValueError as error:
        raise CodedError("malformed", f"The body is not JSON: {error}.") from error
    for _ in range(DEEPEST):
        holders = [each.values() if isinstance(each, dict) else each for each in level if isinstance(each, dict | list)]
        level = [inner for each in holders for inner in each]
    if level:
        raise CodedError("malformed", f"The body is nested more than {DEEPEST} deep.")
    return value
