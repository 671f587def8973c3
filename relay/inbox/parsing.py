"""Reads an update from raw JSON, so that a field that Telegram adds breaks nothing."""

import json
import re
import time
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from relay.identity import Chat

from .message import Attachment, Kind, Message

Json = dict[str, Any]
CHOICE = "choice:"
LONGEST_SIDE, LONGEST_QUOTE = 1600, 2000
FILES = {"voice": "voice.oga", "video_note": "note.mp4", "audio": "audio", "video": "video.mp4", "document": "file"}
DESCRIBED = ("venue", "location", "contact", "poll", "dice", "checklist")
UNREADABLE = ("story", "game", "paid_media", "invoice", "giveaway", "passport_data")
CANNOT_READ = "I cannot read a {}. Send its text, a picture of it or a file."
EDITED_COMMAND = "An edit does not run a command. Send it as a new message."


def parse(update: Json, bot: Json) -> Message | None:
    """None for an update that no person wrote, or that cannot be read."""
    try:
        if tap := update.get("callback_query"):
            return _from_tap(tap)
        if query := update.get("inline_query"):
            sender = int(query["from"]["id"])
            return Message(0, sender, Chat(sender), Kind.INLINE, _text(query["query"]), query=str(query["id"]))
        if stopped := update.get("stopped_message_generation"):  # it names no user, but drafts are private
            chat = Chat(int(stopped["chat"]["id"]), int(stopped.get("message_thread_id", 0)))
            return Message(0, chat.id, chat, Kind.TEXT, "/stop")
        if guest := update.get("guest_message"):
            # Its chat's id may be an unrelated chat's too, so each question is a conversation of its own.
            found = _from_message(guest, bot)
            chat = Chat(int(guest["from"]["id"]), -1 - update["update_id"])
            return found and replace(found, chat=chat, query=str(guest["guest_query_id"]), addressed=True)
        if edited := update.get("edited_message"):
            return _from_edit(edited, bot)
        return _from_message(update["message"], bot)
    except (LookupError, TypeError, ValueError, AttributeError):
        return None


def _from_edit(edited: Json, bot: Json) -> Message | None:
    if "location" in edited or not (found := _from_message(edited, bot)):  # a live location is edited all the time
        return None
    if found.command()[0]:  # it may hold a code, so it goes nowhere
        return None if found.chat.is_group else replace(found, kind=Kind.UNREADABLE, text=EDITED_COMMAND)
    return replace(found, edited=True, attachments=[], album="", date=edited.get("edit_date", found.date))


def _from_tap(tap: Json) -> Message:
    sender, under, data = int(tap["from"]["id"]), tap.get("message"), _text(tap.get("data", ""))
    message = Message(0, sender, _chat(under) if under else Chat(sender), Kind.TAP, data, query=str(tap["id"]))
    if not (under and data.startswith(CHOICE)):
        return message
    buttons = (button for row in under["reply_markup"]["inline_keyboard"] for button in row)
    label = {button.get("callback_data"): button["text"] for button in buttons}[data]
    # The label is the model's, so it is a quote and not the user's own words.
    chosen = replace(message, kind=Kind.TEXT, text="I choose this.", quote=_text(label), quote_is_foreign=True)
    return replace(
        chosen, name=_text(tap["from"]["first_name"]), number=int(under["message_id"]), date=int(time.time())
    )


def _from_message(message: Json, bot: Json) -> Message | None:
    if moved := message.get("migrate_to_chat_id"):
        return Message(0, 0, _chat(message), Kind.MOVED, number=int(moved))
    person, chat = message["from"], _chat(message)
    text, attachments = _words(message), _attachments(message)
    unreadable = next((name for name in UNREADABLE if name in message), "")
    if person.get("is_bot") or "sender_chat" in message or not (text or attachments or unreadable):
        return None
    answered = message.get("reply_to_message", {})
    answered = {} if "forum_topic_created" in answered else answered  # every message in a topic replies to that
    author = answered.get("from", {}).get("id")
    command_for = not (attachments or _is_foreign(message)) and re.match(r"/\w+(?:@(\w+))?", text)
    mentions = re.search(rf"@{bot['username']}\b", text, re.IGNORECASE)
    return Message(
        id=0,
        sender=int(person["id"]),
        chat=chat,
        kind=Kind.UNREADABLE if unreadable else Kind.TEXT,
        text=CANNOT_READ.format(unreadable.replace("_", " ")) if unreadable else text,
        name=_text(person.get("first_name", "")),
        number=int(message["message_id"]),
        date=int(message["date"]),
        foreign=_is_foreign(message),
        addressed=bool(not chat.is_group or mentions or (not command_for[1] if command_for else author == bot["id"])),
        album=str(message.get("media_group_id", "")),
        attachments=attachments or _attachments(answered, "quoted speech"),
        replies_to=int(answered.get("message_id", 0)),
        quote=(_text(message.get("quote", {}).get("text", "")) or _words(answered))[:LONGEST_QUOTE],
        # Our own earlier words may come from a marked conversation.
        quote_is_foreign=author != person["id"] or _is_foreign(answered),
    )


def _is_foreign(message: Json) -> bool:
    return "forward_origin" in message or "via_bot" in message


def _words(message: Json) -> str:
    """What was typed, and what is shared that fits into words."""
    lines = [message.get("text") or message.get("caption") or "\n".join(_strings(message.get("rich_message")))]
    if sticker := message.get("sticker"):
        lines.append(f"[sticker {sticker.get('emoji', '')}, file id {sticker['file_id']}]")
    if name := next((each for each in DESCRIBED if each in message), None):
        lines.append(f"[{name} {json.dumps(message[name], ensure_ascii=False)}]")
    return _text("\n".join(filter(None, lines)))


def _attachments(message: Json, speech: str = "speech") -> list[Attachment]:
    if sizes := message.get("photo"):
        fitting = [each for each in sizes if max(each["width"], each["height"]) <= LONGEST_SIDE] or sizes[:1]
        best = max(fitting, key=lambda each: each["width"])
        return [Attachment("picture", best["file_id"], "photo.jpg", best.get("file_size", 0))]
    for name, default_name in FILES.items():
        if file := message.get(name):
            kind: Any = speech if name in ("voice", "video_note") else "file"
            return [
                Attachment(kind, file["file_id"], _text(file.get("file_name", default_name)), file.get("file_size", 0))
            ]
    return []


def _strings(value: Any) -> Iterator[str]:
    """The words of a rich message, in order."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        for each in value:
            yield from _strings(each)
    elif isinstance(value, dict):
        yield from _strings([each for name, each in value.items() if name != "type" and not name.endswith("_id")])


def _chat(message: Json) -> Chat:
    topic = message["message_thread_id"] if message.get("is_topic_message") else 0
    return Chat(int(message["chat"]["id"]), int(topic))


def _text(value: str) -> str:
    return value.encode(errors="replace").decode()  # JSON can carry half a surrogate pair
