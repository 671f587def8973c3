"""The stored schedules. Only an active one has a `due`, so an idle relay looks at one end of one index."""

import graphlib
import re
import time
from dataclasses import dataclass, replace
from typing import Any, Literal
from zoneinfo import ZoneInfo

import sqlalchemy as sql

from relay.identity import Chat, Person
from relay.people.zones import Zones
from relay.state.database import Database, metadata
from sidecar.errors import RefusedError
from sidecar.tiers import Tier

from . import work as works
from .when import DAY, When
from .work import LONGEST, Work

MOST, MOST_FOR_STRANGERS, MOST_FOR_THE_ADMIN = 500, 10, 20_000
KEEP_SECONDS, MOST_AT_ONCE = 30 * DAY, 100
State = Literal["active", "paused", "ended", "cancelled"]
LIVE = ("active", "paused")

tasks = sql.Table(
    "tasks",
    metadata,
    *works.columns(),
    sql.Column("timing", sql.JSON, nullable=False),
    sql.Column("state", sql.Text, nullable=False),
    sql.Column("due", sql.Float, index=True),
    sql.Column("waits", sql.Boolean, nullable=False, index=True),  # for other tasks
    sql.Column("met", sql.JSON, nullable=False),  # for each of those that has finished since, its job
    sql.Column("failures", sql.Integer, nullable=False),  # in a row
    sql.Column("changed_at", sql.Float, nullable=False),
    sqlite_autoincrement=True,
)
DUE = tasks.select().where(tasks.c.due <= sql.bindparam("now")).order_by(tasks.c.due).limit(MOST_AT_ONCE)


@dataclass(frozen=True)
class Task:
    id: int
    person: int
    work: Work
    when: When
    state: State
    due: float | None
    met: dict[str, int]
    failures: int

    @property
    def is_met(self) -> bool:
        return bool(self.when.after) and all(str(number) in self.met for number in self.when.after)


class Tasks:
    def __init__(self, database: Database, zones: Zones) -> None:
        self._database, self.zones = database, zones

    def add(self, person: Person, work: Work, when: When) -> Task:
        self.check(person, task := Task(0, person.id, work, when, "active", None, {}, 0))
        task = self._activated(task)
        return replace(task, id=self._database.add(tasks, **_row(task)))

    def check(self, person: Person, task: Task) -> None:
        """Refuses what could not run."""
        check_work(person, task.work)
        most = MOST_FOR_THE_ADMIN if person.admin else MOST if person.listed else MOST_FOR_STRANGERS
        others = sql.select(sql.func.count()).where(tasks.c.person == task.person, tasks.c.id != task.id)
        if self._database.run(others.where(tasks.c.state.in_(LIVE))).scalar_one() >= most:
            raise RefusedError(f"You have {most} tasks, which is the most. Cancel some: /task.")
        if task.when.after:
            self._check_order(task)

    def save(self, task: Task) -> Task:
        self._database.run(tasks.update().where(tasks.c.id == task.id).values(_row(task)))
        return task

    def activate(self, task: Task) -> Task:
        return self.save(self._activated(task))

    def stop(self, task: Task, state: State) -> Task:
        if state == "cancelled" and (waiting := self.waiting_for(task.id)):
            raise RefusedError(f"Task {waiting[0].id} runs after this one. Cancel or change that first.")
        return self.save(replace(task, state=state, due=None))

    def advance(self, task: Task, now: float) -> Task:
        """Past a firing."""
        due = task.when.next(now, self.zones.of(task.person))
        more = due or task.when.kind == "webhook" or self._where(tasks.c.id.in_(task.when.after), _live())
        return self.save(replace(task, due=due, met={}, state="active" if more else "ended"))

    def move_to_zone(self, person: int, zone: ZoneInfo) -> None:
        """A task that has been snoozed or delayed keeps that time."""
        old, now = self.zones.of(person), time.time()
        with self._database.transaction():
            self.zones.set(person, zone)
            for task in self._where(tasks.c.person == person, tasks.c.due > now):
                if task.when.kind == "cron" and task.due == task.when.next(now, old):
                    self.save(replace(task, due=task.when.next(now, zone)))

    def pause_from(self, source: str, person: Person, chat: Chat) -> int:
        """Those that were set after taking in something from this source."""
        active = (task for task in self.listed(person.id, chat) if task.state == "active")
        found = [task for task in active if source.casefold() in map(str.casefold, task.work.marks)]
        for task in found:
            self.stop(task, "paused")
        return len(found)

    def get(self, number: int) -> Task | None:
        return next(iter(self._where(tasks.c.id == min(abs(number), 2**62))), None)

    def take(self, number: int, person: Person, chat: Chat) -> Task:
        """A group sees only its own tasks, and there each person changes theirs."""
        if not (task := self.get(number)) or not may_change(task.person, task.work, person, chat):
            raise RefusedError(f"You have no task {number} here. /task lists them.")
        return task

    def listed(self, person: int | None, chat: Chat | None = None) -> list[Task]:
        """Soonest first. Everyone's, without a person."""
        whose = (
            tasks.c.chat == chat.id if chat and chat.is_group else tasks.c.person == person if person else sql.true()
        )
        return sorted(self._where(whose, _live()), key=lambda task: (task.due is None, task.due, task.id))

    def due(self, now: float) -> list[Task]:
        return [_task(row) for row in self._database.run(DUE, now=now).all()]

    def waiting_for(self, number: int) -> list[Task]:
        return [task for task in self._where(tasks.c.waits == sql.true(), _live()) if number in task.when.after]

    def prune(self) -> None:
        """Until then, one that has ended can be snoozed, and one that was cancelled can be brought back."""
        old = tasks.c.changed_at < time.time() - KEEP_SECONDS
        self._database.run(tasks.delete().where(tasks.c.due.is_(None), ~_live(), old))

    def _activated(self, task: Task) -> Task:
        """A single run whose time has passed meanwhile runs now."""
        due = task.when.next(now := time.time(), self.zones.of(task.person))
        return replace(
            task, state="active", failures=0, due=due or (now if task.when.kind == "once" or task.is_met else None)
        )

    def _check_order(self, task: Task) -> None:
        """Only within one chat and profile, since each hands its result to the next."""
        theirs = {each.id: each for each in self.listed(task.person)} | {task.id: task}
        for number in (each for each in task.when.after if str(each) not in task.met):
            if not (before := theirs.get(number or -1)) or _place(before.work) != _place(task.work):
                raise RefusedError(f"You have no task {number} that is still to run in this chat. /task lists them.")
        try:
            graphlib.TopologicalSorter({each.id: each.when.after for each in theirs.values()}).prepare()
        except graphlib.CycleError as error:
            circle = " → ".join(map(str, error.args[1]))
            raise RefusedError(f"These tasks would wait for each other for ever: {circle}.") from error

    def _where(self, *conditions: sql.ColumnElement[bool]) -> list[Task]:
        return [_task(row) for row in self._database.run(tasks.select().where(*conditions)).all()]


def check_work(person: Person, work: Work) -> None:
    if work.chat.is_guest:
        raise RefusedError("A guest chat gets one answer and no more. Ask me in private.")
    if not (work.text.strip() or work.script.strip()) or len(work.text + work.script) > LONGEST:
        raise RefusedError(f"Say what is to be done, in at most {LONGEST:,} characters.")
    if re.search("[\ud800-\udfff]", work.text + work.script):
        raise RefusedError("That holds half of a character, or bytes that are not UTF-8. Write it again.")
    if work.script and not person.tier.covers(Tier.WRITE_LOCAL):
        raise RefusedError(f"A command needs the tier WRITE_LOCAL, not {person.tier}. The admin can use /tier.")


def may_change(owner: int, work: Work, person: Person, chat: Chat) -> bool:
    if chat.is_group or chat.is_guest:
        return work.chat.id == chat.id < 0 and (owner == person.id or person.admin)
    return owner == person.id


def _place(work: Work) -> tuple[int, str]:
    return work.chat.id, work.profile


def _live() -> sql.ColumnElement[bool]:
    return tasks.c.state.in_(LIVE)


def _row(task: Task) -> dict[str, Any]:
    plain = {name: getattr(task, name) for name in ("person", "state", "due", "met", "failures")}
    derived = {"timing": vars(task.when), "waits": bool(task.when.after), "changed_at": time.time()}
    return plain | derived | task.work.columns()


def _task(row: sql.Row[*tuple[Any, ...]]) -> Task:
    when = When(**row.timing | {"after": tuple(row.timing["after"])})
    return Task(row.id, row.person, Work.in_row(row._asdict()), when, row.state, row.due, row.met, row.failures)
