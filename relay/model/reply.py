"""One reply, put together from the Messages API's events. The other formats fill in the same blocks."""

import json
import secrets
from dataclasses import dataclass, field
from typing import Any

Block = dict[str, Any]
Json = dict[str, Any]
OPAQUE = ("thinking", "redacted_thinking")  # of use only to the model that made them
GROWING = {"text_delta": "text", "thinking_delta": "thinking", "signature_delta": "signature"}


@dataclass
class Tokens:
    fresh: int = 0  # input that no cache held or took
    cache_read: int = 0
    cache_write: int = 0
    output: int = 0

    @property
    def input(self) -> int:
        return self.fresh + self.cache_read + self.cache_write

    def take(self, usage: Json) -> None:
        """The Messages API's counts are running totals, and an event may leave some out."""
        self.fresh = usage.get("input_tokens") or self.fresh
        self.cache_read = usage.get("cache_read_input_tokens") or self.cache_read
        self.cache_write = usage.get("cache_creation_input_tokens") or self.cache_write
        self.output = usage.get("output_tokens") or self.output

    @classmethod
    def of_openai(cls, usage: Json, sent: str, received: str) -> "Tokens":
        """Here the input includes what was cached. Some servers count thinking only in the total."""
        whole, details = usage.get(sent) or 0, usage.get(f"{sent}_details") or {}
        read, written = details.get("cached_tokens") or 0, details.get("cache_write_tokens") or 0
        output = max(usage.get(received) or 0, (usage.get("total_tokens") or 0) - whole)
        return cls(max(whole - read - written, 0), read, written, output)


@dataclass
class Reply:
    blocks: list[Block] = field(default_factory=list)
    stop_reason: str = ""
    complete: bool = False
    tokens: Tokens = field(default_factory=Tokens)
    _pieces: list[str] = field(default_factory=list)  # of the text so far
    _open: Block = field(default_factory=dict)
    _growing: dict[str, list[str]] = field(default_factory=dict)

    @property
    def text(self) -> str:
        return "".join(self._pieces).strip()

    @property
    def calls(self) -> list[Block]:
        return [block for block in self.blocks if block["type"] == "tool_use"]

    def grow(self, text: str) -> None:
        self._pieces.append(text)

    def take(self, event: Json) -> None:
        match event:
            case {"type": "message_start", "message": {"usage": dict(usage)}}:
                self.tokens.take(usage)
            case {"type": "content_block_start", "content_block": block}:
                self._open, self._growing = block, {}
                self._pieces.append("\n\n" + block.get("text", ""))
            case {"type": "content_block_delta", "delta": {"type": "input_json_delta", "partial_json": piece}}:
                self._growing.setdefault("input", []).append(piece)
            case {"type": "content_block_delta", "delta": delta} if name := GROWING.get(delta["type"]):
                self._growing.setdefault(name, [self._open.get(name, "")]).append(delta[name])
                self._pieces.append(delta.get("text", ""))
            case {"type": "content_block_stop"}:
                self._close(self._open | {name: "".join(pieces) for name, pieces in self._growing.items()})
            case {"type": "message_delta", "delta": delta}:
                self.stop_reason = delta.get("stop_reason") or ""
                self.tokens.take(event.get("usage") or {})
            case {"type": "message_stop"}:
                self.complete = True

    def take_whole(self, answer: Json) -> None:
        """An answer that was not streamed."""
        self._pieces = [block.get("text", "") for block in answer["content"]]
        self.tokens.take(answer.get("usage") or {})

    def _add_call(self, name: str, arguments: str) -> str:
        """Returns an id of our own: some servers' ids repeat, or hold characters that another refuses.

        Arguments that are no JSON object become none, so that the model is told what is missing.
        """
        try:
            parsed = json.loads(arguments)
        except ValueError:
            parsed = {}
        call = f"call_{secrets.token_hex(12)}"
        self._close({"type": "tool_use", "id": call, "name": name, "input": parsed if isinstance(parsed, dict) else {}})
        return call

    def _close(self, block: Block) -> None:
        """The API takes back neither an empty text nor a call whose arguments were cut off."""
        if isinstance(block.get("input"), str):
            try:
                block["input"] = json.loads(block["input"] or "{}")
            except ValueError:
                return
        if block["type"] != "text" or block["text"].strip():
            self.blocks.append(block)
