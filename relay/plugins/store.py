"""The installed plugins: their files, and what the owner has decided about each."""

import re
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from agent_runner.packing import Files
from relay.identity import Person
from relay.outbox.quoting import inline
from relay.policy.grants import Grants
from relay.state.audit import Audit
from relay.state.database import Database
from sidecar.errors import RefusedError

from . import tables
from .manifest import TOOL_PREFIX, Hook, Manifest, Setting, Word, checked


class Schema(BaseModel):
    model_config = ConfigDict(extra="allow")

    type: Literal["object"]
    properties: dict[Word, dict[str, Any]]


class Tool(BaseModel):
    description: str = Field(max_length=1000)
    input_schema: Schema


class Declared(BaseModel):
    """What one version's code offers, by its own word."""

    tools: dict[Word, Tool] = Field(max_length=32)
    commands: dict[Word, Annotated[str, Field(max_length=200)]] = Field(max_length=16)
    hooks: list[Hook]
    inline: bool


class Plugin(BaseModel):
    manifest: Manifest
    digest: str
    generation: int = 0  # how many plugins of this name were removed before it
    scope: str = "admin"
    trusted: bool = False
    settings: dict[str, Setting] = {}  # those that the owner changed
    declared: Declared | None = None  # none until this version has been started once
    off: str = ""  # why

    @property
    def name(self) -> str:
        return self.manifest.name

    @property
    def annex(self) -> str:
        """Its data, its secrets and its grants at the gate all go by this. No plugin's name starts with a digit."""
        return f"plugin-{self.generation + 1}-{self.name}" if self.generation else f"plugin-{self.name}"

    @property
    def version(self) -> tuple[str, int]:
        return self.digest, self.generation

    @property
    def mark(self) -> str:
        return f"the plugin {self.name}"

    @property
    def values(self) -> dict[str, Setting]:
        return {name: self.settings.get(name, default) for name, default in self.manifest.settings.items()}

    def is_for(self, person: Person) -> bool:
        scope = self.scope.split(",")
        return person.admin or "all" in scope or ("listed" in scope and person.listed) or str(person.id) in scope

    def summary(self) -> str:
        """As Markdown."""
        state = f"off. {self.off}" if self.off else "on" if self.declared else "not started yet"
        declared = self.declared or Declared(tools={}, commands={}, hooks=[], inline=False)
        lists = {
            "Commands": [f"/{each}" for each in declared.commands],
            "Tools": [f"`{each}`" for each in declared.tools],
            "Hooks": [f"`{each}`" for each in declared.hooks],
            "Settings": [inline(f"{name} = {value}") for name, value in self.values.items()],
        }
        head = f"**{self.name}** (for {self.scope}{', trusted' * self.trusted}): {state}"
        lines = [f"{title}: {', '.join(items)}" for title, items in lists.items() if items]
        return "\n".join([head, inline(self.manifest.description), *lines])


@dataclass
class Store:
    database: Database
    audit: Audit

    def all(self) -> dict[str, Plugin]:
        rows = self.database.run(tables.plugins.select().order_by(tables.plugins.c.name))
        return {row.name: Plugin(**row.record) for row in rows}

    def get(self, name: str) -> Plugin:
        if not (plugin := self.all().get(name)):
            raise RefusedError("There is no such plugin. `relayctl plugin list` and /plugin show them.")
        return plugin

    def still_has(self, plugin: Plugin) -> bool:
        """The host may have replaced or removed this version since the relay last looked."""
        return bool((stored := self.all().get(plugin.name)) and stored.version == plugin.version)

    def files(self, plugin: Plugin) -> Files:
        rows = self.database.run(tables.files.select().filter_by(plugin=plugin.name)).all()
        if not self.still_has(plugin):  # new code must not run with the old code's trust
            raise RefusedError("It has just been replaced.")
        return {row.path: (row.content, row.executable) for row in rows}

    def generation(self, name: str) -> int:
        return self.database.fact(f"plugins removed as {name}") or 0

    def add(self, plugin: Plugin, files: Files, by: int) -> None:
        with self.database.transaction():
            self.database.run(tables.files.delete().filter_by(plugin=plugin.name))
            for path, (content, executable) in files.items():
                self.database.add(tables.files, plugin=plugin.name, path=path, content=content, executable=executable)
            self._put(plugin, "plugin added", by, granted=plugin.manifest.asks())

    def change(self, name: str, by: int, **changes: Any) -> None:
        with self.database.transaction():
            self._put(self.get(name).model_copy(update=changes), "plugin changed", by, changed=list(changes))

    def set(self, name: str, key: str, written: str, by: int) -> None:
        if key not in (defaults := (plugin := self.get(name)).manifest.settings):
            raise RefusedError(f"{name} has no such setting. It has: {', '.join(defaults) or 'none'}.")
        self.change(name, by, settings=plugin.settings | {key: checked(type(defaults[key]), written, key)})

    def remove(self, name: str, by: int, keep: bool) -> None:
        """With `keep`, the next plugin of this name gets its data, its secrets and its grants."""
        with self.database.transaction():
            if not keep:
                self.database.set_fact(f"plugins removed as {name}", self.generation(name) + 1)
                for grant in (grants := Grants(self.database)).of(None):
                    if grant.action.startswith(f"{TOOL_PREFIX}{name}_"):
                        grants.revoke(grant)
            self.database.run(tables.plugins.delete().filter_by(name=self.get(name).name))
            self.database.run(tables.files.delete().filter_by(plugin=name))
            self._announce("plugin removed", by, plugin=name)

    def _put(self, plugin: Plugin, event: str, by: int, **details: Any) -> None:
        if not re.fullmatch(r"admin|listed|all|\d+(,\d+)*", plugin.scope):
            raise RefusedError("A scope is admin, listed, all, or Telegram ids with commas between them.")
        self.database.put(tables.plugins, name=plugin.name, record=plugin.model_dump())
        standing = {"digest": plugin.digest, "scope": plugin.scope, "trusted": plugin.trusted, "off": plugin.off}
        self._announce(event, by, plugin=plugin.name, **standing, **details)

    def _announce(self, event: str, by: int, **details: Any) -> None:
        self.audit.record(event, by, **details)
        self.database.set_fact(tables.CHANGED, (self.database.fact(tables.CHANGED) or 0) + 1)
