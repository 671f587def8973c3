"""`/curator`: suggestions drawn from a person's own records. It calls no model, and changes nothing unasked."""

import hashlib
import statistics
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import pairwise

from sidecar.errors import RefusedError

from .commands import Command, Menu, Request
from .core import Core
from .jobs.ending import MOST_FAILURES
from .jobs.jobs import Jobs
from .jobs.runs import State
from .jobs.tasks import Task
from .jobs.when import DAY, When
from .jobs.work import Work
from .memory.memory import Memory
from .model import ledger
from .outbox.quoting import inline
from .policy.grants import Grant, today
from .skills.skills import Skills

UNUSED_DAYS, COSTLY_DOLLARS, LOOKED_AT, MOST_SHOWN, MOST_REJECTED = 30, 1.0, 5, 8, 500


@dataclass(frozen=True)
class Suggestion:
    subject: str  # the same for as long as it is the same suggestion, so that a rejection lasts
    text: str
    accept: Callable[[], str]

    @property
    def key(self) -> str:
        return hashlib.sha256(self.subject.encode()).hexdigest()[:10]


@dataclass
class Curator:
    core: Core
    jobs: Jobs
    memory: Memory
    skills: Skills

    def commands(self) -> list[Command]:
        return [Command("/curator", "Suggest what to pause, drop or schedule.", self._curate, "tasks")]

    def _curate(self, request: Request) -> str | Menu:
        database, name = self.core.database, f"rejected {request.person.id}"
        rejected, sources = database.fact(name) or [], (self._tasks, self._unused, self._habits)
        found = {each.key: each for source in sources for each in source(request) if each.key not in rejected}
        match request.words:
            case []:
                shown = list(enumerate(found.values(), 1))[:MOST_SHOWN]
                buttons = [
                    [(f"{verb.title()} {number}", f"/curator {verb} {each.key}") for verb in ("accept", "reject")]
                    for number, each in shown
                ]
                text = "\n".join(f"{number}. {each.text}" for number, each in shown)
                return Menu(text or "I have nothing to suggest.", buttons, own=False)
            case ["accept", key] if key in found:
                self.core.audit.record("suggestion accepted", request.person.id, subject=found[key].subject)
                return Menu(found[key].accept(), (), own=False)
            case ["reject", key] if key in found:
                database.set_fact(name, [*rejected, key][-MOST_REJECTED:])
                return "I will not suggest that again."
        raise RefusedError("That suggestion no longer stands. /curator shows those that do.")

    def _tasks(self, request: Request) -> Iterator[Suggestion]:
        week = (datetime.now(UTC) - timedelta(6)).date().isoformat()
        costs = {row.key: row.dollars for row in ledger.totals(self.core.database, "job", week, request.person.id)}
        for task in self.jobs.tasks.listed(request.person.id):
            name, change = f"Task {task.id} {task.work.title}", partial(self._change, request, task)
            runs = self.jobs.runs.last(task.id, LOOKED_AT) if task.failures or task.id in costs else []
            failed = sum(run.state == State.FAILED for run in runs)
            if failed > 1 and (task.state == "active" or task.failures >= MOST_FAILURES):
                verb = "pause" if task.state == "active" else "cancel"
                text = f"{name} failed in {failed} of its last {len(runs)} runs. {verb.title()} it?"
                yield Suggestion(f"failing {verb} {task.id}", text, partial(change, verb))
            elif task.state == "active" and costs.get(task.id, 0) >= COSTLY_DOLLARS:
                text = f"{name} cost {ledger.money(costs[task.id])} in a week. Pause it?"
                yield Suggestion(f"costly {task.id}", text, partial(change, "pause"))

    def _unused(self, request: Request) -> Iterator[Suggestion]:
        for skill in self.skills.unused(request.person, UNUSED_DAYS):
            text = f"The skill {inline(skill)} has not been used for {UNUSED_DAYS} days. Switch it off?"
            yield Suggestion(f"skill {skill}", text, partial(self.skills.disable, request.person, skill))
        for grant in self.core.grants.of(request.person.id):
            if (days := today() - grant.used_on) >= UNUSED_DAYS:
                text = f"The grant {grant.action} {inline(grant.place + grant.path)} is unused for {days} days. End it?"
                yield Suggestion(f"grant {grant.id}", text, partial(self._revoke, grant))

    def _habits(self, request: Request) -> Iterator[Suggestion]:
        zone, profile = self.core.zones.of(request.person.id), self.core.character.chosen(request.chat)
        scheduled = {task.work.text for task in self.jobs.tasks.listed(request.person.id)}
        for text, times in self.memory.repeated(request.person, request.chat):
            if text not in scheduled:
                when = _usual([datetime.fromtimestamp(at, zone) for at in sorted(times)])
                work = Work(request.sender, request.chat, "agent", text, profile=profile, vouched=True)
                words = f"You have asked {inline(text, 200)} {len(times)} times. Do it unasked, {when}?"
                yield Suggestion(f"habit {text.casefold()}", words, partial(self._schedule, request, work, when))

    def _change(self, request: Request, task: Task, verb: str) -> str:
        return self.jobs.changes.summary(self.jobs.changes.apply(request.person, task, verb))

    def _revoke(self, grant: Grant) -> str:
        self.core.grants.revoke(grant)
        return "The grant is revoked."

    def _schedule(self, request: Request, work: Work, when: When) -> str:
        return self.jobs.changes.summary(self.jobs.tasks.add(request.person, work, when))


def _usual(times: list[datetime]) -> When:
    minutes = statistics.median_low(60 * each.hour + each.minute for each in times) // 15 * 15
    weekly = (
        statistics.median(later - earlier for earlier, later in pairwise(each.timestamp() for each in times)) > 5 * DAY
    )
    day = statistics.mode(each.isoweekday() for each in times) if weekly else "*"
    return When("cron", cron=f"{minutes % 60} {minutes // 60} * * {day}")
