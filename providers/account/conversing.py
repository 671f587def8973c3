"""What user mode does as an account, which it names by id: an alias can come to mean someone else."""

import base64
import contextlib
from collections.abc import AsyncIterator
from typing import Any

from telethon import errors, functions, types, utils

from sidecar.errors import CodedError

from .accounts import Accounts
from .client import Account
from .views import Json

LARGEST = 20 << 20
STYLES = {
    "bold": types.MessageEntityBold,
    "italic": types.MessageEntityItalic,
    "underline": types.MessageEntityUnderline,
    "strikethrough": types.MessageEntityStrike,
    "spoiler": types.MessageEntitySpoiler,
    "code": types.MessageEntityCode,
    "blockquote": types.MessageEntityBlockquote,
}


class Conversing:
    def __init__(self, accounts: Accounts) -> None:
        self._accounts = accounts

    async def say(self, user: int, chat: int, topic: int, once: int, text: str, entities: list[Json]) -> None:
        """Telegram takes one message for each `once`, however often it is sent."""
        async with self._in(user, chat) as (account, peer):
            styles = list(filter(None, map(_style, entities)))
            looks = {"no_webpage": True, "entities": styles or None}  # a preview's fetch would carry data out
            await _send(account, functions.messages.SendMessageRequest(peer, text, **looks, **_place(topic, once)))

    async def hand(self, user: int, chat: int, topic: int, once: int, name: str, content: str, show_as: str) -> None:
        async with self._in(user, chat) as (account, peer):
            file = await account.upload_file(base64.b64decode(content), file_name=name)
            attributes, mime = utils.get_attributes(file, force_document=True, voice_note=show_as == "voice")
            media = types.InputMediaUploadedDocument(file, mime, attributes, force_file=show_as == "document")
            media = types.InputMediaUploadedPhoto(file) if show_as == "photo" else media
            await _send(account, functions.messages.SendMediaRequest(peer, media, "", **_place(topic, once)))

    async def typing(self, user: int, chat: int, topic: int) -> None:
        async with self._in(user, chat) as (account, peer):
            await account(functions.messages.SetTypingRequest(peer, types.SendMessageTypingAction(), topic or None))

    async def download(self, user: int, chat: int, number: int) -> str:
        async with self._in(user, chat) as (account, peer):
            message = await account.get_messages(peer, ids=number)
            if not (message and message.file and (message.file.size or 0) <= LARGEST):
                raise CodedError("not_found", "That file is gone, or over 20 MB.")
            return base64.b64encode(await account.download_media(message, bytes)).decode()

    @contextlib.asynccontextmanager
    async def _in(self, user: int, chat: int) -> AsyncIterator[tuple[Account, Any]]:
        if not (alias := next((each["alias"] for each in self._accounts.listing() if each["id"] == user), None)):
            raise CodedError("auth_required", f"The account {user} is logged out. Run `relayctl account login`.")
        account = await self._accounts.choose(alias, writes=True)
        with account.working():
            await account.guard.look()
            yield account, await account.peer(chat)


async def _send(account: Account, request: Any) -> None:
    await account.pace.take("write")
    with contextlib.suppress(errors.RandomIdDuplicateError):
        await account(request)


def _place(topic: int, once: int) -> Json:
    return {"random_id": once, "reply_to": types.InputReplyToMessage(topic) if topic else None}


def _style(entity: Json) -> Any:
    """From the Bot API's form. Both count in UTF-16."""
    span = entity["offset"], entity["length"]
    if entity["type"] == "text_link":
        return types.MessageEntityTextUrl(*span, entity["url"])
    if entity["type"] == "pre":
        return types.MessageEntityPre(*span, entity.get("language") or "")
    return (kind := STYLES.get(entity["type"].removeprefix("expandable_"))) and kind(*span)
