"""The agent's hold on schedules and jobs. The relay shows each change in its own words, so none is made unseen."""

import time
from dataclasses import dataclass, replace
from typing import Any, Literal

from pydantic import Field

from relay.actions import accidents
from relay.actions.table import Action, Outcome, Parameters
from relay.core import Core
from relay.identity import Turn
from relay.people import zones
from relay.policy.decide import Deed, Effect
from relay.policy.marks import conversation_of
from sidecar.errors import RefusedError
from sidecar.tiers import Tier

from . import phrases
from .changes import Changes
from .runner import Runner
from .tasks import Task, may_change
from .work import Work

MOST_LISTED = 50
WHEN = (
    'In local time: "in 20 minutes", "2027-04-01 09:00", "every 2 hours", "cron 30 8 * * 1-5", "after 3" (a task), '
    '"webhook". May end in a zone, such as Asia/Tokyo.'
)
SCRIPT = "Bash that runs first. If it prints nothing, the rest is skipped."


class Schedule(Parameters):
    text: str
    when: str = Field(description=WHEN)
    agent: bool = Field(False, description="You get the text as a task then. Else the user gets it, as a reminder.")
    script: str = Field("", description=SCRIPT)


class Change(Parameters):
    task: int
    do: Literal["edit", "pause", "resume", "cancel"]
    when: str = Field("", description=WHEN)
    text: str | None = None
    script: str | None = Field(None, description=SCRIPT)


class Background(Parameters):
    command: str = Field("", description="Bash.")
    task: str = Field("", description="Or what another run of you is to do. It sees none of this conversation.")


class Job(Parameters):
    job: int


class Zone(Parameters):
    zone: str


@dataclass
class JobActions:
    core: Core
    changes: Changes
    runner: Runner

    def actions(self) -> list[Action[Any]]:
        inside: dict[str, Any] = {"effect": Effect.INSIDE, "tier": Tier.READ_ONLY}
        looks: dict[str, Any] = inside | {"repeatable": True}
        long = "Run a long command or task in the background. The user gets its result, and the chat stays free."
        change = "Edit, move, pause, resume or cancel a scheduled task or reminder."
        return [
            Action("schedule", "Set a reminder or a task.", Schedule, handler=self._schedule, core=True, **inside),
            Action("change_task", change, Change, handler=self._change, **inside),
            Action("list_tasks", "List scheduled tasks, reminders and jobs.", Parameters, handler=self._list, **looks),
            Action("background", long, Background, handler=self._start, guard=accidents.caution, **inside),
            Action("job_result", "Read what a job sent the user.", Job, handler=self._result, **looks),
            Action("cancel_job", "Stop a job in the background.", Job, handler=self._cancel, **inside),
            Action("set_timezone", "Set the user's time zone.", Zone, Effect.KEEP, Tier.READ_ONLY, self._zone),
        ]

    async def _schedule(self, turn: Turn, given: Schedule) -> Outcome:
        when = phrases.parse_whole(given.when, time.time(), turn.zone)
        work = Work(turn.sender, turn.chat, "agent" if given.agent else "reminder", given.text, given.script)
        task = Task(0, turn.person.id, replace(work, profile=turn.profile.name), when, "active", None, {}, 0)
        self.changes.tasks.check(turn.person, task)
        work = await self._permitted(turn, task, "schedule")
        with self.core.database.transaction():
            return self._show(turn, self.changes.tasks.add(turn.person, work, when), "task added")

    async def _change(self, turn: Turn, given: Change) -> Outcome:
        task = self.changes.tasks.take(given.task, turn.person, turn.chat)
        if (task.person, task.work.chat.id, task.work.profile) != (turn.person.id, turn.chat.id, turn.profile.name):
            raise RefusedError("That task belongs to another person, chat or profile. It can be changed with /task.")
        edit = given.do == "edit"
        changed = self.changes.edited(task, given.when, given.text, given.script) if edit else task
        if given.do in ("edit", "resume"):
            self.changes.tasks.check(turn.person, changed)
        work = await self._permitted(turn, changed, f"{given.do} task {task.id}", not self._is_plain(task))
        if self.changes.tasks.get(task.id) != task:
            raise RefusedError("That task has run or been changed meanwhile. Look at it again.")
        if not edit:
            return self._show(turn, self.changes.apply(turn.person, task, given.do), "task changed")
        reworded = given.text is not None or given.script is not None
        changed = self.changes.store(turn.person, replace(changed, work=work if reworded else task.work))
        return self._show(turn, changed, "task changed")

    async def _permitted(self, turn: Turn, task: Task, action: str, weighty: bool = False) -> Work:
        work, holder = task.work, conversation_of(turn)
        if weighty := weighty or not self._is_plain(task):
            _refuse_in_a_job(turn)
            detail = f"When: {self.changes.timing(replace(task, due=task.when.next(time.time(), turn.zone)))}"
            detail += f"\nScript: {work.script}" * bool(work.script)
            caution = accidents.caution(work.script)
            deed = Deed(action, Effect.KEEP, work.text or work.script, "", detail=detail, caution=caution)
            await self.core.permits.obtain(replace(deed, grantable=False), turn, holder)
        return replace(work.marked_by(self.core.marks.sources(holder)), vouched=weighty)

    def _is_plain(self, task: Task) -> bool:
        """Then it only speaks to this chat, as the agent can anyway, so it never asks."""
        return task.work.kind == "reminder" and not (task.work.script or self.changes.tasks.waiting_for(task.id))

    def _show(self, turn: Turn, task: Task, event: str) -> Outcome:
        self.core.audit.record(event, turn.person.id, task=task.id, turn=turn.id)
        self.core.outbox.send(turn.chat, self.changes.summary(task), buttons=self.changes.buttons(task)[:1])
        secret = " The owner gets its address with `relayctl cron secret`." * (task.when.kind == "webhook")
        return Outcome(f"Task {task.id}: {self.changes.timing(task)}. The user has been shown this.{secret}")

    async def _list(self, turn: Turn, _: Parameters) -> Outcome:
        tasks = self.changes.tasks.listed(turn.person.id, turn.chat)
        tasks = [each for each in tasks if self._is_open_to(turn, each.person, each.work)]
        jobs = [each for each in self.runner.runs.open() if self._is_open_to(turn, each.person, each.work)]
        named = [(f"Task {each.id} ({self.changes.timing(each)})", each.work) for each in tasks[:MOST_LISTED]]
        named += [(f"Job {each.id} ({each.state})", each.work) for each in jobs[:MOST_LISTED]]
        lines = [f"{name}: {self._taken_in(turn, work, f'{work.text} {work.script}'[:500])}" for name, work in named]
        more = [f"[and {len(tasks) - MOST_LISTED} later ones]"] * (len(tasks) > MOST_LISTED)
        return Outcome("\n".join(lines + more) or "There are none.")

    async def _start(self, turn: Turn, given: Background) -> Outcome:
        _refuse_in_a_job(turn)
        if bool(given.command) == bool(given.task):
            raise RefusedError("Give either a command or a task.")
        marks = self.core.marks.sources(conversation_of(turn))
        work = Work(turn.sender, turn.chat, "agent", given.task, given.command, turn.profile.name, marks)
        return Outcome(f"Job {self.runner.start(turn.person, work).id} has started. Do not wait for it.")

    async def _result(self, turn: Turn, given: Job) -> Outcome:
        if not (run := self.runner.runs.get(given.job)) or not self._is_open_to(turn, run.person, run.work):
            raise RefusedError("There is no such job here. Results are kept for 30 days.")
        return Outcome(self._taken_in(turn, run.work, f"[{run.state}]\n{run.result or ''}".strip()))

    async def _cancel(self, turn: Turn, given: Job) -> Outcome:
        _refuse_in_a_job(turn)
        run = self.runner.runs.get(given.job)
        if not run or run.ended_at or run.task or not may_change(run.person, run.work, turn.person, turn.chat):
            raise RefusedError("This user has no such job in the background. They can see theirs with /background.")
        self.runner.cancel(run)
        return Outcome("Cancelled.")

    async def _zone(self, turn: Turn, given: Zone) -> Outcome:
        turn.zone = zones.named(given.zone)
        self.changes.tasks.move_to_zone(turn.person.id, turn.zone)
        return Outcome(f"It is now {turn.zone.key}.")

    def _is_open_to(self, turn: Turn, owner: int, work: Work) -> bool:
        here = work.chat.id == turn.chat.id < 0 if turn.person.room else owner == turn.person.id
        return here and work.profile == turn.profile.name

    def _taken_in(self, turn: Turn, work: Work, text: str) -> str:
        self.core.marks.take_in(turn, work.marks)
        return text


def _refuse_in_a_job(turn: Turn) -> None:
    if turn.job:
        raise RefusedError("A job cannot start or stop other work, or it could breed. It can set a plain reminder.")
