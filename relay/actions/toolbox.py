"""Which tools a turn has. A few are always in the prompt, so that it stays small; the model finds the rest."""

import json
import re
from collections.abc import Iterable
from typing import Any

from relay.identity import Turn
from relay.policy.decide import Effect
from sidecar.errors import RefusedError
from sidecar.tiers import Tier

from .table import Action, Outcome, Parameters

AUDIENCES = ("all", "listed", "admin", "off")
MOST_FOUND = 5


class Find(Parameters):
    query: str


USE_TOOL = {
    "name": "use_tool",
    "description": "Call a tool that find_tools showed.",
    "input_schema": {
        "type": "object",
        "properties": {"name": {"type": "string"}, "arguments": {"type": "object"}},
        "required": ["name", "arguments"],
    },
}


def unwrapped(name: str, arguments: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    """A found tool is called through `use_tool`, so the list of tools, which a cache needs unchanged, never grows."""
    if name == "use_tool" and isinstance(inner := arguments.get("arguments", {}), dict):
        return str(arguments.get("name")), inner
    return name, arguments


class Toolbox:
    def __init__(self) -> None:
        about = (
            "Find more tools: for the chat (polls, buttons, reactions, pins), images, speech, tasks, background jobs, "
            "memory, skills and the host."
        )
        find = Action("find_tools", about, Find, Effect.INSIDE, Tier.READ_ONLY, self._find, repeatable=True, core=True)
        self.by_name: dict[str, Action[Any]] = {find.name: find}

    def add(self, actions: Iterable[Action[Any]]) -> None:
        self.by_name |= {each.name: each for each in actions}

    def replace(self, prefix: str, actions: Iterable[Action[Any]]) -> None:
        """For tools that come and go. They all have this prefix, and no other has."""
        self.by_name = {name: each for name, each in self.by_name.items() if not name.startswith(prefix)}
        self.add(actions)

    def in_prompt(self, turn: Turn) -> list[dict[str, Any]]:
        if turn.switches.get("rag") == "off":
            return [each.tool for each in self._open_to(turn) if each.name != "find_tools"]
        actions = self._open_to(turn)
        tools = {each.name: each.tool for each in actions if each.core}
        if (families := sorted({each.family for each in actions} - {""})) and (find := tools.get("find_tools")):
            tools["find_tools"] = find | {"description": f"{find['description']} Also for: {', '.join(families)}."}
        return [*tools.values(), USE_TOOL]

    def take(self, turn: Turn, name: str) -> Action[Any]:
        if name not in self.by_name or not self.by_name[name].offered(turn):
            raise RefusedError(f"There is no tool called {name}.")
        if not self.is_switched_on(turn, name):
            raise RefusedError(f"The admin has switched {name} off for this user or chat, with /modules.")
        return self.by_name[name]

    def is_switched_on(self, turn: Turn, name: str) -> bool:
        audience, person = turn.switches.get(f"tool {name}", "all"), turn.person
        return audience == "all" or (audience == "listed" and person.listed) or (audience == "admin" and person.admin)

    def _open_to(self, turn: Turn) -> list[Action[Any]]:
        return [
            each
            for name, each in self.by_name.items()
            if turn.person.tier.covers(each.tier) and each.offered(turn) and self.is_switched_on(turn, name)
        ]

    async def _find(self, turn: Turn, given: Find) -> Outcome:
        hidden, wanted = [each for each in self._open_to(turn) if not each.core], _stems(given.query)
        telling = wanted - _stems("Telegram")  # in a description, that word sets no tool apart
        scores = {
            each.name: len(telling & _stems(each.description))
            + 2 * len(wanted & _stems(f"{each.name} {each.also_called}"))
            for each in hidden
        }
        best = sorted((each for each in hidden if scores[each.name]), key=lambda each: -scores[each.name])
        names = ", ".join(each.name for each in hidden[:200])
        return Outcome(
            "\n".join(json.dumps(each.tool, ensure_ascii=False) for each in best[:MOST_FOUND])
            or f"No match. There are: {names}"
        )


def _stems(text: str) -> set[str]:
    words = re.findall(r"[a-z]{3,}", text.lower())
    stems = {word[: 5 if word.startswith("chan") else 4] for word in words}  # to change is not a channel
    return stems - {"the", "with", "that", "this", "from", "what"}
