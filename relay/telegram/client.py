"""The Bot API calls that the relay makes. No other module imports aiogram."""

from . import lean_import  # noqa: F401

# isort: split

import functools
import io
import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import aiohttp
from aiogram import Bot, exceptions, methods, types
from aiogram.client.session.aiohttp import AiohttpSession
from aiogram.client.telegram import TelegramAPIServer

from relay.identity import Chat
from sidecar.errors import PlainError, SetupError, UnreachableError
from sidecar.hosts import parse_url

Json = dict[str, Any]
Buttons = Sequence[Sequence[tuple[str, str]]]  # rows of label and callback data
CALL_SECONDS, UPLOAD_SECONDS = 30, 600
WANTED_UPDATES = [
    "message",
    "edited_message",
    "guest_message",
    "callback_query",
    "inline_query",
    "stopped_message_generation",
]
NO_PREVIEW = types.LinkPreviewOptions(is_disabled=True)  # Telegram's own fetch would carry data out


class RejectedError(PlainError):
    """Telegram will never take this call."""


class ConflictError(PlainError):
    """Something else receives this bot's updates."""


@dataclass
class FloodError(Exception):
    seconds: int


@dataclass
class MovedError(RejectedError):
    """The group has become a supergroup."""

    chat: int


class RawResult:
    """Leaves a result as JSON. One update that aiogram cannot decode would fail its whole batch, for ever."""

    __returning__: Any = Any


@functools.cache
def _raw(name: str) -> Callable[..., methods.TelegramMethod[Any]]:
    return type(name, (RawResult, getattr(methods, name)), {"__module__": __name__})


class Telegram:
    def __init__(self, token: str) -> None:
        url = os.environ.get("TELEGRAM_API_URL", "").strip() or "https://api.telegram.org"
        try:
            server = TelegramAPIServer.from_base(str(parse_url(url)))
        except PlainError as error:
            raise SetupError(f"Check TELEGRAM_API_URL in .env. {error}") from error
        self._bot = Bot(token, AiohttpSession(api=server, timeout=CALL_SECONDS))
        self.account_of: Callable[[int], int] = lambda chat: chat  # see people/moves.py

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._bot.session.close()

    async def identify(self) -> Json:
        me = await self._call(methods.GetMe())
        return {"id": me.id, "username": me.username}

    async def updates(self, offset: int | None, seconds: int, patience: int) -> list[Json]:
        method = _raw("GetUpdates")(offset=offset, timeout=seconds, allowed_updates=WANTED_UPDATES)
        return list(await self._call(method, seconds + patience))

    async def drop_webhook(self) -> None:
        await self._call(methods.DeleteWebhook())

    async def set_webhook(self, url: str, secret: str) -> None:
        """One connection at a time keeps updates in order."""
        await self._call(
            methods.SetWebhook(url=url, secret_token=secret, max_connections=1, allowed_updates=WANTED_UPDATES)
        )

    async def set_menu(self, summaries: Mapping[str, str], chat: int | None = None) -> None:
        """`chat` is a real account's: see `account_of`."""
        menu = [types.BotCommand(command=name, description=summary) for name, summary in summaries.items()]
        scope = types.BotCommandScopeChat(chat_id=chat) if chat else None
        await self._call(methods.SetMyCommands(commands=menu, scope=scope))

    async def perform(self, method: str, arguments: Json) -> Any:
        return await self._call(_raw(method)(**arguments))

    async def download(self, file_id: str) -> bytes:
        path, content = (await self._call(_raw("GetFile")(file_id=file_id)))["file_path"], io.BytesIO()
        try:
            await self._bot.download_file(path, content, timeout=UPLOAD_SECONDS)
        except (aiohttp.ClientError, TimeoutError):  # their text holds the token
            raise UnreachableError("Telegram did not hand over that file. Send it again.") from None
        return content.getvalue()

    async def answer_guest(self, query: str, text: Json) -> str:
        content = {"message_text": text["text"], "entities": text["entities"], "link_preview_options": NO_PREVIEW}
        article = types.InlineQueryResultArticle(
            id="1", title="Answer", input_message_content=types.InputTextMessageContent(**content)
        )
        return str((await self._call(methods.AnswerGuestQuery(guest_query_id=query, result=article))).inline_message_id)

    async def answer_inline(self, query: str, articles: Sequence[tuple[str, str]]) -> None:
        """Titles and texts. Telegram keeps them for nobody else."""
        results = [
            {
                "type": "article",
                "id": str(number),
                "title": title,
                "input_message_content": {"message_text": text, "link_preview_options": NO_PREVIEW},
            }
            for number, (title, text) in enumerate(articles)
        ]
        await self.perform(
            "AnswerInlineQuery", {"inline_query_id": query, "results": results, "is_personal": True, "cache_time": 0}
        )

    async def edit_inline(self, message: str, text: Json) -> None:
        await self.perform(
            "EditMessageText", {"inline_message_id": message, "link_preview_options": NO_PREVIEW, **text}
        )

    async def send(self, chat: Chat, text: Json, buttons: Buttons = ()) -> int:
        """`text` holds the words and their entities. Returns the message's id."""
        method = _raw("SendMessage")(
            **_to(chat), **text, reply_markup=_keyboard(buttons), link_preview_options=NO_PREVIEW
        )
        return int((await self._call(method))["message_id"])

    async def send_picture(self, chat: Chat, png: bytes, caption: Json) -> int:
        photo = types.BufferedInputFile(png, "picture.png")
        method = _raw("SendPhoto")(
            **_to(chat), photo=photo, caption=caption["text"], caption_entities=caption["entities"]
        )
        return int((await self._call(method))["message_id"])

    async def send_file(self, chat: Chat, name: str, content: bytes, show_as: str) -> None:
        file = types.BufferedInputFile(content, re.sub(r"[^\w .()+-]", "_", name))
        await self._call(_raw(f"Send{show_as.title()}")(**_to(chat), **{show_as: file}), UPLOAD_SECONDS)

    async def edit(self, chat: int, message: int, text: Json, buttons: Buttons = ()) -> None:
        looks = {"reply_markup": _keyboard(buttons), "link_preview_options": NO_PREVIEW, **text}
        await self._call(_raw("EditMessageText")(chat_id=chat, message_id=message, **looks))

    async def delete(self, chat: int, message: int) -> None:
        await self._call(methods.DeleteMessage(chat_id=chat, message_id=message))

    async def draft(self, chat: Chat, draft: int, text: Json) -> None:
        await self._call(methods.SendMessageDraft(**_to(chat), draft_id=draft, can_stop=True, **text))

    async def typing(self, chat: Chat) -> None:
        await self._call(methods.SendChatAction(**_to(chat), action="typing"))

    async def answer_tap(self, tap: str, text: str) -> None:
        await self._call(methods.AnswerCallbackQuery(callback_query_id=tap, text=text[:200]))

    async def _call(self, method: methods.TelegramMethod[Any], seconds: int | None = None) -> Any:
        if isinstance(chat := getattr(method, "chat_id", None), int) and self.account_of(chat) != chat:
            method = method.model_copy(update={"chat_id": self.account_of(chat)})
        try:
            return await self._bot(method, seconds)
        except exceptions.TelegramRetryAfter as error:
            raise FloodError(error.retry_after) from None
        except exceptions.TelegramUnauthorizedError:
            raise SetupError(
                "Telegram refuses the bot token. Copy it again from @BotFather into TELEGRAM_BOT_TOKEN in .env."
            ) from None
        except exceptions.TelegramMigrateToChat as error:
            raise MovedError(error.migrate_to_chat_id) from None
        except exceptions.TelegramConflictError as error:
            raise ConflictError(error.message) from None
        except (
            exceptions.TelegramBadRequest,
            exceptions.TelegramEntityTooLarge,
            exceptions.TelegramForbiddenError,
            exceptions.TelegramNotFound,
        ) as error:
            raise RejectedError(error.message) from None
        except exceptions.AiogramError as error:
            cause = error.message if isinstance(error, exceptions.TelegramAPIError) else "not a Bot API reply"
            raise UnreachableError(
                f"Telegram does not answer ({cause.replace(self._bot.token, '')}). "
                "Check the network, and TELEGRAM_API_URL if it is set."
            ) from None


def _to(chat: Chat) -> Json:
    return {"chat_id": chat.id, "message_thread_id": chat.topic or None}


def _keyboard(buttons: Buttons) -> types.InlineKeyboardMarkup | None:
    rows = [[types.InlineKeyboardButton(text=label, callback_data=data) for label, data in row] for row in buttons]
    return types.InlineKeyboardMarkup(inline_keyboard=rows) if rows else None
