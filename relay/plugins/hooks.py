"""One turn's hooks. Each gets only what it was granted, and what it gives the model marks the conversation."""

import contextlib
from dataclasses import dataclass
from typing import Any

from relay.identity import Turn
from relay.policy.marks import conversation_of
from sidecar.errors import PlainError

from .manifest import TOOL_PREFIX
from .running import Running
from .store import Plugin


@dataclass
class TurnHooks:
    running: Running
    turn: Turn

    @property
    def precede_the_model(self) -> bool:
        return bool(self._with("message") or self._with("prompt"))

    async def message(self, text: str) -> str:
        database, number = self.running.core.database, self.turn.conversation
        if (self._with("conversation_start") or self._with("conversation_end")) and database.fact(self._open) != number:
            await self.conversation_end()  # unless /new has done so
            database.set_fact(self._open, number)
            await self._to_chat("conversation_start")
        for plugin in self._with("message"):
            text = await self._to_model(plugin, "message", text, usual=text)
        return text

    async def prompt(self) -> str:
        with_tools = [plugin for plugin, declared in self.running.of(self.turn.person) if declared.tools]
        if self.turn.switches.get("rag") == "off":  # every tool's description is then in the prompt
            self._described(with_tools)
        lines = [f"The plugin {each.name} has tools for find_tools: {each.manifest.description}" for each in with_tools]
        return "\n".join(filter(None, lines + [await self._to_model(each, "prompt") for each in self._with("prompt")]))

    async def before_tool(self, name: str, arguments: dict[str, Any]) -> str:
        for plugin in self._with("before_tool"):
            if reason := await self._to_model(plugin, "before_tool", name, arguments):
                return f"The plugin {plugin.name} refused this call: {reason}"
        return ""

    async def after_tool(self, name: str, arguments: dict[str, Any], text: str) -> str:
        if name == "find_tools":
            mine = self.running.of(self.turn.person)
            self._described([plugin for plugin, _ in mine if f"{TOOL_PREFIX}{plugin.name}_" in text])
        for plugin in self._with("after_tool"):
            text = await self._to_model(plugin, "after_tool", name, arguments, text, usual=text)
        return text

    async def reply(self, text: str) -> None:
        await self._to_chat("reply", text)

    async def conversation_end(self) -> None:
        if (database := self.running.core.database).fact(self._open):
            database.set_fact(self._open, 0)
            await self._to_chat("conversation_end")

    @property
    def _open(self) -> str:
        """The fact that names the conversation whose start the plugins have heard of."""
        return f"plugins' conversation in {self.turn.chat.id} {self.turn.chat.topic}"

    def _with(self, hook: str) -> list[Plugin]:
        return [plugin for plugin, declared in self.running.of(self.turn.person) if hook in declared.hooks]

    def _described(self, plugins: list[Plugin]) -> None:
        for plugin in plugins:
            if not plugin.trusted:
                self.running.core.marks.add(conversation_of(self.turn), plugin.mark)

    async def _to_model(self, plugin: Plugin, hook: str, *arguments: Any, usual: str = "") -> str:
        if (text := await self._run(plugin, hook, *arguments) or usual) != usual:
            self.running.hosts.mark(plugin, self.turn)
        return text

    async def _to_chat(self, hook: str, *arguments: Any) -> None:
        for plugin in self._with(hook):
            if text := await self._run(plugin, hook, *arguments):
                self.running.core.outbox.send(self.turn.chat, text)

    async def _run(self, plugin: Plugin, hook: str, *arguments: Any) -> str:
        with contextlib.suppress(PlainError):  # `call` has reported it
            answer = await self.running.call(plugin, self.turn, "hook", hook, arguments)
            return answer if isinstance(answer, str) and answer.strip() else ""
        return ""
