"""One chat's traffic, topics included, one call at a time.

Letters are stored, go in order and are retried until Telegram takes or rejects them. The Bot API has no
idempotency key, so a send that ends unknown is sent again: twice beats never. Glimpses of progress are
kept in memory, go only when no letter waits and there is room to spare, and are dropped on any trouble.
"""

import asyncio
import contextlib
import logging
import time
from collections.abc import Awaitable, Callable

from relay.state.audit import HOST, Audit
from relay.telegram.client import ConflictError, FloodError, MovedError, RejectedError
from sidecar.errors import PlainError, RefusedError, UnreachableError

from .courier import Courier
from .letters import Letter, Letters, Queued
from .pace import Bucket

log = logging.getLogger(__name__)

BURST, PER_SECOND, PER_SECOND_IN_GROUPS = 3, 1, 1 / 3
SPARE_IN_CHAT, SPARE_IN_ALL = 2, 20  # what must be left before progress may spend any
FIRST_PAUSE, LONGEST_PAUSE, LOOK_AGAIN, LINGER = 0.5, 8, 0.2, 10
GUEST_LENGTH, GUEST_CUT = 2000, "\n\n[Cut: a guest gets one message. Ask me in private for all of it.]"
TROUBLE = (UnreachableError, RefusedError, ConflictError)


class Lane:
    def __init__(self, chat: int, letters: Letters, courier: Courier, shared: Bucket, audit: Audit) -> None:
        self.glimpses: dict[str, Callable[[], Awaitable[None]]] = {}
        self.takes_drafts, self.flooded_until = chat > 0, 0.0
        self._trying_since: float | None = None  # to send one message
        self._chat, self._letters, self._courier, self._audit = chat, letters, courier, audit
        self._own, self._shared = Bucket(BURST, PER_SECOND if chat > 0 else PER_SECOND_IN_GROUPS), shared
        self._woken, self._pause = asyncio.Event(), FIRST_PAUSE

    def wake(self) -> None:
        self._woken.set()

    def overdue(self) -> float:
        """For how many seconds nothing has gone, though a letter is due and Telegram has asked for no pause."""
        return 0 if self._trying_since is None else time.monotonic() - max(self._trying_since, self.flooded_until)

    async def take_turn(self) -> None:
        if (wait := self.flooded_until - time.monotonic()) > 0:
            await asyncio.sleep(wait)
        await self._own.take()
        await self._shared.take()

    async def run(self) -> None:
        """Returns once there has been nothing to do for so long that the chat's bucket is full again."""
        while True:
            self._woken.clear()
            queued = self._letters.next(self._chat)
            due = queued and queued.due <= time.time()
            self._trying_since = (self._trying_since or time.monotonic()) if due else None
            try:
                if queued and due:
                    await self._deliver(queued)
                    self._pause, self._trying_since = FIRST_PAUSE, None
                elif self.glimpses and self._own.tokens >= SPARE_IN_CHAT and self._shared.tokens >= SPARE_IN_ALL:
                    with contextlib.suppress(RejectedError, *TROUBLE):
                        await self.glimpses.pop(next(iter(self.glimpses)))()
                elif queued or self.glimpses:
                    await self._rest(LOOK_AGAIN)
                elif not await self._rest(LINGER):
                    return
            except FloodError as flood:  # a call during the wait would lengthen it
                self.flooded_until = time.monotonic() + flood.seconds
                await asyncio.sleep(flood.seconds)
                self.glimpses.clear()
            except MovedError as moved:
                self._letters.readdress(self._chat, moved.chat)
            except TROUBLE:
                await asyncio.sleep(self._pause)
                self._pause = min(2 * self._pause, LONGEST_PAUSE)

    async def _rest(self, seconds: float) -> bool:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._woken.wait()
        return self._woken.is_set()

    async def _deliver(self, queued: Queued) -> None:
        letter = queued.letter
        try:
            if queued.file:
                await self.take_turn()
                await self._courier.put_file(queued.chat, letter, queued.file)
            elif letter.text:
                await self._send_parts(queued)
            else:
                await self._courier.delete(queued.chat, letter)
        except MovedError:
            raise
        except RejectedError as error:
            if letter.text:
                log.warning("A message to %s was not delivered: %s", self._chat, error)
                self._audit.record("undelivered", HOST, chat=self._chat, reason=str(error))
        except (PlainError, FloodError):
            raise
        except Exception:  # it would fail again at every start
            log.exception("A message to %s could not be sent.", self._chat)
            self._audit.record("undelivered", HOST, chat=self._chat, reason="our fault")
            if not letter.own:
                self._letters.add(
                    queued.chat, Letter("I could not send a message. The relay's log has the cause.", own=True)
                )
        self._letters.done(queued)

    async def _send_parts(self, queued: Queued) -> None:
        letter = queued.letter
        parts = letter.parts or await self._courier.prepare(letter.text, letter.own)
        if queued.chat.is_guest and len(parts) > 1:
            parts = await self._courier.prepare(parts[0]["text"][:GUEST_LENGTH] + GUEST_CUT, own=True)
        while parts:
            part, *parts = parts
            await self.take_turn()
            if parts:
                await self._courier.put(queued.chat, part, once=letter.once + len(parts))
                letter.parts, self._trying_since = parts, time.monotonic()
                self._letters.save(queued)
            else:
                await self._courier.put(queued.chat, part, letter.tag, letter.buttons, letter.once)
