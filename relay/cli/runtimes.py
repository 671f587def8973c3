"""`relayctl runtimes`."""

import asyncio
import json
import sys
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from relay.installing import folders
from relay.model.call import Target
from relay.settings import Settings
from relay.settings.runtimes import PROVIDER_OF
from relay.stage import inside
from sidecar import rpc
from sidecar.errors import RefusedError
from sidecar.home import Home
from sidecar.scope import LOGIN
from vault import logins
from vault.keeper import Keeper

from .progress import progress
from .prompts import LONGEST_SECRET, read_secret
from .report import AsJson

runtimes = typer.Typer(help="Install Claude Code, Codex and Hermes, and keep their subscriptions' logins.")
Names = Annotated[list[str], typer.Argument(help=", ".join(folders.PACKAGES))]
Subscription = Annotated[str, typer.Argument(help=", ".join(logins.SUBSCRIPTIONS))]


@runtimes.command()
def install(names: Names) -> None:
    """Install runtimes at their pinned versions, for the sandbox alone."""
    for folder in _folders(names):
        if not (current := folders.is_current(folder)):
            with progress(f"Installing {folder.name}"):
                folders.install(folder)
        version = folders.pinned(folder.name)[folders.PACKAGES[folder.name]]
        print(f"{folder.name} {version} is {'already ' * current}installed. Choose it with /runtime {folder.name}.")


@runtimes.command()
def remove(names: Names) -> None:
    """Delete runtimes' programs. Their logins stay."""
    for folder in _folders(names):
        print(f"{folder.name} {'is removed' if folders.remove(folder) else 'was not installed'}.")


@runtimes.command()
def status(as_json: AsJson = False) -> None:
    """Show each runtime's version, its login, and the model that it would call."""
    settings = Settings.load(home := Home.from_environment())
    versions, held = asyncio.run(inside.installed(home, settings)), _logins(home, settings)
    rows = {name: _row(name, settings, versions.get(name), held) for name in settings.runtimes}
    if as_json:
        print(json.dumps({"default": settings.runtime, "runtimes": rows, "logins": held}))
        return
    for name, row in rows.items():
        state = f"{row['installed']} is installed" if row["installed"] else "not installed"
        notes = [
            state if row["pinned"] else f"runs `{settings.runtimes[name].command[0]}`",
            f"the pin is {row['pinned']}" * (row["installed"] not in (None, row["pinned"])),
            f"calls {row['model']}" if row["model"] else "no model that is set speaks its format",
            "paid by the login for the admin, else by API key" if row["login"] else "paid by API key",
        ]
        print(f"{name}: {'; '.join(filter(None, notes))}")
    print(f"Logins: {', '.join(held) or 'none'}. Chats use {settings.runtime} unless /runtime chooses another.")


@runtimes.command()
def login(
    name: Subscription,
    file: Annotated[str, typer.Argument(help="Its CLI's credential file, or - for stdin. [default: the usual]")] = "",
    upstream: Annotated[str, typer.Option(help="The API's base URL, if not the provider's own.")] = "",
    token_url: Annotated[str, typer.Option(help="Where tokens are refreshed, if not at the provider.")] = "",
) -> None:
    """Copy a subscription's login into the vault. For claude, - also takes a token from `claude setup-token`."""
    _check(name, logins.SUBSCRIPTIONS)
    path = Path(file or logins.SUBSCRIPTIONS[name].file).expanduser()
    try:
        text = read_secret("The token") if file == "-" else _start_of(path)
    except OSError as error:
        raise RefusedError(f"Cannot read {path}: {error.strerror}. Sign in with `{name}`, or name its file.") from error
    found = logins.parse(name, text)
    found = replace(found, upstream=upstream or found.upstream, token_url=token_url or found.token_url)
    Keeper.open(Home.from_environment()).add(found)
    print(f"Stored. Only {name}'s own runtime can use it, and only in the admin's turns.")
    if found.access_token:
        print(
            f"Two holders of one login lock each other out when it is refreshed. Delete that file, and sign in anew "
            f"if you use `{name}` there too. Its own logout may end this login as well.",
            file=sys.stderr,
        )


@runtimes.command()
def logout(name: Subscription) -> None:
    """Delete a login from the vault."""
    if not Keeper.open(Home.from_environment()).remove(name, LOGIN):
        raise RefusedError(f"The vault has no login for {name}. See `relayctl runtimes status`.")
    print("Removed. To end it at the provider too, use your account's page there.")


def _row(name: str, settings: Settings, version: str | None, held: list[str]) -> dict[str, Any]:
    runtime = settings.runtimes[name]
    targets = (Target.named(each, settings) for each in (settings.model, runtime.model) if each)
    target = next((each for each in targets if each.format in runtime.formats), None)
    return {
        "installed": version,
        "pinned": folders.pinned(name)[folders.PACKAGES[name]] if name in folders.PACKAGES else None,
        "model": target and f"{target.provider}/{target.model}",
        "login": bool(target and runtime.login in held and target.provider == PROVIDER_OF[runtime.login]),
    }


def _logins(home: Home, settings: Settings) -> list[str]:
    """Under Compose this container cannot open the vault's store."""
    if settings.in_containers:
        catalogue = asyncio.run(rpc.Client(home.socket("vault", "catalogue")).call("list"))
    else:
        catalogue = Keeper.open(home).catalogue()
    return sorted(each["host"] for each in catalogue["scopes"] if each["owner"] == LOGIN)


def _folders(names: list[str]) -> list[Path]:
    for name in names:
        _check(name, folders.PACKAGES)
    if Settings.load(home := Home.from_environment()).in_containers:
        raise RefusedError("They are in the image. Set SANDBOX_RUNTIMES in .env, and run `docker compose up --build`.")
    return [home.folder("runtimes") / name for name in names]


def _check(name: str, names: Collection[str]) -> None:
    if name not in names:
        raise RefusedError(f"{name} is not one of {', '.join(names)}.")


def _start_of(path: Path) -> str:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return file.read(16 * LONGEST_SECRET).strip()
