"""OpenAI's Responses API. Nothing is stored there, so reasoning comes back encrypted and is sent again."""

import json

from relay.model.call import Call, Target, data_url, function_of, output_of
from relay.model.reply import Block, Json, Reply, Tokens

CUT_SHORT = {"max_output_tokens": "max_tokens", "content_filter": "refusal"}
FEWEST_TOKENS = 16


def request(target: Target, call: Call) -> Json:
    body: Json = {
        "model": target.model,
        "max_output_tokens": max(call.max_tokens, FEWEST_TOKENS),
        "store": False,
        "include": ["reasoning.encrypted_content"],
    }
    if target.instance.effort:
        body["reasoning"] = {"effort": target.instance.effort}
    if call.conversation is not None:
        body["prompt_cache_key"] = f"relayctl-{call.conversation}"
    if call.schema:
        body["text"] = {"format": {"type": "json_schema", "name": "answer", "strict": True, "schema": call.schema}}
    if call.system:
        body["instructions"] = call.system
    if call.tools:  # strict, the default, would make every optional parameter a required one
        body["tools"] = [{"type": "function", **function_of(tool), "strict": False} for tool in call.tools]
    return body | {"input": [item for message in call.messages for item in _items(message)]}


def _items(message: Json) -> list[Json]:
    items, parts = [], []
    for block in message["content"]:
        match block["type"]:
            case "thinking":
                items.append(block["item"])
            case "tool_use":
                arguments = json.dumps(block["input"], ensure_ascii=False)
                items.append(
                    {"type": "function_call", "call_id": block["id"], "name": block["name"], "arguments": arguments}
                )
            case "tool_result":
                items.append(
                    {"type": "function_call_output", "call_id": block["tool_use_id"], "output": output_of(block)}
                )
            case "text" if message["role"] == "assistant":
                items.append({"type": "message", "role": "assistant", "content": block["text"]})
            case "text":
                parts.append({"type": "input_text", "text": block["text"]})
            case "image":
                parts.append({"type": "input_image", "image_url": data_url(block), "detail": "auto"})
    return [*items, {"type": "message", "role": "user", "content": parts}] if parts else items


class ResponsesReply(Reply):
    def take(self, event: Json) -> None:
        match event:
            case {"type": "response.output_item.added", "item": {"type": "message"}}:
                self._pieces.append("\n\n")
            case {"type": "response.output_text.delta" | "response.refusal.delta", "delta": str(piece)}:
                self._pieces.append(piece)
            case {"type": "response.completed" | "response.incomplete", "response": response}:
                self.take_whole(response)

    def take_whole(self, answer: Json) -> None:
        for item in answer["output"]:
            self._take_item(item)
        self._pieces = [f"\n\n{block['text']}" for block in self.blocks if block["type"] == "text"]
        self.tokens = Tokens.of_openai(answer.get("usage") or {}, "input_tokens", "output_tokens")
        reason = (answer.get("incomplete_details") or {}).get("reason", "")
        self.stop_reason = CUT_SHORT.get(reason, "tool_use" if self.calls else "end_turn")
        self.complete = True

    def _take_item(self, item: Block) -> None:
        if item["type"] == "message":
            text = "".join(part.get("text") or part.get("refusal") or "" for part in item["content"])
            self._close({"type": "text", "text": text})
        elif item["type"] == "function_call":
            self._add_call(item["name"], item["arguments"])
        elif item["type"] == "reasoning" and item.get("encrypted_content"):
            kept = {name: item[name] for name in ("type", "id", "summary", "encrypted_content") if name in item}
            self._close({"type": "thinking", "thinking": "", "item": kept})
