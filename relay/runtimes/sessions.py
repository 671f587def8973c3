"""Each conversation's running agent, and the id by which it is found again once that has stopped."""

import asyncio
from dataclasses import dataclass

import sqlalchemy as sql

from agent_runner.environment import JOBS, PROXY, RUNTIME_STATE, WORKSPACE
from relay.agent.transcript import conversations
from relay.core import Core
from relay.identity import Turn
from relay.outbox.quoting import inline
from relay.state.database import metadata
from sidecar.errors import RefusedError, UnreachableError
from sidecar.tiers import Tier

from .acp import Agent
from .choice import Choice

START_SECONDS, MOST_WARM = 120, 2  # each takes about 150 MiB of its sandbox's memory
HOST = "relay"
LEFTOVERS = f"find {RUNTIME_STATE}/job* {JOBS}/*.before -maxdepth 0 -mtime +7 -exec rm -rf {{}} +"

handles = sql.Table(
    "runtime_sessions",
    metadata,
    sql.Column("conversation", sql.Integer, primary_key=True),
    sql.Column("runtime", sql.Text, nullable=False),
    sql.Column("session", sql.Text, nullable=False),
    sql.Column("seen", sql.Integer, nullable=False),  # the last entry of our transcript that it knows of
)
SEEN = handles.update().where(handles.c.conversation == sql.bindparam("of"))


@dataclass
class Session:
    agent: Agent
    choice: Choice
    workspace: str
    lost: bool  # there was an earlier one, and the runtime no longer has it
    seen: int
    briefing: str = ""  # the last that it was given
    busy: bool = True


class Sessions:
    def __init__(self, core: Core) -> None:
        self._core = core
        self._warm: dict[str, tuple[int, Session]] = {}  # by their state's folder, least recently used first

    async def obtain(self, turn: Turn, choice: Choice) -> Session:
        place = self._place(turn)
        conversation, session = self._warm.pop(place, (0, None))
        if not (
            session and session.agent.program.alive and (conversation, session.choice) == (turn.conversation, choice)
        ):
            if session:
                session.agent.program.close()
            self._make_room(turn.person.workspace)
            session = await self._start(turn, choice)
        self._warm[place], session.busy = (turn.conversation, session), True
        return session

    async def erase(self, turn: Turn) -> None:
        """What the runtime has stored of this chat or job, and what jobs that were cut short have left."""
        _, session = self._warm.pop(self._place(turn), (0, None))
        if session:
            session.agent.program.close()
        command, tier = f"{LEFTOVERS} 2>&-; rm -rf {state_of(turn)}", Tier.WRITE_LOCAL
        tier = turn.person.tier if turn.person.tier.covers(tier) else tier  # it may have been lowered since
        if (result := await self._core.sandboxes.call(turn, "bash", {"command": command}, tier=tier)).code != 0:
            raise RefusedError(f"The runtime's own record could not be erased: {inline(result.text)}")

    def has_any(self, turn: Turn) -> bool:
        here = sql.select(conversations.c.id).filter_by(chat=turn.chat.id, topic=turn.chat.topic)
        return bool(self._core.database.run(handles.select().where(handles.c.conversation.in_(here))).first())

    def has_seen(self, turn: Turn, entry: int) -> None:
        if warm := self._warm.get(self._place(turn)):
            warm[1].seen = entry
        self._core.database.run(SEEN, of=turn.conversation, seen=entry)

    async def _start(self, turn: Turn, choice: Choice) -> Session:
        core, target, base = self._core, choice.target, f"{PROXY}/{HOST}/{turn.conversation}"
        stored = core.database.run(
            handles.select().filter_by(conversation=turn.conversation, runtime=choice.name)
        ).first()
        if not stored:
            await self.erase(turn)
        told = {
            "model_url": f"{base}/v1",
            "bridge_url": f"{base}/mcp",
            "model": target.model,
            "format": target.format,
            "context_tokens": str(target.listing.context_tokens),
            "login": choice.login,
            "state": state_of(turn),
        }
        variables = {f"RELAY_{name.upper()}": value for name, value in told.items()}
        variables |= {name: _filled(value, told) for name, value in choice.runtime.env.items()}
        command = [_filled(each, told) for each in choice.runtime.command]
        agent = Agent(await core.sandboxes.start(turn, choice.name, command, variables))
        try:
            async with asyncio.timeout(START_SECONDS):
                found = await agent.open(stored.session if stored else "", turn.folder or WORKSPACE, told["bridge_url"])
        except BaseException as error:
            agent.program.close()
            if isinstance(error, TimeoutError):
                raise UnreachableError(f"{choice.name} did not start in {START_SECONDS} s.") from error
            raise
        seen = stored.seen if stored and found else 0
        core.database.put(
            handles, conversation=turn.conversation, runtime=choice.name, session=agent.session, seen=seen
        )
        return Session(agent, choice, turn.person.workspace, bool(stored) and not found, seen)

    def _make_room(self, workspace: str) -> None:
        self._warm = {place: each for place, each in self._warm.items() if each[1].agent.program.alive}
        idle = [each for _, each in self._warm.values() if each.workspace == workspace and not each.busy]
        for session in idle[: max(0, len(idle) - MOST_WARM + 1)]:
            session.agent.program.close()

    def _place(self, turn: Turn) -> str:
        return f"{turn.person.workspace} {state_of(turn)}"


def state_of(turn: Turn) -> str:
    """A group's id may change, but its workspace is its own."""
    name = f"job{turn.job}" if turn.job else f"chat{max(turn.chat.id, 0)}-{turn.chat.topic}"
    return f"{'/tmp' if turn.only_looks else WORKSPACE}/{RUNTIME_STATE}/{name}"


def _filled(text: str, told: dict[str, str]) -> str:
    for name, value in told.items():
        text = text.replace(f"{{{name}}}", value)
    return text
