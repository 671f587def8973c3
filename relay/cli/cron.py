"""`relayctl cron`."""

from typing import Annotated, Any

import typer

from relay.jobs import phrases
from relay.manage.operations import schedules
from relay.manage.site import Site
from relay.settings import Settings
from sidecar.errors import RefusedError
from sidecar.home import Home

from .report import AsJson, report

cron = typer.Typer(help="Reminders and scheduled tasks. The running relay sees a change within a second.")
User = Annotated[int | None, typer.Option(min=1, max=1 << 62, help="A Telegram id.")]
Number = Annotated[int, typer.Argument(help="The task's number.")]
WHEN = f"Such as {phrases.EXAMPLES.replace('`', chr(39))}."
SCRIPT = "Bash that runs first, in the sandbox. If it prints nothing, the rest is skipped."


def _line(task: dict[str, Any]) -> str:
    words = " ".join((task["text"] or task["script"]).split())[:60]
    return f"{task['id']}: {task['kind']} for {task['person']}, {task['timing']}: {words!r}"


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
    given = schedules.NewTask(when=when, text=text, script=script, reminder=reminder, profile=profile, user=user or 0)
    print(_line(task := schedules.add_task(Site.open(), given)))
    if task["trigger"] == "webhook":
        secret(task["id"])


@cron.command("list")
def list_tasks(user: User = None, as_json: AsJson = False) -> None:
    """List the tasks, soonest first."""
    tasks = schedules.list_tasks(Site.open(), schedules.Whose(user=user or 0, everyone=not user))
    report(as_json, tasks, map(_line, tasks), "There are no tasks.")


@cron.command()
def edit(
    number: Number,
    when: Annotated[str, typer.Option(help=WHEN)] = "",
    text: str | None = None,
    script: Annotated[str | None, typer.Option(help=SCRIPT)] = None,
) -> None:
    """Change a task's time, text or script."""
    print(_line(schedules.edit_task(Site.open(), schedules.Edit(number=number, when=when, text=text, script=script))))


@cron.command()
def secret(number: Number) -> None:
    """Give a webhook task a new signing secret, and show it this once."""
    from relay.signing import new_secret

    if schedules.task_of(Site.open(), number).when.kind != "webhook":
        raise RefusedError(f"Task {number} is not started by a webhook. Use `relayctl cron edit --when webhook`.")
    port = Settings.load(home := Home.from_environment()).hook_port
    print(f"POST http://127.0.0.1:{port or 'PORT'}/hooks/{number}\nSecret: {new_secret(home, number)}")
    if not port:
        print("Nothing listens yet. Set RELAY_HOOK_PORT, and start the relay again.")


def _declare(name: str, verb: schedules.Verb, summary: str) -> None:
    @cron.command(name, help=summary)
    def change(number: Number) -> None:
        print(_line(schedules.change_task(Site.open(), schedules.Change(number=number, verb=verb))))


_declare("run", "run", "Run a task now.")
_declare("pause", "pause", "Keep a task from running.")
_declare("resume", "resume", "Let a paused or cancelled task run again.")
_declare("remove", "cancel", "Cancel a task.")
