"""What a person can do to a task, by a button, a command, the agent or `relayctl cron`, and how a task is shown."""

import time
from dataclasses import dataclass, replace

from relay.agent.prompt import stamp
from relay.identity import Person
from sidecar.errors import RefusedError

from . import phrases
from .runs import Runs
from .tasks import Task, Tasks, check_work
from .when import later

VERBS = ("pause", "resume", "cancel", "run", "snooze", "delay", "when", "text", "script")


@dataclass
class Changes:
    tasks: Tasks
    runs: Runs

    def apply(self, person: Person, task: Task, verb: str, value: str = "") -> Task:
        zone, now = self.tasks.zones.of(task.person), time.time()
        match verb:
            case "pause" | "cancel":
                return self.tasks.stop(task, "paused" if verb == "pause" else "cancelled")
            case "resume":
                return task if task.state == "active" else self._activate(person, task)
            case "run" if task.when.kind in ("once", "after") or task.state == "active":
                self.tasks.check(person, replace(task, when=replace(task.when, after=())))
                return self.tasks.save(replace(task, state="active", due=now))
            case "snooze" | "delay" if task.state in ("active", "ended"):
                start = task.due if verb == "delay" and task.due else now
                return self.tasks.save(replace(task, state="active", due=later(start, phrases.seconds_in(value), zone)))
            case "when" | "text" | "script":
                return self.store(person, self.edited(task, **{verb: value}))
        raise RefusedError(f"Task {task.id} is {task.state}. Resume it first: `/task resume {task.id}`.")

    def edited(self, task: Task, when: str = "", text: str | None = None, script: str | None = None) -> Task:
        if task.work.kind == "heartbeat":
            raise RefusedError("The heartbeat follows `agent/HEARTBEAT.md` and `RELAY_HEARTBEAT_MINUTES`.")
        work = replace(task.work, text=task.work.text if text is None else text)
        work = replace(work, script=task.work.script if script is None else script)
        timing = phrases.parse_whole(when, time.time(), self.tasks.zones.of(task.person)) if when else task.when
        return replace(task, work=work, when=timing, met=task.met if timing == task.when else {})

    def store(self, person: Person, task: Task) -> Task:
        """New words alone move no time, and end no pause."""
        if (old := self.tasks.get(task.id)) and old.when == task.when:
            check_work(person, task.work)
            return self.tasks.save(replace(old, work=task.work))
        return self._activate(person, task)

    def _activate(self, person: Person, task: Task) -> Task:
        self.tasks.check(person, task)
        return self.tasks.activate(task)

    def timing(self, task: Task) -> str:
        zone = task.when.zone_or(self.tasks.zones.of(task.person))
        if not task.due:
            return str(task.when) if task.state == "active" else f"{task.state}, {task.when}"
        return stamp(task.due, zone) if task.when.kind == "once" else f"{task.when}, next {stamp(task.due, zone)}"

    def summary(self, task: Task) -> str:
        return (
            f"{'⏰' if task.work.kind == 'reminder' else '⚙️'} **Task {task.id}** {task.work.title}: {self.timing(task)}"
        )

    def buttons(self, task: Task) -> list[list[tuple[str, str]]]:
        choices = {
            "active": {"Run now": "run", "Pause": "pause", "Cancel": "cancel"},
            "paused": {"Resume": "resume", "Cancel": "cancel"},
            "cancelled": {"Bring it back": "resume"},
            "ended": {"Run again": "run"},
        }[task.state]
        delays = [(f"+{span}", f"/task delay {task.id} {span}") for span in ("10m", "1h", "1d", "1w")]
        return [[(label, f"/task {verb} {task.id}") for label, verb in choices.items()], *[delays] * bool(task.due)]
