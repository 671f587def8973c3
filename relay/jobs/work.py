"""What a task or a job is to do, and for whom."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

import sqlalchemy as sql

from relay.identity import Chat
from relay.outbox.quoting import inline

LONGEST = 20_000


@dataclass(frozen=True)
class Work:
    sender: int  # the account whose tier, as it then stands, the work runs at
    chat: Chat
    kind: Literal["reminder", "agent", "heartbeat"]
    text: str  # if there is none, the script's output is the result
    script: str = ""
    profile: str = ""
    marks: list[str] = field(default_factory=list)
    vouched: bool = False  # its person wrote or approved these very words, or nothing else had reached the model
    unscreened: bool = False  # it came by a command, which the observer does not see
    # For `/codex`:
    runtime: str = ""
    model: str = ""
    folder: str = ""
    writes: bool = False

    @property
    def title(self) -> str:
        return "the heartbeat" if self.kind == "heartbeat" else inline(self.text or self.script, 60)

    def marked_by(self, sources: list[str]) -> Self:
        return replace(self, marks=list(dict.fromkeys([*self.marks, *sources])))

    def columns(self) -> dict[str, Any]:
        rest = {name: value for name, value in vars(self).items() if name != "chat"}
        return {"chat": self.chat.id, "topic": self.chat.topic, "work": rest}

    @classmethod
    def in_row(cls, row: dict[str, Any]) -> Self:
        """Takes its columns out of the row."""
        return cls(chat=Chat(row.pop("chat"), row.pop("topic")), **row.pop("work"))


def columns() -> list[sql.Column[Any]]:
    return [
        sql.Column("id", sql.Integer, primary_key=True),
        sql.Column("person", sql.BigInteger, nullable=False, index=True),
        sql.Column("chat", sql.BigInteger, nullable=False),  # apart, so that it follows a group's change of id
        sql.Column("topic", sql.BigInteger, nullable=False),
        sql.Column("work", sql.JSON, nullable=False),
    ]
