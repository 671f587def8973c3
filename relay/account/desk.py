"""Runs an action for whoever has the owner's own authority: the CLI, a REST or MCP key, a rule. No card is shown."""

import asyncio
import contextlib
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from relay.actions.table import UnknownOutcomeError
from relay.core import Core
from relay.policy.decide import Effect
from relay.providers.client import Client
from relay.providers.providers import Providers
from relay.providers.schema import Declared, Json, Schema
from relay.state.audit import HOST
from sidecar import rpc
from sidecar.contract import UNKNOWN_OUTCOME, Call
from sidecar.errors import CodedError, PlainError, RefusedError

from . import fetch

RETRY_SECONDS = 1


@contextlib.contextmanager
def coded() -> Iterator[None]:
    try:
        yield
    except CodedError:
        raise
    except UnknownOutcomeError as error:
        raise CodedError(UNKNOWN_OUTCOME, str(error)) from error
    except PlainError as error:
        raise CodedError(
            "invalid_argument" if isinstance(error, RefusedError) else "unavailable", str(error)
        ) from error


class Desk:
    def __init__(self, core: Core, providers: Providers) -> None:
        self.core, self._providers = core, providers
        self.control = rpc.Client(core.home.socket("account", "control"), patience=30)

    @property
    def client(self) -> Client:
        return self._connected()[0]

    def actions(self) -> dict[str, Declared]:
        return {each.id: each for each in self._connected()[1].services[0].actions}

    def table(self) -> list[Json]:
        return [each.model_dump(by_alias=True) for each in self.actions().values()]

    def declared(self, action: str) -> Declared:
        if not (found := self.actions().get(action)):
            raise CodedError("not_found", f"There is no action {action[:60]!r}.")
        return found

    async def introduce_bot(self) -> None:
        """The sidecar does nothing until it knows which chats to keep away from."""
        while True:
            with contextlib.suppress(PlainError):
                await self.control.call("set_bot", **self.core.bot)
                return
            await asyncio.sleep(RETRY_SECONDS)

    async def serve(self) -> None:
        await rpc.serve(self.core.home.socket("relay", "account"), {"table": self.table, "call": self.call})

    async def call(self, action: str, params: Json, by: str, dry_run: bool = False) -> Any:
        """Every failure is a `CodedError`."""
        with coded():
            params = await fetch.staged(self.core.way_out.vault, self.client, declared := self.declared(action), params)
            return await self._call(declared, Call(by, "account", "telegram", action, params), dry_run)

    async def _call(self, declared: Declared, call: Call, dry_run: bool) -> Any:
        if declared.effect == Effect.READ:
            return (await self.client.read(call, declared.transfers)).data
        card = (await self.client.prepare(call)).card
        assert card, "the sidecar words every write"
        if dry_run:
            return {"dry_run": True, "action": call.action, "params": card.params, "summary": card.text}
        self.core.audit.record("account write", HOST, action=call.action, target=card.title, by=call.actor)
        return (await self.client.write(replace(call, params=card.params), declared.transfers)).data

    def _connected(self) -> tuple[Client, Schema]:
        if not (found := self._providers.connected.get("account")):
            raise CodedError("unavailable", "The account sidecar is not running. See `relayctl providers doctor`.")
        return found
