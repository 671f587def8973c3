"""Turns one letter into calls to Telegram. Nothing reaches a chat but through `redact`."""

import asyncio

from relay.identity import Chat
from relay.redaction.redactor import Redactor
from relay.telegram.client import Buttons, RejectedError, Telegram
from sidecar import rpc
from sidecar.errors import RefusedError

from .letters import Letter, Letters
from .markdown import render
from .parts import Part, split

LONG = 50_000  # characters that would hold up other chats while they are searched


class Courier:
    def __init__(self, telegram: Telegram, letters: Letters, redactor: Redactor, vault: rpc.Client) -> None:
        self.telegram, self._letters = telegram, letters
        self._redactor, self._vault = redactor, vault

    async def prepare(self, text: str, own: bool = False, unfinished: bool = False) -> list[Part]:
        return split(render(await self.redact(text, own, unfinished)))

    async def redact(self, text: str, own: bool = False, unfinished: bool = False) -> str:
        if not own:
            text = await self._vault.call("mask", text=text, unfinished=unfinished)
        if len(text) > LONG:
            return await asyncio.to_thread(self._redactor.redact, text, unfinished)
        return self._redactor.redact(text, unfinished)

    async def redact_file(self, content: bytes) -> bytes:
        """Cutting would break a file that is not UTF-8 text, so one that holds a secret is refused."""
        text = content.decode(errors="ignore")
        if text.encode() == content and "\0" not in text:
            return (await self.redact(text)).encode()
        if await self.redact(text := text.replace("\0", "")) != text:
            raise RefusedError("That file holds a secret, and is not plain text that it could be cut from.")
        return content

    async def put(self, chat: Chat, part: Part, tag: str = "", buttons: Buttons = ()) -> None:
        """Tries again with less, rather than lose the words to a style or a topic that Telegram refuses."""
        try:
            await self._send_or_edit(chat, part, tag, buttons)
        except RejectedError as error:
            if "not modified" in str(error):
                return
            if tag and self._letters.message(tag):
                self._letters.forget(tag)
            elif chat.topic and ("thread" in str(error) or "TOPIC" in str(error)):
                chat = Chat(chat.id)
            elif part["entities"]:
                part = part | {"entities": []}
            else:
                raise
            await self.put(chat, part, tag, buttons)

    async def delete(self, chat: Chat, letter: Letter) -> None:
        if message := letter.message or self._letters.message(letter.tag):
            await self.telegram.delete(chat.id, message)
            self._letters.forget(letter.tag)

    async def _send_or_edit(self, chat: Chat, part: Part, tag: str, buttons: Buttons) -> None:
        if tag and (message := self._letters.message(tag)):
            await self.telegram.edit(chat.id, message, part, buttons)
            return
        message = await self.telegram.send(chat, part, buttons)
        if tag:
            self._letters.remember(tag, message)
