"""All that follows from a job's end, in one commit: the message, its task's failures, and the tasks after it."""

import time
from dataclasses import dataclass, replace

from relay.agent import prompt
from relay.agent.news import News
from relay.core import Core
from relay.identity import Turn
from relay.memory.memory import Memory
from relay.model import ledger
from relay.policy.marks import of_conversation

from .card import Card
from .runs import Run, Runs, State
from .tasks import Task, Tasks
from .when import DAY

MOST_FAILURES, LATE_SECONDS, LONGEST_NEWS = 3, 120, 1500
SNOOZES = {"10 min": "10m", "1 hour": "1h", "Tomorrow": "1d"}


@dataclass
class Ending:
    core: Core
    tasks: Tasks
    runs: Runs
    memory: Memory
    news: News

    def end(self, run: Run, state: State, result: str, turn: Turn | None = None, excused: bool = False) -> None:
        """An `excused` failure is not the task's own: it pauses nothing, and is told once a day."""
        core = self.core
        with core.database.transaction():
            task = self.tasks.get(run.task or 0)
            repeats = bool(task) and (excused or run.work.kind == "heartbeat") and self._has_said(run, result)
            self.runs.end(run, state, result, core.marks.sources(of_conversation(run.conversation or 0)))
            core.audit.record("job", run.person, job=run.id, task=run.task, state=state, silent=not result)
            if run.task and run.turn:
                ledger.assign(core.database, run.turn, run.task, run.due)
            Card(core.outbox, run).post()
            if state == State.FAILED:
                alerted = run.work.kind == "heartbeat" and core.models.reached()  # the admin hears of a cap once
                self._failed(run, task, excused, told=not (excused and (repeats or alerted)))
            elif state != State.CANCELLED:
                self._succeeded(run, task, turn, told=not repeats)

    def _succeeded(self, run: Run, task: Task | None, turn: Turn | None, told: bool) -> None:
        work, text = run.work, run.result or "Done." * (not run.task)
        if text and told and work.kind == "reminder":
            buttons = [(label, f"/task snooze {run.task} {span}") for label, span in SNOOZES.items()]
            self._tell(run, f"⏰ {text}{self._lateness(run)}", buttons)
        elif text and told:
            heading = f"**{run.name}**: {work.title}{self._lateness(run)}\n\n" * (work.kind != "heartbeat")
            self._tell(run, heading + text, [])
            if turn:
                self.memory.said(turn, text)
        if task and task.failures:
            self.tasks.save(replace(task, failures=0))
        if task and run.state == State.DONE:
            for waiting in self.tasks.waiting_for(task.id):
                self._release(waiting, run)
        elif task and task.state == "ended" and (stuck := self.tasks.waiting_for(task.id)):
            text = f"{run.name} was skipped, as its script printed nothing. Task {stuck[0].id} still waits for it."
            self._tell(run, text, [("Run again", f"/task run {task.id}")])

    def _failed(self, run: Run, task: Task | None, excused: bool, told: bool) -> None:
        text, buttons = f"**{run.name} failed**: {run.work.title}\n{run.result}", []
        if task and task.state != "cancelled":
            task = self.tasks.save(replace(task, failures=task.failures + (not excused)))
            buttons = [("Run again", f"/task run {task.id}")]
            if task.state == "ended":  # so that it stays listed
                self.tasks.stop(task, "paused")
            elif task.failures >= MOST_FAILURES:
                self.tasks.stop(task, "paused")
                text += f"\n\nIt is paused after {task.failures} failures in a row."
                buttons = [("Resume", f"/task resume {task.id}")]
            buttons.append(("Cancel", f"/task cancel {task.id}"))
            text += "".join(f"\nTask {each.id} waits for it." for each in self.tasks.waiting_for(task.id))
        if told:
            self._tell(run, text, buttons)

    def _tell(self, run: Run, text: str, buttons: list[tuple[str, str]]) -> None:
        """The chat's conversation hears of it, but is marked only if its model chooses to read what is marked."""
        self.core.outbox.send(run.work.chat, text, buttons=[buttons] if buttons else ())
        shown = f"Read it with use_tool job_result, job {run.id}." if run.work.marks else text[:LONGEST_NEWS]
        stamp = prompt.stamp(time.time(), self.core.zones.of(run.person))
        self.news.add(run.work.chat, run.work.profile, f"[{stamp}: {run.name} sent the user a message] {shown}")

    def _release(self, task: Task, finished: Run) -> None:
        task = replace(task, met=task.met | {str(finished.task): finished.id})
        self.tasks.save(replace(task, due=time.time()) if task.is_met and task.state == "active" else task)

    def _has_said(self, run: Run, result: str) -> bool:
        recent = self.runs.last(run.task or 0, 50)
        return any(each.result == result and (each.ended_at or 0) > time.time() - DAY for each in recent)

    def _lateness(self, run: Run) -> str:
        if not run.task or run.started_at - run.due < LATE_SECONDS:
            return ""
        return f"\n(Late: it was due {prompt.stamp(run.due, self.core.zones.of(run.person))}.)"
