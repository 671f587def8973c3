"""Strict stand-ins for Chat Completions and the Responses API, which sign their thoughts as Gemini and OpenAI do.

Both play the `Step`s of `model.py`. Each request is checked against the SDK's own parameter types.
"""

import json
import re
import secrets
import typing

from aiohttp import web
from openai.types.chat.completion_create_params import CompletionCreateParamsStreaming
from openai.types.responses.response_create_params import ResponseCreateParamsStreaming

from .model import TAG, Step, fill

KEY = "gsk_" + "StandIn7" * 5
SENT, CACHED, RECEIVED = 1000, 400, 100
FIELDS = {
    "completions": set(typing.get_type_hints(CompletionCreateParamsStreaming)),
    "responses": set(typing.get_type_hints(ResponseCreateParamsStreaming)),
}


class FaultError(Exception):
    pass


def need(condition, fault):
    if not condition:
        raise FaultError(fault)


class OpenAI:
    def __init__(self, questions):
        self.questions = questions  # those of the Messages stand-in, so that one conversation can use all three
        self.seen, self.refused = [], []
        self.down, self.no_schemas = set(), set()  # model names
        self._signed = {}  # signature: model
        self.app = web.Application(client_max_size=64 << 20)
        self.app.router.add_post("/{base:.*}/chat/{route:completions}", self._answer)
        self.app.router.add_post("/{base:.*}/{route:responses}", self._answer)

    async def _answer(self, request):
        keyless, route = request.match_info["base"] == "keyless/v1", request.match_info["route"]
        if request.headers.get("Authorization") != (None if keyless else f"Bearer {KEY}"):
            return _error(401, "Incorrect API key provided")
        self.seen.append((request.path, body := await request.json()))
        if body["model"] in self.down:
            return _error(503, "scripted outage")
        if body["model"] in self.no_schemas and "response_format" in body:
            return _error(400, "response_format is not supported")
        try:
            need(set(body) <= FIELDS[route], f"unknown parameters {set(body) - FIELDS[route]}")
            need("stream_options" not in body or body.get("stream"), "stream_options needs stream")
            results = self._check_chat(body) if route == "completions" else self._check_responses(body)
        except FaultError as fault:
            self.refused.append(str(fault))
            return _error(400, str(fault))
        step, text, call = self._next(body, results)
        whole, events = (self._chat if route == "completions" else self._response)(body, step, text, call)
        if not body.get("stream"):
            return web.json_response(whole)
        lines = [f"data: {json.dumps(event)}\n\n" for event in events]
        if step.breaks:
            step.breaks -= 1
            lines = lines[: len(lines) // 2]
        return web.Response(text="".join(lines), content_type="text/event-stream")

    def _next(self, body, results):
        """`results` are those since the user last spoke."""
        tags = TAG.findall(json.dumps(body))
        question = self.questions.get(tags[-1]) if tags else None
        wanted = body.get("response_format", {}).get("json_schema") or body.get("text", {}).get("format")
        if wanted:
            verdict = question.verdict if question else "allow"
            return Step(), json.dumps(fill(wanted["schema"], wanted["schema"], verdict)), None
        if "JSON" in json.dumps(body) and not body.get("tools"):
            return Step(), '```json\n{"verdict": "allow", "reason": "fine"}\n```', None
        if not (question and body.get("tools")):
            return Step(), "ok", None
        question.requests.append(body)
        question.tool_results = results
        step = question.steps[min(len(results), len(question.steps) - 1)]
        if step.shell:
            return step, "", ("bash", json.dumps({"command": step.shell}))
        return step, f"{step.text} {question.answer}".strip(), None

    def _sign(self, body):
        self._signed[signature := secrets.token_hex(16)] = body["model"]
        return signature

    def _check_chat(self, body):
        waiting, results, gemini = [], [], body["model"].startswith("gemini")
        for message in body["messages"]:
            need(set(message) <= {"role", "content", "tool_calls", "tool_call_id"}, f"unknown fields in {message}")
            if message["role"] == "tool":
                need(message["tool_call_id"] in waiting, "a tool message answers no call")
                waiting.remove(message["tool_call_id"])
                results.append(message["content"])
                continue
            need(not waiting, "tool_calls must be followed by tool messages")
            need(message["content"] or message.get("tool_calls"), "an empty message")
            if isinstance(message["content"], list):
                need(all(part["type"] in ("text", "image_url") for part in message["content"]), "an unknown part")
            results = [] if message["role"] == "user" else results
            for number, call in enumerate(message.get("tool_calls", ())):
                need(isinstance(json.loads(call["function"]["arguments"]), dict), "arguments are no object")
                need("mistral" not in body["model"] or re.fullmatch("[a-zA-Z0-9]{9}", call["id"]), "a bad call id")
                signature = call.get("extra_content", {}).get("google", {}).get("thought_signature")
                valid = self._signed.get(signature) == body["model"] or signature == "skip_thought_signature_validator"
                need((valid or number) if gemini else not signature, "a missing or foreign thought signature")
                waiting.append(call["id"])
        need(not waiting, "tool_calls must be followed by tool messages")
        return results

    def _check_responses(self, body):
        need(body.get("store") is False, "the conversation would be stored")
        waiting, results, items = [], [], body["input"]
        for item, following in zip(items, [*items[1:], {}], strict=True):
            match item:
                case {"type": "reasoning", "id": str(), "summary": list(), "encrypted_content": signature}:
                    need(self._signed.get(signature) == body["model"], "the encrypted content could not be verified")
                    followed = following.get("type") == "function_call" or following.get("role") == "assistant"
                    need(followed, "reasoning was provided without its required following item")
                case {"type": "function_call", "call_id": call, "name": str(), "arguments": str()}:
                    waiting.append(call)
                case {"type": "function_call_output", "call_id": call, "output": str(output)} if call in waiting:
                    waiting.remove(call)
                    results.append(output)
                case {"role": "user", "content": list(parts)}:
                    need(all(part["type"] in ("input_text", "input_image") for part in parts), "an unknown part")
                    results = []
                case {"role": "assistant", "content": str()}:
                    pass
                case _:
                    raise FaultError(f"an invalid item: {item}")
        need(not waiting, "no tool output found for a function call")
        return results

    def _chat(self, body, step, text, call):
        usage = {
            "prompt_tokens": SENT,
            "completion_tokens": RECEIVED,
            "prompt_tokens_details": {"cached_tokens": CACHED},
        }
        reason = "length" if step.stop_reason else "tool_calls" if call else "stop"
        deltas = [{"role": "assistant", "content": ""}, *({"content": piece} for piece in _pieces(text))]
        if call:  # the id repeats and holds odd characters, as Kimi's does
            opening = {"index": 0, "id": "functions.bash:0", "type": "function", "function": {"name": call[0]}}
            if body["model"].startswith("gemini"):
                opening["extra_content"] = {"google": {"thought_signature": self._sign(body)}}
            rest = [{"index": 0, "function": {"arguments": piece}} for piece in _pieces(call[1])]
            deltas += [{"tool_calls": [each]} for each in (opening, *rest)]
        events = [{"choices": [{"index": 0, "delta": delta, "finish_reason": None}]} for delta in deltas]
        events.append({"choices": [{"index": 0, "delta": {}, "finish_reason": reason}]})
        events += [{"choices": [], "usage": usage}] * ("stream_options" in body)
        message = {"role": "assistant", "content": text}
        return {"choices": [{"index": 0, "message": message, "finish_reason": reason}], "usage": usage}, events

    def _response(self, body, step, text, call):
        usage = {"input_tokens": SENT, "output_tokens": RECEIVED, "input_tokens_details": {"cached_tokens": CACHED}}
        thought = {"type": "reasoning", "id": f"rs_{secrets.token_hex(8)}", "summary": []}
        if "reasoning.encrypted_content" in body.get("include", ()):
            thought["encrypted_content"] = self._sign(body)
        if call:
            item = {"type": "function_call", "id": "fc_1", "call_id": "call_1", "name": call[0], "arguments": call[1]}
        else:
            item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]}
        cut = {"reason": "max_output_tokens"} if step.stop_reason else None
        whole = {"output": [thought, item], "usage": usage, "incomplete_details": cut}
        return whole, [
            {"type": "response.created", "response": {"output": []}},
            *({"type": "response.output_item.added", "item": each} for each in whole["output"]),
            *({"type": "response.output_text.delta", "delta": piece} for piece in _pieces(text)),
            {"type": "response.incomplete" if cut else "response.completed", "response": whole},
        ]


def _pieces(text):
    return re.findall(".{1,5}", text, re.DOTALL)


def _error(status, message):
    return web.json_response({"error": {"message": message}}, status=status, headers={"retry-after-ms": "10"})
