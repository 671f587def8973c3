"""A scripted model for the real outside runtimes, in all three wire formats.

It plays the `Step`s of `model.py`: `shell` through the runtime's own tool, and `tool` through the MCP bridge.
Calls without tools, such as the observer's, go to the Messages stand-in.
"""

import asyncio
import contextlib
import json
import re
import secrets
from pathlib import Path

from aiohttp import web

from .model import API_KEY, TAG, Step
from .openai import KEY
from .world import open_world, serving

RUNTIMES = Path(__file__).parents[2] / ".tools/runtimes"
SHELLS = {"Bash": "command", "terminal": "command", "exec_command": "cmd", "bash": "command"}
SENT, RECEIVED = 1000, 100


class Coder:
    def __init__(self, model):
        self._model, self.seen, self.keys = model, [], {API_KEY, KEY}
        self.app = web.Application(client_max_size=64 << 20)
        self.app.router.add_post("/v1/messages/count_tokens", model._count)
        self.app.router.add_post("/{base:.*}/{route:messages|responses|completions}", self._answer)

    async def _answer(self, request):
        if (request.headers.get("x-api-key") or request.headers.get("Authorization", "")[7:]) not in self.keys:
            return web.json_response({"error": {"message": "wrong key"}}, status=401)
        body, route = await request.json(), request.match_info["route"]
        if route == "messages" and not body.get("tools"):
            return await self._model._messages(request)
        self.seen.append(body)
        step, text, call = self._next(body)
        await asyncio.sleep(step.delay)
        response = web.StreamResponse(headers={"content-type": "text/event-stream"})
        await response.prepare(request)
        pieces = [text[start : start + step.chunk] for start in range(0, len(text), step.chunk)]
        for event in {"messages": _messages, "responses": _responses, "completions": _chat}[route](pieces, call):
            name = f"event: {event['type']}\n" if "type" in event else ""
            await response.write(f"{name}data: {json.dumps(event)}\n\n".encode())
            await asyncio.sleep(step.chunk_delay)
        await response.write(b"data: [DONE]\n\n" * (route == "completions"))
        return response

    def _next(self, body):
        history = body.get("messages") or body["input"]
        tags = set(TAG.findall(json.dumps(history)))
        if not (asked := [question for tag, question in self._model.questions.items() if tag in tags]):
            return Step(), "Noted.", None
        (question := asked[-1]).requests.append(body)
        parts = [part for each in history for part in [each, *_list(each.get("content"))]]
        results = [each for each in parts if _answers(each) in question.tool_ids]
        question.tool_results = [_text(each.get("output") or each.get("content")) for each in results]
        step = question.steps[min(len(results), len(question.steps) - 1)]
        if not (step.shell or step.tool):
            return step, f"{step.text} {question.answer}".strip(), None
        question.tool_ids.add(number := f"call_{secrets.token_hex(8)}")
        return step, step.text, {"id": number} | _call(body, step)


@contextlib.asynccontextmanager
async def open_coding_world():
    """Started and claimed, with every runtime installed and a model in each format."""
    async with open_world() as world, serving((coder := Coder(world.model)).app) as url:
        world.coder, world.env["ANTHROPIC_BASE_URL"] = coder, url
        world.home.mkdir(mode=0o700)
        (world.home / "runtimes").symlink_to(RUNTIMES)
        for provider in ("openai", "groq"):
            await world.cli("vault", "add", provider, "--upstream", url, stdin=KEY)
        await world.start(user_messages_per_minute=600, fallback_models="groq/llama,openai/gpt-5.5")
        await world.claim()
        yield world


def _call(body, step):
    names = [each.get("name") or each.get("function", {}).get("name") or "" for each in body["tools"]]
    if step.shell:
        name = next(each for each in names if each in SHELLS)
        patient = {"yield_time_ms": 30_000} if name == "exec_command" else {}
        return {"name": name, "arguments": {SHELLS[name]: step.shell} | patient}
    arguments = {"name": step.tool[0], "arguments": step.tool[1]}
    if name := next((each for each in names if re.search("use_tool$", each)), None):
        return {"name": name, "arguments": arguments}
    return {"namespace": "mcp__relay", "name": "use_tool", "arguments": arguments}  # Codex lists these on demand


def _list(content):
    return content if isinstance(content, list) else []


def _answers(part):
    return part.get("tool_use_id") or part.get("tool_call_id") or ("output" in part and part.get("call_id"))


def _text(content):
    return content if isinstance(content, str) else "\n".join(each.get("text", "") for each in content or ())


def _messages(pieces, call):
    usage = {"input_tokens": SENT, "output_tokens": 1}
    message = {"id": f"msg_{secrets.token_hex(8)}", "type": "message", "role": "assistant", "model": "claude"}
    yield {"type": "message_start", "message": message | {"content": [], "usage": usage}}
    blocks = [({"type": "text", "text": ""}, [{"type": "text_delta", "text": each} for each in pieces])] * bool(pieces)
    if call:
        block = {"type": "tool_use", "id": call["id"], "name": call["name"], "input": {}}
        blocks.append((block, [{"type": "input_json_delta", "partial_json": json.dumps(call["arguments"])}]))
    for index, (block, deltas) in enumerate(blocks):
        yield {"type": "content_block_start", "index": index, "content_block": block}
        yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
        yield {"type": "content_block_stop", "index": index}
    delta = {"stop_reason": "tool_use" if call else "end_turn"}
    yield {"type": "message_delta", "delta": delta, "usage": {"output_tokens": RECEIVED}}
    yield {"type": "message_stop"}


def _responses(pieces, call):
    whole, items = {"id": f"resp_{secrets.token_hex(8)}", "status": "in_progress", "output": []}, []
    yield {"type": "response.created", "response": whole}
    if pieces:
        item = {"type": "message", "id": f"msg_{secrets.token_hex(8)}", "role": "assistant", "content": []}
        yield {"type": "response.output_item.added", "output_index": 0, "item": item}
        place = {"item_id": item["id"], "output_index": 0, "content_index": 0}
        yield from ({"type": "response.output_text.delta", "delta": each} | place for each in pieces)
        items.append(item | {"content": [{"type": "output_text", "text": "".join(pieces)}]})
    if call:
        item = {"type": "function_call", "id": f"fc_{secrets.token_hex(8)}", "call_id": call["id"]}
        items.append(call | item | {"arguments": json.dumps(call["arguments"])})
    for index, item in enumerate(items):
        yield {"type": "response.output_item.done", "output_index": index, "item": item | {"status": "completed"}}
    usage = {"input_tokens": SENT, "output_tokens": RECEIVED, "total_tokens": SENT + RECEIVED}
    yield {"type": "response.completed", "response": whole | {"status": "completed", "output": items, "usage": usage}}


def _chat(pieces, call):
    deltas = [{"role": "assistant", "content": each} for each in pieces]
    if call:
        function = {"name": call["name"], "arguments": json.dumps(call["arguments"])}
        deltas.append({"tool_calls": [{"index": 0, "id": call["id"], "type": "function", "function": function}]})
    yield from ({"choices": [{"index": 0, "delta": delta, "finish_reason": None}]} for delta in deltas)
    yield {"choices": [{"index": 0, "delta": {}, "finish_reason": "tool_calls" if call else "stop"}]}
    yield {"choices": [], "usage": {"prompt_tokens": SENT, "completion_tokens": RECEIVED}}
