"""A conversation's stored messages, which are also the journal: a call is stored before it runs, its result after."""

import json
from typing import Any

import sqlalchemy as sql

from relay.identity import Chat, Person
from relay.model.reply import Block
from relay.state.database import Database, metadata

UNKNOWN = "Outcome unknown: the relay restarted during this call. It may have run. Check before you repeat it."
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
    sqlite_autoincrement=True,
)
entries = sql.Table(
    "entries",
    metadata,
    sql.Column("id", sql.Integer, primary_key=True),
    sql.Column("conversation", sql.Integer, nullable=False, index=True),
    sql.Column("role", sql.Text, nullable=False),
    sql.Column("content", sql.JSON, nullable=False),
)
CURRENT = sql.select(sql.func.max(conversations.c.id)).filter_by(
    chat=sql.bindparam("to"), topic=sql.bindparam("under"), person=sql.bindparam("who")
)
ENTRIES = (
    sql.select(entries.c.role, entries.c.content)
    .where(entries.c.conversation == sql.bindparam("of"))
    .order_by(entries.c.id)
)
History = list[dict[str, Any]]


def current_conversation(database: Database, chat: Chat, person: Person) -> int:
    found = database.run(CURRENT, to=chat.id, under=chat.topic, who=person.id).scalar()
    return found or new_conversation(database, chat, person)


def new_conversation(database: Database, chat: Chat, person: Person) -> int:
    return database.add(conversations, chat=chat.id, topic=chat.topic, person=person.id)


class Transcript:
    def __init__(self, database: Database, conversation: int) -> None:
        self.messages: History = []
        self._database, self._conversation = database, conversation
        for entry in database.run(ENTRIES, of=conversation):
            _join(self.messages, entry.role, entry.content)

    def add(self, role: str, content: list[Block]) -> None:
        # JSON can carry half a surrogate pair. Stored, it would fail every later request.
        content = json.loads(json.dumps(content, ensure_ascii=False).encode(errors="replace"))
        self._database.add(entries, conversation=self._conversation, role=role, content=content)
        _join(self.messages, role, content)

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
            if block["type"] == "tool_use" and (block["name"], block["input"]) == (
                call["name"],
                call["input"],
            ):
                same.add(block["id"])
            elif block.get("tool_use_id") in same:
                unknown = block["is_error"] and (unknown or block["content"] == UNKNOWN)
        return unknown


def _join(messages: History, role: str, content: list[Block]) -> None:
    if messages and messages[-1]["role"] == role:
        content = messages.pop()["content"] + content
    messages.append({"role": role, "content": content})
