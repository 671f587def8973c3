"""The plugins that are on. Each new version is started once, and one that keeps failing is switched off."""

import json
import logging
from collections import Counter
from functools import partial
from typing import Any

from relay.actions.table import Action, Foreign, Outcome
from relay.agent.turns import Turns
from relay.identity import Chat, Person, Turn
from relay.policy.decide import Effect
from relay.sandbox.shelves import Parcel
from relay.state.audit import HOST
from relay.workers import Workers
from sidecar.errors import PlainError, RefusedError, UnreachableError
from sidecar.tiers import Tier

from .hosts import Hosts
from .manifest import TOOL_PREFIX, checked
from .store import Declared, Plugin, Store

log = logging.getLogger(__name__)

HOOK_SECONDS, MOST_FAILURES, LARGEST_DECLARATION = 3, 3, 50_000


class Running:
    def __init__(self, turns: Turns, our_commands: set[str]) -> None:
        self.core = core = turns.core
        self.store, self.hosts = Store(core.database, core.audit), Hosts(core, turns.loop.calls, self._is_current)
        self.last_failure: dict[str, str] = {}
        self._turns, self._our_commands = turns, our_commands
        self._plugins: dict[str, Plugin] = {}
        self._failures: Counter[tuple[str, str, str]] = Counter()  # in a row, by plugin and handler
        self._learning = Workers(core.tasks, self._learn)
        core.shelves.suppliers.append(self._parcels)

    def load(self) -> None:
        before, self._plugins = self._plugins, {name: each for name, each in self.store.all().items() if not each.off}
        for name, old in before.items():
            if name not in self._plugins or self._plugins[name].version != old.version:
                self.hosts.stop(name)
                self.last_failure.pop(name, None)
                self._failures = Counter({key: count for key, count in self._failures.items() if key[0] != name})
        tools = [action for each in self._plugins.values() for action in self._tools(each)]
        self._turns.loop.calls.toolbox.replace(TOOL_PREFIX, tools)

    def start_new_versions(self) -> None:
        """That is done in the admin's name, so it waits until there is one."""
        for name, plugin in self._plugins.items():
            if not plugin.declared and self.core.roster.admin():
                self._learning.wake(name)

    def of(self, person: Person) -> list[tuple[Plugin, Declared]]:
        return [(each, each.declared) for each in self._plugins.values() if each.declared and each.is_for(person)]

    def turn(self, person: Person, sender: int, chat: Chat, number: int = 0) -> Turn:
        """For a handler that runs outside any of the model's turns."""
        conversation, switches = self._turns.conversations.current(chat, person), self.core.switches.of(chat.id)
        return Turn(0, chat, person, conversation, sender, switches, number, zone=self.core.zones.of(person.id))

    async def call(self, plugin: Plugin, turn: Turn, kind: str, handler: str, arguments: Any) -> Any:
        """An exception in a tool or a command may be its user's doing, so that alone does not count as a failure."""
        seconds = HOOK_SECONDS if kind == "hook" else plugin.manifest.seconds
        try:
            answer = await self.hosts.call(plugin, turn, kind, handler, arguments, seconds)
        except PlainError as error:
            if kind == "hook" or isinstance(error, UnreachableError):
                self._failed(plugin, kind, handler, error)
            raise
        del self._failures[plugin.name, kind, handler]
        return answer

    def _is_current(self, plugin: Plugin, person: Person) -> bool:
        now = self._plugins.get(plugin.name)
        return bool(now and (now.version, now.trusted) == (plugin.version, plugin.trusted) and now.is_for(person))

    def _failed(self, plugin: Plugin, kind: str, handler: str, error: PlainError) -> None:
        if not (now := self._plugins.get(name := plugin.name)) or now.version != plugin.version:
            return
        self.last_failure[name] = failure = f"Its {kind} `{handler}`: {error}"
        log.warning("A plugin failed. %s", failure)
        self.core.audit.record("plugin failed", HOST, plugin=name, reason=failure)
        self._failures[name, kind, handler] += 1
        if self._failures[name, kind, handler] == MOST_FAILURES:
            self._switch_off(plugin, f"It failed {MOST_FAILURES} times in a row. {failure}")

    def _switch_off(self, plugin: Plugin, why: str) -> None:
        notice = (
            f"I have switched off the plugin {plugin.name}. {why}\nAdd a mended one, or `/plugin on {plugin.name}`."
        )
        self._settle(plugin, notice, off=why)

    def _settle(self, plugin: Plugin, notice: str, **changes: Any) -> None:
        with self.core.database.transaction():
            if self.store.still_has(plugin):
                self.store.change(plugin.name, HOST, **changes)
                if admin := self.core.roster.admin():
                    self.core.outbox.send(Chat(admin), notice)
        self.load()

    async def _learn(self, name: str) -> bool:
        plugin, admin = self._plugins.get(name), self.core.roster.admin() or 0
        if plugin and not plugin.declared and (person := self.core.access.person(admin, Chat(admin), commanding=True)):
            try:
                said = await self.hosts.declaration(plugin, self.turn(person, admin, Chat(admin)))
                declared = self._accepted(plugin, said)
            except PlainError as error:
                self._switch_off(plugin, f"It did not start. {error}")
            else:
                summary = plugin.model_copy(update={"declared": declared}).summary()
                self._settle(plugin, f"A plugin is ready.\n{summary}", declared=declared)
        return False

    def _accepted(self, plugin: Plugin, said: Any) -> Declared:
        if len(json.dumps(said, ensure_ascii=False)) > LARGEST_DECLARATION:
            raise RefusedError(f"What it declares is over {LARGEST_DECLARATION} characters. Shorten its docstrings.")
        declared = checked(Declared, said, "What it declares")
        others = [each.declared.commands for each in self._plugins.values() if each.declared]
        if taken := declared.commands.keys() & self._our_commands.union(*others):
            raise RefusedError(f"There is a command /{min(taken)} already. Rename the function.")
        if unasked := set(declared.hooks) - set(plugin.manifest.hooks):
            raise RefusedError(f"Its manifest does not ask for the hook `{min(unasked)}`. Add that to `hooks`.")
        return declared

    def _tools(self, plugin: Plugin) -> list[Action[Foreign]]:
        return [
            Action(
                f"{TOOL_PREFIX}{plugin.name}_{name}",
                tool.description,
                Foreign,
                Effect.READ if name in plugin.manifest.read_only else Effect.ACT,
                Tier.READ_ONLY,
                partial(self._use, plugin, name),
                marks=False,
                theirs=not plugin.manifest.secrets,
                schema=tool.input_schema.model_dump(),
                offered=lambda turn: plugin.is_for(turn.person),
            )
            for name, tool in (plugin.declared.tools if plugin.declared else {}).items()
        ]

    async def _use(self, plugin: Plugin, name: str, turn: Turn, given: Foreign) -> Outcome:
        try:
            answer = await self.call(plugin, turn, "tool", name, given.model_dump())
        finally:
            self.hosts.mark(plugin, turn)  # an error holds its words too
        if answer is None or answer == "":
            return Outcome("Done.")
        return Outcome(answer if isinstance(answer, str) else json.dumps(answer, ensure_ascii=False))

    def _parcels(self, person: Person) -> dict[str, Parcel]:
        plugin = next((each for each in self._plugins.values() if each.annex == person.annex), None)
        return {"plugin": Parcel(plugin.digest, partial(self.store.files, plugin))} if plugin else {}
