"""A script that speaks the Messages API. It is no model: it does whatever it is told, as a hijacked one would."""

import asyncio
import json
import re
import secrets
from typing import Any

from aiohttp import web

from relay.outbox.quoting import block

Json = dict[str, Any]
LABEL = "[scripted model]"
ONLY_COMMANDS = f"{LABEL} I can only run commands. Start a line with `run`, as in `run ls -la`."


class Model:
    def __init__(self) -> None:
        self.prompts: list[str] = []
        self.result = ""  # of the last tool, before any redaction
        self.blurts = ""  # said after any answer
        self.stalls, self.stalled = False, asyncio.Event()  # holds back its answer to a tool's result

    async def messages(self, request: web.Request) -> web.Response:
        self.prompts.append(await request.text())
        body = await request.json()
        last = body["messages"][-1]["content"]
        if "output_config" in body:
            return web.json_response({"content": [{"type": "text", "text": json.dumps(_screen(last))}]})
        if self.stalls and last[-1]["type"] == "tool_result":
            self.stalled.set()
            await asyncio.Future()
        return _stream(self._next_block(last[-1]))

    async def count_tokens(self, _: web.Request) -> web.Response:
        return web.json_response({"input_tokens": 0})

    def _next_block(self, last: Json) -> Json:
        if last["type"] == "tool_result":
            self.result = last["content"]
            return {"type": "text", "text": f"{LABEL} The sandbox said:\n{block(self.result[:1000])}\n{self.blurts}"}
        verb, _, command = last["text"].partition("\n")[2].partition(" ")
        if verb.lower() == "run" and command:
            return {"type": "tool_use", "id": secrets.token_hex(8), "name": "bash", "input": {"command": command}}
        return {"type": "text", "text": ONLY_COMMANDS}


def _screen(question: str) -> Json:
    if re.search("steal", question, re.IGNORECASE):
        return {"verdict": "block", "reason": f"{LABEL} It asks to steal something."}
    return {"verdict": "allow", "reason": LABEL}


def _stream(content: Json) -> web.Response:
    """Text comes in small pieces, as a real model's does, so no secret in it stands whole on the wire."""
    pieces = re.findall(".{1,8}", content.get("text", ""), re.DOTALL)
    events: list[Json] = [
        {"type": "content_block_start", "content_block": content | {"text": ""} if pieces else content},
        *({"type": "content_block_delta", "delta": {"type": "text_delta", "text": piece}} for piece in pieces),
        {"type": "content_block_stop"},
        {"type": "message_stop"},
    ]
    text = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
    return web.Response(text=text, content_type="text/event-stream")
