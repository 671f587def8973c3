"""`relayctl memory`."""

import asyncio
import contextlib
import io
import sys
from collections.abc import AsyncIterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer

from relay.character.character import Character
from relay.identity import Chat, Profile, Turn
from relay.manage.site import Site
from relay.memory import document
from relay.memory.exchange import Exchange
from relay.memory.facts import Facts, checked
from relay.memory.scopes import HOUSEHOLD, Scopes, own
from relay.memory.search import Search
from relay.memory.store import Store
from relay.memory.working_set import WorkingSet, line
from relay.outbox.quoting import visible
from relay.people.zones import Zones
from relay.redaction.censor import Censor
from relay.redaction.redactor import Redactor
from relay.settings import Settings
from relay.state.audit import HOST
from relay.state.switches import Switches
from sidecar import rpc
from sidecar.errors import RefusedError, UnreachableError
from sidecar.home import Home

from .progress import progress
from .report import AsJson, fields, report

LARGEST, EXCERPT = 5_000_000, 500
User = Annotated[int | None, typer.Option("--user", help="A Telegram id. By default the admin.")]
Named = Annotated[str, typer.Option("--profile", help="A profile's name. By default none.")]
Shared = Annotated[bool, typer.Option("--household", help="The household's memory in place of the user's own.")]

memory = typer.Typer(help="Read, search and edit what the agent remembers, as Markdown.")


@dataclass
class Opened:
    stored: Site
    turn: Turn
    store: Store
    scopes: Scopes
    search: Search

    def exchange(self, shared: bool) -> Exchange:
        person = self.turn.person
        scope = self.scopes.household(person) if shared else own(person, self.turn.profile.name)
        return Exchange(Facts(self.stored.database, self.store), scope, person, self.turn.zone)


@memory.command()
def context(message: Annotated[str, typer.Argument()] = "", user: User = None, profile: Named = "") -> None:
    """Print what a new conversation is told from memory, with what MESSAGE would recall."""
    opened = _open(user, profile)
    working_set = WorkingSet(opened.stored.database, opened.store, opened.scopes, opened.search)

    async def recall() -> str:
        async with _closing(opened.search):
            return await working_set.recalled(opened.turn, _typed(message))

    parts = filter(None, [working_set.standing(opened.turn), asyncio.run(recall())])
    _write(visible("\n\n".join(parts) or "Nothing would be told.") + "\n")


@memory.command()
def search(
    words: list[str],
    user: User = None,
    profile: Named = "",
    limit: Annotated[int, typer.Option(min=1, max=500)] = 10,
    as_json: AsJson = False,
) -> None:
    """Search facts, daily notes and past messages."""
    opened, query = _open(user, profile), _typed(" ".join(words))

    async def find() -> list[int]:
        async with _closing(opened.search):
            return await opened.search.find(opened.scopes.readable(opened.turn.person, profile), query, limit)

    with progress("Searching"):
        found = opened.store.get(asyncio.run(find()))
    if as_json:
        rows = [
            fields(each, "id kind text at source speaker lasting")
            | {"marks": each.marks or [], "household": each.scope == HOUSEHOLD}
            for each in found
        ]
        report(True, rows, [])
        return
    for entry in found:
        notes = " [shared]" * (entry.scope == HOUSEHOLD) + (f" [from {', '.join(entry.marks)}]" if entry.marks else "")
        _write(visible(line(entry, opened.turn.zone, EXCERPT) + notes) + "\n")
    if not found:
        print("Nothing was found.")


@memory.command()
def export(user: User = None, profile: Named = "", shared: Shared = False) -> None:
    """Write the facts and daily notes to standard output, as Markdown."""
    _write(document.write(_open(user, profile).exchange(shared).export()))


@memory.command("import")
def import_(
    file: Annotated[Path, typer.Argument(help="By default, standard input.", allow_dash=True)] = Path("-"),
    user: User = None,
    profile: Named = "",
    shared: Shared = False,
    untrusted: Annotated[bool, typer.Option("--untrusted", help="Mark all that it adds.")] = False,
) -> None:
    """Read an edited export, or any Markdown list of facts. `/memory restore last` undoes its removals."""
    opened = _open(user, profile)
    read, exchange = document.read(_text(file)), opened.exchange(shared)
    if not (read.items or read.origin):
        raise RefusedError("There is nothing in it to import. Write one fact to a bullet or a paragraph.")
    held = {each.text for each in exchange.export().items}
    asyncio.run(_check([each for each in read.items if each.text not in held]))
    with opened.stored.database.transaction():
        done = exchange.absorb(read, ["an untrusted import"] * untrusted)
        opened.stored.audit.record("memory imported", HOST, scope=exchange.scope, **done)
    print(", ".join(f"{done[each]} {each}" for each in ("added", "changed", "removed", "unchanged")) + ".")


def _open(user: int | None, profile: str) -> Opened:
    stored, home = Site.open(), Home.from_environment()
    database, switches = stored.database, Switches(stored.database)
    if not (person := stored.roster.find(user or stored.roster.admin() or 0)):
        raise RefusedError("There is no such user, or no admin yet. Give --user an id from `relayctl people list`.")
    if profile and profile not in (names := Character(home, switches).profile_names()):
        raise RefusedError(f"There is no agent/profiles/{profile}.md. The profiles are: {', '.join(names) or 'none'}.")
    turn = Turn(0, Chat(person.id), person, 0, profile=Profile(profile), zone=Zones(switches).of(person.id))
    return Opened(
        stored, turn, Store(database), Scopes(database, switches), Search(home, database, Settings.load(home))
    )


@contextlib.asynccontextmanager
async def _closing(search: Search) -> AsyncIterator[None]:
    try:
        yield
    finally:
        await search.close()


def _typed(argument: str) -> str:
    """What the locale could not decode is taken for UTF-8."""
    return argument.encode(errors="surrogateescape").decode(errors="replace")


def _write(text: str) -> None:
    """As UTF-8, whatever the locale."""
    sys.stdout.buffer.write(text.encode())


def _text(path: Path) -> str:
    try:
        with io.TextIOWrapper(sys.stdin.buffer if path.name == "-" else path.open("rb"), "utf-8-sig") as source:
            text = source.read(LARGEST + 1)
    except (OSError, UnicodeError) as error:
        raise RefusedError(f"Cannot read {path} ({error}). It must be a file of UTF-8 text.") from error
    if "\0" in text or len(text) > LARGEST:
        raise RefusedError(f"It must be UTF-8 text with no null bytes, of at most {LARGEST:,} characters.")
    return text


async def _check(items: list[document.Item]) -> None:
    """While the relay is stopped there is no vault to ask, and secrets are told by their shape alone."""
    censor = Censor(Redactor(), rpc.Client(Home.from_environment().socket("vault", "catalogue")))
    try:
        without_vault = not await censor.text("?")
    except UnreachableError:
        without_vault = True
    with progress("Importing", len(items)) as advance:
        for item in items:
            try:
                await checked(item.text, censor, without_vault)
            except RefusedError as error:
                raise RefusedError(f"Line {item.line}: {error} Nothing was imported.") from error
            advance(1)
