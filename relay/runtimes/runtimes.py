"""Runs a turn through an outside runtime, and answers what that asks of the relay meanwhile."""

import asyncio
import contextlib
from collections.abc import Iterator
from functools import partial
from typing import Any

import aiohttp
from aiohttp import web

from relay.agent.loop import Audience, Engine, Loop
from relay.agent.transcript import Transcript
from relay.gate.route import Outgoing
from relay.identity import Turn
from relay.sandbox.undo import Undo
from relay.settings.runtimes import OWN_LOOP
from sidecar.errors import PlainError, RefusedError
from sidecar.tiers import Tier

from . import wording
from .bridge import Bridge
from .choice import Choice, choose, name_for
from .hearing import Hearing
from .lease import Lease
from .model_calls import ModelCalls
from .sessions import HOST, Sessions

LOST = "{name} no longer had this conversation, so it starts afresh from my own record of it."


class Runtimes:
    def __init__(self, loop: Loop, undo: Undo, model_socket: aiohttp.ClientSession) -> None:
        self._core, self._loop, self._sessions = loop.core, loop, Sessions(loop.core)
        self.bridge, self._model_calls = Bridge(loop.calls), ModelCalls(loop.core, model_socket, undo)
        self._leases: dict[tuple[str, str], Lease] = {}  # by sandbox and conversation
        self._core.gate.own_hosts[HOST] = self._serve

    def engine_for(self, turn: Turn) -> Engine | None:
        """A runtime brings a shell, so whoever may not have one gets our own loop."""
        name = turn.profile.runtime if turn.job else name_for(self._core, turn.chat, turn.profile)
        return partial(self._run, name) if name not in ("", OWN_LOOP) and self.may_use(turn) else None

    def may_use(self, turn: Turn) -> bool:
        return turn.person.tier.covers(Tier.WRITE_LOCAL) and self._loop.calls.toolbox.is_switched_on(turn, "bash")

    async def erase(self, turn: Turn) -> None:
        if self._sessions.has_any(turn):
            with self._core.sandboxes.lent_to(turn):
                await self._sessions.erase(turn)

    async def _run(self, name: str, turn: Turn, transcript: Transcript, audience: Audience) -> None:
        core, hearing = self._core, Hearing(self._core, turn, transcript, audience)
        briefing, choice = await self._loop.briefing.system(turn), await choose(self._core, turn, name)
        async with core.sandboxes.visit(turn, long=bool(turn.job)):
            with self._leased(turn, choice) as lease:
                reason = await self._prompt(lease, briefing, transcript, hearing)
        with core.database.transaction():
            hearing.end(reason)
            self._sessions.has_seen(turn, transcript.entries[-1].id)
        if turn.job:
            with contextlib.suppress(PlainError):
                await self._sessions.erase(turn)

    async def _prompt(self, lease: Lease, briefing: str, transcript: Transcript, hearing: Hearing) -> str:
        turn, minutes = lease.turn, self._core.settings.job_minutes
        session = await self._sessions.obtain(turn, lease.choice)
        if session.lost:
            self._core.outbox.tell(turn.chat, LOST.format(name=lease.choice.name))
        blocks = wording.prompt(session, briefing, transcript, turn.resumed)
        session.briefing, session.lost, session.seen = briefing, False, transcript.entries[-1].id
        working = asyncio.ensure_future(session.agent.prompt(blocks, hearing.update))
        try:
            either: list[asyncio.Future[Any]] = [working, lease.broken]
            seconds = 60 * minutes
            while seconds > 0 and not any(each.done() for each in either):
                await asyncio.wait(either, timeout=1, return_when=asyncio.FIRST_COMPLETED)
                seconds -= not turn.asking.locked()
            if lease.broken.done():
                raise lease.broken.result()
            if not working.done():
                raise RefusedError(f"{lease.choice.name} was stopped after {minutes:g} min (`RELAY_JOB_MINUTES`).")
            return working.result()
        except BaseException:
            session.agent.program.close()
            working.cancel()
            await asyncio.gather(working, return_exceptions=True)
            raise
        finally:
            session.busy = False

    @contextlib.contextmanager
    def _leased(self, turn: Turn, choice: Choice) -> Iterator[Lease]:
        lease = self._leases[key := (turn.sandbox, str(turn.conversation))] = Lease(turn, choice)
        try:
            yield lease
        finally:
            if self._leases.get(key) is lease:
                del self._leases[key]
            for request in lease.requests:
                request.cancel()

    async def _serve(self, sandbox: str, outgoing: Outgoing, request: web.BaseRequest) -> web.StreamResponse:
        """The path only tells a sandbox's conversations apart. Who is asking is known from the pipe."""
        conversation, _, path = outgoing.url.raw_path[1:].partition("/")
        if not (lease := self._leases.get((sandbox, conversation))):
            raise RefusedError("No runtime's turn is running in this conversation. Send a message.")
        task = asyncio.current_task()
        assert task
        lease.requests.add(task)
        try:
            if path == "mcp":
                return await self.bridge.answer(lease.turn, outgoing)
            return await self._model_calls.forward(lease, path.removeprefix("v1/"), outgoing, request)
        finally:
            lease.requests.discard(task)
