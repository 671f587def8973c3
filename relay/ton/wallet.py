"""It imports no TON library: the sidecar reads the chain."""

import asyncio
import contextlib
from typing import Any

from relay.commands import Command, Request
from relay.core import Core
from relay.identity import Chat
from relay.outbox.quoting import block, inline
from relay.providers.providers import Providers
from sidecar.errors import PlainError, RefusedError
from sidecar.ton_words import limit_lines, worded

FIRST_PAUSE, LONGEST_PAUSE = 0.5, 15


class Wallet:
    def __init__(self, core: Core, providers: Providers) -> None:
        self._core, self._providers, self._seals = core, providers, core.cards.seals
        self._watched: set[str] = set()

    def tick(self) -> None:
        for digest, spend in self._seals.unsettled().items() if "ton" in self._providers.connected else ():
            if digest not in self._watched and not self._seals.is_in_use(digest):
                self._watched.add(digest)
                self._core.tasks.create_task(self._watch(digest, **spend))

    def commands(self) -> list[Command]:
        summary = "The TON wallet's address, balances and limits."
        return [Command("/wallet", summary, self._show, "security", admin_only=True, apart=True)]

    async def _watch(self, digest: str, approver: int, title: str) -> None:
        """Every spend ends here, crash or none, so the owner never has to take the model's word for it."""
        pause, outcome = FIRST_PAUSE, None
        while True:
            with contextlib.suppress(PlainError):
                outcome = await self._ask("settle", approver, digest=digest)
            if outcome:
                break
            await asyncio.sleep(pause := min(1.5 * pause, LONGEST_PAUSE))
        with self._core.database.transaction():
            self._seals.forget(digest)
            self._core.outbox.tell(Chat(approver), f"**Wallet:** {inline(title)}\n{worded(outcome)}")
            self._core.audit.record("spend settled", approver, digest=digest, **outcome)
        self._watched.remove(digest)

    async def _show(self, request: Request) -> str:
        wallet = await self._ask("overview", request.person.id)
        waiting = [f"⏳ Not settled yet: {inline(each['title'])}" for each in self._seals.unsettled().values()]
        lines = [f"**Wallet**{' on testnet' * wallet['testnet']}", inline(wallet["address"])]
        lines += ["Balances", block("\n".join(wallet["balances"]))]
        return "\n".join([*lines, "Limits", block("\n".join(limit_lines(wallet["limits"]))), *waiting])

    async def _ask(self, route: str, actor: int, **params: str) -> Any:
        if "ton" not in self._providers.connected:
            missing = "There is no wallet. On the host, run `relayctl ton create` or `relayctl ton import`."
            starting = "The ton sidecar is starting, or down. See `relayctl providers doctor`."
            raise RefusedError(starting if "ton" in self._providers.registry.all() else missing)
        return await self._providers.connected["ton"][0].own(route, str(actor), params)
