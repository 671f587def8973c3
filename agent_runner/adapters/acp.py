"""The agent's side of the few ACP calls that the relay makes, and what the relay tells every runtime."""

import asyncio
import json
import os
import site
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Protocol

from agent_runner.environment import RUNTIMES, WORKSPACE

Json = dict[str, Any]
MODEL_URL, MODEL, STATE = (os.environ.get(f"RELAY_{name}", "") for name in ("MODEL_URL", "MODEL", "STATE"))
DUMMY_KEY = "added-by-the-vault"
CARD_SECONDS = 17 * 3600  # a bridged call may wait overnight for its card


class Agent(Protocol):
    async def open(self, session: str | None, cwd: str, bridge: str) -> str:
        """Returns the session's id. Raises if one is given that cannot be resumed."""

    async def prompt(self, blocks: list[Json]) -> None: ...


def prepare(name: str) -> None:
    if not Path(RUNTIMES, name).is_dir():
        sys.exit(f"It is not installed. The owner can run: relayctl runtimes install {name}")
    site.addsitedir(f"{RUNTIMES}/{name}")
    sys.path[0] = str(Path(__file__).parents[2])
    Path(STATE).mkdir(parents=True, exist_ok=True)
    os.chdir(WORKSPACE)


def say(text: str) -> None:
    _update("agent_message_chunk", content={"type": "text", "text": text})


def tool_started(call: str, title: str) -> None:
    _update("tool_call", toolCallId=call, title=title)


def tool_ended(call: str, failed: bool) -> None:
    _update("tool_call_update", toolCallId=call, status="failed" if failed else "completed")


async def serve(agent: Agent) -> None:
    requests: Iterator[Json] = map(json.loads, sys.stdin.buffer)
    while request := await asyncio.to_thread(next, requests, None):
        try:
            _send(id=request["id"], result=await _answer(agent, request["method"], request["params"]))
        except Exception as error:  # whatever it is, the user is to hear of it
            _send(id=request["id"], error={"code": -32603, "message": str(error) or repr(error)})


async def _answer(agent: Agent, method: str, given: Json) -> Json:
    if method == "initialize":
        can = {"loadSession": True, "promptCapabilities": {"image": True}, "mcpCapabilities": {"http": True}}
        return {"protocolVersion": 1, "agentCapabilities": can}
    if method == "session/prompt":
        await agent.prompt(given["prompt"])
        return {"stopReason": "end_turn"}
    return {"sessionId": await agent.open(given.get("sessionId"), given["cwd"], given["mcpServers"][0]["url"])}


def _update(kind: str, **fields: Any) -> None:
    _send(method="session/update", params={"update": {"sessionUpdate": kind, **fields}})


def _send(**message: Any) -> None:
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)
