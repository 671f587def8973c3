"""Keeps OAuth2 access tokens fresh: one refresh however many requests wait, stored before it is used."""

import asyncio
import hashlib
import json
import time
from dataclasses import replace

import aiohttp

from sidecar.errors import RefusedError
from sidecar.hosts import parse_url
from sidecar.scope import LOGIN

from . import atproto
from .credential import Credential, Kind
from .dialler import Dialler
from .keeper import Keeper
from .logins import SUBSCRIPTIONS

FORM = {"Content-Type": "application/x-www-form-urlencoded", "Accept": "application/json"}
JSON = FORM | {"Content-Type": "application/json"}
LAPSED = "/lapsed "  # and a credential's name: the digest of the secret that was refused


class Refresher:
    def __init__(self, keeper: Keeper, dialler: Dialler) -> None:
        self._keeper, self._dialler = keeper, dialler
        self._running: dict[str, asyncio.Task[Credential]] = {}

    async def fresh(self, credential: Credential) -> Credential:
        if time.time() < credential.expires_at:
            return credential
        if not (task := self._running.get(credential.name)) or task.done():
            task = self._running[credential.name] = asyncio.create_task(self._refresh(credential))
        return await asyncio.shield(task)  # a caller that hangs up must not lose a rotated refresh token

    def expire(self, credential: Credential) -> None:
        self._keeper.renew(credential, replace(credential, expires_at=0))

    async def _refresh(self, old: Credential) -> Credential:
        try:
            new = await (atproto.renewed(self._dialler, old) if old.kind == Kind.ATPROTO else self._granted(old))
        except atproto.LapsedError:
            with self._keeper.store.edit() as entries:
                entries[LAPSED + old.name] = _digest(old)
            raise
        self._keeper.renew(old, new)
        if LAPSED + old.name in self._keeper.store.entries():
            with self._keeper.store.edit() as entries:
                entries.pop(LAPSED + old.name, None)
        return new

    async def _granted(self, old: Credential) -> Credential:
        form = {"grant_type": "refresh_token", "refresh_token": old.secret, "client_id": old.label}
        form |= {"client_secret": old.client_secret} if old.client_secret else {}
        as_json = old.owner == LOGIN and SUBSCRIPTIONS[old.host].refreshes_by_json
        headers, body = (JSON, json.dumps(form).encode()) if as_json else (FORM, form)
        async with await self._dialler.request("POST", parse_url(old.token_url), None, headers, body) as reply:
            try:
                granted = await reply.json(content_type=None)
                return replace(
                    old,
                    secret=granted.get("refresh_token") or old.secret,
                    access_token=str(granted["access_token"]),
                    expires_at=time.time() + 0.9 * float(granted.get("expires_in") or 3600),
                )
            except (aiohttp.ClientError, ValueError, LookupError, TypeError, AttributeError):
                raise (atproto.LapsedError if reply.status in atproto.REJECTED else RefusedError)(
                    f"The token server gave no new token for {old.host} (HTTP {reply.status}). "
                    f"If that lasts, store a new refresh token: `{_mend(old)}`."
                ) from None


def lapsed(keeper: Keeper) -> dict[str, str]:
    """What to tell the admin, by credential. One that has been replaced or removed is no longer among them."""
    entries = keeper.store.entries()
    return {
        name: f"The consent for {each.host} ({each.owner}) has expired or was withdrawn. Renew it: `{_mend(each)}`."
        for name, each in keeper.credentials().items()
        if entries.get(LAPSED + name) == _digest(each)
    }


def _digest(credential: Credential) -> str:
    return hashlib.sha256(credential.secret.encode()).hexdigest()


def _mend(old: Credential) -> str:
    if old.owner.startswith("google:"):
        return "/providers connect google"
    if old.kind == Kind.ATPROTO:
        return "relayctl providers setup bluesky"
    return (
        f"relayctl runtimes login {old.host}" if old.owner == LOGIN else f"relayctl vault add {old.host} --type oauth2"
    )
