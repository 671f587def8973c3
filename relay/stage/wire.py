"""A reply in each of the three wire formats, with no more fields than the real runtimes need.

Text comes in small pieces, as a real model's does, so no secret in it stands whole on the wire.
"""

import json
import re
import secrets
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from aiohttp import web

Json = dict[str, Any]


@dataclass(frozen=True)
class Call:
    id: str
    name: str
    arguments: Json
    namespace: str = ""


def stream(route: str, said: str | Call) -> web.Response:
    events = {"messages": _messages, "responses": _responses, "completions": _chat}[route](said)
    return web.Response(text="".join(map(_event, events)), content_type="text/event-stream")


def _event(data: Json) -> str:
    return (f"event: {data['type']}\n" if "type" in data else "") + f"data: {json.dumps(data)}\n\n"


def _messages(said: str | Call) -> Iterator[Json]:
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": _new("msg"), "type": "message", "role": "assistant", "model": "script", "content": []}
    if isinstance(said, Call):
        block: Json = {"type": "tool_use", "id": said.id, "name": said.name, "input": {}}
        deltas, reason = [{"type": "input_json_delta", "partial_json": json.dumps(said.arguments)}], "tool_use"
    else:
        block = {"type": "text", "text": ""}
        deltas, reason = [{"type": "text_delta", "text": piece} for piece in _pieces(said)], "end_turn"
    yield {"type": "message_start", "message": message | {"usage": usage}}
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    yield from ({"type": "content_block_delta", "index": 0, "delta": delta} for delta in deltas)
    yield {"type": "content_block_stop", "index": 0}
    yield {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}
    yield {"type": "message_stop"}


def _responses(said: str | Call) -> Iterator[Json]:
    response: Json = {"id": _new("resp"), "status": "in_progress", "output": []}
    yield {"type": "response.created", "response": response}
    if isinstance(said, Call):
        item: Json = {"type": "function_call", "id": _new("fc"), "call_id": said.id} | _function(said)
        item |= {"namespace": said.namespace} if said.namespace else {}
    else:
        item = {"type": "message", "id": _new("msg"), "role": "assistant", "content": []}
        yield {"type": "response.output_item.added", "output_index": 0, "item": item}
        delta = {"type": "response.output_text.delta", "item_id": item["id"], "output_index": 0, "content_index": 0}
        yield from (delta | {"delta": piece} for piece in _pieces(said))
        item = item | {"content": [{"type": "output_text", "text": said}]}
    yield {"type": "response.output_item.done", "output_index": 0, "item": item | {"status": "completed"}}
    yield {"type": "response.completed", "response": response | {"status": "completed", "output": [item]}}


def _chat(said: str | Call) -> Iterator[Json]:
    if isinstance(said, Call):
        call = {"index": 0, "id": said.id, "type": "function", "function": _function(said)}
        choices: list[Json] = [{"delta": {"tool_calls": [call]}}, {"delta": {}, "finish_reason": "tool_calls"}]
    else:
        choices = [*({"delta": {"content": piece}} for piece in _pieces(said)), {"delta": {}, "finish_reason": "stop"}]
    yield from ({"choices": [{"index": 0} | choice]} for choice in choices)


def _function(call: Call) -> Json:
    return {"name": call.name, "arguments": json.dumps(call.arguments)}


def _pieces(text: str) -> list[str]:
    return re.findall(".{1,8}", text, re.DOTALL)


def _new(kind: str) -> str:
    return f"{kind}_{secrets.token_hex(8)}"
