"""The admin's live switches. In a group they set that group's own value; in private, the general one."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from sidecar.errors import RefusedError

from .actions.toolbox import AUDIENCES, Toolbox
from .agent.turns import Turns
from .commands import Command, Menu, Request
from .jobs.jobs import Jobs
from .people.access import POLICIES
from .settings import Settings
from .state.audit import Audit
from .state.switches import EVERYWHERE, Switches

ON_OFF = ("on", "off")
RULES = {"dm": POLICIES, "groups": POLICIES, "mention": ON_OFF}
MOST_STEPS = 1000


@dataclass
class Controls:
    switches: Switches
    turns: Turns
    jobs: Jobs
    toolbox: Toolbox
    settings: Settings
    audit: Audit

    def commands(self) -> list[Command]:
        admin = partial(Command, topic="admin", admin_only=True, in_groups=True)
        return [
            Command("/verbose [on|off]", "Show each tool as it runs, in this chat.", self._verbose, in_groups=True),
            admin(
                "/policy [dm|groups|mention VALUE]", "Who may use me, and whether groups must mention me.", self._policy
            ),
            admin("/modules [TOOL all|listed|admin|off]", "Who may use each tool.", self._modules),
            admin("/loop [STEPS]", "How many rounds of tools a turn may take.", self._loop),
            admin(
                "/rag [on|off]", "Find tools by search, or list them all in every prompt.", partial(self._flip, "rag")
            ),
            admin(
                "/guest [on|off]",
                "Answer when mentioned in chats that I have not joined.",
                self._guest,
                in_groups=False,
            ),
            admin("/sethome", "Make this the chat that `relayctl send` writes to.", self._sethome),
            admin("/pause", "Let new messages wait.", self._pause),
            admin("/resume", "Go on after /pause.", self._resume),
            admin(
                "/shutdown",
                "In an emergency: end all work until the host says otherwise.",
                self._shutdown,
                needs_verification=False,
            ),
        ]

    def _policy(self, request: Request) -> str | Menu:
        rules = {name: values for name, values in RULES.items() if name != "dm" or not request.chat.is_group}
        if request.words:
            self._set(
                request,
                name := _one_of(request.words[0], list(rules)),
                _one_of("".join(request.words[1:]), RULES[name]),
            )
        now = self.switches.of(_scope(request))
        buttons = [
            [(f"{name}: {value}", f"/policy {name} {value}") for value in values if value != now[name]]
            for name, values in rules.items()
        ]
        text = "\n".join(f"{name}: {now[name]}" for name in rules)
        return text if request.words else Menu(text, buttons)

    def _modules(self, request: Request) -> str:
        if request.words:
            tool = _one_of(request.words[0], list(self.toolbox.by_name))
            self._set(request, f"tool {tool}", _one_of("".join(request.words[1:]), AUDIENCES))
        now = self.switches.of(_scope(request))
        tools = {
            each: [name for name in self.toolbox.by_name if now.get(f"tool {name}", "all") == each]
            for each in AUDIENCES
        }
        return "\n".join(f"**{audience}**: {', '.join(names)}" for audience, names in tools.items() if names)

    def _loop(self, request: Request) -> str:
        if typed := "".join(request.words):
            if not (typed.isdecimal() and len(typed) < 5 and 0 < int(typed) <= MOST_STEPS):
                raise RefusedError(f"Give a number from 1 to {MOST_STEPS}.")
            self._set(request, "steps", int(typed))
        return f"A turn may take {self.switches.of(_scope(request)).get('steps', self.settings.max_steps)} steps."

    def _verbose(self, request: Request) -> str:
        return self._flip("verbose", request, request.chat.id)

    def _guest(self, request: Request) -> str:
        return f"{self._flip('guest', request)} It must also be on at @BotFather."

    def _flip(self, name: str, request: Request, chat: int = 0) -> str:
        if request.words:
            self._set(request, name, _one_of(request.words[0], ON_OFF), chat)
        return f"/{name} is {self.switches.of(chat or _scope(request))[name]}."

    def _sethome(self, request: Request) -> str:
        self.switches.set("home", [request.chat.id, request.chat.topic])
        return "`relayctl send` now writes here."

    def _pause(self, request: Request) -> str:
        self._set(request, "work", "paused")
        return "Paused. What is running will finish, and new messages wait for /resume."

    def _resume(self, request: Request) -> str:
        self.switches.unset("work", _scope(request))
        self.turns.wake_all()
        return (
            "Going on."
            if self.switches.of(request.chat.id)["work"] == "running"
            else "It is paused everywhere: send /resume in private."
        )

    def _shutdown(self, request: Request) -> str:
        """Ending the process would only make Compose start it again."""
        self.switches.set("halted", True)
        self.audit.record("shutdown", request.person.id)
        stopped = self.turns.stop_all() + self.jobs.runner.cancel_all()
        self.turns.core.sandboxes.stop_all()
        return f"Shut down: {stopped} turns and jobs are ended, and every sandbox. Only `relayctl resume` lifts this."

    def _set(self, request: Request, name: str, value: object, chat: int = 0) -> None:
        self.switches.set(name, value, chat := chat or _scope(request))
        self.audit.record("switch", request.person.id, name=name, value=value, chat=chat)


def _scope(request: Request) -> int:
    return request.chat.id if request.chat.is_group else EVERYWHERE


def _one_of(typed: str, choices: Sequence[str]) -> str:
    if typed.lower() not in choices:
        raise RefusedError(f"Choose one of: {', '.join(choices)}.")
    return typed.lower()
