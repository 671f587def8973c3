"""An action's one declaration, and the phases of a call: parse, permit, run, record."""

import json
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Generic, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from relay.identity import Turn
from relay.policy.decide import Deed, Effect
from relay.policy.marks import Marks, conversation_of
from relay.policy.permits import Permits
from relay.state.audit import Audit
from sidecar.errors import PlainError, RefusedError
from sidecar.tiers import Tier

REPEATED = "The same call was cut off by a restart, and may have run already."


class Parameters(BaseModel):
    """The first field is what the action is done to. It stands in the status message, the card and the audit log."""

    model_config = ConfigDict(extra="forbid")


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
    repeatable: bool = False  # running it twice does no harm, as for every read
    marks: bool = True  # what comes back from outside the sandbox marks the conversation
    theirs: bool = True  # else it is the admin's to approve
    guard: Callable[[str], str] = lambda target: ""  # a reason to ask first, outside the policy
    precheck: Callable[[Turn, Given], Awaitable[None]] | None = None  # refuses what would fail, before any card

    @cached_property
    def tool(self) -> dict[str, Any]:
        schema = self.parameters.model_json_schema()
        for part in (schema, *schema.get("properties", {}).values()):
            del part["title"]
        return {"name": self.name, "description": self.description, "input_schema": schema}

    def target(self, arguments: dict[str, Any]) -> str:
        return str(arguments.get(next(iter(self.parameters.model_fields), ""), ""))

    def deed(self, given: Given, repeated: bool) -> Deed:
        arguments = given.model_dump(mode="json")
        target, rest = self.target(arguments), dict(list(arguments.items())[1:])
        harmless_twice = self.repeatable or self.effect == Effect.READ
        return Deed(
            self.name,
            self.effect,
            target,
            place=target,
            tier=self.tier,
            detail=json.dumps(rest, ensure_ascii=False, indent=1) if rest else "",
            caution=REPEATED if repeated and not harmless_twice else self.guard(target),
            theirs=self.theirs,
        )


class Actions:
    def __init__(self, actions: Sequence[Action[Any]], permits: Permits, marks: Marks, audit: Audit) -> None:
        self._marks = marks
        self._by_name, self._permits, self._audit = {each.name: each for each in actions}, permits, audit

    def tools(self, tier: Tier) -> list[dict[str, Any]]:
        return [action.tool for action in self._by_name.values() if tier.covers(action.tier)]

    def target(self, name: str, arguments: dict[str, Any]) -> str:
        return action.target(arguments) if (action := self._by_name.get(name)) else ""

    async def call(self, turn: Turn, name: str, arguments: dict[str, Any], repeated: bool) -> Outcome:
        """A refusal or a failure comes back as an outcome, for the model to read."""
        started, outcome = time.monotonic(), Outcome("", failed=True, facts={"error": "cut short"})
        try:
            outcome = await self._run(turn, name, arguments, repeated)
        except PlainError as error:
            outcome = Outcome(str(error), failed=True, facts={"error": str(error)})
        finally:
            facts = {"action": name, "target": self.target(name, arguments), "turn": turn.id, **outcome.facts}
            self._audit.record("action", turn.person.id, seconds=round(time.monotonic() - started, 3), **facts)
        return outcome

    async def _run(self, turn: Turn, name: str, arguments: dict[str, Any], repeated: bool) -> Outcome:
        if not (action := self._by_name.get(name)):
            raise RefusedError(f"There is no tool called {name}.")
        try:
            given = action.parameters.model_validate(arguments)
        except ValidationError as error:
            faults = (f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors())
            raise RefusedError(f"Wrong arguments. {'; '.join(faults)}") from error
        if action.precheck and turn.person.tier.covers(action.tier):
            await action.precheck(turn, given)
        await self._permits.obtain(action.deed(given, repeated), turn, conversation_of(turn))
        if action.marks and action.effect not in (Effect.INSIDE, Effect.KEEP):
            self._marks.add(conversation_of(turn), name)
        return await action.handler(turn, given)
