"""The REST API. Every request has passed the door, which left its key and its parsed body in the scope."""

import json
import re
from functools import partial
from typing import Any
from urllib.parse import quote

from fastapi import FastAPI, Request, Response
from fastapi.responses import StreamingResponse
from starlette.exceptions import HTTPException

from relay.policy.decide import Effect
from relay.providers.files import is_download
from relay.providers.schema import Json
from sidecar.errors import CodedError

from .desk import Desk, coded
from .operations import HEALTH, STATUS, UPLOAD, Operation, document, operations

LARGEST_UPLOAD = 2 << 30


def typed(error: CodedError) -> Json:
    code = "invalid_argument" if error.code == "malformed" else error.code
    return {"error": code, "message": str(error)} | error.details


def answer(data: Any, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    return Response(json.dumps(data), status, headers, "application/json")


def failure(error: CodedError) -> Response:
    """`detail` is as telethon-plus's clients expect it."""
    detail: Any = str(error)
    headers = {"WWW-Authenticate": "Bearer"} if error.code == "unauthorized" else {}
    if error.code == "flood_wait":
        headers["Retry-After"] = str(error.details["seconds"])
    if error.code in ("flood_wait", "telegram_rpc"):
        detail = {"telegram_error": error.details.get("type", "FloodWaitError"), "message": detail} | error.details
    return answer({"detail": detail} | typed(error), STATUS.get(error.code, 409), headers)


class Rest:
    def __init__(self, desk: Desk) -> None:
        self._desk, self._operations = desk, operations(desk.actions().values())
        self.app = app = FastAPI(openapi_url=None, redirect_slashes=False)
        app.exception_handler(HTTPException)(_no_route)
        app.exception_handler(CodedError)(lambda _, error: failure(error))
        app.add_route("/openapi.json", self._document, ["GET"])
        app.add_route(HEALTH, self._health, ["GET"])
        app.add_route(UPLOAD, self._upload, ["PUT"])
        by_path: dict[str, dict[str, Operation]] = {}
        for each in self._operations:
            by_path.setdefault(each.path.replace("_id}", "_id:int}"), {})[each.method] = each
        for path, by_method in by_path.items():
            app.add_route(path, partial(self._run, by_method), list(by_method))

    async def _document(self, request: Request) -> Response:
        allows = request.scope["key"].allows
        return answer(
            document([each for each in self._operations if allows(each.actions[0].effect)], allows(Effect.ACT))
        )

    async def _health(self, _: Request) -> Response:
        with coded():
            accounts = await self._desk.control.call("accounts")
        return answer({"status": "ok", "authorized": bool(accounts) and all(each["connected"] for each in accounts)})

    async def _upload(self, request: Request) -> Response:
        request.scope["key"].check(Effect.ACT)
        if [name for name, value in request.query_params.multi_items() if value or name != "name"] != ["name"]:
            raise CodedError("malformed", f"Name the file, and nothing else: PUT {UPLOAD}?name=photo.jpg")
        with coded():
            name = request.query_params["name"][-200:]
            return answer({"file": await self._desk.client.stage(name, request.stream(), LARGEST_UPLOAD)})

    async def _run(self, by_method: dict[str, Operation], request: Request) -> Response:
        operation, key = by_method.get(request.method) or by_method["GET"], request.scope["key"]
        words = {name: request.query_params.getlist(name) for name in request.query_params}
        for name, value in request.path_params.items():
            words.setdefault(name, []).append(str(value))
        key.check(operation.actions[0].effect)
        action, params = operation.read(words, request.scope["json"])
        key.check(action.effect)
        data = await self._desk.call(action.id, params, f"key {key.name}")
        if is_download(data):
            return self._file(data)
        if operation.theirs and isinstance(data, dict) and "items" in data:  # there, a listing is a bare array
            return answer(data["items"], headers={"X-Next-Cursor": data["next_cursor"]} if data["next_cursor"] else {})
        return answer(data)

    def _file(self, data: Json) -> Response:
        """Its name and its type are the sender's words."""
        plain = re.fullmatch(r"[\w.+-]{1,80}/[\w.+-]{1,100}", data["mime"] or "", re.ASCII)
        headers = {
            "Content-Type": data["mime"] if plain else "application/octet-stream",
            "Content-Length": str(data["size"]),
            "Content-Disposition": f"attachment; filename*=UTF-8''{quote(data['name'], '', errors='replace')}",
            "X-Content-Type-Options": "nosniff",
            "X-Media-Type": data["media_type"],
        }
        return StreamingResponse(self._desk.client.download(data["download"]), headers=headers)


def _no_route(_: Request, error: HTTPException) -> Response:
    said = f"{error.detail}. /openapi.json lists the routes."
    return answer({"error": "not_found", "message": said, "detail": said}, error.status_code, dict(error.headers or {}))
