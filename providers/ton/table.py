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

from .chain import Chain
from .spending import Spending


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


def tables_for(spending: Spending) -> list[Table]:
    tables = dict[str, Table]()

    async def on_chain(run: Callable[[Chain, Any], Awaitable[Any]], context: Context, given: Any) -> Any:
        return await run(await spending.chain(context), given)

    for run in (*READS, *SPENDS):
        (service, _, name), about = run.__name__.partition("_"), inspect.getdoc(run) or ""
        params = typing.get_type_hints(run)[list(inspect.signature(run).parameters)[1]]
        reading = Action("read", params, partial(on_chain, run), None, about)
        action = spending.action(run, params, about) if run in SPENDS else reading
        tables.setdefault(service, Table(service)).actions[name] = action
    return list(tables.values())
