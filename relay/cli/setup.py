"""`relayctl setup`. A relay that waits at its link takes the steps; if none runs, this process does."""

import asyncio
import contextlib
import fcntl
import sys
from collections.abc import Callable, Iterator
from typing import Annotated, Any

import typer

from relay import supervisor
from relay.settings import Settings
from relay.setup import start
from sidecar import rpc
from sidecar.errors import RefusedError
from sidecar.home import Home

from .account.flags import read_source
from .setup_dialogue import Dialogue

Variable = Annotated[str, typer.Option(metavar="NAME", help="Take it from this variable.")]
File = Annotated[str, typer.Option(metavar="FILE", help="Take it from this file.")]
PIPED, PATIENCE = "Take it from a line of standard input, the token's first.", 120


def setup(
    token_env: Variable = "",
    token_file: File = "",
    token_stdin: Annotated[bool, typer.Option("--token-stdin", help=PIPED)] = False,
    key_env: Variable = "",
    key_file: File = "",
    key_stdin: Annotated[bool, typer.Option("--key-stdin", help=PIPED)] = False,
    provider: Annotated[str, typer.Option(help="Such as anthropic, the default, or openai, groq or local.")] = "",
    model: Annotated[str, typer.Option(help="As the provider names it. Anthropic has a default.")] = "",
    url: Annotated[str, typer.Option(help="For local: the server's base URL.")] = "",
    zone: Annotated[str, typer.Option(help="A time zone, such as Europe/Berlin.")] = "",
    link: Annotated[bool, typer.Option("--link", help="Only print a new link to the set-up page.")] = False,
) -> None:
    """Set up a new installation: the bot's token, a model and its key, and the rest. With no terminal, give flags."""
    if not start.is_needed(home := Home.from_environment()):
        raise RefusedError(
            "This installation is set up already. `relayctl config`, `vault`, `claim` and `auth` change its parts."
        )
    secrets = {"token_env": token_env, "token_file": token_file, "token_stdin": token_stdin}
    secrets |= {"key_env": key_env, "key_file": key_file, "key_stdin": key_stdin}
    token, key = (read_source(name, secrets) for name in ("token", "key"))
    flags = {"token": {"token": token}, "model": {"provider": provider, "key": key, "model": model, "url": url}}
    given = {step: {k: v for k, v in each.items() if v} for step, each in (flags | {"zone": {"zone": zone}}).items()}
    with (home.folder() / "running.lock").open("a") as lock, contextlib.ExitStack() as stack:
        runner, alone = stack.enter_context(asyncio.Runner()), not Settings.load(home).in_containers
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            alone = False
        relay: rpc.Client | rpc.Local = rpc.Client(home.socket("relay", "setup"), PATIENCE)
        if link and alone:
            raise RefusedError("The relay is not running. `relayctl run` prints the link.")
        if link:
            return print(runner.run(relay.call("link")))
        if alone:
            relay = rpc.Local({"take": stack.enter_context(_own_steps(home, runner))})
        dialogue = Dialogue(lambda step, arguments: runner.run(relay.call("take", step=step, arguments=arguments)))
        claimed = dialogue.run(given, sys.stdin.isatty())
    print("Set-up is finished.", "Start it: relayctl run" if alone else "The relay is starting.")
    if not claimed:
        print("Its log shows the code that makes you the admin, and `relayctl claim` prints another.")
    return print("`relayctl dashboard` prints a link to the dashboard.")


@contextlib.contextmanager
def _own_steps(home: Home, runner: asyncio.Runner) -> Iterator[Callable[..., Any]]:
    from relay.setup.steps import Steps

    with contextlib.ExitStack() as stack:
        for service in start.KEEPERS:
            stack.callback(stack.enter_context(supervisor.start(service)).terminate)
        opened = contextlib.AsyncExitStack()
        stack.callback(lambda: runner.run(opened.aclose()))
        yield runner.run(opened.enter_async_context(Steps.open(home))).take
