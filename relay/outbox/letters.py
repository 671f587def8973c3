"""What must still reach Telegram, and the messages that we may want to edit or delete later."""

import secrets
import time
from dataclasses import dataclass, field
from typing import Any

import sqlalchemy as sql

from relay.identity import Chat
from relay.state.database import PER_BOT, Database, metadata
from relay.telegram.client import Buttons

from .parts import Part

LARGEST_FILE, KEEP_SECONDS = 20 * 10**6, 30 * 86_400

outbox = sql.Table(
    "outbox",
    metadata,
    sql.Column("id", sql.Integer, primary_key=True),
    sql.Column("chat", sql.BigInteger, nullable=False, index=True),
    sql.Column("topic", sql.BigInteger, nullable=False),
    sql.Column("due", sql.Float, nullable=False),
    sql.Column("letter", sql.JSON, nullable=False),
    sql.Column("file", sql.LargeBinary),  # sent as a document, with the letter's text as its name
    info=PER_BOT,
)
tagged = sql.Table(
    "tagged_messages",
    metadata,
    sql.Column("tag", sql.Text, primary_key=True),
    sql.Column("message", sql.JSON, nullable=False),  # its id; for a guest, what Telegram gave in place of one
    sql.Column("at", sql.Float, nullable=False),
    info=PER_BOT,
)
NEXT = outbox.select().where(outbox.c.chat == sql.bindparam("to")).order_by(outbox.c.due, outbox.c.id).limit(1)
DONE = outbox.delete().where(outbox.c.id == sql.bindparam("number"))


@dataclass
class Letter:
    """Sends `text`, or edits the message that has the same tag. Without text, it deletes a message."""

    text: str = ""
    tag: str = ""
    buttons: Buttons = ()
    own: bool = False  # our own words, which go out even while the vault is down
    message: int = 0  # what to delete, if it has no tag
    show_as: str = "document"  # or photo, or voice, for a file
    parts: list[Part] = field(default_factory=list)  # what is left, once the first part has gone
    once: int = 0  # in an account's chat, what Telegram tells a repeated send by


@dataclass
class Queued:
    number: int
    chat: Chat
    due: float
    letter: Letter
    file: bytes | None


class Letters:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, chat: Chat, letter: Letter, after: float = 0, file: bytes | None = None) -> None:
        due = time.time() + after if after else 0
        letter.once = secrets.randbits(62) if chat.is_account else 0
        self._database.add(outbox, chat=chat.id, topic=chat.topic, due=due, letter=vars(letter), file=file)

    def chats(self) -> list[int]:
        return list(self._database.run(sql.select(outbox.c.chat).distinct()).scalars())

    def next(self, chat: int) -> Queued | None:
        row = self._database.run(NEXT, to=chat).first()
        return Queued(row.id, Chat(row.chat, row.topic), row.due, Letter(**row.letter), row.file) if row else None

    def save(self, queued: Queued) -> None:
        self._database.run(outbox.update().where(outbox.c.id == queued.number).values(letter=vars(queued.letter)))

    def done(self, queued: Queued) -> None:
        self._database.run(DONE, number=queued.number)

    def message(self, tag: str) -> Any:
        return self._database.run(sql.select(tagged.c.message).where(tagged.c.tag == tag)).scalar() or 0

    def remember(self, tag: str, message: Any) -> None:
        self._database.put(tagged, tag=tag, message=message, at=time.time())

    def forget(self, tag: str) -> None:
        self._database.run(tagged.delete().where(tagged.c.tag == tag))

    def readdress(self, old: int, new: int) -> None:
        self._database.run(outbox.update().where(outbox.c.chat == old).values(chat=new))

    def prune(self) -> None:
        self._database.run(tagged.delete().where(tagged.c.at < time.time() - KEEP_SECONDS))
