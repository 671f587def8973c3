"""Turns a task that is due into a job. The job is stored in the commit that moves the task on, so it fires once."""

import time
from dataclasses import dataclass

from relay.core import Core

from . import heartbeat
from .runs import Run, Runs, State
from .tasks import Task, Tasks
from .when import DAY

LONGEST_HANDED_ON = 10_000


@dataclass
class Clock:
    core: Core
    tasks: Tasks
    runs: Runs

    def tick(self) -> None:
        for task in self.tasks.due(now := time.time()):
            with self.core.database.transaction():
                if self.tasks.get(task.id) == task:  # `relayctl cron` writes too
                    self._fire(task, now)

    def _fire(self, task: Task, now: float) -> None:
        self.tasks.advance(task, now)
        unfinished = self.runs.open(task.id)
        if task.work.kind == "heartbeat":
            if unfinished or heartbeat.is_quiet(now, self.core.zones.of(task.person), self.core.settings):
                return
            recent = (each for each in self.runs.last(task.id, 50) if each.state == State.DONE and each.due > now - DAY)
            told = [each for each in recent if each.result][:3]
            self._add(task, {"You have told the user this today, so do not repeat it": told})
        elif task.when.after or not any(each.state == State.WAITING for each in unfinished[-1:]):
            before = [each for number in task.met.values() if (each := self.runs.get(number))]
            self._add(task, {f"The result of task {each.task}": [each] for each in before})

    def _add(self, task: Task, earlier: dict[str, list[Run]]) -> Run:
        """What a job is given brings its marks along."""
        handed = [(title, each) for title, runs in earlier.items() for each in runs]
        given = "\n\n".join(f"[{title}]\n{(each.result or 'Done.')[:LONGEST_HANDED_ON]}" for title, each in handed)
        work = task.work.marked_by([source for _, each in handed for source in each.work.marks])
        return self.runs.add(task.person, work, task.due or 0, task.id, given)
