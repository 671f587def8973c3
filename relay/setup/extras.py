"""The optional steps: the wallet, and the owner's own Telegram account."""

import asyncio
from typing import Any

from relay.manage.site import Site
from relay.providers.registry import Provider, Registry
from relay.sandbox.backends import native
from relay.state.audit import HOST
from sidecar import rpc
from sidecar.errors import CodedError, RefusedError, UnreachableError

from .start import window

ALIAS, START_SECONDS = "main", 90


async def make_wallet(site: Site, admin: int, phrase: str, testnet: bool) -> None:
    await rpc.Client(site.home.socket("totp", "verify")).call("may_seal", user=admin)
    sealer = await window(site.home, "totp").call("sealer", user=admin)
    await window(site.home, "vault").call("make_wallet", phrase=phrase or None, testnet=testnet, sealer=sealer)
    _add_provider(site, "ton")


class Login:
    def __init__(self) -> None:
        self.sidecar: asyncio.Task[None] | None = None

    async def send_code(self, site: Site, api_id: int, api_hash: str, phone: str) -> dict[str, Any]:
        await self._call(site, "begin", api_id=api_id, api_hash=api_hash)
        return {"sent_by": (await self._call(site, "send_code", phone=phone))["sent_by"]}

    async def verify(self, site: Site, code: str, password: str) -> dict[str, Any]:
        try:
            who = await self._call(site, "verify", code=code, password=password)
        except CodedError as error:
            if error.code == "password_required" and not password:
                raise CodedError(error.code, "This account has a two-step password. Give that too.") from error
            raise
        _add_provider(site, "account")
        site.audit.record("account logged in", HOST, alias=ALIAS)
        return {"name": who["name"]}

    async def _call(self, site: Site, name: str, **arguments: Any) -> Any:
        path = site.home.socket("account", "control")
        if not site.settings.in_containers:
            self.sidecar = self.sidecar or asyncio.create_task(native(site.home).keep_sidecar("account"))
        else:
            try:
                (await rpc.Client(path).connect())[1].close()
            except UnreachableError:
                raise RefusedError(
                    "Start its sidecar, then repeat this: docker compose --profile account up -d"
                ) from None
        return await rpc.Client(path, START_SECONDS).call(name, alias=ALIAS, **arguments)


def _add_provider(site: Site, name: str) -> None:
    if name not in (registry := Registry(site.database)).all():
        registry.set(name, Provider(name))
        site.audit.record("provider added", HOST, provider=name)
