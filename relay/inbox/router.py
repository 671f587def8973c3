"""Takes each stored message to its command, its card or its conversation's queue. It never waits for a turn."""

import difflib
import logging
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace

from relay.commands import Ask, Command, Menu, Request
from relay.core import Core
from relay.identity import Chat, Person
from relay.people.second_factor import looks_like_code
from relay.screening.rate_limits import RateLimits
from relay.workers import Workers
from sidecar.errors import PlainError, RefusedError

from .message import Kind, Message
from .store import Inbox, State

log = logging.getLogger(__name__)

GATED_SECONDS = 900
NEEDS_CODE = "Send the six digits from your authenticator app, in our private chat."
HELD_A_SECRET = (
    "That message held a secret, so I am deleting it, and the model did not see it. Telegram did, so "
    "consider replacing the secret. To let me use one, run `relayctl vault add HOST` on the host."
)
SECRET_STAYS = "That message held a secret, so the model did not see it. Delete it, and consider replacing the secret."
AS_AN_ACCOUNT = ("new", "stop")  # the only commands in user mode: the agent can write in an account's chats
HALTED = "The admin has shut me down. `relayctl resume` on the host lifts that."
PAUSED = "I am paused. Your message will run when the admin sends /resume."
CUT_OFF = "A restart cut /{} short. It may have done part of its work, so I have not run it again."
OUR_FAULT = "Something went wrong on my side, and that message was not handled. The relay's log has the cause."


@dataclass
class Router:
    core: Core
    inbox: Inbox
    limits: RateLimits
    commands: Sequence[Command]
    start_turn: Callable[[Chat], None]
    plugins_commands: Callable[[Person], Sequence[Command]]
    inline_query: Callable[[Person, Message], None]

    def __post_init__(self) -> None:
        self.wake = Workers(self.core.tasks, self._step).wake
        self.core.second_factor.on_verified = self._release
        self._by_name = {command.name: command for command in self.commands}

    def resume(self) -> None:
        for message in self.inbox.find(State.APART):
            self._finish(message, CUT_OFF.format(message.command()[0]))
        for message in self.inbox.find(State.NEW):
            self.wake(message.sender)

    def expire_gated(self) -> None:
        """What a thief typed must not run when the owner next verifies."""
        for message in self.inbox.find(State.GATED, older_than=GATED_SECONDS):
            self._finish(message, "No code came in time, so your message did not run. Verify, then send it again.")

    def _release(self, sender: int) -> None:
        self.expire_gated()
        for message in self.inbox.find(State.GATED, sender=sender):
            self.inbox.move(message, State.NEW)

    async def _step(self, sender: int) -> bool:
        if not (message := self.inbox.next_new(sender)):
            return False
        await self._guarded(message, self._route(message))
        return True

    async def _guarded(self, message: Message, work: Awaitable[None]) -> None:
        try:
            await work
        except PlainError as error:
            self._finish(message, str(error))
        except Exception:  # one message must not stop the rest
            log.exception("Message %s failed.", message.id)
            self._finish(message, OUR_FAULT)

    async def _route(self, message: Message) -> None:
        if not (person := self.core.access.person(message.sender, message.chat, message.is_commanding)):
            self.core.audit.record("stranger refused", message.sender)
            return self._finish(message)
        if message.kind == Kind.INLINE:
            return await self._inline(message, person)
        self._acknowledge(message)
        if self.core.switches.of(message.chat.id).get("halted"):
            raise RefusedError(HALTED)
        if message.kind in (Kind.SECRET, Kind.UNREADABLE):
            return self._refuse(message, person)
        if message.name and message.name != self.core.roster.name(message.sender):
            self.core.roster.note(message.sender, name=message.name)
        if looks_like_code(message.text) and await self.core.second_factor.expects_code(person, message.sender):
            message = replace(message, text=f"/auth verify {message.text}")
        command = self._command(message, person)
        if command and message.chat.is_account and command.name not in AS_AN_ACCOUNT:
            raise RefusedError(f"/{command.name} works only in the bot's chat. Here there are /new and /stop.")
        checks_a_code = command and command.name == "approve" and looks_like_code("".join(message.text.split()[2:]))
        if (
            (not command or command.needs_verification)
            and not checks_a_code
            and await self.core.second_factor.is_due(person, message.sender)
        ):
            return self._gate(message)
        if command:
            return await self._run(command, message, person)
        with self.core.database.transaction():
            if message.kind == Kind.TAP:
                self._finish(message, self.core.cards.tap(person, message.text))
            else:
                self._queue(message, person)
        return None

    async def _inline(self, message: Message, person: Person) -> None:
        self._finish(message)
        halted = self.core.switches.of(message.chat.id).get("halted")
        if not halted and not await self.core.second_factor.is_due(person, message.sender):
            self.inline_query(person, message)

    def _is_over_limit(self, message: Message, person: Person) -> bool:
        if (refusal := self.limits.count(person, message.date or int(time.time()))) is not None:
            self.core.audit.record("verdict", person.id, verdict="block", by="rate limit", turn=message.id)
            self._finish(message, refusal)
        return refusal is not None

    def _queue(self, message: Message, person: Person) -> None:
        if self._is_over_limit(message, person):
            return
        self.inbox.move(message, State.QUEUED)
        self.start_turn(message.chat)
        if self.core.switches.of(message.chat.id)["work"] == "paused":
            self.core.outbox.tell(message.chat, PAUSED)

    def _acknowledge(self, message: Message) -> None:
        """A guest's question and a tap on a choice must be answered soon, whatever becomes of them."""
        if message.chat.is_guest:
            self.core.outbox.greet_guest(message.chat, message.query)
        elif message.query and message.kind == Kind.TEXT:
            self.core.outbox.answer_tap(message.query, message.quote)

    def _command(self, message: Message, person: Person) -> Command | None:
        name, rest = message.command()
        if not name or name in self._by_name:
            return self._by_name.get(name)
        if theirs := next((each for each in self.plugins_commands(person) if each.name == name), None):
            return theirs
        if message.chat.is_group and "@" not in message.text.split()[0]:  # probably another bot's
            raise RefusedError("")
        meant = difflib.get_close_matches(name, self._by_name, 1, 0.7)
        if rest and not meant:  # "/tmp is full"
            return None
        raise RefusedError(f"There is no /{name}. " + (f"Did you mean /{meant[0]}?" if meant else "See /help."))

    async def _run(self, command: Command, message: Message, person: Person) -> None:
        if command.admin_only and not person.admin:
            raise RefusedError(f"Only the admin can use /{command.name}.")
        if message.chat.is_group and not command.in_groups:
            raise RefusedError(f"/{command.name} is personal. Send it to me in private.")
        if not command.apart:
            await self._carry_out(command, message, person)
        elif not self._is_over_limit(message, person):
            self.inbox.move(message, State.APART)
            self.core.tasks.create_task(self._guarded(message, self._carry_out(command, message, person)))

    async def _carry_out(self, command: Command, message: Message, person: Person) -> None:
        with self.core.database.transaction():
            reply = command.run(Request(person, message.sender, message.chat, message.command()[1], message.number))
            if isinstance(reply, Ask):
                self.inbox.rewrite(message := replace(message, kind=Kind.TEXT, text=reply.text))
                return self._queue(message, person)
            if isinstance(reply, str | Menu):
                return self._finish(message, reply)
        return self._finish(message, await reply)

    def _refuse(self, message: Message, person: Person) -> None:
        with self.core.database.transaction():
            self.core.audit.record("verdict", person.id, verdict="block", by="fast path", reason=message.kind)
            if message.kind == Kind.SECRET and not message.chat.is_guest:
                self.core.outbox.delete(message.chat, message=message.number)
            about_a_secret = SECRET_STAYS if message.chat.is_account else HELD_A_SECRET
            self._finish(message, about_a_secret if message.kind == Kind.SECRET else message.text)

    def _gate(self, message: Message) -> None:
        """A tap does not wait: its notice could no longer be shown."""
        with self.core.database.transaction():
            if message.kind == Kind.TAP:
                self._finish(message)
                self.core.outbox.tell(message.chat, f"{NEEDS_CODE} Then tap again.")
            else:
                self.inbox.move(message, State.GATED)
                chat = Chat(message.sender) if message.chat.is_account else message.chat
                self.core.outbox.tell(chat, f"{NEEDS_CODE} Your message will run after that.")

    def _finish(self, message: Message, reply: str | Menu = "") -> None:
        with self.core.database.transaction():
            self.inbox.move(message, State.DONE)
            answers_a_card = message.kind == Kind.TAP and not message.command()[0]
            if message.kind == Kind.TAP:
                self.core.outbox.answer_tap(message.query, str(reply) if answers_a_card else "")
            if isinstance(reply, Menu):
                post = self.core.outbox.tell if reply.own else self.core.outbox.send
                post(message.chat, reply.text, buttons=reply.buttons)
            elif reply and not answers_a_card:
                self.core.outbox.tell(message.chat, reply)
