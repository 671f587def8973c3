"""What the rest of the relay asks of MCP servers. A tool is an action only while it is as the owner accepted it."""

import asyncio
import contextlib
import time
from functools import partial
from typing import Any

from relay.actions.table import Action, Foreign, Outcome
from relay.actions.toolbox import Toolbox
from relay.commands import Command
from relay.core import Core
from relay.identity import Chat, Turn
from relay.policy.decide import Effect
from relay.policy.marks import conversation_of
from sidecar.errors import PlainError, RefusedError
from sidecar.tiers import Tier

from .commands import McpCommands
from .connections import Connections
from .store import PREFIX, UNTRIED, Kept, Server, Store, Tool


class McpServers:
    def __init__(self, core: Core, toolbox: Toolbox) -> None:
        self._core, self._toolbox, self._store = core, toolbox, Store(core.database, core.audit)
        self._commands, self._connections = McpCommands(self._store, core.outbox), Connections(core, self._saw)
        self._stamps: dict[str, float] = {}
        self._kept: dict[str, Kept] = {}
        self._trying: set[str] = set()
        self._told: dict[str, dict[str, bool]] = {}  # what stood accepted when the admin last heard of a change
        self._refresh()  # a turn that resumes finds its tools

    def commands(self) -> list[Command]:
        return self._commands.commands()

    async def run(self) -> None:
        """Follows what `relayctl mcp` changes. It runs until it is cancelled."""
        while True:
            self._refresh()
            self._connections.tidy([each.server for each in self._kept.values()])
            for name, kept in self._kept.items():
                if kept.problem == UNTRIED and name not in self._trying and (admin := self._core.roster.admin()):
                    self._trying.add(name)
                    self._core.tasks.create_task(self._try(kept.server, Chat(admin)))
            await asyncio.sleep(1)

    def _refresh(self) -> None:
        if (stamps := self._store.stamps()) != self._stamps:
            with self._core.database.transaction():
                self._stamps, self._kept = stamps, {name: self._store.get(name) for name in self._store.stamps()}
            accepted = [
                (kept, each) for kept in self._kept.values() for each in kept.tools if each.pin in kept.accepted
            ]
            self._toolbox.replace(PREFIX, [self._action(*each) for each in accepted])

    def _current(self, server: Server) -> Kept | None:
        self._refresh()
        return kept if (kept := self._kept.get(server.name)) and kept.server == server else None

    def _action(self, kept: Kept, tool: Tool) -> Action[Any]:
        server = kept.server
        return Action(
            server.action_for(tool),
            tool.description,
            Foreign,
            Effect.READ if kept.accepted[tool.pin] else Effect.ACT,
            Tier.WRITE_LOCAL if server.in_workspace else Tier.READ_ONLY,
            partial(self._call, server, tool, kept.accepted[tool.pin]),
            theirs=not server.has_secrets,
            schema=tool.schema,
            offered=kept.audience.includes,
            family=server.name,
        )

    async def _call(self, server: Server, tool: Tool, reads: bool, turn: Turn, given: Foreign) -> Outcome:
        if not ((kept := self._current(server)) and kept.audience.includes(turn)):
            raise RefusedError(f"The owner has changed or removed the MCP server {server.name}.")
        async with self._connections.to(server, turn) as (connection, inside):
            if tool not in await connection.tools(inside):
                raise RefusedError("That tool has changed, so it is withheld until the admin accepts it again: /mcp.")
            with contextlib.nullcontext() if reads or inside is turn else self._core.way_out.approved(inside):
                longest = self._core.settings.command_output_bytes
                return await connection.call(inside, tool.name, given.model_dump(mode="json"), longest)

    def _saw(self, server: Server, tools: list[Tool]) -> None:
        """The admin is told once, however often it goes on changing."""
        if not (before := self._current(server)) or before.tools == tools:
            return
        self._store.change(server.name, tools=[vars(each) for each in tools])
        news = (after := self._current(server)) and after.withheld and not before.withheld
        news = news and server.name not in self._trying and self._told.get(server.name) != before.accepted
        if news and (admin := self._core.roster.admin()):
            self._told[server.name] = before.accepted
            told = f"The MCP server {server.name} has new or changed tools, which are withheld until you accept them."
            self._core.outbox.send(Chat(admin), told, buttons=[[("Review", f"/mcp show {server.name}")]])

    async def _try(self, server: Server, chat: Chat) -> None:
        """Starts a new server for the admin, in no conversation, and shows what it declares."""
        core, problem = self._core, ""
        try:
            if not (person := core.access.person(chat.id, chat, commanding=True)):
                return
            turn = Turn(0, chat, person, conversation=-time.time_ns(), sender=chat.id)
            core.marks.add(conversation_of(turn), f"the MCP server {server.name}")  # it may run among their files
            try:
                with core.sandboxes.lent_to(turn):
                    async with self._connections.to(server, turn) as (connection, inside):
                        await connection.tools(inside)
            except PlainError as error:
                problem = str(error)
            core.marks.clear(conversation_of(turn))
            if self._current(server):
                self._store.change(server.name, problem=problem)
                with contextlib.suppress(PlainError):
                    await self._commands.show(chat, self._store.get(server.name))
        finally:
            self._trying.remove(server.name)
