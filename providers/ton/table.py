"""How an action is declared. Its function's name is `SERVICE_ACTION`, and its docstring is what the model reads."""

import inspect
import typing
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from ton_core import Address, Cell

from providers.context import Context
from providers.table import Action, Handler, Table
from sidecar import rpc
from sidecar.home import Home

from .chain import Chain


@dataclass(frozen=True)
class Message:
    """All that a spend decides. Its card is decoded from this, and from nothing else."""

    to: Address
    value: int  # nanotons
    body: Cell | None = None
    bounce: bool = True


READS: list[Callable[[Chain, Any], Awaitable[Any]]] = []
SPENDS: list[Callable[[Chain, Any], Awaitable[Message]]] = []


def read(run: Handler) -> Handler:
    """For `async def name(chain, given: SomeParams)`, which returns JSON."""
    READS.append(run)
    return run


def spend(build: Handler) -> Handler:
    """The same, but it returns a `Message`, and sends nothing itself."""
    SPENDS.append(build)
    return build


def tables_for(home: Home) -> list[Table]:
    vault, tables = rpc.Client(home.socket("wallet", "wallet")), dict[str, Table]()

    async def on_chain(run: Callable[[Chain, Any], Awaitable[Any]], context: Context, given: Any) -> Any:
        return await run(Chain(home, context, await vault.call("describe")), given)

    for run in READS:
        service, _, name = run.__name__.partition("_")
        params = typing.get_type_hints(run)[list(inspect.signature(run).parameters)[1]]
        action = Action("read", params, partial(on_chain, run), None, inspect.getdoc(run) or "")
        tables.setdefault(service, Table(service)).actions[name] = action
    return list(tables.values())
