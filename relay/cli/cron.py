"""`relayctl cron`."""

import time
from typing import Annotated

import typer

from relay.character.character import Character
from relay.identity import Chat, Person
from relay.jobs import phrases
from relay.jobs.changes import Changes
from relay.jobs.runs import Runs
from relay.jobs.tasks import Task, Tasks
from relay.jobs.work import Work
from relay.manage.site import Site
from relay.people.zones import Zones
from relay.settings import Settings
from relay.state.audit import HOST
from relay.state.switches import Switches
from sidecar.errors import RefusedError
from sidecar.home import Home
from sidecar.tiers import Tier

cron = typer.Typer(help="Reminders and scheduled tasks. The running relay sees a change within a second.")
User = Annotated[int | None, typer.Option(min=1, max=1 << 62, help="A Telegram id.")]
Number = Annotated[int, typer.Argument(help="The task's number.")]
WHEN = f"Such as {phrases.EXAMPLES.replace('`', chr(39))}."
SCRIPT = "Bash that runs first, in the sandbox. If it prints nothing, the rest is skipped."


class Desk:
    def __init__(self) -> None:
        self.stored = stored = Site.open()
        self.tasks = Tasks(stored.database, Zones(Switches(stored.database)))
        self.changes = Changes(self.tasks, Runs(stored.database))

    def person(self, user: int | None) -> Person:
        if not (person := self.stored.roster.find(user or self.stored.roster.admin() or 0)):
            raise RefusedError(f"{user} is not allowed here." if user else "There is no admin yet. Give --user ID.")
        return person

    def task(self, number: int) -> Task:
        if not (task := self.tasks.get(number)):
            raise RefusedError(f"There is no task {number}. See `relayctl cron list`.")
        return task

    def show(self, task: Task, event: str = "") -> None:
        if event:
            self.stored.audit.record(event, HOST, task=task.id)
        words = " ".join((task.work.text or task.work.script).split())[:60]
        print(f"{task.id}: {task.work.kind} for {task.person}, {self.changes.timing(task)}: {words!r}")


@cron.command()
def add(
    when: Annotated[str, typer.Argument(help=WHEN)],
    text: Annotated[str, typer.Argument(help="What the agent is to do. Without it, the script's output is sent.")] = "",
    reminder: Annotated[bool, typer.Option("--reminder", help="Send the text as it is, with no model.")] = False,
    script: Annotated[str, typer.Option(help=SCRIPT)] = "",
    profile: Annotated[str, typer.Option(help="The profile to work under.")] = "",
    user: User = None,
) -> None:
    """Add a task, by default the admin's. It runs at their tier and in their time zone."""
    person = (desk := Desk()).person(user)
    Character(Home.from_environment(), Switches(desk.stored.database)).profile(profile)
    timing, sender = phrases.parse_whole(when, time.time(), desk.tasks.zones.of(person.id)), user or person.id
    work = Work(sender, Chat(sender), "reminder" if reminder else "agent", text, script, profile, vouched=True)
    desk.show(task := desk.tasks.add(person, work, timing), "task added")
    if timing.kind == "webhook":
        secret(task.id)


@cron.command("list")
def list_tasks(user: User = None) -> None:
    """List the tasks, soonest first."""
    for task in (tasks := (desk := Desk()).tasks.listed(user)):
        desk.show(task)
    if not tasks:
        print("There are no tasks.")


@cron.command()
def edit(
    number: Number,
    when: Annotated[str, typer.Option(help=WHEN)] = "",
    text: str | None = None,
    script: Annotated[str | None, typer.Option(help=SCRIPT)] = None,
) -> None:
    """Change a task's time, text or script."""
    with (desk := Desk()).stored.database.transaction():
        task = desk.changes.edited(desk.task(number), when, text, script)
        desk.show(desk.changes.store(desk.person(task.work.sender), task), "task changed")


@cron.command()
def secret(number: Number) -> None:
    """Give a webhook task a new signing secret, and show it this once."""
    from relay.signing import new_secret

    if Desk().task(number).when.kind != "webhook":
        raise RefusedError(f"Task {number} is not started by a webhook. Use `relayctl cron edit --when webhook`.")
    port = Settings.load(home := Home.from_environment()).hook_port
    print(f"POST http://127.0.0.1:{port or 'PORT'}/hooks/{number}\nSecret: {new_secret(home, number)}")
    if not port:
        print("Nothing listens yet. Set RELAY_HOOK_PORT, and start the relay again.")


def _declare(name: str, verb: str, summary: str) -> None:
    @cron.command(name, help=summary)
    def change(number: Number) -> None:
        with (desk := Desk()).stored.database.transaction():
            task = desk.task(number)
            person = desk.person(task.work.sender) if verb in ("run", "resume") else Person(task.person, Tier.READ_ONLY)
            desk.show(desk.changes.apply(person, task, verb), "task changed")


_declare("run", "run", "Run a task now.")
_declare("pause", "pause", "Keep a task from running.")
_declare("resume", "resume", "Let a paused or cancelled task run again.")
_declare("remove", "cancel", "Cancel a task.")
