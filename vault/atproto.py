"""Sessions at a Bluesky server: renewed by the refresh token, or once that has lapsed by the app password."""

import json
import time
from base64 import urlsafe_b64decode
from dataclasses import replace
from typing import Any

import aiohttp
from yarl import URL

from sidecar.errors import RefusedError, UnreachableError

from .credential import Credential
from .dialler import Dialler

REJECTED = (400, 401)


class LapsedError(RefusedError):
    """The token server is well, and will not renew this consent."""


async def renewed(dialler: Dialler, old: Credential) -> Credential:
    status, granted = await _ask(dialler, old, "refreshSession", {"Authorization": f"Bearer {old.secret}"})
    return await signed_in(dialler, old) if status in REJECTED else _with_session(old, status, granted)


async def signed_in(dialler: Dialler, old: Credential) -> Credential:
    """The label ends with the account's DID, which outlasts a change of handle."""
    body = json.dumps({"identifier": old.label.split()[-1], "password": old.client_secret}).encode()
    return _with_session(old, *await _ask(dialler, old, "createSession", {"Content-Type": "application/json"}, body))


async def has_lapsed(reply: aiohttp.ClientResponse) -> bool:
    """An expired token is HTTP 400, like any other fault of a request."""
    fault = (await _body(reply)).get("error") if reply.status in REJECTED else ""
    return reply.status == 401 or fault in ("ExpiredToken", "InvalidToken")


async def _ask(
    dialler: Dialler, old: Credential, route: str, headers: dict[str, str], body: bytes | None = None
) -> tuple[int, dict[str, Any]]:
    url = old.address(URL(f"https://{old.host}/xrpc/com.atproto.server.{route}"))
    try:
        async with await dialler.request("POST", url, None, headers, body) as reply:
            return reply.status, await _body(reply)
    except UnreachableError as error:  # the request that waits for the session has not left
        raise RefusedError(f"{error} Try again later.") from None


async def _body(reply: aiohttp.ClientResponse) -> dict[str, Any]:
    try:
        return dict(json.loads(await reply.read()))
    except (ValueError, TypeError):
        return {}
    except aiohttp.ClientError:
        raise UnreachableError("Bluesky broke off its answer.") from None


def _with_session(old: Credential, status: int, granted: dict[str, Any]) -> Credential:
    try:
        claims = json.loads(urlsafe_b64decode(granted["accessJwt"].split(".")[1] + "=="))
        return replace(
            old,
            label=f"{granted['handle']} {granted['did']}",
            secret=granted["refreshJwt"],
            access_token=granted["accessJwt"],
            expires_at=time.time() + 0.9 * (claims["exp"] - claims.get("iat", time.time())),
        )
    except (ValueError, LookupError, TypeError, AttributeError):
        mend = "Check the handle, and give a new app password to `relayctl providers setup bluesky`."
        raise (LapsedError if status in REJECTED else RefusedError)(
            f"Bluesky gave no session (HTTP {status}). {mend if status in REJECTED else 'Try again later.'}"
        ) from None
