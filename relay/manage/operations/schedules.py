"""Reminders and scheduled tasks."""

import time
from typing import Any, Literal

from pydantic import Field

from relay.character.character import Character
from relay.identity import Chat, Person
from relay.jobs import phrases
from relay.jobs.changes import Changes
from relay.jobs.runs import Runs
from relay.jobs.tasks import Task, Tasks
from relay.jobs.work import Work
from relay.manage.site import Site
from relay.manage.table import Given, reads, writes
from relay.manage.whose import User, person_of
from relay.people.zones import Zones
from relay.state.audit import HOST
from relay.state.switches import Switches
from sidecar.errors import RefusedError
from sidecar.tiers import Tier

LAST_RUNS, EXCERPT = 5, 500
Verb = Literal["run", "pause", "resume", "cancel"]


class Whose(Given):
    user: User = 0
    everyone: bool = False


class NewTask(Given):
    when: str = Field(description=f"Such as {phrases.EXAMPLES}.")
    text: str = ""
    script: str = ""
    reminder: bool = False
    profile: str = ""
    user: User = 0


class Edit(Given):
    number: int
    when: str = ""
    text: str | None = None
    script: str | None = None


class Change(Given):
    number: int
    verb: Verb


@reads
def list_tasks(site: Site, given: Whose) -> list[dict[str, Any]]:
    """List the tasks, soonest first, each with its last runs."""
    changes, whose = _changes(site), None if given.everyone else given.user or person_of(site, 0).id
    return [_described(changes, task) for task in changes.tasks.listed(whose)]


@writes
def add_task(site: Site, given: NewTask) -> dict[str, Any]:
    """Add a task, by default the admin's. It runs at their tier and in their time zone."""
    changes, person = _changes(site), person_of(site, given.user)
    Character(site.home, Switches(site.database)).profile(given.profile)
    timing = phrases.parse_whole(given.when, time.time(), changes.tasks.zones.of(person.id))
    sender, words = given.user or person.id, (given.text, given.script, given.profile)
    work = Work(sender, Chat(sender), "reminder" if given.reminder else "agent", *words, vouched=True)
    return _done(site, changes.tasks.add(person, work, timing), "task added")


@writes
def edit_task(site: Site, given: Edit) -> dict[str, Any]:
    """Change a task's time, text or script."""
    with site.database.transaction():
        task = (changes := _changes(site)).edited(task_of(site, given.number), given.when, given.text, given.script)
        return _done(site, changes.store(person_of(site, task.work.sender), task), "task changed")


@writes
def change_task(site: Site, given: Change) -> dict[str, Any]:
    """Run a task now, or pause, resume or cancel it."""
    with site.database.transaction():
        task, starts = task_of(site, given.number), given.verb in ("run", "resume")
        person = person_of(site, task.work.sender) if starts else Person(task.person, Tier.READ_ONLY)
        return _done(site, _changes(site).apply(person, task, given.verb), "task changed")


def task_of(site: Site, number: int) -> Task:
    if not (task := _changes(site).tasks.get(number)):
        raise RefusedError(f"There is no task {number}. See `relayctl cron list`.")
    return task


def _changes(site: Site) -> Changes:
    return Changes(Tasks(site.database, Zones(Switches(site.database))), Runs(site.database))


def _done(site: Site, task: Task, event: str) -> dict[str, Any]:
    site.audit.record(event, HOST, task=task.id)
    described = _described(_changes(site), task)
    return described | {"message": f"Task {task.id}: {described['timing']}."}


def _described(changes: Changes, task: Task) -> dict[str, Any]:
    last = changes.runs.last(task.id, LAST_RUNS)
    return (
        {name: getattr(task, name) for name in ("id", "person", "state", "due")}
        | {name: getattr(task.work, name) for name in ("kind", "text", "script", "profile", "marks")}
        | {"timing": changes.timing(task), "trigger": task.when.kind}
        | {"runs": [{"at": run.ended_at, "state": run.state, "result": (run.result or "")[:EXCERPT]} for run in last]}
    )
