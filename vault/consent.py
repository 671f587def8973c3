"""Connects a person's Google account: OAuth's code flow with PKCE, for a server that has no browser.

The verifier and the tokens never leave the vault, so the code that a person pastes is of no use to whoever sees it.
"""

import asyncio
import base64
import hashlib
import secrets
import time
from dataclasses import asdict
from typing import Any
from urllib.parse import parse_qsl

import aiohttp
from yarl import URL

from sidecar import contract
from sidecar.errors import RefusedError, UnreachableError

from .credential import Credential, Kind
from .dialler import Dialler
from .keeper import Keeper
from .oauth import FORM

HOST, CLIENT = "googleapis.com", "/google-client"
# Fixed here, and not read from the client's file, which could name any server.
AUTHORISE, TOKEN = "https://accounts.google.com/o/oauth2/v2/auth", "https://oauth2.googleapis.com/token"
REVOKE, SCOPE = "https://oauth2.googleapis.com/revoke", "https://www.googleapis.com/auth/"
LANDING = "http://127.0.0.1:8799/"  # nothing listens there: the person copies the address
ACCESS = {
    "gmail": ["gmail.readonly"],
    "gmail:write": ["gmail.readonly", "gmail.compose"],
    "calendar": ["calendar.readonly"],
    "calendar:write": ["calendar.readonly", "calendar.events"],
    "drive": ["drive.readonly"],
    "contacts": ["contacts.readonly"],
}
DEFAULT, MINUTES, SECONDS = ["gmail", "calendar"], 30, 10
AGAIN = "Start again: `/providers connect google`."


class Consent:
    def __init__(self, keeper: Keeper) -> None:
        self._keeper, self._store = keeper, keeper.store

    def register(self, client_id: str, client_secret: str) -> None:
        """For `relayctl` alone. No socket offers it."""
        with self._store.edit() as entries:
            entries[CLIENT] = {"client_id": client_id, "client_secret": client_secret}

    def begin(self, actor: str, access: list[str]) -> dict[str, Any]:
        """With no `access`, it asks for what this person had before, or for the default."""
        if not (client := self._store.entries().get(CLIENT)):
            raise RefusedError("There is no OAuth client yet. The owner runs `relayctl providers setup google`.")
        if not set(access := access or self.allowed(actor) or DEFAULT) <= ACCESS.keys():
            raise RefusedError(f"Choose among {', '.join(ACCESS)}.")
        verifier, state = secrets.token_urlsafe(48), secrets.token_hex(16)
        with self._store.edit() as entries:
            entries[f"/consent {actor}"] = {"verifier": verifier, "state": state, "until": time.time() + 60 * MINUTES}
        challenge = base64.urlsafe_b64encode(hashlib.sha256(verifier.encode()).digest()).decode().rstrip("=")
        query = {"client_id": client["client_id"], "redirect_uri": LANDING, "response_type": "code", "state": state}
        query |= {"scope": " ".join(sorted({SCOPE + scope for each in access for scope in ACCESS[each]}))}
        query |= {"code_challenge": challenge, "code_challenge_method": "S256"}
        query |= {"access_type": "offline", "prompt": "consent"}  # else a second consent brings no refresh token
        return {"link": str(URL(AUTHORISE).with_query(query)), "access": access}

    async def finish(self, actor: str, landed: str) -> list[str]:
        """Returns what was allowed, which is less than was asked if the person left boxes unticked."""
        given, begun = dict(parse_qsl(landed.partition("?")[2])), self._store.entries().get(f"/consent {actor}")
        if not begun or begun["until"] < time.time():
            raise RefusedError(f"No link of yours is open: each works once, for {MINUTES} minutes. {AGAIN}")
        if not secrets.compare_digest(given.get("state", "").encode(), begun["state"].encode()):
            raise RefusedError("That address is not from your newest link. Copy the whole of it from the address bar.")
        if "code" not in given:
            raise RefusedError(f"Google gave no consent. {AGAIN}")
        client = self._store.entries()[CLIENT]
        form = {"grant_type": "authorization_code", "code": given["code"], "code_verifier": begun["verifier"]}
        status, granted = await _post(TOKEN, form | client | {"redirect_uri": LANDING})
        if granted.get("error") == "invalid_client":
            raise RefusedError("Google does not know the OAuth client. The owner stores it again: docs/google.md.")
        if not granted.get("refresh_token"):
            raise RefusedError(f"Google did not take the code (HTTP {status}), which lasts only minutes. {AGAIN}")
        credential = Credential(
            host=HOST,
            owner=contract.owner("google", actor),
            kind=Kind.OAUTH2,
            secret=granted["refresh_token"],
            label=client["client_id"],
            client_secret=client["client_secret"],
            token_url=TOKEN,
        )
        scopes = {each.removeprefix(SCOPE) for each in granted.get("scope", "").split()}
        names = [name for name, needed in ACCESS.items() if scopes.issuperset(needed)]
        with self._store.edit() as entries:
            entries.pop(f"/consent {actor}", None)
            entries[credential.name] = asdict(credential)
            entries[f"/allowed {actor}"] = [name for name in names if f"{name}:write" not in names]
        return self.allowed(actor)

    def allowed(self, actor: str) -> list[str]:
        return list(self._store.entries().get(f"/allowed {actor}", ())) if self._held(actor) else []

    async def disconnect(self, actor: str) -> bool:
        """The token is deleted whatever Google says. Returns whether Google has revoked it too."""
        if not (held := self._held(actor)):
            raise RefusedError("No Google account is connected.")
        self._keeper.remove(held.host, held.owner)
        try:
            return (await _post(REVOKE, {"token": held.secret}))[0] == 200
        except UnreachableError:
            return False

    def _held(self, actor: str) -> Credential | None:
        return self._keeper.credentials().get(f"{HOST} {contract.owner('google', actor)}")


async def _post(url: str, form: dict[str, str]) -> tuple[int, dict[str, Any]]:
    dialler = Dialler()
    try:
        async with asyncio.timeout(SECONDS), await dialler.request("POST", URL(url), frozenset(), FORM, form) as reply:
            return reply.status, dict(await reply.json(content_type=None) or {})
    except (aiohttp.ClientError, TimeoutError, ValueError, TypeError):
        raise UnreachableError("Google's token server gave no usable answer. Try again.") from None
    finally:
        await dialler.close()
