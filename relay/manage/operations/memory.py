"""What the agent remembers. An entry's text is a `SecretStr`, so that the audit log keeps no copy of it."""

from typing import Any

from pydantic import Field, SecretStr

from relay.character.character import Character
from relay.identity import Person
from relay.manage.site import Site
from relay.manage.table import Given, reads, writes
from relay.manage.whose import Number, User, looked_at, person_of
from relay.memory.facts import Facts, checked
from relay.memory.forgetting import REMOVED
from relay.memory.scopes import HOUSEHOLD, Scopes, marks_for, own
from relay.memory.search import Search
from relay.memory.store import KEPT, LIVE, Entry, Kind, Source, Store, memories
from relay.state.switches import Switches
from sidecar.errors import RefusedError

PAGE = 30


class Whose(Given):
    user: User = 0
    profile: str = ""


class Wanted(Whose):
    query: str = Field("", max_length=1000)
    removed: bool = False
    page: int = Field(1, ge=1, le=100_000)
    limit: int = Field(PAGE, ge=1, le=500)


class Fact(Whose):
    text: SecretStr
    lasting: bool = False


class Numbered(Whose):
    number: Number


class Edited(Fact, Numbered):
    pass


@reads
async def list_memory(site: Site, given: Wanted) -> list[dict[str, Any]]:
    """List facts and notes, or what was forgotten. A query searches past messages too."""
    (person, scopes), store, columns = _reach(site, given), Store(site.database), memories.c
    looked_at(site, "memory", person)
    if given.query.strip():
        found = store.get(await _find(site, scopes, given))
    else:
        order = (columns.removed_at.desc(), columns.lasting.desc(), columns.at.desc(), columns.id.desc())
        wanted = memories.select().where(columns.scope.in_(scopes), REMOVED if given.removed else KEPT & LIVE)
        found = store.read(wanted.order_by(*order).offset((given.page - 1) * given.limit).limit(given.limit))
    plain = ("id", "kind", "text", "at", "source", "speaker", "lasting", "removed_at", "superseded_by")
    return [
        {name: getattr(each, name) for name in plain}
        | {"marks": marks_for(person, each), "household": each.scope == HOUSEHOLD}
        for each in found
    ]


@writes
async def add_memory(site: Site, given: Fact) -> str:
    """Keep a fact. A lasting one is always in the prompt."""
    person, _ = _reach(site, given)
    return f"Kept as {await _keep(site, given, person, own(person, given.profile), None)}."


@writes
async def edit_memory(site: Site, given: Edited) -> str:
    """Replace a fact. Its marks stay, and the old text can be restored."""
    if (old := _entry(site, given)).kind != Kind.FACT or old.removed_at:
        raise RefusedError("Only a fact that is in use can be edited. Restore it, or add a new one.")
    number = await _keep(site, given, person_of(site, given.user), old.scope, old)
    (store := Store(site.database)).change(store.get([number]), lasting=given.lasting)
    return f"Kept as {number}."


@writes
def forget_memory(site: Site, given: Numbered) -> str:
    """Remove an entry. It can be restored."""
    if not (entry := _entry(site, given)).removed_at:
        Store(site.database).remove([entry])
    return f"Forgot {entry.id}. It can be restored."


@writes
def restore_memory(site: Site, given: Numbered) -> str:
    """Bring back an entry that was forgotten or replaced."""
    Store(site.database).restore([_entry(site, given)])
    return f"Restored {given.number}."


def _reach(site: Site, given: Whose) -> tuple[Person, list[str]]:
    person, switches = person_of(site, given.user), Switches(site.database)
    Character(site.home, switches).profile(given.profile)
    return person, Scopes(site.database, switches).readable(person, given.profile)


def _entry(site: Site, given: Numbered) -> Entry:
    for entry in Store(site.database).numbered(_reach(site, given)[1], [given.number]):
        return entry
    raise RefusedError(f"This memory has no entry {given.number}.")


async def _keep(site: Site, given: Fact, person: Person, scope: str, old: Entry | None) -> int:
    text, marks = await checked(given.text.get_secret_value(), site.live.core.censor), old and old.marks
    facts = Facts(site.database, Store(site.database))
    return facts.keep(scope, text, Source.USER, marks or [], lasting=given.lasting, replacing=old, person=person.id)


async def _find(site: Site, scopes: list[str], given: Wanted) -> list[int]:
    if site.running:
        return await site.live.memory.search.find(scopes, given.query, given.limit)
    search = Search(site.home, site.database, site.settings)
    try:
        return await search.find(scopes, given.query, given.limit)
    finally:
        await search.close()
