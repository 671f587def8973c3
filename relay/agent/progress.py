"""What a chat shows while a turn runs: typing, then the reply as it grows, and one status message for tools."""

import asyncio
import contextlib
import itertools
from collections.abc import Callable, Iterator

from relay.identity import Chat, Turn
from relay.model.reply import Reply
from relay.outbox.outbox import Outbox
from relay.outbox.quoting import inline

from .silence import spoken_so_far

TICK = 0.4
FIRST_GLIMPSE, TYPING_EVERY, DRAFT_LASTS = 3, 10, 50  # in ticks: a quick turn shows nothing but its answer
MOST_LINES = 8


def clear(outbox: Outbox, chat: Chat, turn: int) -> None:
    for kind in ("draft", "status"):
        outbox.delete(chat, f"{kind}:{turn}")


class Progress:
    def __init__(self, outbox: Outbox, turn: Turn, keep: Callable[[str, bool], None]) -> None:
        self.screened = False  # nothing of a reply is shown before that
        self._outbox, self._turn, self._keep = outbox, turn, keep
        self._reply: Reply | None = None
        self._lines: list[str] = []
        self._shown: dict[str, str] = {}

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        ticking = asyncio.create_task(self._tick())
        try:
            yield
        finally:
            ticking.cancel()
            self._outbox.withdraw(self._turn.chat, self._tag("typing"))

    def watch(self, reply: Reply) -> None:
        self._reply = reply

    def tool_started(self, name: str, target: str) -> None:
        self._lines.append(f"⏳ {inline(f'{name} {target}', 100)}")

    def tool_ended(self, failed: bool) -> None:
        self._lines[-1] = ("✗" if failed else "✓") + self._lines[-1][1:]

    def said(self, words: str, last: bool) -> None:
        self._keep(words, last)
        self.clear(status=last)

    def clear(self, status: bool = True) -> None:
        self._reply = None
        self._remove("draft")
        if status:
            self._remove("status")

    async def _tick(self) -> None:
        chat = self._turn.chat
        for tick in itertools.count(1):
            await asyncio.sleep(TICK)
            if tick % TYPING_EVERY == 1 and not self._turn.asking.locked():
                self._outbox.show_typing(chat, self._tag("typing"))
            if tick < FIRST_GLIMPSE or not self.screened:
                continue
            if self._turn.switches["verbose"] == "on" and self._changed("status", "\n".join(self._lines[-MOST_LINES:])):
                self._outbox.show_status(chat, self._tag("status"), self._shown["status"])
            if self._reply and self._changed("draft", spoken_so_far(self._reply.text), again=tick % DRAFT_LASTS == 0):
                self._outbox.show_draft(chat, self._tag("draft"), self._turn.id, self._shown["draft"])

    def _changed(self, kind: str, text: str, again: bool = False) -> bool:
        if changed := bool(text) and (again or text != self._shown.get(kind)):
            self._shown[kind] = text
        return changed

    def _remove(self, kind: str) -> None:
        if self._shown.pop(kind, None):
            self._outbox.delete(self._turn.chat, self._tag(kind))

    def _tag(self, kind: str) -> str:
        return f"{kind}:{self._turn.id}"
