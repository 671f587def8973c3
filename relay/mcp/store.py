"""The servers that the owner added, the tools that each last declared, and which of those the owner has accepted."""

import hashlib
import json
import re
import secrets
import time
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal

import sqlalchemy as sql

from relay.identity import Turn
from relay.policy.grants import grants
from relay.state.audit import Audit
from relay.state.database import Database, metadata
from sidecar.errors import RefusedError
from sidecar.tiers import Tier

mcp_servers = sql.Table(
    "mcp_servers",
    metadata,
    sql.Column("name", sql.Text, primary_key=True),
    sql.Column("changed_at", sql.Float, nullable=False),
    sql.Column("server", sql.JSON, nullable=False),
    sql.Column("audience", sql.JSON, nullable=False),
    sql.Column("tools", sql.JSON, nullable=False),
    sql.Column("accepted", sql.JSON, nullable=False),
    sql.Column("problem", sql.Text, nullable=False),
)
STAMPS = sql.select(mcp_servers.c.name, mcp_servers.c.changed_at)
UNTRIED = "The relay has not started it yet."
PREFIX, LONGEST_NAME = "mcp_", 64


@dataclass(frozen=True)
class Server:
    """How to reach one. It holds placeholders, and never a secret."""

    name: str
    transport: Literal["stdio", "http", "sse"]
    address: list[str]  # the command, or the URL alone
    variables: dict[str, str]  # the environment, or the headers
    has_secrets: bool = False
    in_workspace: bool = False
    seconds: float = 60
    life: str = ""  # tells it from any removed server of the same name

    @property
    def annex(self) -> str:
        return f"mcp-{self.name}"

    def place_for(self, turn: Turn) -> Turn:
        """The turn as the gate will see it. Files, marks and grants go by its room, which no later server has."""
        if self.in_workspace:
            return turn
        inside = turn.in_annex(self.annex)
        return replace(inside, person=replace(inside.person, room=inside.person.room + self.life))

    def action_for(self, tool: "Tool") -> str:
        if re.fullmatch(rf"[\w-]{{1,{LONGEST_NAME}}}", name := f"{PREFIX}{self.name}_{tool.name}", re.ASCII):
            return name
        return re.sub(r"[^\w-]", "_", name, flags=re.ASCII)[: LONGEST_NAME - 9] + f"_{tool.pin[:8]}"


@dataclass(frozen=True)
class Audience:
    """Who may use a server, besides the admin."""

    users: list[int] = field(default_factory=list)
    tier: str = ""
    groups: bool = False

    def includes(self, turn: Turn) -> bool:
        person = turn.person
        by_tier = bool(self.tier) and person.listed and person.tier.covers(Tier(self.tier))
        here = not person.room or (self.groups and not turn.chat.is_guest)
        return here and (person.admin or person.id in self.users or by_tier)

    def __str__(self) -> str:
        who = ["the admin", *map(str, self.users), *[f"the tier {self.tier} and above"] * bool(self.tier)]
        return ", ".join(who) + ", in groups too" * self.groups


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    schema: dict[str, Any]
    read_only: bool  # by the server's own word

    @property
    def pin(self) -> str:
        return hashlib.sha256(json.dumps(vars(self), sort_keys=True).encode()).hexdigest()


@dataclass(frozen=True)
class Kept:
    server: Server
    audience: Audience
    tools: list[Tool]
    accepted: dict[str, bool]  # by pin: whether its read-only hint is believed
    problem: str

    @property
    def withheld(self) -> list[Tool]:
        return [each for each in self.tools if each.pin not in self.accepted]

    @property
    def version(self) -> str:
        """Names the tools as they were shown, so that a tap cannot accept what came after."""
        return hashlib.sha256(" ".join([self.server.life, *(each.pin for each in self.tools)]).encode()).hexdigest()[
            :24
        ]

    def standing(self, tool: Tool) -> str:
        if tool.pin in self.accepted:
            return "runs unasked" if self.accepted[tool.pin] else "asks first"
        return "not accepted" + ", says that it only reads" * tool.read_only

    def __str__(self) -> str:
        counts = f"{len(self.tools) - len(self.withheld)} of {len(self.tools)} tools accepted"
        return f"{self.server.name} ({self.server.transport}): {counts}; for {self.audience}"


@dataclass
class Store:
    database: Database
    audit: Audit

    def stamps(self) -> dict[str, float]:
        return {row.name: row.changed_at for row in self.database.run(STAMPS)}

    def get(self, name: str) -> Kept:
        if not (row := self.database.run(mcp_servers.select().where(mcp_servers.c.name == name)).first()):
            raise RefusedError("There is no MCP server of that name. See `relayctl mcp list`.")
        tools = [Tool(**each) for each in row.tools]
        return Kept(Server(**row.server), Audience(**row.audience), tools, row.accepted, row.problem)

    def add(self, server: Server) -> None:
        """One that is added again keeps its audience, pins, files and grants."""
        with self.database.transaction():
            first = asdict(replace(server, life=f"-{secrets.token_hex(4)}"))
            blank = {"changed_at": 0, "server": first, "audience": {}, "accepted": {}, "tools": [], "problem": ""}
            self.database.run(mcp_servers.insert().prefix_with("OR IGNORE"), name=server.name, **blank)
            server = replace(server, life=self.get(server.name).server.life)
            self.change(server.name, server=asdict(server), tools=[], problem=UNTRIED)
            self.audit.record("mcp", 0, added=server.name)

    def accept(self, kept: Kept, hints: bool, version: str, by: int = 0) -> str:
        """A grant goes by a tool's name, so it ends when another tool is accepted under that name."""
        if version != kept.version:
            raise RefusedError(f"Its tools have changed since. See `/mcp show {kept.server.name}`.")
        if not kept.tools:
            raise RefusedError(f"It has declared no tools. {kept.problem}".strip())
        accepted = {each.pin: hints and each.read_only for each in kept.tools}
        self.database.run(grants.delete().where(grants.c.action.in_([*map(kept.server.action_for, kept.withheld)])))
        self.change(kept.server.name, accepted=accepted)
        self.audit.record("mcp", by, accepted=kept.server.name, version=kept.version, hints=hints)
        return f"Accepted the tools of {kept.server.name}. Of {len(accepted)}, {sum(accepted.values())} run unasked."

    def change(self, name: str, **values: Any) -> None:
        self.database.run(mcp_servers.update().where(mcp_servers.c.name == name), changed_at=time.time(), **values)

    def remove(self, name: str) -> None:
        server = self.get(name).server
        rooms = grants.c.room.like(f"{server.annex}-{'_' * 16}{server.life}")
        self.database.run(
            grants.delete().where(rooms | grants.c.action.startswith(f"{PREFIX}{name}_", autoescape=True))
        )
        self.database.run(mcp_servers.delete().where(mcp_servers.c.name == name))
        self.audit.record("mcp", 0, removed=name)
