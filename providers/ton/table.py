"""How an action is declared. Its function's name is `SERVICE_ACTION`, and its docstring is what the model reads."""

import inspect
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from providers.context import Context
from providers.table import Action, Card, Handler, Params, Table
from sidecar.contract import in_lines
from sidecar.handlers import params_of

from .chain import Chain, Message
from .spending import Spending

READS: list[Callable[[Chain, Any], Awaitable[Any]]] = []
WRITES: list[Callable[[Chain, Any], Awaitable[Any]]] = []
SPENDS: list[Callable[[Chain, Any], Awaitable[Message]]] = []


def read(run: Handler) -> Handler:
    """For `async def name(chain, given: SomeParams)`, which returns JSON."""
    READS.append(run)
    return run


def write(run: Handler) -> Handler:
    """The same, for what changes the sidecar's own records. One lasting approval covers all calls of it."""
    WRITES.append(run)
    return run


def spend(build: Handler) -> Handler:
    """As `read`, but it returns a `Message`, and sends nothing itself."""
    SPENDS.append(build)
    return build


def tables_for(spending: Spending) -> list[Table]:
    tables = dict[str, Table]()

    async def on_chain(run: Callable[[Chain, Any], Awaitable[Any]], context: Context, given: Any) -> Any:
        return await run(await spending.chain(context), given)

    async def card(service: str, _: Context, given: Params) -> Card:
        return Card(f"in your {service}", in_lines(given.model_dump(exclude_defaults=True)), f"your {service}")

    for run in (*READS, *WRITES, *SPENDS):
        (service, _, name), about = run.__name__.partition("_"), inspect.getdoc(run) or ""
        params = params_of(run)
        if run in SPENDS:
            action = spending.action(run, params, about)
        elif run in WRITES:
            action = Action("action", params, partial(on_chain, run), partial(card, service), about)
        else:
            action = Action("read", params, partial(on_chain, run), None, about)
        tables.setdefault(service, Table(service)).actions[name] = action
    return list(tables.values())
