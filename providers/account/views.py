"""Telegram's objects as JSON. A chat's id is marked as in the Bot API, so it can be passed back as it is."""

import base64
import json
from collections.abc import AsyncIterable, Callable
from datetime import datetime
from typing import Any

from telethon import types, utils
from telethon.tl import TLObject

from sidecar.errors import CodedError

from .params import Paged

Json = dict[str, Any]
NOISE = ("access_hash", "file_reference", "thumbs", "video_thumbs", "stripped_thumb")


def present(**fields: Any) -> Json:
    """Leaves out what is absent, false or empty."""
    return {name: plain(value) for name, value in fields.items() if value is not False and value not in (None, "", [])}


def plain(value: Any, whole: bool = False) -> Any:
    """Any object, with its type's name under "_". Only a `whole` one can be sent back."""
    if isinstance(value, TLObject):
        fields = {name: each for name, each in vars(value).items() if name[0] != "_" and (whole or name not in NOISE)}
        shown = {name: plain(each, whole) for name, each in fields.items() if each is not None and each is not False}
        return {"_": type(value).__name__} | shown
    if isinstance(value, list | tuple):
        return [plain(each, whole) for each in value]
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    if isinstance(value, int) and abs(value) > 2**53:  # JavaScript would round it
        return str(value)
    return value.isoformat() if isinstance(value, datetime) else value


def peer_id(peer: Any) -> int | None:
    return utils.get_peer_id(peer) if peer else None


def entity(it: Any) -> Json:
    if isinstance(it, types.User):
        kind = "bot" if it.bot else "user"
    else:
        kind = "channel" if getattr(it, "broadcast", False) else "supergroup" if hasattr(it, "megagroup") else "group"
    flags = {name: getattr(it, name, None) for name in ("contact", "premium", "verified", "scam", "deleted", "creator")}
    names = {name: getattr(it, name, None) for name in ("username", "first_name", "last_name", "phone")}
    members = getattr(it, "participants_count", None)
    return present(id=peer_id(it), type=kind, name=utils.get_display_name(it), **names, members=members, **flags)


def message(it: Any) -> Json:
    counts = it.reactions.results if it.reactions else ()
    return present(
        id=it.id,
        chat_id=it.chat_id,
        date=it.date,
        sender_id=it.sender_id,
        sender=it.sender and utils.get_display_name(it.sender),
        out=it.out,
        text=it.message,
        rich=it.rich_message and it.rich_message.blocks,
        links=[each.url for each in it.entities or () if isinstance(each, types.MessageEntityTextUrl)],
        reply_to=getattr(it.reply_to, "reply_to_msg_id", None),
        forwarded_from=it.fwd_from and (peer_id(it.fwd_from.from_id) or it.fwd_from.from_name),
        edited=it.edit_date,
        pinned=it.pinned,
        album=it.grouped_id and str(it.grouped_id),
        media=it.media and _media(it),
        service=it.action,
        reactions=[{"emoji": emoji(each.reaction), "count": each.count} for each in counts],
        buttons=[button.text for row in getattr(it.reply_markup, "rows", ()) for button in row.buttons],
    )


def located(it: Any) -> Json:
    """A message among those of other chats."""
    return message(it) | present(chat=utils.get_display_name(it.chat))


def sent(it: Any) -> Json:
    """Telegram does not always send the message back."""
    return message(it) if it else {"sent": True}


def emoji(reaction: Any) -> str:
    return getattr(reaction, "emoticon", "paid" if isinstance(reaction, types.ReactionPaid) else "custom")


def poll(media: Any) -> Json:
    it, tally = media.poll, {each.option: each for each in media.results.results or ()}
    options = [
        present(index=index, text=each.text.text)
        | present(**{name: getattr(tally.get(each.option), name, None) for name in ("voters", "chosen", "correct")})
        for index, each in enumerate(it.answers)
    ]
    flags = {name: getattr(it, name) for name in ("closed", "quiz", "multiple_choice", "public_voters")}
    results = {"total_voters": media.results.total_voters, "solution": media.results.solution}
    return present(type="poll", question=it.question.text, options=options, **flags, **results)


def _media(it: Any) -> Json:
    if isinstance(media := it.media, types.MessageMediaPoll):
        return poll(media)
    if isinstance(media, types.MessageMediaToDo):
        done = {each.id for each in media.completions or ()}
        tasks = [{"id": each.id, "text": each.title.text, "done": each.id in done} for each in media.todo.list]
        return {"type": "checklist", "title": media.todo.title.text, "tasks": tasks}
    if isinstance(point := getattr(media, "geo", None), types.GeoPoint):
        names = {name: getattr(media, name, None) for name in ("title", "address")}
        return present(type="location", latitude=point.lat, longitude=point.long, **names)
    if isinstance(media, types.MessageMediaDice):
        return {"type": "dice", "emoji": media.emoticon, "value": media.value}
    if isinstance(media, types.MessageMediaWebPage):  # whole, it can hold an entire article
        return present(type="link", **{name: getattr(media.webpage, name, None) for name in ("url", "title")})
    if not (file := it.file):
        return dict(plain(it.media))
    kinds = ("photo", "sticker", "gif", "voice", "video_note", "video", "audio", "document")
    kind = next(each for each in kinds if getattr(it, each))
    return present(type=kind, name=file.name, mime=file.mime_type, size=file.size, seconds=file.duration)


def position(given: Paged, *start: Any) -> list[Any]:
    """What `page` put into the cursor, or `start`. Its parts have the types of those in `start`."""
    if not given.cursor:
        return list(start)
    try:
        parts = json.loads(base64.urlsafe_b64decode(given.cursor))
        if list(map(type, parts)) == list(map(type, start)):
            return list(parts)
    except (ValueError, TypeError):
        pass
    raise CodedError("invalid_argument", "That is not a next_cursor of this action.")


def listed(items: list[Json], *more: Any) -> Json:
    """A page. `more` is the position of the next, if there is one."""
    cursor = base64.urlsafe_b64encode(json.dumps(more).encode()).decode() if more else None
    return {"items": items, "has_more": bool(more), "next_cursor": cursor}


def sliced(given: Paged, items: list[Json]) -> Json:
    """A page of what Telegram gives all at once."""
    [start] = position(given, 0)
    end = start + given.limit
    return listed(items[start:end], *[end] * (end < len(items)))


async def page(
    given: Paged, found: AsyncIterable[Any], show: Callable[[Any], Json], after: Callable[[Any], tuple[Any, ...]]
) -> Json:
    """`found` must leave out what is hidden: a cursor that told of a hidden match would let a search spell a code."""
    items: list[Any] = []
    async for each in found:
        if len(items) == given.limit:
            return listed(list(map(show, items)), *after(items[-1]))
        items.append(each)
    return listed(list(map(show, items)))
