"""Codex, through its SDK. The sandbox is its only guard, so its own sandbox and prompts for approval are off."""

import asyncio
from typing import Any

from . import acp
from .acp import Json

# What would call home, or run at the provider, which the gate refuses.
FEATURES_OFF = ("apps", "plugins", "remote_plugin", "image_generation", "enable_request_compression", "goals")
TITLES = {"commandExecution": "command", "mcpToolCall": "tool", "fileChange": "type"}


class Codex:
    def __init__(self) -> None:
        acp.prepare("codex")
        from openai_codex import client

        self._sdk: Any = client
        self._client: Any = None
        self._thread = ""

    async def open(self, session: str | None, cwd: str, bridge: str) -> str:
        if not self._client:
            variables = {"CODEX_HOME": acp.STATE, "RELAY_DUMMY_KEY": acp.DUMMY_KEY}
            config = self._sdk.CodexConfig(config_overrides=_overrides(bridge), cwd=cwd, env=variables)
            self._client = self._sdk.CodexClient(config)
            self._client.start()
            self._client.initialize()
        terms = {"cwd": cwd, "model": acp.MODEL, "approvalPolicy": "never", "sandbox": "danger-full-access"}
        opened = self._client.thread_resume(session, terms) if session else self._client.thread_start(terms)
        self._thread = str(opened.thread.id)
        return self._thread

    async def prompt(self, blocks: list[Json]) -> None:
        turn = self._client.turn_start(self._thread, list(map(_item, blocks))).turn.id
        try:
            while (news := self._client.next_turn_notification(turn)).method != "turn/completed":
                _report(news.method, news.payload)
        finally:
            self._client.unregister_turn_notifications(turn)
        if error := news.payload.turn.error:
            raise RuntimeError(error.message)


def _report(method: str, payload: Any) -> None:
    if method == "item/agentMessage/delta":
        acp.say(payload.delta)
    elif method in ("item/started", "item/completed") and hasattr(payload, "item"):
        item = payload.item.root
        if item.type in TITLES and method == "item/started":
            acp.tool_started(item.id, getattr(item, TITLES[item.type]))
        elif item.type in TITLES:
            acp.tool_ended(item.id, item.status.value != "completed")
        elif item.type == "agentMessage" and method == "item/completed":
            acp.say("\n\n")


def _overrides(bridge: str) -> tuple[str, ...]:
    provider = f'name="relay", base_url="{acp.MODEL_URL}", env_key="RELAY_DUMMY_KEY", wire_api="responses"'
    return (
        'model_provider="relay"',
        f"model_providers.relay={{{provider}}}",
        f'mcp_servers.relay={{url="{bridge}", required=true, tool_timeout_sec={acp.CARD_SECONDS}}}',
        'web_search="disabled"',
        "analytics.enabled=false",
        "check_for_update_on_startup=false",
        *(f"features.{name}=false" for name in FEATURES_OFF),
    )


def _item(block: Json) -> Json:
    if block["type"] != "image":
        return block
    return {"type": "image", "url": f"data:{block['mimeType']};base64,{block['data']}"}


asyncio.run(acp.serve(Codex()))
