"""Claude Code, through the Claude Agent SDK. The sandbox is its only guard, so it asks for no permission."""

import asyncio
import os
import uuid
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any

from . import acp
from .acp import Json

# Its web tools run at the provider, which the gate refuses, and its timers would fire while the gate is shut.
TOOLS = ["Agent", "Bash", "Edit", "NotebookEdit", "Read", "Write"]
JOURNAL_SECONDS, LONGEST_TAIL = 3, 2 << 20


class Claude:
    def __init__(self) -> None:
        acp.prepare("claude")
        import claude_agent_sdk

        self._sdk: Any = claude_agent_sdk
        self._client: Any = None

    async def open(self, session: str | None, cwd: str, bridge: str) -> str:
        options = self._sdk.ClaudeAgentOptions(
            **({"resume": session} if session else {"session_id": (session := str(uuid.uuid4()))}),
            cwd=cwd,
            model=acp.MODEL,
            tools=TOOLS,
            system_prompt={"type": "preset", "preset": "claude_code"},
            permission_mode="bypassPermissions",
            mcp_servers={"relay": {"type": "http", "url": bridge}},
            strict_mcp_config=True,
            include_partial_messages=True,
            max_buffer_size=32 << 20,
            env=_variables(),
            hooks={event: [self._sdk.HookMatcher(hooks=[_journal])] for event in ("PreToolUse", "PostToolBatch")},
        )
        self._client = self._sdk.ClaudeSDKClient(options)
        await self._client.connect()
        return str(session)

    async def prompt(self, blocks: list[Json]) -> None:
        async def once() -> AsyncIterator[Json]:
            yield {"type": "user", "message": {"role": "user", "content": list(map(_block, blocks))}}

        await self._client.query(once())
        async for message in self._client.receive_response():
            if isinstance(message, self._sdk.ResultMessage) and message.is_error:
                raise RuntimeError(message.result or " ".join(message.errors or [message.subtype]))
            if not getattr(message, "parent_tool_use_id", None):
                self._report(message)

    def _report(self, message: Any) -> None:
        match getattr(message, "event", None):
            case {"delta": {"type": "text_delta", "text": text}}:
                acp.say(text)
        for block in content if isinstance(content := getattr(message, "content", None), list) else ():
            if isinstance(block, self._sdk.ToolUseBlock):
                acp.tool_started(block.id, f"{block.name} {next(iter(block.input.values()), '')}")
            elif isinstance(block, self._sdk.ToolResultBlock):
                acp.tool_ended(block.tool_use_id, bool(block.is_error))


async def _journal(event: Json, call: str | None, _: object) -> Json:
    """It writes its transcript late. Waiting puts a call on the disk before it runs, and a result before it is used."""
    results = [f'"tool_use_id":"{each["tool_use_id"]}"' for each in event.get("tool_calls", ())]
    awaited, path = results or [f'"id":"{call}"'], Path(event["transcript_path"])
    for _ in range(0 if event.get("agent_id") else 100 * JOURNAL_SECONDS):  # a subagent is never resumed
        if path.exists() and _is_synced(path, awaited):
            break
        await asyncio.sleep(0.01)
    return {}


def _is_synced(path: Path, texts: list[str]) -> bool:
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - LONGEST_TAIL))
        tail = file.read()
        if written := all(each.encode() in tail for each in texts):
            os.fsync(file.fileno())
    return written


def _variables() -> dict[str, str]:
    return {
        "CLAUDE_CODE_OAUTH_TOKEN" if os.environ["RELAY_LOGIN"] else "ANTHROPIC_API_KEY": acp.DUMMY_KEY,
        "ANTHROPIC_BASE_URL": acp.MODEL_URL.removesuffix("/v1"),
        "CLAUDE_CONFIG_DIR": acp.STATE,
        "XDG_CACHE_HOME": f"{acp.STATE}/cache",  # its logs, which are to go when its sessions do
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",
        "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1",
        "CLAUDE_CODE_MAX_RETRIES": "5",
        "ENABLE_TOOL_SEARCH": "false",
        "MCP_TOOL_TIMEOUT": str(1000 * acp.CARD_SECONDS),
        "BASH_DEFAULT_TIMEOUT_MS": str(1000 * 1800),
        **{f"ANTHROPIC_DEFAULT_{size}_MODEL": acp.MODEL for size in ("HAIKU", "SONNET", "OPUS")},
    }


def _block(block: Json) -> Json:
    if block["type"] != "image":
        return block
    return {"type": "image", "source": {"type": "base64", "media_type": block["mimeType"], "data": block["data"]}}


asyncio.run(acp.serve(Claude()))
