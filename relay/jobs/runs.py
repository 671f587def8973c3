"""The stored jobs. A job is one run: of a task, or of something that was sent to the background."""

import time
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import sqlalchemy as sql

from relay.state.database import Database, metadata

from . import work as works
from .work import Work


class State(StrEnum):
    WAITING = "waiting"
    SCRIPT = "running its script"  # a restart ends it here, since the script may have done its work
    AGENT = "working"  # a restart resumes it from its transcript
    DONE = "done"
    SKIPPED = "skipped"
    FAILED = "failed"
    CANCELLED = "cancelled"


runs = sql.Table(
    "runs",
    metadata,
    *works.columns(),
    sql.Column("task", sql.Integer, index=True),
    sql.Column("due", sql.Float, nullable=False),
    sql.Column("started_at", sql.Float, nullable=False),
    sql.Column("given", sql.Text, nullable=False),  # a webhook's body, or the results of the tasks before it
    sql.Column("delivery", sql.Text),  # what a webhook is known by, should it come again
    sql.Column("state", sql.Text, nullable=False),
    sql.Column("turn", sql.Integer),
    sql.Column("conversation", sql.Integer),
    sql.Column("result", sql.Text),
    sql.Column("ended_at", sql.Float, index=True),
    sqlite_autoincrement=True,
)
OPEN = runs.c.ended_at.is_(None)
LANES = sql.select(sql.func.coalesce(runs.c.task, -runs.c.id)).where(OPEN)


@dataclass
class Run:
    id: int
    person: int
    work: Work
    task: int | None
    due: float
    started_at: float
    given: str
    delivery: str | None
    state: State
    turn: int | None
    conversation: int | None
    result: str | None
    ended_at: float | None

    @property
    def name(self) -> str:
        return f"Task {self.task}" if self.task else f"Job {self.id}"

    @property
    def lane(self) -> int:
        """A task's runs go one after the other. All else goes side by side."""
        return self.task or -self.id


class Runs:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, person: int, work: Work, due: float, task: int | None = None, given: str = "", **more: Any) -> Run:
        row = {"person": person, "task": task, "due": due, "given": given, "state": State.WAITING}
        row["started_at"] = time.time()
        return self.where(runs.c.id == self._database.add(runs, **row, **work.columns(), **more))[0]

    def change(self, run: Run, **values: Any) -> None:
        vars(run).update(values)
        stored = values | ({"work": run.work.columns()["work"]} if "work" in values else {})
        self._database.run(runs.update().where(runs.c.id == run.id).values(stored))

    def end(self, run: Run, state: State, result: str, marks: list[str]) -> None:
        result = result.encode(errors="replace").decode()
        self.change(run, state=state, result=result, given="", work=run.work.marked_by(marks), ended_at=time.time())

    def get(self, number: int) -> Run | None:
        return next(iter(self.where(runs.c.id == min(abs(number), 2**62))), None)

    def open(self, lane: int = 0) -> list[Run]:
        """Oldest first."""
        which = runs.c.task == lane if lane > 0 else runs.c.id == -lane if lane else sql.true()
        return self.where(OPEN, which)[::-1]

    def lanes(self) -> list[int]:
        return list(self._database.run(LANES).scalars())

    def last(self, task: int, count: int = 1) -> list[Run]:
        return self.where(runs.c.task == task, ~OPEN, limit=count)

    def where(self, *conditions: sql.ColumnElement[bool], limit: int | None = None) -> list[Run]:
        """Newest first."""
        rows = self._database.run(runs.select().where(*conditions).order_by(runs.c.id.desc()).limit(limit)).all()
        return [_run(row._asdict()) for row in rows]

    def remove_older(self, than: float) -> list[int]:
        """Returns their conversations."""
        gone = runs.delete().where(runs.c.ended_at < than).returning(runs.c.conversation)
        return list(filter(None, self._database.run(gone).scalars()))


def _run(row: dict[str, Any]) -> Run:
    return Run(work=Work.in_row(row), state=State(row.pop("state")), **row)
