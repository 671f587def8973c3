"""The part of an update that the relay uses."""

import re
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Literal

from relay.identity import Chat

COMMAND = re.compile(r"/(\w+)(?:@\w+)?(?:\s+(.*))?", re.ASCII | re.DOTALL)


class Kind(StrEnum):
    TEXT = "text"  # with or without attachments
    TAP = "tap"  # `text` is the button's data
    INLINE = "inline"  # typed after our name, in any chat
    SECRET = "secret"  # it held one, so its text was not kept
    UNREADABLE = "unreadable"  # `text` says why
    MOVED = "moved"  # `number` is the group's new id


@dataclass(frozen=True)
class Attachment:
    kind: Literal["picture", "speech", "quoted speech", "file"]
    file_id: str
    name: str
    size: int


@dataclass(frozen=True)
class Message:
    id: int  # in the inbox
    sender: int
    chat: Chat
    kind: Kind
    text: str = ""
    name: str = ""
    number: int = 0  # Telegram's id for the message
    date: int = 0
    query: str = ""  # Telegram's id for a tap, an inline query or a guest's question, which is answered by it
    foreign: bool = False  # forwarded, or written by an inline bot: not the sender's own words
    edited: bool = False
    addressed: bool = True  # in a group: it mentions us, answers us or is a command of ours
    album: str = ""
    attachments: list[Attachment] = field(default_factory=list)
    replies_to: int = 0
    quote: str = ""
    quote_is_foreign: bool = False

    def command(self) -> tuple[str, str]:
        """The command's name and what follows it, if it is one."""
        plain = self.kind in (Kind.TEXT, Kind.TAP) and not (self.foreign or self.attachments)
        found = plain and not self.chat.is_guest and COMMAND.fullmatch(self.text.strip())
        return (found[1].lower(), (found[2] or "").strip()) if found else ("", "")

    @property
    def is_commanding(self) -> bool:
        return self.kind == Kind.TAP or bool(self.command()[0])
