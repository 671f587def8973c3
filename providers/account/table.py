"""How an action is declared. The agent's tools, the CLI, REST, MCP and the parity table all come from this."""

import inspect
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from providers.context import Context
from providers.table import Action, Card, Effect, Handler, Table
from sidecar.handlers import params_of

from . import cards
from .accounts import Accounts
from .client import Account
from .pace import Kind
from .params import Given

Settle = Callable[[Account, Any], Awaitable[str]]


@dataclass(frozen=True)
class Declared:
    run: Callable[[Account, Any], Awaitable[Any]]
    effect: Effect
    pace: Kind
    settle: Settle | None
    surfaces: dict[str, Any]

    async def perform(self, accounts: Accounts, _: Context, given: Given) -> Any:
        account = await accounts.choose(given.account, writes := self.effect != "read")
        with account.working():
            await account.guard.look()
            if writes:
                await account.pace.take(self.pace)
            return await self.run(account, given)

    async def card(self, accounts: Accounts, _: Context, given: Given) -> Card:
        account = await accounts.choose(given.account, writes=True)
        with account.working():
            await account.guard.look()
            return await cards.card(account, given, self.settle)


DECLARED: dict[str, Declared] = {}


def action(
    effect: Effect,
    command: str,
    *,
    route: str = "",
    teleton: str = "",
    tlgr: str = "",
    also: str = "",
    pace: Kind = "write",
    settle: Settle | None = None,
) -> Callable[[Handler], Handler]:
    """For `async def name(account, given: SomeParams)`. Its docstring is what every interface shows.

    command: the CLI's words, then the parameters that go by position, in capitals: "message send CHAT TEXT".
    route: telethon-plus's, for its tools: "GET /api/messages/{message_id}".
    teleton, tlgr: the tools and operations of theirs that it stands in for, separated by spaces.
    also: more words by which the agent finds it.
    settle: returns a line for the card, and may set in `given` what that line promises, such as a price.
    """

    def declare(run: Handler) -> Handler:
        assert run.__name__ not in DECLARED, run.__name__
        surfaces = {"command": command, "route": route, "teleton": teleton.split(), "tlgr": tlgr.split()}
        DECLARED[run.__name__] = Declared(run, effect, pace, settle, surfaces | {"also": also})
        return run

    return declare


def table_for(accounts: Accounts) -> Table:
    def bound(each: Declared) -> Action:
        params = params_of(each.run)
        card = None if each.effect == "read" else partial(each.card, accounts)
        about = inspect.getdoc(each.run) or ""
        return Action(each.effect, params, partial(each.perform, accounts), card, about, each.surfaces)

    return Table("telegram", {name: bound(each) for name, each in DECLARED.items()})
