"""The stored messages, and how far each has come. A finished one keeps only its id, against redelivery."""

import time
from dataclasses import replace
from enum import StrEnum

import sqlalchemy as sql

from relay.identity import Chat
from relay.state.database import PER_BOT, Database, metadata

from .message import Attachment, Kind, Message

REMEMBER_SECONDS = 2 * 86_400  # Telegram redelivers for about a day


class State(StrEnum):
    NEW = "new"
    GATED = "gated"  # waits for an authenticator code
    QUEUED = "queued"
    HELD = "held"  # waits for an admin
    APPROVED = "approved"
    RUNNING = "running"
    APART = "apart"  # a command that runs beside its sender's next messages
    DONE = "done"


inbox = sql.Table(
    "inbox",
    metadata,
    sql.Column("id", sql.Integer, primary_key=True),
    sql.Column("update_id", sql.BigInteger, nullable=False, unique=True),
    sql.Column("received_at", sql.Float, nullable=False),
    sql.Column("state", sql.Text, nullable=False, index=True),
    sql.Column("sender", sql.BigInteger),
    sql.Column("chat", sql.BigInteger),
    sql.Column("topic", sql.BigInteger),
    sql.Column("content", sql.JSON(none_as_null=True)),
    sqlite_autoincrement=True,  # ids name turns and drafts, so none is used twice
    info=PER_BOT,
)
IN_A_TURN = (State.RUNNING, State.APPROVED, State.QUEUED)
UNFINISHED = (*IN_A_TURN, State.HELD, State.GATED)
SEEN = sql.select(inbox.c.id).where(inbox.c.update_id == sql.bindparam("number"))
CHANGE = inbox.update().where(inbox.c.id == sql.bindparam("number"))
OLDEST = inbox.select().order_by(inbox.c.id).limit(1)
NEXT_NEW = OLDEST.where(inbox.c.state == State.NEW, inbox.c.sender == sql.bindparam("of"))
NEXT_QUEUED = OLDEST.filter_by(state=State.QUEUED, chat=sql.bindparam("to"), topic=sql.bindparam("under"))
NEXT_TURN = (
    OLDEST.where(sql.or_(*(inbox.c.state == state for state in IN_A_TURN)))
    .where(inbox.c.chat == sql.bindparam("to"), inbox.c.topic == sql.bindparam("under"))
    .order_by(None)
    .order_by(inbox.c.state != State.RUNNING, inbox.c.id)
)


class Inbox:
    def __init__(self, database: Database) -> None:
        self._database = database

    def has_seen(self, update_id: int) -> bool:
        return self._database.run(SEEN, number=update_id).first() is not None

    def add(self, update_id: int, message: Message | None) -> None:
        columns: dict[str, object] = {"state": State.DONE}
        if message:
            chat, topic = message.chat
            columns = {
                "state": State.NEW,
                "sender": message.sender,
                "chat": chat,
                "topic": topic,
                "content": _content(message),
            }
        self._database.add(inbox, update_id=update_id, received_at=time.time(), **columns)

    def reserve(self, unique: int) -> int:
        """An id for a turn that no message began. `unique` is negative, as no update's id is."""
        return self._database.add(inbox, update_id=unique, received_at=time.time(), state=State.DONE)

    def move(self, message: Message, state: State) -> None:
        forgotten = {"content": None} if state == State.DONE else {}
        self._database.run(CHANGE, number=message.id, state=state, **forgotten)

    def rewrite(self, message: Message) -> None:
        self._database.run(CHANGE, number=message.id, content=_content(message))

    def next_queued(self, chat: Chat) -> Message | None:
        row = self._database.run(NEXT_QUEUED, to=chat.id, under=chat.topic).first()
        return _message(row) if row else None

    def next_new(self, sender: int) -> Message | None:
        row = self._database.run(NEXT_NEW, of=sender).first()
        return _message(row) if row else None

    def next_turn(self, chat: Chat) -> tuple[Message, State] | None:
        row = self._database.run(NEXT_TURN, to=chat.id, under=chat.topic).first()
        return (_message(row), State(row.state)) if row else None

    def find(self, *states: State, older_than: float = 0, **columns: int) -> list[Message]:
        wanted = inbox.select().where(inbox.c.state.in_(states)).filter_by(**columns).order_by(inbox.c.id)
        if older_than:
            wanted = wanted.where(inbox.c.received_at < time.time() - older_than)
        return [_message(row) for row in self._database.run(wanted)]

    def prune(self) -> None:
        old = inbox.c.received_at < time.time() - REMEMBER_SECONDS
        self._database.run(inbox.delete().where(inbox.c.state == State.DONE, old))


def _content(message: Message) -> dict[str, object]:
    content = vars(message) | {"attachments": [vars(each) for each in message.attachments]}
    return {name: value for name, value in content.items() if name not in ("id", "sender", "chat")}


def _message(row: sql.Row[*tuple[object, ...]]) -> Message:
    message = Message(row.id, row.sender, Chat(row.chat, row.topic), **row.content)
    return replace(
        message, kind=Kind(message.kind), attachments=[Attachment(**each) for each in row.content["attachments"]]
    )
