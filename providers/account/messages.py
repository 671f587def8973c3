"""What the actions on messages share: finding them, listing them, and wording a new one."""

import re
from collections.abc import AsyncIterator
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator
from telethon import types, utils

from sidecar.errors import CodedError

from . import views
from .client import Account
from .guard import HIDDEN
from .params import Given, InChat, MessageId, OneMessage
from .views import Json

BATCH, LONGEST = 100, 4096
MENTION = re.compile(r"tg://user\?id=(\d+)|(@\w+)")


def _ahead(moment: datetime) -> datetime:
    if not moment.tzinfo:
        raise ValueError("the time needs its zone, as in 2030-01-31T09:00Z")
    if not timedelta() < moment - datetime.now(UTC) <= timedelta(days=365):
        raise ValueError("the time must be in the future, and within a year")
    return moment


Schedule = Annotated[datetime, AfterValidator(_ahead), Field(description="When to send it: ISO 8601, with a zone")]
Text = Annotated[str, Field(min_length=1, max_length=LONGEST)]


class Post(InChat):
    reply_to: MessageId | None = None
    silent: bool = False
    schedule: Schedule | None = None


class Worded(Given):
    text: str | None = Field(None, max_length=LONGEST)
    parse_mode: Literal["md", "markdown", "html"] | None = None

    def parsed(self) -> tuple[str, list[Any]]:
        if not (self.parse_mode and self.text):
            return self.text or "", []
        text, entities = utils.sanitize_parse_mode(self.parse_mode).parse(self.text)
        return text, [each for each in entities if each.length]

    @model_validator(mode="after")
    def _fits(self) -> Self:
        if (size := units(text := self.parsed()[0])) > LONGEST:
            raise ValueError(f"the text has {size} UTF-16 units (an emoji has two), and Telegram takes {LONGEST}")
        if self.text and not text.strip():
            raise ValueError("the text is blank, or nothing but markup")
        return self


def units(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2


async def formatted(account: Account, given: Worded) -> tuple[str, list[Any]]:
    """Telethon would look a mention up by itself, and drop in silence one that it cannot find."""
    text, entities = given.parsed()
    for place, each in enumerate(entities):
        if named := MENTION.fullmatch(getattr(each, "url", "")):
            user = utils.get_input_user(await account.peer(named[1] or named[2]))
            entities[place] = types.InputMessageEntityMentionName(each.offset, each.length, user)
    return text, entities


async def post(account: Account, given: InChat, media: Any, **options: Any) -> Json:
    """`media` is an object of Telegram's or a staged path. Telethon would take a string for a path or a URL."""
    assert not isinstance(media, str)
    text, entities = await formatted(account, given) if isinstance(given, Worded) else ("", [])
    options |= given.model_dump(include={"reply_to", "silent", "schedule"})
    peer = await account.peer(given.chat)
    return views.sent(await account.send_file(peer, media, caption=text, formatting_entities=entities, **options))


async def send(account: Account, request: Any) -> Json:
    """For a new message that Telethon has no method for."""
    if isinstance(result := await account(request), types.UpdateShortSentMessage):
        return views.present(id=result.id, date=result.date, out=True, text=request.message)
    return views.sent(account._get_response_message(request, result, request.peer))


async def one(account: Account, given: OneMessage, holding: str = "") -> Any:
    """`holding` is a part that its media must have."""
    found = await account.get_messages(await account.peer(given.chat), ids=given.message_id)
    if not found:
        raise CodedError("not_found", f"That chat has no message {given.message_id}.")
    if account.guard.hides(found):
        raise CodedError("forbidden", HIDDEN)
    if holding and not getattr(found.media, holding, None):
        raise CodedError("invalid_argument", f"Message {found.id} has no {holding}.")
    return found


def visible(account: Account, result: Any) -> list[Any]:
    known = {utils.get_peer_id(each): each for each in result.users + result.chats}
    found = [each for each in result.messages if not isinstance(each, types.MessageEmpty)]
    for each in found:
        each._finish_init(account, known, None)
    return [each for each in found if not account.guard.hides(each)]


async def batches(account: Account, request: Any) -> AsyncIterator[tuple[list[Any], bool]]:
    """What each answer to a paged request may show, and whether Telegram may have more."""
    seen = 0
    while (result := await account(request)).messages:
        shown, last = visible(account, result), result.messages[-1]
        seen = (getattr(result, "offset_id_offset", None) or seen) + len(result.messages)
        yield shown, (more := seen < getattr(result, "count", 0))
        if not more:
            return
        request.offset_id, request.limit = last.id, BATCH
        if hasattr(request, "offset_rate"):  # a search across chats
            request.offset_rate = getattr(result, "next_rate", None) or int(last.date.timestamp())
            request.offset_peer = last.input_chat or types.InputPeerEmpty()


async def walk(account: Account, request: Any) -> AsyncIterator[Any]:
    async for shown, _ in batches(account, request):
        for each in shown:
            yield each


def pick(choices: list[Any], index: int, what: str) -> Any:
    if index >= len(choices):
        raise CodedError("invalid_argument", f"There is no {what} {index}: there are {len(choices)}, counted from 0.")
    return choices[index]
