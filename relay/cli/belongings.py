"""`relayctl people export`, `erase` and `recover`. Under Compose, each container erases its own part."""

import asyncio
import contextlib
import json
import sqlite3
import sys
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import IO, Annotated

import typer

from relay.manage.belongings import Belongings
from relay.manage.site import Site
from relay.manage.table import OPERATIONS
from relay.sandbox import errands
from relay.sandbox.backends import choose
from relay.state.audit import HOST
from sidecar import host
from sidecar.errors import RefusedError
from sidecar.home import Home

Who = Annotated[int, typer.Argument(help="Their Telegram id.", metavar="ID", min=1, max=2**52 - 1)]


def recover() -> None:
    """Print a code that moves the admin, with all that is theirs, to a new Telegram account."""
    print(_perform("recover_admin"))


def export(
    user: Who, out: Annotated[str, typer.Option(help="The zip to make, or - for standard output.")] = ""
) -> None:
    """Write one archive with a person's records and files, and none of their credentials."""
    site, path = Site.open(), Path(out or f"person-{user}.zip")
    theirs = Belongings(site, user)
    site.audit.record("person exported", HOST, whose=user)
    if out == "-":
        return asyncio.run(_pack(site, theirs, sys.stdout.buffer))
    try:
        with path.open("xb") as file, contextlib.ExitStack() as unless_whole:
            unless_whole.callback(path.unlink)
            asyncio.run(_pack(site, theirs, file))
            unless_whole.pop_all()
    except OSError as error:
        raise RefusedError(f"Cannot write {path}: {error.strerror}. Choose another --out.") from error
    return print(f"Wrote {path}. It is not encrypted.")


def erase(
    user: Who,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask.")] = False,
    part: Annotated[str, typer.Option(hidden=True)] = "",
) -> None:
    """Erase all that is a person's, for good: records, files, credentials and authenticator."""
    if not yes:
        typer.confirm(f"Erase all that belongs to {user}? It cannot be undone", abort=True)
    if part in ("", "relay"):
        print(_perform("erase_person", id=user))
    for name, erase_part in PARTS.items():
        if part in ("", name):
            erase_part(Home.from_environment(), user)


def _perform(operation: str, **arguments: int) -> str:
    import relay.manage.operations.belongings  # noqa: F401

    return str(asyncio.run(OPERATIONS[operation].run(Site.open(), arguments, "cli")))


async def _pack(site: Site, theirs: Belongings, file: IO[bytes]) -> None:
    workspaces = await theirs.workspaces(backend := choose(site.home, site.settings))
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for table, rows in theirs.records():
            with archive.open(f"records/{table}.jsonl", "w", force_zip64=True) as lines:
                lines.writelines(json.dumps(row, ensure_ascii=False).encode() + b"\n" for row in rows)
        if journal := _journal(site.home, "SELECT entry FROM entries WHERE actor = ?", theirs.person):
            archive.writestr("records/ton_journal.jsonl", "".join(f"{entry}\n" for (entry,) in journal))
        for workspace in workspaces:
            with archive.open(f"workspaces/{workspace}.tar.gz", "w", force_zip64=True) as tar:
                await errands.pack(backend, workspace, tar.write)


def _credentials(home: Home, user: int) -> None:
    from vault.consent import Consent
    from vault.keeper import Keeper

    keeper = Keeper.open(home)
    with contextlib.suppress(RefusedError):  # they have connected no account
        asyncio.run(Consent(keeper).disconnect(str(user)))
    print(f"Erased {keeper.forget(str(user))} entries of the vault.")


def _authenticator(home: Home, user: int) -> None:
    from sidecar.sealed import SealedStore
    from totp.seeds import Seeds

    if Seeds(SealedStore(home, "totp")).disable_on_host(user):
        print("Erased their authenticator.")


def _folders(home: Home, user: int) -> None:
    with host.edit(home) as listed:
        listed.folders = [each for each in listed.folders if each.workspace != f"user-{user}"]


def _journal(home: Home, statement: str, user: int) -> list[tuple[str]]:
    if not (path := home.root / "ton/journal.sqlite").exists():
        return []
    with contextlib.closing(sqlite3.connect(path)) as journal, journal:
        journal.execute("PRAGMA secure_delete=ON")
        return journal.execute(statement, (str(user),)).fetchall()


PARTS: dict[str, Callable[[Home, int], object]] = {
    "vault": _credentials,
    "totp": _authenticator,
    "launcher": _folders,
    "ton": lambda home, user: _journal(home, "DELETE FROM entries WHERE actor = ?", user),
}
