"""An action's one declaration. Its tool schema and its deed for the policy are derived from it."""

import json
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Generic, TypeVar

from pydantic import BaseModel, ConfigDict

from relay.identity import Turn
from relay.policy.decide import Deed, Effect
from sidecar.errors import PlainError
from sidecar.tiers import Tier

REPEATED = "The same call was cut off before, and may have run already."
UNKNOWN_OUTCOME = "Outcome unknown:"  # a result that opens so makes the same call ask again, whatever was granted


class UnknownOutcomeError(PlainError):
    def __init__(self, cause: str) -> None:
        super().__init__(f"{UNKNOWN_OUTCOME} it may have happened. Check, tell the user, and do not repeat it. {cause}")


class Parameters(BaseModel):
    """The first field is what the action is done to. It stands in the status message, the card and the audit log."""

    model_config = ConfigDict(extra="forbid")


class Foreign(Parameters):
    """Of a tool that someone else declared by a JSON Schema. Its own code checks them."""

    model_config = ConfigDict(extra="allow")


Given = TypeVar("Given", bound=Parameters)


@dataclass(frozen=True)
class Outcome:
    text: str
    failed: bool = False
    facts: dict[str, Any] = field(default_factory=dict)  # for the audit log


@dataclass(frozen=True)
class Action(Generic[Given]):
    name: str
    description: str
    parameters: type[Given]
    effect: Effect
    tier: Tier
    handler: Callable[[Turn, Given], Awaitable[Outcome]]
    core: bool = False  # always in the prompt; the rest are found by search
    repeatable: bool = False  # running it twice does no harm, as for every read
    marks: bool = True  # what comes back from outside the sandbox marks the conversation
    theirs: bool = True  # else it is the admin's to approve
    guard: Callable[[str], str] = lambda target: ""  # a reason to ask first, outside the policy
    precheck: Callable[[Turn, Given], Awaitable[None]] | None = None  # refuses what would fail, before any card
    schema: dict[str, Any] | None = None  # for `Foreign` parameters
    offered: Callable[[Turn], bool] = lambda turn: True  # else that turn cannot tell that it exists
    family: str = ""  # the server or plugin that it comes from, which the prompt names so that the model will look
    also_called: str = ""  # more words that find it, as those of its name do

    @cached_property
    def tool(self) -> dict[str, Any]:
        if self.schema:
            return {"name": self.name, "description": self.description, "input_schema": self.schema}
        schema = self.parameters.model_json_schema()
        schema.pop("description", None)
        for part in (schema, *schema.get("properties", {}).values()):
            part.pop("title", None)
        return {"name": self.name, "description": self.description, "input_schema": schema}

    def target(self, arguments: dict[str, Any]) -> str:
        if self.parameters is Foreign:
            return json.dumps(arguments, ensure_ascii=False)
        return next((str(arguments.get(name, "")) for name in self.parameters.model_fields), "")

    def deed(self, given: Given, repeated: bool) -> Deed:
        arguments = given.model_dump(mode="json")
        target, rest = self.target(arguments), dict(list(arguments.items())[bool(self.parameters.model_fields) :])
        foreign = self.parameters is Foreign  # no one argument is known to be its target
        harmless_twice = self.repeatable or self.effect == Effect.READ
        return Deed(
            self.name,
            self.effect,
            target,
            place="with any arguments" if foreign else target,
            tier=self.tier,
            detail=json.dumps(rest, ensure_ascii=False, indent=1) if rest and not foreign else "",
            caution=REPEATED if repeated and not harmless_twice else self.guard(target),
            theirs=self.theirs,
        )
