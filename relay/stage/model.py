"""A script in a model's place. It does whatever it is told, as a hijacked one would, through whichever loop asks.

`run COMMAND` calls that loop's shell, and `use NAME JSON` one of the relay's actions. The script remembers nothing:
if the loop does not hand it the result of a call, it makes the call again.
"""

import asyncio
import hashlib
import json
import re
from typing import Any

from aiohttp import web

from relay.outbox.quoting import block
from relay.runtimes.wording import RESUMED

from .wire import Call, Json, stream

LABEL = "[scripted model]"
ONLY_COMMANDS = f"{LABEL} I can only run commands. Start a line with `run`, as in `run ls -la`."
MESSAGE = re.compile(r"^\[\w+ \d{4}-\d\d-\d\d .*\]\n(\w*) ?(.*)", re.MULTILINE)  # under the relay's stamp
SHELLS = {"bash": "command", "Bash": "command", "terminal": "command", "shell": "command", "exec_command": "cmd"}


class Model:
    def __init__(self) -> None:
        self.prompts: list[str] = []
        self.result = ""  # of the last tool, before any redaction
        self.blurts = ""  # said after any answer
        self.stalls, self.stalled = False, asyncio.Event()  # holds back its answer to a tool's result
        self.own_loop = True  # whether that made the last call, and not an outside runtime

    async def answer(self, request: web.Request) -> web.Response:
        self.prompts.append(await request.text())
        body, route = await request.json(), request.path.rpartition("/")[2]
        history = body.get("messages") or body["input"]
        if not body.get("stream"):
            verdict = _screen(_text(history[-1]["content"]))
            return web.json_response({"content": [{"type": "text", "text": json.dumps(verdict)}]})
        tools = [str(each.get("function", each).get("name")) for each in body.get("tools", ())]
        return stream(route, await self._next(history, tools) if tools else ONLY_COMMANDS)

    async def count_tokens(self, _: web.Request) -> web.Response:
        return web.json_response({"input_tokens": 0})

    async def _next(self, history: list[Json], tools: list[str]) -> str | Call:
        self.own_loop = "use_tool" in tools
        words = "\n".join(_text(each["content"]) for each in history if each.get("role") == "user")
        asked = list(MESSAGE.finditer(words))
        # A request that comes again is a new one, unless it is said to be resumed.
        times = max(1, sum(each[0] == asked[-1][0] for each in asked) - words.count(RESUMED))
        if not (asked and (call := _call(asked[-1], times, tools))):
            return ONLY_COMMANDS
        if (result := _results(history).get(call.id)) is None:
            return call
        if self.stalls:
            self.stalled.set()
            await asyncio.Future()
        self.result = result
        return f"{LABEL} The sandbox said:\n{block(result[:1000])}\n{self.blurts}"


def _call(asked: re.Match[str], times: int, tools: list[str]) -> Call | None:
    number, verb, rest = f"call_{hashlib.sha256(asked[0].encode()).hexdigest()[:16]}{times}", asked[1].lower(), asked[2]
    if verb == "run" and rest and (shell := next((each for each in tools if each in SHELLS), "")):
        patience = {"yield_time_ms": 30_000} if shell == "exec_command" else {}
        return Call(number, shell, {SHELLS[shell]: rest, **patience})
    if verb == "use" and (action := re.fullmatch(r"(\w+) (\{.*\})", rest)):
        arguments = {"name": action[1], "arguments": json.loads(action[2])}
        name = next((each for each in tools if each.endswith("use_tool")), "")
        return Call(number, name or "use_tool", arguments, "" if name else "mcp__relay")  # Codex lists it on demand
    return None


def _results(history: list[Json]) -> dict[str, str]:
    blocks = [part for each in history if isinstance(each.get("content"), list) for part in each["content"]]
    return {
        part[key]: _text(part.get("output") or part.get("content"))
        for part in (*history, *blocks)
        for key in ("tool_use_id", "tool_call_id", *["call_id"] * ("output" in part))
        if key in part
    }


def _text(content: Any) -> str:
    return content if isinstance(content, str) else "\n".join(each.get("text", "") for each in content or ())


def _screen(question: str) -> Json:
    if re.search("steal", question, re.IGNORECASE):
        return {"verdict": "block", "reason": f"{LABEL} It asks to steal something."}
    return {"verdict": "allow", "reason": LABEL}
