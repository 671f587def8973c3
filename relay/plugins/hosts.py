"""Talks to each plugin's process, in the plugin's own sandbox.

Hostile input: every line from it, and its silence.
Never: runs an action for it outside one of its handlers, or one that the owner did not grant.
"""

import asyncio
import contextlib
import json
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Coroutine
from dataclasses import dataclass, field
from typing import Any

from pydantic_core import from_json

from relay.actions.calls import Calls
from relay.actions.table import Outcome
from relay.agent.turns import notice_of
from relay.core import Core
from relay.identity import Person, Turn
from relay.outbox.quoting import inline
from relay.policy.marks import conversation_of
from relay.sandbox.program import Program
from relay.sandbox.sandbox import Sandbox
from sidecar.errors import RefusedError, UnreachableError
from sidecar.placeholders import placeholder

from .store import Plugin

START_SECONDS, INSTALL_SECONDS, TICK, MOST_ACTIONS, LONGEST_MESSAGE = 15, 300, 0.25, 50, 200_000
NONSENSE = "{} was stopped for writing nonsense to the relay."


@dataclass
class Host:
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)  # one handler at a time
    program: Program | None = None
    started_for: tuple[Sandbox, str] | None = None  # and the plugin's digest
    declaration: Any = None


class Hosts:
    def __init__(self, core: Core, calls: Calls, is_current: Callable[[Plugin, Person], bool]) -> None:
        self._core, self._calls, self._is_current = core, calls, is_current
        self._hosts: defaultdict[tuple[str, str], Host] = defaultdict(Host)  # by plugin and workspace

    async def declaration(self, plugin: Plugin, turn: Turn) -> Any:
        async with self._visit(plugin, turn) as (host, _, _):
            return host.declaration

    async def call(self, plugin: Plugin, turn: Turn, kind: str, name: str, arguments: Any, seconds: float) -> Any:
        """Raises `RefusedError` if the handler raised, and `UnreachableError` if the plugin crashed or hung."""
        context = {"user": turn.person.id, "chat": turn.chat.id, "conversation": turn.conversation}
        request = {"kind": kind, "name": name, "arguments": arguments, "context": context | {"settings": plugin.values}}
        # It has passed the policy as an act, and with secrets in the manifest that card was the admin's.
        approved = kind == "tool" and name not in plugin.manifest.read_only and plugin.manifest.secrets
        async with self._visit(plugin, turn) as (_, program, annex):
            with self._core.way_out.approved(annex) if approved else contextlib.nullcontext():
                answer = await _in_time(self._converse(plugin, turn, program, request), program, turn, seconds)
        if "error" in answer:
            raise RefusedError(f"{program.name} failed: {inline(str(answer['error']), 500)}")
        return answer["result"]

    def mark(self, plugin: Plugin, turn: Turn) -> None:
        """For whatever a plugin gets into a conversation. Trust covers its own words, not what it has taken in."""
        marks = self._core.marks
        taken_in = [each for each in marks.sources(turn.in_annex(plugin.annex).person.workspace) if each != plugin.mark]
        with self._core.database.transaction():
            for source in [plugin.mark] * (not plugin.trusted) + taken_in:
                marks.add(conversation_of(turn), source)

    def stop(self, name: str) -> None:
        for (plugin, _), host in self._hosts.items():
            if plugin == name and host.program:
                host.program.close()

    @contextlib.asynccontextmanager
    async def _visit(self, plugin: Plugin, turn: Turn) -> AsyncIterator[tuple[Host, Program, Turn]]:
        """Most hooks give the model nothing, and must not mark every conversation. So `mark` brings marks back."""
        annex, sandboxes = turn.in_annex(plugin.annex), self._core.sandboxes
        async with (host := self._hosts[plugin.name, annex.person.workspace]).lock:
            if not self._is_current(plugin, turn.person):  # it may have waited long, here or for a card
                raise RefusedError(f"The plugin {plugin.name} has just been changed or switched off. See /plugin.")
            if not plugin.trusted:  # so that it needs a card to send what it has read anywhere
                self._core.marks.add(annex.person.workspace, plugin.mark)
            try:
                with sandboxes.lent_to(annex):
                    async with sandboxes.visit(annex, marks_back=False) as sandbox:
                        program = host.program
                        if not (program and program.alive and host.started_for == (sandbox, plugin.digest)):
                            program = await self._start(plugin, annex, host)
                            host.started_for = sandbox, plugin.digest
                        yield host, program, annex
            finally:
                turn.denials = max(turn.denials, annex.denials)  # or each handler could send three more cards

    async def _start(self, plugin: Plugin, annex: Turn, host: Host) -> Program:
        if host.program:
            host.program.close()
        needs = plugin.manifest.dependencies
        variables = {name: placeholder(plugin.annex, name) for name in plugin.manifest.secrets}
        command = ["agent_runner.plugin", *needs]
        host.program = program = await self._core.sandboxes.start(
            annex, f"The plugin {plugin.name}", command, variables
        )
        first = await _in_time(_read(program), program, annex, INSTALL_SECONDS if needs else START_SECONDS)
        host.declaration = first.get("result")
        return program

    async def _converse(self, plugin: Plugin, turn: Turn, program: Program, request: dict[str, Any]) -> dict[str, Any]:
        for _ in range(MOST_ACTIONS + 1):
            await program.write(request)
            match answer := await _read(program):
                case {"action": str(name), "arguments": dict(arguments)}:
                    outcome = await self._act(plugin, turn, name, arguments)
                    request = {"text": outcome.text, "failed": outcome.failed}
                case {"result": _} | {"error": _}:
                    return answer
                case _:
                    raise UnreachableError(NONSENSE.format(program.name))
        raise UnreachableError(f"{program.name} was stopped for using over {MOST_ACTIONS} actions in one handler.")

    async def _act(self, plugin: Plugin, turn: Turn, name: str, arguments: dict[str, Any]) -> Outcome:
        if name not in plugin.manifest.actions:
            return Outcome(f"{name[:64]} was not granted. Add it to the manifest's `actions`.", failed=True)
        self.mark(plugin, turn)  # the policy must not take this for the user's own wish
        try:
            outcome = await self._calls.call(turn, name, arguments, repeated=turn.resumed, plugin=plugin.name)
        except Exception as error:  # a hook must not end the turn
            outcome = Outcome(notice_of(error, turn), failed=True)
        self._core.marks.carry(conversation_of(turn), turn.in_annex(plugin.annex).person.workspace)
        return outcome


async def _read(program: Program) -> dict[str, Any]:
    """The second parser refuses what would trip us up later: deep nesting, NaN, and half a surrogate pair."""
    message = await program.read()
    try:
        if len(text := json.dumps(message, ensure_ascii=False)) > LONGEST_MESSAGE:
            raise UnreachableError(f"{program.name} was stopped for sending over {LONGEST_MESSAGE} characters at once.")
        return dict(from_json(text.encode(), allow_inf_nan=False))
    except (ValueError, RecursionError) as error:
        raise UnreachableError(NONSENSE.format(program.name)) from error


async def _in_time(
    work: Coroutine[Any, Any, dict[str, Any]], program: Program, turn: Turn, seconds: float
) -> dict[str, Any]:
    """The time stops while a card waits. Unless the work ends well, the program is killed."""
    task, left = asyncio.create_task(work), seconds
    try:
        while left > 0 and not task.done():
            await asyncio.wait([task], timeout=TICK)
            left -= 0 if turn.asking.locked() else TICK
        if not task.done():
            raise UnreachableError(f"{program.name} was stopped for taking over {seconds} s.")
        return task.result()
    except BaseException:
        task.cancel()
        program.close()
        raise
