"""The phases of a call: find the tool, parse, permit, run, record."""

import time
from dataclasses import dataclass, replace
from typing import Any

from pydantic import ValidationError

from relay.hooks import HooksOf
from relay.identity import Turn
from relay.policy.decide import Effect
from relay.policy.marks import Marks, conversation_of
from relay.policy.permits import Permits
from relay.state.audit import Audit
from sidecar.errors import PlainError, RefusedError, wrong_arguments

from .table import Outcome
from .toolbox import Toolbox


@dataclass
class Calls:
    toolbox: Toolbox
    permits: Permits
    marks: Marks
    audit: Audit
    hooks: HooksOf = lambda turn: None

    def target(self, name: str, arguments: dict[str, Any]) -> str:
        return action.target(arguments) if (action := self.toolbox.by_name.get(name)) else ""

    async def call(self, turn: Turn, name: str, arguments: dict[str, Any], repeated: bool, plugin: str = "") -> Outcome:
        """A refusal or a failure comes back as an outcome, for the model to read. A `plugin`'s call runs no hook."""
        hooks = None if plugin else self.hooks(turn)
        started, outcome = time.monotonic(), Outcome("", failed=True, facts={"error": "cut short"})
        try:
            if hooks and (reason := await hooks.before_tool(name, arguments)):
                raise RefusedError(reason)
            outcome = await self._run(turn, name, arguments, repeated)
        except PlainError as error:
            outcome = Outcome(str(error), failed=True, facts={"error": str(error)})
        finally:
            facts = {"action": name, "target": self.target(name, arguments), "turn": turn.id, **outcome.facts}
            facts |= {"plugin": plugin} if plugin else {}
            self.audit.record("action", turn.person.id, seconds=round(time.monotonic() - started, 3), **facts)
        return replace(outcome, text=await hooks.after_tool(name, arguments, outcome.text)) if hooks else outcome

    async def _run(self, turn: Turn, name: str, arguments: dict[str, Any], repeated: bool) -> Outcome:
        action = self.toolbox.take(turn, name)
        try:
            given = action.parameters.model_validate(arguments)
        except ValidationError as error:
            raise RefusedError(wrong_arguments(error.errors())) from error
        if action.precheck and turn.person.tier.covers(action.tier):
            await action.precheck(turn, given)
        await self.permits.obtain(action.deed(given, repeated), turn, conversation_of(turn))
        if action.marks and action.effect not in (Effect.INSIDE, Effect.KEEP):
            self.marks.add(conversation_of(turn), name)
        return await action.handler(turn, given)
