"""Turns one letter into calls to Telegram. Nothing reaches a chat but through the censor."""

from functools import partial
from typing import Protocol

from relay.identity import Chat
from relay.redaction.censor import Censor
from relay.telegram.client import Buttons, RejectedError, Telegram
from sidecar.errors import UnreachableError

from .letters import Letter, Letters
from .markdown import render
from .parts import Part, split


class Accounts(Protocol):
    """User mode's way to Telegram. What is sent again with the same `once` is not doubled."""

    async def send(self, chat: Chat, part: Part, once: int) -> None: ...
    async def send_file(self, chat: Chat, name: str, content: bytes, show_as: str, once: int) -> None: ...
    async def typing(self, chat: Chat) -> None: ...
    async def download(self, file_id: str) -> bytes: ...


class Courier:
    def __init__(self, telegram: Telegram, letters: Letters, censor: Censor) -> None:
        self.telegram, self.censor, self._letters = telegram, censor, letters
        self.accounts: Accounts | None = None

    async def prepare(self, text: str, own: bool = False, unfinished: bool = False) -> list[Part]:
        return split(render(await self.censor.text(text, own, unfinished)))

    async def put(self, chat: Chat, part: Part, tag: str = "", buttons: Buttons = (), once: int = 0) -> None:
        """Tries again with less, rather than lose the words to a style or a topic that Telegram refuses."""
        try:
            if chat.is_account:
                await self._accounts().send(chat, part, once)
            else:
                await self._send_or_edit(chat, part, tag, buttons)
        except RejectedError as error:
            if "not modified" in str(error):
                return
            if tag and self._letters.message(tag):
                self._letters.forget(tag)
            elif chat.topic > 0 and ("thread" in str(error) or "TOPIC" in str(error)):
                chat = Chat(chat.id)
            elif part["entities"]:
                part = part | {"entities": []}
            else:
                raise
            await self.put(chat, part, tag, buttons, once)

    async def put_file(self, chat: Chat, letter: Letter, content: bytes) -> None:
        send = partial(self._accounts().send_file, once=letter.once) if chat.is_account else self.telegram.send_file
        try:
            await send(chat, letter.text, content, letter.show_as)
        except RejectedError:
            if letter.show_as == "document":
                raise
            await send(chat, letter.text, content, "document")

    async def typing(self, chat: Chat) -> None:
        await (self._accounts() if chat.is_account else self.telegram).typing(chat)

    async def download(self, file_id: str) -> bytes:
        """The Bot API's ids are base64, so one with a colon is an account's."""
        return await (self._accounts() if ":" in file_id else self.telegram).download(file_id)

    def _accounts(self) -> Accounts:
        if not self.accounts:
            raise UnreachableError("The account sidecar is not running. See `relayctl providers doctor`.")
        return self.accounts

    async def delete(self, chat: Chat, letter: Letter) -> None:
        if message := letter.message or self._letters.message(letter.tag):
            await self.telegram.delete(chat.id, message)
            self._letters.forget(letter.tag)

    async def _send_or_edit(self, chat: Chat, part: Part, tag: str, buttons: Buttons) -> None:
        if chat.is_guest:
            await self._answer_guest(chat, part)
            return
        if tag and (message := self._letters.message(tag)):
            await self.telegram.edit(chat.id, message, part, buttons)
            return
        message = await self.telegram.send(chat, part, buttons)
        if tag:
            self._letters.remember(tag, message)

    async def _answer_guest(self, chat: Chat, part: Part) -> None:
        """A guest gets one message, which each later letter replaces."""
        if inline := (handle := self._letters.message(guest_tag(chat)) or {}).get("inline"):
            await self.telegram.edit_inline(inline, part)
        else:
            self._letters.remember(
                guest_tag(chat), {"inline": await self.telegram.answer_guest(handle.get("query", ""), part)}
            )


def guest_tag(chat: Chat) -> str:
    return f"guest:{chat.topic}"
