"""A conversation's stored messages, which are also the journal: a call is stored before it runs, its result after."""

import json
import time
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import sqlalchemy as sql

from relay.actions.table import UNKNOWN_OUTCOME
from relay.model.reply import Block
from relay.state.database import Database, metadata

UNKNOWN = f"{UNKNOWN_OUTCOME} the relay restarted during this call. It may have run. Check before you repeat it."
STOPPED = "The turn ended during this call. It may have run in part."
ABANDONED = "[That request was stopped, or failed. I will not go on with it unless I am asked to.]"
NOT_RUN = "Not run: the turn ended before this call."

conversations = sql.Table(
    "conversations",
    metadata,
    sql.Column("id", sql.Integer, primary_key=True),
    sql.Column("chat", sql.BigInteger, nullable=False, index=True),
    sql.Column("topic", sql.BigInteger, nullable=False),
    sql.Column("person", sql.BigInteger, nullable=False),
    sql.Column("aside", sql.Boolean),  # a job's own, which no message joins
    # What the model is shown. The entries themselves never change.
    sql.Column("summary", sql.Text),
    sql.Column("summarised_to", sql.Integer),
    sql.Column("hidden_to", sql.Integer),
    sql.Column("reshaped_at", sql.Integer),  # thinking up to this entry was signed over a history that has changed
    sqlite_autoincrement=True,
)
entries = sql.Table(
    "entries",
    metadata,
    sql.Column("id", sql.Integer, primary_key=True),
    sql.Column("conversation", sql.Integer, nullable=False, index=True),
    sql.Column("at", sql.Float, nullable=False),
    sql.Column("role", sql.Text, nullable=False),
    sql.Column("content", sql.JSON, nullable=False),
    sqlite_autoincrement=True,
)
VIEW = conversations.select().where(conversations.c.id == sql.bindparam("of"))
ENTRIES = (
    sql.select(entries.c.id, entries.c.role, entries.c.content)
    .where(entries.c.conversation == sql.bindparam("of"), entries.c.id > sql.bindparam("after"))
    .order_by(entries.c.id)
)
History = list[dict[str, Any]]
KEPT_WHEN_RESHAPED = ("text", "image", "tool_use", "tool_result")
PICTURE_WEIGHT, WORTH_HIDING = 6000, 500


def weight(block: Block) -> int:
    """About how many characters of the model's context it takes."""
    if block["type"] == "image":
        return PICTURE_WEIGHT
    return 40 + len(block.get("text") or block.get("content") or block.get("thinking") or str(block.get("input")))


def can_be_hidden(block: Block) -> bool:
    return block["type"] in ("tool_result", "image") and weight(block) > WORTH_HIDING


@dataclass
class Entry:
    id: int
    role: str
    content: list[Block]

    @cached_property
    def weight(self) -> int:
        return sum(map(weight, self.content))


class Transcript:
    def __init__(self, database: Database, conversation: int) -> None:
        self._database, self._conversation = database, conversation
        self._load()

    def hide_results(self, up_to: int) -> None:
        self._reshape(hidden_to=up_to)

    def summarise(self, up_to: int, summary: str) -> None:
        self._reshape(summarised_to=up_to, summary=summary.encode(errors="replace").decode())

    def add(self, role: str, content: list[Block]) -> None:
        # JSON can carry half a surrogate pair. Stored, it would fail every later request.
        content = json.loads(json.dumps(content, ensure_ascii=False).encode(errors="replace"))
        number = self._database.add(
            entries, conversation=self._conversation, at=time.time(), role=role, content=content
        )
        self._show(Entry(number, role, content))

    def add_result(self, call: Block, text: str, failed: bool) -> None:
        self.add("user", [{"type": "tool_result", "tool_use_id": call["id"], "content": text, "is_error": failed}])

    def continued_by(self, content: list[Block]) -> History:
        """The messages with these words after them, which are not stored."""
        _join(messages := list(self.messages), "user", content)
        return messages

    def close_abandoned_turn(self) -> None:
        """Else the model would take a request that was stopped for one that still stands."""
        self.close_open_calls(STOPPED)
        if self.messages and self.messages[-1]["role"] == "user":
            self.add("assistant", [{"type": "text", "text": ABANDONED}])

    def close_open_calls(self, first: str) -> None:
        """Calls run in order, so only the first one without a result can have started."""
        blocks = [block for message in self.messages[-2:] for block in message["content"]]
        answered = {block.get("tool_use_id") for block in blocks}
        for call in blocks:
            if call["type"] == "tool_use" and call["id"] not in answered:
                self.add_result(call, first, failed=True)
                first = NOT_RUN

    def repeats_unknown(self, call: Block) -> bool:
        """Whether the same call was cut off by a restart, and has not run cleanly since."""
        same, unknown = set(), False
        for block in (block for message in self.messages for block in message["content"]):
            if block["type"] == "tool_use" and (block["name"], block["input"]) == (call["name"], call["input"]):
                same.add(block["id"])
            elif block.get("tool_use_id") in same:
                unknown = block["is_error"] and (unknown or block["content"].startswith(UNKNOWN_OUTCOME))
        return unknown

    def _reshape(self, **view: object) -> None:
        mine = conversations.update().where(conversations.c.id == self._conversation)
        self._database.run(mine.values(reshaped_at=self.entries[-1].id, **view))
        self._load()

    def _load(self) -> None:
        view = self._database.run(VIEW, of=self._conversation).one()
        self.summary: str = view.summary or ""
        self.entries: list[Entry] = []
        self.messages: History = []
        if view.summarised_to:
            _join(self.messages, "user", [{"type": "text", "text": f"[A summary of what came before]\n{self.summary}"}])
        hidden_to, reshaped_at = view.hidden_to or 0, view.reshaped_at or 0
        for row in self._database.run(ENTRIES, of=self._conversation, after=view.summarised_to or 0).all():
            entry = Entry(row.id, row.role, row.content)
            if entry.id <= reshaped_at:
                entry.content = [each for each in entry.content if each["type"] in KEPT_WHEN_RESHAPED]
            if entry.id <= hidden_to:
                entry.content = [_hidden(each, entry.id) if can_be_hidden(each) else each for each in entry.content]
            self._show(entry)

    def _show(self, entry: Entry) -> None:
        self.entries.append(entry)
        _join(self.messages, entry.role, entry.content)


def _hidden(block: Block, entry: int) -> Block:
    if block["type"] == "image":
        return {"type": "text", "text": "[a picture that is too old to show, or that the model refused]"}
    return block | {
        "content": f"{block['content'][:150]}\n[The rest of this old result is hidden: recall entry {entry}]"
    }


def _join(messages: History, role: str, content: list[Block]) -> None:
    if messages and messages[-1]["role"] == role:
        content = messages.pop()["content"] + content
    messages.append({"role": role, "content": content})
