"""What the rest of the relay calls to say something. A stored letter commits with its caller's transaction."""

import asyncio
import contextlib
import json
import time
from collections.abc import Awaitable, Callable
from typing import Any

from relay.identity import Chat
from relay.state.audit import Audit
from relay.telegram.client import Buttons, FloodError, RejectedError
from sidecar.errors import PlainError, RefusedError, UnreachableError

from .courier import Courier, guest_tag
from .lane import Lane
from .letters import Letter, Letters
from .markdown import render
from .pace import Bucket
from .parts import split

BURST, PER_SECOND = 30, 30
STUCK_SECONDS = 120


class Outbox:
    def __init__(self, tasks: asyncio.TaskGroup, letters: Letters, courier: Courier, audit: Audit) -> None:
        self._tasks, self._letters, self._courier, self._audit = tasks, letters, courier, audit
        self.censor = courier.censor
        self._shared = Bucket(BURST, PER_SECOND)
        self._lanes: dict[int, Lane] = {}
        self._opened: asyncio.Queue[int] = asyncio.Queue()

    async def run(self) -> None:
        """What is posted while this does not run, as during shutdown, goes at the next start."""
        while True:
            self._tasks.create_task(self._keep(await self._opened.get()))

    def look_for_letters(self) -> None:
        """Those from before a restart, and from `relayctl send`."""
        for chat in self._letters.chats():
            self._lane(chat).wake()

    def problem(self) -> str:
        """For the health check. An account that is logged out has an alert instead: a restart would not mend it."""
        if any(lane.overdue() > STUCK_SECONDS for chat, lane in self._lanes.items() if not Chat(chat).is_account):
            return "Delivery is stuck: messages wait, and are kept. Check the network, and that the vault is running."
        return ""

    def greet_guest(self, chat: Chat, query: str) -> None:
        if not self._letters.message(guest_tag(chat)):
            self._letters.remember(guest_tag(chat), {"query": query})
            self.tell(chat, "…")

    async def perform(self, chat: Chat, method: str, **arguments: Any) -> Any:
        """One call whose result the caller needs. It is paced and redacted, but not stored or retried."""
        if await self.censor.text(whole := json.dumps(arguments, ensure_ascii=False)) != whole:
            raise RefusedError("That holds something that looks like a secret, so it was not sent.")
        return await self._at_once(chat, lambda: self._courier.telegram.perform(method, arguments))

    def tell(self, chat: Chat, text: str, buttons: Buttons = ()) -> None:
        """For the relay's own words."""
        self._post(chat, Letter(text, buttons=buttons, own=True))

    def send(self, chat: Chat, text: str, tag: str = "", buttons: Buttons = ()) -> None:
        """For anything that holds a model's words. A tag that was used before edits that message."""
        self._post(chat, Letter(text, tag, buttons))

    async def send_file(self, chat: Chat, name: str, content: bytes, show_as: str = "document") -> bool:
        """Returns whether a secret was cut out of it."""
        if chat.is_guest:
            raise RefusedError("A guest chat takes no files.")
        clean, name = await self.censor.file(content), await self.censor.text(name)
        self._post(chat, Letter(name or "file", show_as=show_as), file=clean)
        return clean != content

    def delete(self, chat: Chat, tag: str = "", message: int = 0, after: float = 0) -> None:
        self._lane(chat.id).glimpses.pop(tag, None)
        self._post(chat, Letter(tag=tag, message=message), after)

    async def flash(self, chat: Chat, png: bytes, caption: str, tag: str, seconds: float) -> None:
        """Shows a secret on purpose, for a while. It is neither redacted nor stored, but its deletion is."""
        send = self._courier.telegram.send_picture
        message = await self._at_once(chat, lambda: send(chat, png, split(render(caption))[0]))
        self.delete(chat, message=message, after=seconds)
        if earlier := self._letters.message(tag):
            self.delete(chat, message=earlier)
        self._letters.remember(tag, message)

    def answer_tap(self, tap: str, text: str) -> None:
        async def answer() -> None:
            with contextlib.suppress(PlainError, FloodError):
                await self._courier.telegram.answer_tap(tap, text)

        self._tasks.create_task(answer())

    # Progress: only the latest glimpse under each tag is shown, and only if there is room.

    def show_typing(self, chat: Chat, tag: str) -> None:
        self._glimpse(chat, tag, lambda _: self._courier.typing(chat))

    def show_status(self, chat: Chat, tag: str, text: str, buttons: Buttons = ()) -> None:
        async def show(lane: Lane) -> None:
            for part in (await self._courier.prepare(text))[-1:]:
                await lane.take_turn()
                await self._courier.put(chat, part, tag, buttons)

        if not chat.is_account:
            self._glimpse(chat, tag, show)

    def show_draft(self, chat: Chat, tag: str, number: int, text: str) -> None:
        """Where drafts are refused, a message stands in for one until its tag is deleted."""

        async def show(lane: Lane) -> None:
            for part in (await self._courier.prepare(text, unfinished=True))[-1:]:
                await lane.take_turn()
                try:
                    if lane.takes_drafts:
                        await self._courier.telegram.draft(chat, number, part)
                except RejectedError:
                    lane.takes_drafts = False
                if not lane.takes_drafts:
                    await self._courier.put(chat, part, tag)

        if not chat.is_account:
            self._glimpse(chat, tag, show)

    def withdraw(self, chat: Chat, tag: str) -> None:
        if lane := self._lanes.get(chat.id):
            lane.glimpses.pop(tag, None)

    async def _at_once(self, chat: Chat, call: Callable[[], Awaitable[Any]]) -> Any:
        await (lane := self._lane(chat.id)).take_turn()
        try:
            return await call()
        except FloodError as flood:
            lane.flooded_until = time.monotonic() + flood.seconds
            raise UnreachableError(f"Telegram asked for a pause. Try again in {flood.seconds} s.") from flood

    def _glimpse(self, chat: Chat, tag: str, show: Callable[[Lane], Awaitable[None]]) -> None:
        if chat.is_guest:
            return
        lane = self._lane(chat.id)
        lane.glimpses[tag] = lambda: show(lane)
        lane.wake()

    def _post(self, chat: Chat, letter: Letter, after: float = 0, file: bytes | None = None) -> None:
        if chat.is_account and (letter.tag or not letter.text):
            return  # an account only speaks: it edits and deletes nothing, and its courier leaves buttons out
        self._letters.add(chat, letter, after, file)
        self._lane(chat.id).wake()

    def _lane(self, chat: int) -> Lane:
        if chat not in self._lanes:
            self._lanes[chat] = Lane(chat, self._letters, self._courier, self._shared, self._audit)
            self._opened.put_nowait(chat)
        return self._lanes[chat]

    async def _keep(self, chat: int) -> None:
        await self._lanes[chat].run()
        del self._lanes[chat]
