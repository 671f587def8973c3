"""Commands that tell a person where they stand."""

import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from sidecar.tiers import Tier

from .agent.turns import Turns
from .commands import Command, Menu, Request
from .identity import Chat, Person, Turn
from .inbox.store import UNFINISHED, Inbox
from .jobs.jobs import Jobs
from .model.models import Models
from .policy.marks import Marks, conversation_of
from .settings import Settings

POWERS = {
    Tier.READ_ONLY: "I can read and search your workspace.",
    Tier.SOCIAL: "I can change files in your workspace, read the persona's timelines and queue posts for the admin.",
    Tier.WRITE_LOCAL: "I can change files and run commands in your workspace, and use credentials shared with you.",
    Tier.FULL_ACCESS: "I can change files and run commands in your workspace, and use your credentials.",
}
TOPICS = {
    "chat": "Write to me as you would to a person. I work in a sandbox with a folder of your own.",
    "memory": "I remember what we have said, across /new. Tell me what to keep, or to forget.",
    "tasks": "Ask in plain words, such as “remind me on Friday at 9 to call Ann”, or use these.",
    "skills": "A skill is instructions that I read when a task needs them. Plugins and MCP servers add tools.",
    "security": (
        "I never see your keys: add them on the host with `relayctl vault add HOST`. "
        "Before I change or send anything with one, a card asks you."
    ),
    "social": (
        "The persona answers on social networks, and knows nothing of your chats. "
        "Ask me to queue an idea: it is posted only when you tap on its text."
    ),
    "admin": "Sent in a group, these set that group's own value.",
    "people": f"Nobody gets in without a code or a place on the list. The tiers: {', '.join(Tier)}.",
}


@dataclass
class About:
    turns: Turns
    jobs: Jobs
    inbox: Inbox
    marks: Marks
    models: Models
    settings: Settings
    problems: Callable[[], Awaitable[list[str]]]
    others: Sequence[Command]
    of_plugins: Callable[[Person], Sequence[Command]]

    def commands(self) -> list[Command]:
        return [
            Command("/start", "Say hello.", self._start, needs_verification=False, in_groups=True),
            Command(
                "/help [TOPIC]",
                "List the commands.",
                self._help,
                needs_verification=False,
                in_menu=True,
                in_groups=True,
            ),
            Command("/me", "Show your id and tier.", self._me, in_groups=True),
            Command("/whoami", "The same.", self._me, in_groups=True),
            Command("/ping", "See that I am here.", lambda _: "Pong.", needs_verification=False, in_groups=True),
            Command(
                "/status", "Show what is running, and whether all is well.", self._status, in_menu=True, in_groups=True
            ),
            Command("/system", "Health, conversations and jobs.", self._system, "admin", admin_only=True, in_menu=True),
        ]

    def _start(self, request: Request) -> str:
        return f"Hello. {POWERS[request.person.tier]} Tell me what you need, or see /help."

    def _help(self, request: Request) -> str:
        known = (*self.others, *self.commands(), *self.of_plugins(request.person))
        mine = [each for each in known if request.person.admin or not each.admin_only]
        topics = [topic for topic in TOPICS if any(each.topic == topic for each in mine)]
        wanted = "".join(request.words[:1]).lower().removeprefix("/") or "chat"
        topic = next((each.topic for each in mine if wanted in (each.topic, each.name)), None)
        more = "More: " + ", ".join(f"`/help {each}`" for each in topics if each != topic)
        if not topic:
            return f"There is no such topic. {more}"
        lines = "\n".join(f"{each.usage}: {each.summary}" for each in mine if each.topic == topic)
        return f"{TOPICS[topic]}\n\n{lines}\n\n{more}"

    def _me(self, request: Request) -> str:
        person = request.person
        linked = f", linked to {person.id}" * (person.id != request.sender)
        tier = f"{person.tier}{', admin' * person.admin}"
        return f"Your id: `{request.sender}`{linked}\nTier: {tier}\n{POWERS[person.tier]}"

    async def _status(self, request: Request) -> str:
        chat, person = request.chat, request.person
        working = len(self.inbox.find(*UNFINISHED, chat=chat.id, topic=chat.topic))
        here = Turn(0, chat, person, self.turns.conversations.current(chat, person))
        mark, problems = self.marks.first(conversation_of(here)), await self.problems()
        lines = [
            f"Working on {working} of your messages." if working else "Idle.",
            f"Model: {self.models.name(chat)}. Screening: {self.settings.profile}.",
            f"This conversation is marked by {mark}, so I ask more often."
            if mark
            else "This conversation is unmarked.",
            *(f"⚠️ {problem}" for problem in problems),
        ]
        return "\n".join(lines if problems else [*lines, "All services are well."])

    async def _system(self, request: Request) -> Menu:
        page = "".join(request.words).lower()
        if page == "conversations":
            recent = self.turns.conversations.recent(15)
            lines = [f"{_place(chat)}: {(time.time() - at) // 60:.0f} min ago" for chat, at in recent] or ["None yet."]
        elif page == "jobs":
            running = [f"{_place(turn.chat)}: a turn for {turn.person.id}" for turn in self.turns.running.values()]
            jobs = [
                f"{_place(run.work.chat)}: job {run.id} for {run.person}, {run.state}" for run in self.jobs.runs.open()
            ]
            waiting = len(self.inbox.find(*UNFINISHED)) - len(running)
            lines = [*running, *jobs[:30], f"{waiting} more messages are waiting."]
        else:
            lines = [f"⚠️ {problem}" for problem in await self.problems()] or ["All services are well."]
        return Menu(
            "\n".join(lines), [[(each.title(), f"/system {each}") for each in ("health", "conversations", "jobs")]]
        )


def _place(chat: Chat) -> str:
    return (
        f"a guest question by {chat.id}"
        if chat.is_guest
        else f"chat {chat.id}" + f", topic {chat.topic}" * bool(chat.topic)
    )
