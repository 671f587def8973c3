"""A job as the loop's audience. One in the background shows a live card; a task's shows nothing until it ends."""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable, Iterator

from relay.model.reply import Reply
from relay.outbox.outbox import Outbox
from relay.outbox.quoting import block, inline
from sidecar.errors import PlainError

from .runs import Run, State

REFRESH_SECONDS, MOST_LINES = 3, 5
SIGNS = {State.DONE: "✅", State.SKIPPED: "✅", State.FAILED: "❌", State.CANCELLED: "🚫"}


class Card:
    def __init__(self, outbox: Outbox, run: Run, finish: Callable[[str], None] = lambda words: None) -> None:
        self.tail: Callable[[], Awaitable[str]] | None = None  # reads a command's latest output
        self._outbox, self._run, self._finish = outbox, run, finish
        self._tag, self._buttons = f"job:{run.id}", [[("Cancel", f"/background cancel {run.id}")]]
        self._lines: list[str] = []

    def post(self) -> None:
        """As the job is stored, and again as it ends."""
        if not (run := self._run).task:
            self._outbox.withdraw(run.work.chat, self._tag)
            self._outbox.send(run.work.chat, self._heading(), self._tag, () if run.ended_at else self._buttons)

    @contextlib.contextmanager
    def live(self) -> Iterator[None]:
        refreshing = asyncio.create_task(self._refresh())
        try:
            yield
        finally:
            refreshing.cancel()

    def watch(self, reply: Reply) -> None:
        """A job's words are not streamed."""

    def tool_started(self, name: str, target: str) -> None:
        self._lines.append(inline(f"{name} {target}", 100))

    def tool_ended(self, failed: bool) -> None:
        self._lines[-1] = f"{'✗' if failed else '✓'} {self._lines[-1]}"

    def said(self, words: str, last: bool) -> None:
        if last:
            self._finish(words)

    async def _refresh(self) -> None:
        run, shown = self._run, self._heading()
        while not run.task:
            await asyncio.sleep(REFRESH_SECONDS)
            lines = self._lines[-MOST_LINES:]
            with contextlib.suppress(PlainError):
                if self.tail and (output := (await self.tail()).splitlines()[-MOST_LINES:]):
                    lines = [block("\n".join(line[:200] for line in output))]
            if (text := "\n".join([self._heading(), *lines])) != shown and not run.ended_at:
                self._outbox.show_status(run.work.chat, self._tag, shown := text, self._buttons)

    def _heading(self) -> str:
        run = self._run
        minutes = int((run.ended_at or time.time()) - run.due) // 60
        state = f"{run.state if run.ended_at else 'running'}{f', {minutes} min' * bool(minutes)}"
        return f"{SIGNS.get(run.state, '⏳')} **{run.name}** ({state}): {run.work.title}"
