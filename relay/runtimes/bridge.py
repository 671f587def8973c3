"""The relay's actions as an MCP server, for a runtime whose turn is running. Each call takes the way that ours take."""

import json
from dataclasses import dataclass
from typing import Any

from aiohttp import web

from relay.actions.calls import Calls
from relay.actions.table import Action, Outcome, Parameters
from relay.actions.toolbox import unwrapped
from relay.gate.route import Outgoing
from relay.identity import Turn
from relay.model.reply import Json
from relay.policy.decide import Effect
from relay.policy.marks import conversation_of
from sidecar.tiers import Tier

from .acp import NO_SUCH_METHOD

VERSIONS = ("2025-11-25", "2025-06-18", "2025-03-26")
THEIR_OWN = {"bash", "read", "search", "write", "edit", "recall"}  # a runtime has tools for these
RESTARTS = {"open_folder"}  # the sandbox, and so the runtime that asked
LARGEST = 1 << 20


class Note(Parameters):
    note: str


@dataclass
class Bridge:
    calls: Calls

    def actions(self) -> list[Action[Any]]:
        async def note(turn: Turn, given: Note) -> Outcome:
            return Outcome("Noted.")  # every call is recorded, with its first field

        about = "Write a note into the audit log."
        return [Action("audit_note", about, Note, Effect.INSIDE, Tier.READ_ONLY, note, repeatable=True)]

    async def answer(self, turn: Turn, outgoing: Outgoing) -> web.Response:
        """Streamable HTTP at its plainest: no session, and one JSON reply to each request."""
        if outgoing.method != "POST":
            return web.Response(status=405)
        try:
            message = json.loads(
                json.dumps(json.loads(outgoing.body.start(LARGEST)), ensure_ascii=False).encode(errors="replace")
            )
        except (ValueError, RecursionError):
            return web.Response(status=400, text=f"Send one JSON object of at most {LARGEST >> 20} MiB.")
        if not (isinstance(message, dict) and "id" in message):
            return web.Response(status=202)
        return web.json_response({"jsonrpc": "2.0", "id": message["id"]} | await self._answer(turn, message))

    async def _answer(self, turn: Turn, message: Json) -> Json:
        match message:
            case {"method": "initialize", "params": {"protocolVersion": wanted}}:
                about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "relay", "version": "1"}}
                return {"result": about | {"protocolVersion": wanted if wanted in VERSIONS else VERSIONS[0]}}
            case {"method": "ping"}:
                return {"result": {}}
            case {"method": "tools/list"}:
                tools = (each for each in self.calls.toolbox.in_prompt(turn) if each["name"] not in THEIR_OWN)
                return {"result": {"tools": list(map(_as_mcp, tools))}}
            case {"method": "tools/call", "params": {"name": str(name)} as given}:
                arguments = given.get("arguments")
                outcome = await self._call(turn, *unwrapped(name, arguments if isinstance(arguments, dict) else {}))
                return {"result": {"content": [{"type": "text", "text": outcome.text}], "isError": outcome.failed}}
        return {"error": NO_SUCH_METHOD}

    async def _call(self, turn: Turn, name: str, arguments: Json) -> Outcome:
        """The runtime lives in the workspace, so it has taken in all that the workspace has, and the other way round.

        Which calls ran before a restart is in the runtime's own journal, which is not trusted. So after one, all ask.
        """
        if name in THEIR_OWN or name in RESTARTS:
            return Outcome(f"{name} is only for the built-in loop, which `/runtime builtin` chooses.", failed=True)
        marks = self.calls.marks
        marks.carry(turn.person.workspace, conversation_of(turn))
        try:
            return await self.calls.call(turn, name, arguments, repeated=turn.resumed)
        finally:
            marks.carry(conversation_of(turn), turn.person.workspace)


def _as_mcp(tool: Json) -> Json:
    return {"name": tool["name"], "description": tool["description"], "inputSchema": tool["input_schema"]}
