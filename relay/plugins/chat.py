"""What people reach with no model between: /plugin, and each plugin's commands, buttons and inline queries."""

import contextlib
import logging
from functools import partial
from typing import Annotated, Any

from pydantic import BaseModel, Field

from relay.commands import Command, Menu, Request
from relay.identity import Person
from relay.inbox.message import Message
from relay.outbox.quoting import inline
from relay.telegram.client import FloodError
from relay.workers import Workers
from sidecar.errors import PlainError, RefusedError

from .manifest import checked
from .running import Running
from .store import Plugin

log = logging.getLogger(__name__)

TAP, LONGEST_DATA, MOST_ARTICLES = "tap", 64, 50
NONE = "There are no plugins for you. The owner adds one on the host with `relayctl plugin add`."


class Button(BaseModel):
    label: str = Field(min_length=1, max_length=64)
    data: str


class Reply(BaseModel):
    text: str = Field(max_length=20_000)
    buttons: list[Annotated[list[Button], Field(max_length=8)]] = Field([], max_length=12)


class Article(BaseModel):
    title: str = Field(min_length=1)
    text: str = Field(min_length=1, max_length=4096)


class InChat:
    def __init__(self, running: Running) -> None:
        self._running, self._core = running, running.core
        self._queries: dict[int, tuple[Person, Message]] = {}  # each keystroke sends one: only the latest is answered
        self._answering = Workers(self._core.tasks, self._answer_inline)

    def manage(self, request: Request) -> Menu | str:
        store, person = self._running.store, request.person
        if request.words and not person.admin:
            raise RefusedError("Only the admin can change a plugin.")
        match request.text.split(maxsplit=3):
            case []:
                return self._list(person)
            case ["on" | "off" as state, name]:
                store.change(name, person.id, off="The admin switched it off." * (state == "off"))
            case ["set", name, key, value]:
                store.set(name, key, value, person.id)
            case _:
                raise RefusedError("Write `/plugin`, `/plugin on|off NAME` or `/plugin set NAME SETTING VALUE`.")
        self._running.load()
        return Menu(store.get(name).summary(), [], own=False)

    def commands(self, person: Person) -> list[Command]:
        def command(name: str, summary: str, run: Any) -> Command:
            return Command(f"/{name}", summary, run, "skills", in_groups=True, apart=True)

        theirs = [
            command(name, inline(summary), partial(self._run, plugin, "command", name))
            for plugin, declared in self._running.of(person)
            for name, summary in declared.commands.items()
        ]
        return [*theirs, command(TAP, "What a plugin's button sends.", self._tapped)]

    def inline_query(self, person: Person, message: Message) -> None:
        self._queries[message.sender] = person, message
        self._answering.wake(message.sender)

    def _list(self, person: Person) -> Menu | str:
        if not person.admin:
            mine = self._running.of(person)
            lines = [f"**{each.name}**: {inline(each.manifest.description)}" for each, _ in mine]
            return "\n".join([*lines, "Their commands are in `/help skills`."]) if mine else NONE
        failures = {name: f"\n⚠️ {failure}" for name, failure in self._running.last_failure.items()}
        plugins = self._running.store.all()
        switches = {name: "on" if each.off else "off" for name, each in plugins.items()}
        return Menu(
            "\n\n".join(each.summary() + failures.get(name, "") for name, each in plugins.items()) or NONE,
            [[(f"Switch {name} {state}", f"/plugin {state} {name}")] for name, state in switches.items()],
            own=False,
        )

    async def _tapped(self, request: Request) -> Menu | str:
        plugin, handler, value, *_ = *request.text.split(maxsplit=2), "", "", ""
        mine = {each.name: each for each, _ in self._running.of(request.person)}
        if not handler.isidentifier() or plugin not in mine:
            raise RefusedError("That button's plugin is off, or not for you. See /plugin.")
        return await self._run(mine[plugin], "button", handler, request, value)

    async def _run(self, plugin: Plugin, kind: str, name: str, request: Request, value: str = "") -> Menu | str:
        turn = self._running.turn(request.person, request.sender, request.chat, request.number)
        try:
            with self._core.sandboxes.lent_to(turn):  # for the actions that it uses
                answer = await self._running.call(
                    plugin, turn, kind, name, [value if kind == "button" else request.text]
                )
            reply = checked(Reply, answer if isinstance(answer, dict) else {"text": str(answer or "")}, "Its reply")
            rows = [[await self._button(plugin.name, each) for each in row] for row in reply.buttons]
        except PlainError as error:  # it may hold the plugin's words
            return Menu(str(error), [], own=False)
        return Menu(reply.text, rows, own=False) if reply.text.strip() else ""

    async def _button(self, plugin: str, button: Button) -> tuple[str, str]:
        """Our prefix sends every tap back to the same plugin, so none can answer a card or be another command."""
        if (over := len((data := f"/{TAP} {plugin} {button.data}").encode()) - LONGEST_DATA) > 0:
            raise RefusedError(f"A button of the plugin {plugin} is {over} bytes too long. Shorten its value.")
        return await self._core.censor.text(button.label), data

    async def _answer_inline(self, sender: int) -> bool:
        if sender not in self._queries:
            return False
        person, message = self._queries.pop(sender)
        with contextlib.suppress(FloodError):
            try:
                await self._core.telegram.answer_inline(message.query, await self._articles(person, message))
            except PlainError as error:
                log.warning("An inline query went unanswered. %s", error)
        return True

    async def _articles(self, person: Person, message: Message) -> list[tuple[str, str]]:
        """The first word names the plugin, unless there is only one."""
        mine = {plugin.name: plugin for plugin, declared in self._running.of(person) if declared.inline}
        name, _, query = message.text.partition(" ")
        if name not in mine:
            if len(mine) != 1:
                return []
            name, query = min(mine), message.text
        turn, clean = self._running.turn(person, message.sender, message.chat), self._core.censor.text
        with self._core.sandboxes.lent_to(turn):
            answer = await self._running.call(mine[name], turn, "inline", "inline", [query])
        articles = checked(list[Article], answer or [], f"The answer of the plugin {name}")[:MOST_ARTICLES]
        return [(await clean(each.title), await clean(each.text)) for each in articles]
