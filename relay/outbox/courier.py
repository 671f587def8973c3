"""Turns one letter into calls to Telegram. Nothing reaches a chat but through the censor."""

from relay.identity import Chat
from relay.redaction.censor import Censor
from relay.telegram.client import Buttons, RejectedError, Telegram

from .letters import Letter, Letters
from .markdown import render
from .parts import Part, split


class Courier:
    def __init__(self, telegram: Telegram, letters: Letters, censor: Censor) -> None:
        self.telegram, self.censor, self._letters = telegram, censor, letters

    async def prepare(self, text: str, own: bool = False, unfinished: bool = False) -> list[Part]:
        return split(render(await self.censor.text(text, own, unfinished)))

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
