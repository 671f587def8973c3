"""One streamed reply, put together from the Messages API's events."""

import json
from dataclasses import dataclass, field
from typing import Any

Block = dict[str, Any]
GROWING = {"text_delta": "text", "thinking_delta": "thinking", "signature_delta": "signature"}


@dataclass
class Reply:
    blocks: list[Block] = field(default_factory=list)
    stop_reason: str = ""
    complete: bool = False
    _pieces: list[str] = field(default_factory=list)  # of the text so far
    _open: Block = field(default_factory=dict)
    _growing: dict[str, list[str]] = field(default_factory=dict)

    @property
    def text(self) -> str:
        return "".join(self._pieces).strip()

    @property
    def calls(self) -> list[Block]:
        return [block for block in self.blocks if block["type"] == "tool_use"]

    def take(self, event: dict[str, Any]) -> None:
        match event:
            case {"type": "content_block_start", "content_block": block}:
                self._open, self._growing = block, {}
                self._pieces.append("\n\n" + block.get("text", ""))
            case {
                "type": "content_block_delta",
                "delta": {"type": "input_json_delta", "partial_json": piece},
            }:
                self._growing.setdefault("input", []).append(piece)
            case {"type": "content_block_delta", "delta": delta} if name := GROWING.get(delta["type"]):
                self._growing.setdefault(name, [self._open.get(name, "")]).append(delta[name])
                self._pieces.append(delta.get("text", ""))
            case {"type": "content_block_stop"}:
                self._close(self._open | {name: "".join(pieces) for name, pieces in self._growing.items()})
            case {"type": "message_delta", "delta": delta}:
                self.stop_reason = delta.get("stop_reason") or ""
            case {"type": "message_stop"}:
                self.complete = True

    def _close(self, block: Block) -> None:
        """The API takes back neither an empty text nor a call whose arguments were cut off."""
        if isinstance(block.get("input"), str):
            try:
                block["input"] = json.loads(block["input"] or "{}")
            except ValueError:
                return
        if block["type"] != "text" or block["text"].strip():
            self.blocks.append(block)
