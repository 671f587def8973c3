"""Imported and drafted skills. A row's files never change: a new version is a new row, and starts as a draft."""

import time
from collections.abc import Sequence
from typing import NamedTuple

import sqlalchemy as sql

from relay.outbox.quoting import inline
from relay.state.audit import Audit
from relay.state.database import Database, metadata
from sidecar.errors import RefusedError

from .bundle import HASH, HASH_DIGITS, Bundle

EVERYONE, MOST_DRAFTS = "everyone", 20
DRAFT, ACTIVE, DISABLED = "draft", "active", "disabled"

skills = sql.Table(
    "skills",
    metadata,
    sql.Column("id", sql.Integer, primary_key=True),
    sql.Column("scope", sql.Text, nullable=False, index=True),  # a workspace, or EVERYONE
    sql.Column("name", sql.Text, nullable=False),
    sql.Column("state", sql.Text, nullable=False),
    sql.Column("digest", sql.Text, nullable=False),
    sql.Column("description", sql.Text, nullable=False),
    sql.Column("touched_at", sql.Float, nullable=False),  # drafted, approved, enabled or used
    sqlite_autoincrement=True,
)
files = sql.Table(
    "skill_files",
    metadata,
    sql.Column("skill", sql.Integer, primary_key=True),
    sql.Column("path", sql.Text, primary_key=True),
    sql.Column("content", sql.LargeBinary, nullable=False),
    sql.Column("executable", sql.Boolean, nullable=False),
)
ALL = skills.select().order_by(skills.c.name, skills.c.scope == EVERYONE, skills.c.state != DRAFT)
IN_VIEW = ALL.where((skills.c.scope == sql.bindparam("of")) | (skills.c.scope == EVERYONE))


class Kept(NamedTuple):
    id: int
    scope: str
    name: str
    state: str
    digest: str
    description: str
    touched_at: float

    @property
    def hash(self) -> str:
        return self.digest[:HASH_DIGITS]


class Store:
    def __init__(self, database: Database, audit: Audit) -> None:
        self._database, self._audit = database, audit

    def all(self) -> list[Kept]:
        return [Kept._make(row) for row in self._database.run(ALL)]

    def in_view(self, scope: str) -> list[Kept]:
        """By name. Under one name, the scope's own come before everyone's, and a draft before the approved one."""
        return [Kept._make(row) for row in self._database.run(IN_VIEW, of=scope)]

    def open(self, skill: Kept) -> Bundle:
        rows = self._database.run(files.select().filter_by(skill=skill.id))
        if (bundle := Bundle.of({row.path: (row.content, row.executable) for row in rows})).digest != skill.digest:
            raise RefusedError(f"The files of {skill.name} no longer match its hash. Remove it, and import it again.")
        return bundle

    def draft(self, scope: str, bundle: Bundle, by: int) -> Kept:
        """It replaces an earlier draft of that name. If these very files are there already, that row is returned."""
        name, description = bundle.head.name, bundle.head.description
        with self._database.transaction():
            here = [each for each in self.in_view(scope) if each.scope == scope]
            for same in (each for each in here if each.digest == bundle.digest):
                return same
            if sum(each.state == DRAFT and each.name != name for each in here) >= MOST_DRAFTS:
                raise RefusedError(f"{MOST_DRAFTS} drafts are waiting. Promote or remove some first: /skills.")
            self._delete(*(each for each in here if (each.name, each.state) == (name, DRAFT)))
            row = Kept(0, scope, name, DRAFT, bundle.digest, description, time.time())
            row = row._replace(id=self._database.add(skills, **row._asdict() | {"id": None}))
            for path, (content, runs) in bundle.files.items():
                self._database.add(files, skill=row.id, path=path, content=content, executable=runs)
            self._record("drafted", row, by)
        return row

    def promote(self, skill: Kept, scope: str, by: int) -> None:
        """It takes the place of the version that was approved before. `scope` is its own, or EVERYONE."""
        with self._database.transaction():
            if skill.id not in [each.id for each in self.in_view(skill.scope)]:
                raise RefusedError("That draft has just been replaced. Look at it again.")
            rivals = (
                each
                for each in self.in_view(skill.scope)
                if each.scope in (scope, skill.scope) and each.name == skill.name
            )
            replaced = (each for each in rivals if each.state != DRAFT or each.digest == skill.digest)
            self._delete(*(each for each in replaced if each.id != skill.id))
            self.touch(skill, state=ACTIVE, scope=scope)
            self._record("promoted", skill._replace(scope=scope), by)

    def switch(self, skill: Kept, on: bool, by: int) -> None:
        with self._database.transaction():
            self.touch(skill, state=ACTIVE if on else DISABLED)
            self._record("enabled" if on else "disabled", skill, by)

    def remove(self, skill: Kept, by: int) -> None:
        with self._database.transaction():
            self._delete(skill)
            self._record("removed", skill, by)

    def touch(self, skill: Kept, **changes: str) -> None:
        self._database.run(skills.update().filter_by(id=skill.id).values(touched_at=time.time(), **changes))

    def _delete(self, *gone: Kept) -> None:
        for each in gone:
            self._database.run(files.delete().filter_by(skill=each.id))
            self._database.run(skills.delete().filter_by(id=each.id))

    def _record(self, what: str, skill: Kept, by: int) -> None:
        self._audit.record(f"skill {what}", by, skill=skill.name, scope=skill.scope, digest=skill.digest)


def pick(among: Sequence[Kept], reference: str) -> Kept:
    """The first with this name or hash."""
    by_hash = HASH.fullmatch(reference := reference.lower())
    for each in among:
        if each.digest.startswith(reference) if by_hash else each.name == reference:
            return each
    if by_hash:
        raise RefusedError("No skill here has that hash: it was changed or removed since. List the skills again.")
    raise RefusedError(f"There is no stored skill called {inline(reference)} here. List the skills to see the names.")
