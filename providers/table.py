"""How a sidecar declares its actions."""

import inspect
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict

from sidecar.handlers import params_of

from .context import Context

Effect = Literal["read", "action", "grave"]
Handler = TypeVar("Handler", bound=Callable[..., Awaitable[Any]])


class Params(BaseModel):
    model_config = ConfigDict(extra="forbid")


@dataclass(frozen=True)
class Card:
    """A write as its approver is to read it."""

    title: str
    text: str
    place: str = ""  # whom or what it goes to, which a lasting approval would cover; with none, each one asks
    params: Params | None = None  # if more had to be settled, so that what is shown is what runs


@dataclass(frozen=True)
class Action:
    effect: Effect
    params: type[Params]
    run: Callable[[Context, Any], Awaitable[Any]]
    card: Callable[[Context, Any], Awaitable[Card]] | None
    about: str
    surfaces: dict[str, Any] = field(default_factory=dict)  # its names in interfaces other than the agent's

    def described(self, name: str) -> dict[str, Any]:
        about, schema = " ".join(self.about.split()), self.params.model_json_schema()
        return {"id": name, "type": self.effect, "description": about, "schema": schema, "surfaces": self.surfaces}


@dataclass
class Table:
    """One service's actions."""

    service: str
    actions: dict[str, Action] = field(default_factory=dict)
    respond: Callable[[Context, str, str], Awaitable[str]] | None = None  # takes a challenge's id and its code

    def action(
        self, effect: Effect = "read", card: Callable[[Context, Any], Awaitable[Card]] | None = None
    ) -> Callable[[Handler], Handler]:
        """For `async def name(context, given: SomeParams)`. The model is shown its docstring, and what it returns."""

        def declare(run: Handler) -> Handler:
            params = params_of(run)
            self.actions[run.__name__.removesuffix("_")] = Action(effect, params, run, card, inspect.getdoc(run) or "")
            return run

        return declare
