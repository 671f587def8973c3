"""Where a person's data lies. Every table is in one of the lists here: tests/test_belongings.py holds that."""

import json
from collections.abc import Iterator
from typing import Any

import sqlalchemy as sql

from relay.identity import PERSONA, annex_room
from relay.redaction.redactor import Redactor
from relay.sandbox.pool import Backend
from sidecar.errors import RefusedError

from .site import Site

ACCOUNTS, ROOMS = "(SELECT value FROM json_each(:accounts))", "(SELECT value FROM json_each(:rooms))"
CHAT, TALKS = f"chat IN {ACCOUNTS}", "(SELECT id FROM conversations WHERE person = :id)"
SCOPE = f"substr(scope, 1, instr(scope || '/', '/') - 1) IN {ROOMS}"
THEIRS = {  # a table comes before any that its condition reads
    "entries": f"conversation IN {TALKS}",
    "runtime_sessions": f"conversation IN {TALKS}",
    "marks": f"holder IN {ROOMS} OR holder IN (SELECT 'conversation ' || id FROM conversations WHERE person = :id)",
    "conversations": "person = :id",
    "memories": f"person = :id OR {SCOPE}",
    "memory_changes": SCOPE,
    "skill_files": f"skill IN (SELECT id FROM skills WHERE {SCOPE})",
    "skills": SCOPE,
    **dict.fromkeys(("tasks", "runs", "grants", "spending", "counted_messages", "social_ideas"), "person = :id"),
    **dict.fromkeys(("switches", "model_choices", "news", "outbox"), CHAT),
    "inbox": f"sender IN {ACCOUNTS}",
    "cards": f"{CHAT} OR approver = :id",
    "codes": "kind = 'link' AND grants = CAST(:id AS TEXT)",
    "wrong_codes": f"sender IN {ACCOUNTS}",
    "facts": f"name = 'rejected ' || :id OR name LIKE 'why ' || :id || ' %' OR name IN {ROOMS} "
    f"OR (name LIKE 'outside %' AND substr(name, 9) IN {ROOMS}) "
    f"OR EXISTS (SELECT 1 FROM {ACCOUNTS} a WHERE name LIKE 'plugins'' conversation in ' || a.value || ' %')",
    "members": f"id IN {ACCOUNTS}",
    "accounts": f"id IN {ACCOUNTS}",
}
BY_TRIGGER = ("memory_unindexed", "memory_places", "memory_vectors", "memory_words")  # these follow `memories`
NOT_ERASED = {
    "audit": "a record of what was done, which must stay whole",
    "known_urls": "digests that name nobody, gone in 30 days",
    "tagged_messages": "numbers of messages, gone in 30 days",
    **dict.fromkeys(("mcp_servers", "plugins", "plugin_files", "alembic_version"), "the installation's"),
    **dict.fromkeys(("social_posts", "social_writes"), "the persona's"),
    **{f"account_{each}": "the owner's" for each in ("webhooks", "deliveries", "rules", "firings", "chats")},
}
NOT_EXPORTED, SECRET_COLUMNS = ("codes", "cards", "outbox", "memory_changes"), ("token",)
SERVERS = "SELECT name, json_extract(server, '$.life') FROM mcp_servers"
PLUGINS = "SELECT name, json_extract(record, '$.generation') FROM plugins"
OFF_SERVERS = """UPDATE mcp_servers SET changed_at = changed_at + 1, audience = json_set(audience, '$.users',
    json((SELECT json_group_array(value) FROM json_each(audience, '$.users') WHERE value != :id)))
    WHERE :id IN (SELECT value FROM json_each(audience, '$.users'))"""


class Belongings:
    def __init__(self, site: Site, person: int) -> None:
        self._site, self._run, self.person = site, site.database.run, person
        links = self._run(sql.text("SELECT id, linked_to FROM members WHERE linked_to IS NOT NULL")).all()
        if owner := next((link.linked_to for link in links if link.id == person), None):
            raise RefusedError(f"{person} is a linked account of {owner}. Name that person.")
        if person == PERSONA.id:
            raise RefusedError("1 is the persona, and no person. `relayctl people list` shows the ids.")
        self.accounts = [person, *(link.id for link in links if link.linked_to == person)]
        self.rooms = [f"{kind}-{person}" for kind in ("user", "social", "guest")]

    async def workspaces(self, backend: Backend) -> list[str]:
        """Those that exist, with their annexes and shelves. An annex of a removed server is known by its name alone."""
        annexes = {f"mcp-{name}": life or "" for name, life in self._theirs(SERVERS)}
        for name, generation in self._theirs(PLUGINS):
            annexes[f"plugin-{generation + 1}-{name}" if generation else f"plugin-{name}"] = ""
        possible = [*self.rooms, *(annex_room(name, room) + annexes[name] for name in annexes for room in self.rooms)]
        if self._site.settings.sandbox in ("bubblewrap", "docker", "kubernetes"):
            existing = await backend.host.call("workspaces")
            names = {*annexes, *(each.rpartition("-")[0] for each in existing)}
            starts = tuple(annex_room(name, room) for name in names for room in self.rooms)
            possible = [each for each in existing if each in self.rooms or each.startswith(starts)]
        self.rooms = list({*self.rooms, *possible, *(f"shelf-{each}" for each in (*self.rooms, *possible))})
        return possible

    def records(self) -> Iterator[tuple[str, Iterator[dict[str, Any]]]]:
        redactor = Redactor()
        for table, condition in THEIRS.items():
            if table not in NOT_EXPORTED:
                rows = self._theirs(f"SELECT * FROM {table} WHERE {condition}").mappings()
                yield (
                    table,
                    (
                        {name: _plain(value, redactor) for name, value in row.items() if name not in SECRET_COLUMNS}
                        for row in rows
                    ),
                )

    def erase(self) -> int:
        """Returns how many rows went. What they spent stays in the totals as nobody's, or the caps would reopen."""
        with self._site.database.transaction():
            self._theirs("UPDATE spending SET person = 0, turn = NULL, job = NULL WHERE person = :id")
            self._theirs(OFF_SERVERS)
            if providers := self._site.database.fact("providers"):
                kept = [each | {"users": [user for user in each["users"] if user != self.person]} for each in providers]
                self._site.database.set_fact("providers", kept)
            return sum(self._theirs(f"DELETE FROM {table} WHERE {where}").rowcount for table, where in THEIRS.items())

    def _theirs(self, statement: str) -> Any:
        whose = {"id": self.person, "accounts": json.dumps(self.accounts), "rooms": json.dumps(self.rooms)}
        return self._site.database.connection.exec_driver_sql(statement, whose)


def _plain(value: Any, redactor: Redactor) -> Any:
    value = value.decode(errors="replace") if isinstance(value, bytes) else value
    return redactor.redact(value) if isinstance(value, str) else value
