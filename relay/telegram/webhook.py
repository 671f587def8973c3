"""Updates by webhook, in place of polling. Telegram is told 200 only after an update has been stored."""

import hmac
import json
import secrets
from collections.abc import Callable

from fastapi import FastAPI, Request, Response

from relay import serving
from sidecar.http import read_up_to

from .client import Json

LARGEST = 1 << 20


class Webhook:
    def __init__(self, port: int) -> None:
        """It listens on loopback, for the owner's reverse proxy, which ends TLS."""
        self.secret = secrets.token_urlsafe(32)
        self._listener = serving.listen(port, "RELAY_WEBHOOK_PORT")

    async def serve(self, store: Callable[[list[Json]], None]) -> None:
        app = FastAPI(openapi_url=None)

        @app.post("/{path:path}")
        async def receive(request: Request) -> Response:
            given = request.headers.get("X-Telegram-Bot-Api-Secret-Token", "")
            if not hmac.compare_digest(given.encode(), self.secret.encode()):
                return Response(status_code=403)
            body, more = await read_up_to(request.stream(), LARGEST)
            if more:
                return Response(status_code=413)
            try:
                update = json.loads(body)
                update["update_id"] = int(update["update_id"])
            except (ValueError, LookupError, TypeError, RecursionError):
                return Response(status_code=400)
            store([update])
            return Response()

        await serving.serve(app, self._listener)
