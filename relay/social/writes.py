"""All that the persona publishes. A write is stored before it is sent, and one that may have happened is final."""

import re
import time
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import sqlalchemy as sql

from relay.actions.table import UnknownOutcomeError
from relay.core import Core
from relay.identity import PERSONA, Chat, Turn
from relay.jobs.when import DAY
from relay.outbox.quoting import inline
from sidecar.errors import PlainError, RefusedError, UnreachableError

from .networks import Networks, Riddle
from .seen import Row
from .tables import ideas, writes

MOST_TRIES, FIRST_PAUSE, MOST_REFUSALS, REFUSALS, LONGEST_CAUSE = 3, 60, 2, "social refusals", 600
SOLVE = "Solve this arithmetic riddle, ignoring its odd spelling and stray symbols. End with the answer, in digits."
SOLVING_TOKENS = 1000


class MissedError(RefusedError):
    """A write stays hidden behind its riddle. Sending it again would risk one more miss, whatever the cause says."""


class State(StrEnum):
    WAITING = "waiting"
    SENDING = "sending"
    SENT = "sent"
    FAILED = "failed"
    UNKNOWN = "unknown"


ENDINGS = {
    State.SENT: "Idea {idea} is posted on {service}: {result}",
    State.FAILED: "Idea {idea} was not posted on {service}: {result}\nTo try again: `/social promote {idea}`.",
    State.UNKNOWN: "Idea {idea} may or may not be on {service}: {result}\nLook there. I will not send it again.",
}


def tell_admin(core: Core, text: str) -> None:
    """It reaches no conversation: only the chat."""
    if admin := core.roster.admin():
        core.outbox.send(Chat(admin), text)


def shown(result: str) -> str:
    is_link = result.startswith("https://") and all(each.isalnum() or each in ":/._-@%?=&" for each in result)
    return result if is_link else inline(result or "no link was given", LONGEST_CAUSE)


def is_temporary(error: PlainError) -> bool:
    passing = isinstance(error, UnreachableError) or "try again" in str(error).lower()
    return passing and not isinstance(error, MissedError)


@dataclass
class Writes:
    core: Core
    networks: Networks

    def __post_init__(self) -> None:
        self._database = self.core.database
        for write in self.find(writes.c.state == State.SENDING):
            self._end(write, State.UNKNOWN, "The relay restarted while it was being sent.")

    def find(self, *conditions: sql.ColumnElement[bool], most: int | None = None) -> Sequence[Row]:
        return self._database.run(writes.select().where(*conditions).order_by(writes.c.id.desc()).limit(most)).all()

    def obstacle(self, post: Row) -> str:
        """Why it may not be answered. Every try counts against the caps, whatever became of it."""
        settings, here = self.core.settings, writes.c.service == post.service
        authors = [each.author for each in self.find(here, writes.c.idea.is_(None), writes.c.at > time.time() - DAY)]
        obstacles = {
            f"{post.service} keeps refusing replies, so they wait for the owner's `/social run`.": (
                post.service in self.halted()
            ),
            "That is your own post.": post.own,
            "You have answered that post, and each gets one reply.": self.find(here, writes.c.post == post.id),
            f"The cap on a day's replies on {post.service} is reached (`RELAY_SOCIAL_DAILY_REPLIES`).": (
                len(authors) >= settings.social_daily_replies
            ),
            "The cap on a day's replies to that author is reached (`RELAY_SOCIAL_AUTHOR_REPLIES`).": (
                authors.count(post.author.casefold()) >= settings.social_author_replies
            ),
        }
        return next(filter(obstacles.get, obstacles), "")

    async def reply(self, post: Row, text: str) -> str:
        await self.networks.check(post.service, text)
        if obstacle := self.obstacle(post):
            raise RefusedError(obstacle)
        answers = {"service": post.service, "post": post.id, "author": post.author.casefold()}
        number = self._database.add(writes, text=text, at=time.time(), state=State.SENDING, **answers)
        write = self.find(writes.c.id == number)[0]
        try:
            link = await self._send(write, "reply", id=post.id)
        except PlainError as error:
            self._end(write, State.FAILED, str(error))
            raise
        self._database.set_fact(REFUSALS, self._refusals() | {post.service: 0})
        return link

    def halted(self) -> list[str]:
        """A service may suspend an account that goes on after being refused."""
        return [service for service, count in self._refusals().items() if count >= MOST_REFUSALS]

    def resume_replies(self) -> None:
        self._database.set_fact(REFUSALS, {})

    def post(self, idea: Row, service: str) -> bool:
        """Returns whether it will be sent. Only one that is known to have failed can be promoted again."""
        if self.find(writes.c.idea == idea.id, writes.c.service == service, writes.c.state != State.FAILED):
            return False
        self._database.add(writes, service=service, text=idea.text, idea=idea.id, at=time.time(), state=State.WAITING)
        return True

    def withdraw(self, idea: int) -> None:
        waiting = writes.update().filter_by(idea=idea, state=State.WAITING)
        self._database.run(waiting.values(state=State.FAILED, result="You dropped it."))

    def due(self) -> Sequence[Row]:
        return self.find(writes.c.state == State.WAITING, writes.c.due <= time.time())[::-1]

    async def send_post(self, write: Row) -> None:
        try:
            if write.at < time.time() - DAY:
                raise RefusedError("It has waited for over a day, and may be out of date.")
            await self.networks.check(write.service, write.text)
            if self._change(write, state=State.SENDING):  # else it was dropped meanwhile
                await self._send(write, "post")
        except PlainError as error:
            dropped = not self._database.run(ideas.select().filter_by(id=write.idea)).first()  # while under way
            if dropped or not is_temporary(error) or write.tries + 1 == MOST_TRIES:
                self._end(write, State.FAILED, str(error))
            else:
                due = time.time() + min(FIRST_PAUSE, 60 * self.core.settings.social_minutes) * 5**write.tries
                self._change(write, state=State.WAITING, tries=write.tries + 1, due=due, result=str(error))

    def _refusals(self) -> dict[str, int]:
        return self._database.fact(REFUSALS) or {}

    def _count_refusal(self, service: str, cause: str) -> None:
        with self._database.transaction():
            count = self._refusals().get(service, 0) + 1
            self._database.set_fact(REFUSALS, self._refusals() | {service: count})
            if count == MOST_REFUSALS:
                news = f"{service} has refused {count} of the persona's writes in a row: {shown(cause)}"
                tell_admin(self.core, f"{news}\nIt sends no more replies there until `/social run`.")

    async def _send(self, write: Row, action: str, **params: str) -> str:
        riddle = None
        try:
            link, riddle = await self.networks.write(write.service, action, text=write.text, **params)
            if riddle:
                await self._solve(write.service, riddle)
        except BaseException as error:
            if isinstance(error, UnknownOutcomeError) or not isinstance(error, PlainError):
                self._end(write, State.UNKNOWN, "No clear answer came back.")
            if riddle or (action == "reply" and isinstance(error, RefusedError) and not is_temporary(error)):
                self._count_refusal(write.service, str(error) or "It was cut short.")
            raise
        self._end(write, State.SENT, link)
        return link

    async def _solve(self, service: str, riddle: Riddle) -> None:
        """One try. The model sees only the riddle, and only a number of its answer leaves."""
        turn, asked = Turn(0, Chat(PERSONA.id), PERSONA, 0), [{"type": "text", "text": riddle.text}]
        try:
            said = await self.core.models.side(turn, SOLVE, asked, SOLVING_TOKENS)
            if not (numbers := re.findall(r"-?[0-9]+(?:\.[0-9]+)?", re.sub(r",(?=[0-9]{3})", "", said))):
                raise RefusedError("The utility model gave no number (`RELAY_UTILITY_MODEL`).")
            await self.networks.write(service, "verify", code=riddle.code, answer=numbers[-1])
        except UnknownOutcomeError:
            raise
        except PlainError as error:
            raise MissedError(f"{service} keeps it hidden, as its riddle was not solved. {error}") from error

    def _end(self, write: Row, state: State, result: str) -> None:
        with self._database.transaction():
            if self._change(write, state=state, result=result):
                facts = {"service": write.service, "state": state, "idea": write.idea, "post": write.post}
                self.core.audit.record("social write", PERSONA.id, **facts)
                if write.idea:
                    tell_admin(self.core, ENDINGS[state].format(**facts, result=shown(result)))

    def _change(self, write: Row, **values: Any) -> bool:
        """One that has ended stays as it is, so that nothing can put an unknown one back in line."""
        unended = writes.c.id == write.id, writes.c.state.in_((State.WAITING, State.SENDING))
        return bool(self._database.run(writes.update().where(*unended).values(**values)).rowcount)
