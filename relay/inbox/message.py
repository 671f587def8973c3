"""The part of an update that the relay uses. It is read from raw JSON, so a new field breaks nothing."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from relay.identity import Chat

COMMAND = re.compile(r"/(\w+)(?:@\w+)?(?:\s+(.*))?", re.ASCII | re.DOTALL)


class Kind(StrEnum):
    TEXT = "text"
    TAP = "tap"  # `text` is the button's data
    SECRET = "secret"  # it held one, so its text was not kept
    MEDIA = "media"
    GROUP = "group"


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
    tap: str = ""
    foreign: bool = False  # forwarded, or written by an inline bot: not the sender's own words

    def command(self) -> tuple[str, str]:
        """The command's name and what follows it, if it is one."""
        found = self.kind in (Kind.TEXT, Kind.TAP) and not self.foreign and COMMAND.fullmatch(self.text.strip())
        return (found[1].lower(), (found[2] or "").strip()) if found else ("", "")


def parse(update: dict[str, Any]) -> Message | None:
    """None for an update that no person wrote, or that cannot be read."""
    try:
        if tap := update.get("callback_query"):
            sender, under = int(tap["from"]["id"]), tap.get("message")
            chat = _chat(under) if under else Chat(sender)
            return Message(0, sender, chat, Kind.TAP, _text(tap.get("data", "")), tap=str(tap["id"]))
        return _from_message(update["message"])
    except (LookupError, TypeError, ValueError, AttributeError):
        return None


def _from_message(message: dict[str, Any]) -> Message | None:
    person, chat = message["from"], message["chat"]
    if person.get("is_bot") or "sender_chat" in message or "pinned_message" in message:
        return None
    if any(field.startswith("forum_topic_") for field in message):
        return None
    text = message.get("text") or "\n".join(_strings(message.get("rich_message")))
    kind = Kind.GROUP if chat["type"] != "private" else Kind.TEXT if text else Kind.MEDIA
    return Message(
        id=0,
        sender=int(person["id"]),
        chat=_chat(message),
        kind=kind,
        text=_text(text or message.get("caption") or ""),
        name=_text(person.get("first_name", "")),
        number=int(message["message_id"]),
        date=int(message["date"]),
        foreign="forward_origin" in message or "via_bot" in message,
    )


def _strings(value: Any) -> Iterator[str]:
    """The words of a rich message, in order."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        for each in value:
            yield from _strings(each)
    elif isinstance(value, dict):
        yield from _strings([each for name, each in value.items() if name != "type" and not name.endswith("_id")])


def _chat(message: dict[str, Any]) -> Chat:
    topic = message["message_thread_id"] if message.get("is_topic_message") else 0
    return Chat(int(message["chat"]["id"]), int(topic))


def _text(value: str) -> str:
    return value.encode(errors="replace").decode()  # JSON can carry half a surrogate pair
