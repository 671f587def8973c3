"""The management API: each operation at `/api/v1/NAME`, by GET if it reads and by POST if it writes.

Only a bearer key counts, which no other site's page can make a browser send. No body is read until the key is known.
"""

import json
from typing import Any

from fastapi import FastAPI, Request, Response
from pydantic_core import from_json, to_jsonable_python
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from relay.manage.operations import everything, keys
from relay.manage.site import Site
from relay.state.audit import HOST
from sidecar.errors import CodedError, PlainError

from . import metrics
from .limits import Rate, body_of, caller, verdict
from .openapi import ROOT, document

MOST_FAILURES = 10


class Api:
    def __init__(self, site: Site) -> None:
        self._site, self._operations = site, everything()
        self._requests = Rate(site.settings.api_requests_per_minute, "requests (RELAY_API_REQUESTS_PER_MINUTE)")
        self._failures = Rate(MOST_FAILURES, "wrong keys")
        handlers: dict[Any, Any] = {PlainError: _failure, HTTPException: _no_route, ClientDisconnect: _no_route}
        self.app = FastAPI(openapi_url=None, redirect_slashes=False, exception_handlers=handlers)
        self.app.add_route("/metrics", self._metrics)
        self.app.add_route(f"{ROOT}/openapi.json", self._document)
        self.app.add_route(f"{ROOT}/{{name}}", self._run, ["GET", "POST"])

    async def _metrics(self, request: Request) -> Response:
        self._need(self._admit(request), keys.METRICS)
        return Response(await metrics.now(self._site), media_type=metrics.TYPE)

    async def _document(self, request: Request) -> Response:
        self._admit(request)
        return _json(document(self._operations.values()))

    async def _run(self, request: Request) -> Response:
        key, site = self._admit(request), self._site
        if not (operation := self._operations.get(request.path_params["name"])):
            raise HTTPException(404)
        if operation.writes != (request.method == "POST"):
            raise CodedError("wrong_method", f"That operation takes {'POST' if operation.writes else 'GET'}.")
        self._need(key, operation.scope)
        if operation.writes:
            arguments = _parsed(await body_of(request))
        else:
            arguments = operation.from_text(request.query_params.multi_items())
            site.audit.record("api read", HOST, operation=operation.name, by=f"key {key.name}")
        if operation.handler is keys.add_key and isinstance(wanted := arguments.get("scopes"), list):
            self._need(key, *keys.spelt_out(list(map(str, wanted))))
        return _json({"result": await operation.run(site, arguments, f"key {key.name}")})

    def _admit(self, request: Request) -> keys.ApiKey:
        """A right key always passes, so that nobody can lock its holder out."""
        scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
        if not (scheme.lower() == "bearer" and (key := keys.ring(self._site).find(secret.strip()))):
            self._failures.count(caller(request))
            raise CodedError("unauthorized", "Send `Authorization: Bearer KEY`, from `relayctl api key add NAME`.")
        self._requests.count(key.name)
        return key

    def _need(self, key: keys.ApiKey, *scopes: str) -> None:
        if lacking := ", ".join(each for each in scopes if each not in key.scopes):
            self._site.audit.record("api refused", HOST, by=f"key {key.name}", lacks=lacking)
            raise CodedError(
                "forbidden", f"This key lacks {lacking}. `relayctl api key add NAME --scope` makes another."
            )


def _parsed(body: bytes) -> dict[str, Any]:
    try:
        value = from_json(body or b"{}", allow_inf_nan=False)
    except ValueError as error:
        raise CodedError("malformed", f"The body is not JSON: {error}.") from error
    if not isinstance(value, dict):
        raise CodedError("malformed", "The body must be a JSON object.")
    return value


def _json(data: Any, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    headers = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"} | (headers or {})
    return Response(json.dumps(data, default=to_jsonable_python), status, headers, "application/json")


async def _failure(_: Request, error: PlainError) -> Response:
    code, status, headers = verdict(error)
    headers |= {"WWW-Authenticate": "Bearer"} if status == 401 else {}
    return _json({"error": code, "message": str(error)}, status, headers)


async def _no_route(request: Request, error: Exception) -> Response:
    code = "wrong_method" if getattr(error, "status_code", 0) == 405 else "not_found"
    return await _failure(request, CodedError(code, f"There is no such route. {ROOT}/openapi.json lists them."))
