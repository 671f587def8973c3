"""`/mcp`, where the admin reads what a server declares and accepts it."""

import json
from collections.abc import Awaitable
from dataclasses import dataclass

from relay.commands import Command, Request
from relay.identity import Chat
from relay.outbox.outbox import Outbox
from relay.outbox.quoting import inline
from sidecar.errors import RefusedError

from .store import UNTRIED, Kept, Store

MOST_SHOWN = 30
ADDING = "Add one on the host: `relayctl mcp add`."


@dataclass
class McpCommands:
    store: Store
    outbox: Outbox

    def commands(self) -> list[Command]:
        about = "List MCP servers, and accept their tools."
        return [Command("/mcp [show|check NAME]", about, self._run, "skills", admin_only=True)]

    async def show(self, chat: Chat, kept: Kept) -> str:
        """The file holds every word that the model would read."""
        name, tools = kept.server.name, sorted(kept.tools, key=lambda each: each.pin in kept.accepted)
        lines = [f"**MCP server** {kept}", *[f"⚠️ {inline(kept.problem, 700)}"] * bool(kept.problem)]
        lines += [
            f"- {inline(each.name)} ({kept.standing(each)}) {inline(' '.join(each.description.split()), 120)}"
            for each in tools[:MOST_SHOWN]
        ]
        buttons = [[("Check again", f"/mcp check {name}")]] * bool(kept.problem)
        if tools:
            await self.outbox.send_file(chat, f"{name}.json", json.dumps(list(map(vars, tools)), indent=1).encode())
            lines.append(f"\nThe model will read all that is in {inline(f'{name}.json')}. Accept it if you trust it.")
            buttons.append([("Accept: every call asks", f"/mcp accept {name} {kept.version}")])
        if reads := sum(each.read_only for each in tools):
            buttons.append([(f"Trust: the {reads} that only read run unasked", f"/mcp trust {name} {kept.version}")])
        self.outbox.send(chat, "\n".join(lines), buttons=buttons)
        return ""

    def _run(self, request: Request) -> str | Awaitable[str]:
        match request.text.lower().split():
            case [] | ["list"]:
                return self._list(request.chat)
            case ["show" | "accept" | "trust", name]:
                return self.show(request.chat, self.store.get(name))
            case ["check", name]:
                self.store.change(self.store.get(name).server.name, problem=UNTRIED)
                return f"Starting {name}."
            case ["accept" | "trust" as verb, name, version]:
                return self.store.accept(self.store.get(name), verb == "trust", version, request.person.id)
        raise RefusedError(f"Write `/mcp`, or `/mcp show|check NAME`. {ADDING}")

    def _list(self, chat: Chat) -> str:
        if not (servers := {name: self.store.get(name) for name in sorted(self.store.stamps())}):
            return f"There are no MCP servers. {ADDING}"
        lines = [f"- {each}" + f" ⚠️ {inline(each.problem)}" * bool(each.problem) for each in servers.values()]
        self.outbox.send(chat, "\n".join(lines), buttons=[[(name, f"/mcp show {name}")] for name in servers])
        return ""
