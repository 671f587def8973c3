"""Chat Completions, as OpenAI defined it and as others bend it."""

import hashlib
import json
from dataclasses import dataclass, field

from relay.model.call import Call, Target, data_url, function_of, output_of
from relay.model.reply import Block, Json, Reply, Tokens

CUT_SHORT = {"length": "max_tokens", "content_filter": "refusal"}
# Gemini refuses a call with no thought signature. This one stands for "another model made it".
UNSIGNED = {"google": {"thought_signature": "skip_thought_signature_validator"}}
IN_PIECES = ("text", "summary")


def request(target: Target, call: Call) -> Json:
    limit = "max_completion_tokens" if target.provider == "openai" else "max_tokens"
    body: Json = {"model": target.model, limit: call.max_tokens}
    if target.instance.effort:
        body["reasoning_effort"] = target.instance.effort
    if call.conversation is not None and target.provider != "mistral":  # which counts unasked
        body["stream_options"] = {"include_usage": True}
    if call.conversation is not None and target.provider == "openrouter" and target.model.startswith("anthropic/"):
        body["cache_control"] = {"type": "ephemeral"}
    if call.schema:
        wanted = {"name": "answer", "strict": True, "schema": call.schema}
        body["response_format"] = {"type": "json_schema", "json_schema": wanted}
    if call.tools:
        body["tools"] = [{"type": "function", "function": function_of(tool)} for tool in call.tools]
    messages: list[Json] = [{"role": "system", "content": call.system}] if call.system else []
    ids: dict[str, str] = {}  # ours, and what this server knows the call by
    for message in call.messages:
        blocks = message["content"]
        messages += [_assistant(blocks, target, ids)] if message["role"] == "assistant" else _user(blocks, ids)
    return body | {"messages": messages}


def _assistant(blocks: list[Block], target: Target, ids: dict[str, str]) -> Json:
    text = "\n\n".join(block["text"] for block in blocks if block["type"] == "text")
    message: Json = {"role": "assistant", "content": text}
    own: dict[str, Json] = {}
    for block in blocks:
        if block["type"] == "thinking":
            message |= block["message"]
            own |= block["calls"]
        elif block["type"] == "tool_use":
            function = {"name": block["name"], "arguments": json.dumps(block["input"], ensure_ascii=False)}
            call = {"id": block["id"], "type": "function", "function": function} | own.get(block["id"], {})
            if target.provider == "mistral":  # takes nine letters or digits, and nothing else
                call["id"] = hashlib.sha256(block["id"].encode()).hexdigest()[:9]
            if target.provider == "google" and "tool_calls" not in message:
                call.setdefault("extra_content", UNSIGNED)
            ids[block["id"]] = call["id"]
            message.setdefault("tool_calls", []).append(call)
    return message if text else message | {"content": None}


def _user(blocks: list[Block], ids: dict[str, str]) -> list[Json]:
    messages: list[Json] = []
    parts: list[Json] = []
    for block in blocks:
        if block["type"] == "tool_result":
            call = ids.get(block["tool_use_id"], block["tool_use_id"])
            messages.append({"role": "tool", "tool_call_id": call, "content": output_of(block)})
        elif block["type"] == "image":
            parts.append({"type": "image_url", "image_url": {"url": data_url(block)}})
        elif block["type"] == "text":
            parts.append({"type": "text", "text": block["text"]})
    plain = all(part["type"] == "text" for part in parts)  # not every server takes a list
    content = "\n\n".join(part["text"] for part in parts) if plain else parts
    return [*messages, {"role": "user", "content": content}] if parts else messages


@dataclass
class ChatReply(Reply):
    _calls: list[Json] = field(default_factory=list)
    _thoughts: Json = field(default_factory=dict)  # the fields that the server wants back on this message

    def take(self, event: Json) -> None:
        if usage := event.get("usage"):
            self.tokens = Tokens.of_openai(usage, "prompt_tokens", "completion_tokens")
        for choice in [] if self.complete else event.get("choices") or []:
            self._grow(choice.get("delta") or {})
            if choice.get("finish_reason") not in (None, "", "error"):
                self._finish(choice["finish_reason"])

    def take_whole(self, answer: Json) -> None:
        choice = answer["choices"][0]
        self.take(answer | {"choices": [choice | {"delta": choice["message"]}]})

    def _grow(self, delta: Json) -> None:
        said = delta.get("content") or delta.get("refusal") or ""
        self._pieces += [said] if isinstance(said, str) else [part.get("text", "") for part in said]
        if thought := delta.get("reasoning_content"):
            self._thoughts["reasoning_content"] = self._thoughts.get("reasoning_content", "") + thought
        if signed := delta.get("extra_content"):
            self._thoughts["extra_content"] = signed
        for detail in delta.get("reasoning_details") or ():
            _join_detail(self._thoughts.setdefault("reasoning_details", []), detail)
        for piece in delta.get("tool_calls") or ():
            self._grow_call(piece)

    def _grow_call(self, piece: Json) -> None:
        """Some servers give every call the same index or none, and tell them apart by id alone."""
        index, function = piece.get("index"), piece.get("function") or {}
        call = next((each for each in reversed(self._calls) if each["index"] == index), None)
        if not call or (function.get("name") and call["name"] and piece.get("id") != call["own"].get("id")):
            self._calls.append(call := {"index": index, "name": "", "arguments": [], "own": {}})
        call["name"] = call["name"] or function.get("name") or ""
        call["arguments"].append(function.get("arguments") or "")
        call["own"] = {name: piece[name] for name in ("id", "extra_content") if piece.get(name)} | call["own"]

    def _finish(self, reason: str) -> None:
        self._close({"type": "text", "text": "".join(self._pieces)})
        own = {self._add_call(each["name"], "".join(each["arguments"])): each["own"] for each in self._calls}
        if self._thoughts or any("extra_content" in each for each in own.values()):
            self.blocks.insert(0, {"type": "thinking", "thinking": "", "message": self._thoughts, "calls": own})
        self.stop_reason = CUT_SHORT.get(reason, "tool_use" if own else "end_turn")
        self.complete = True


def _join_detail(details: list[Json], piece: Json) -> None:
    """OpenRouter streams one signed thought as many pieces, and takes it back only whole."""
    last = details[-1] if details else {}
    if "data" in piece or not last or any(last.get(name) != piece.get(name) for name in ("type", "index")):
        details.append(dict(piece))
        return
    for name, value in piece.items():
        if value:
            last[name] = (last.get(name) or "") + value if name in IN_PIECES else value
