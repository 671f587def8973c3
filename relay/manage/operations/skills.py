"""Skills. A stored one is named by its hash, so that what is promoted is what was read."""

import re
from typing import Any, Literal

from pydantic import SecretStr

from agent_runner import packing
from relay.manage.site import Site
from relay.manage.table import Given, reads, writes
from relay.skills import review
from relay.skills.bundle import HASH, Bundle
from relay.skills.folder import owned
from relay.skills.library import Library, Skill
from relay.skills.scan import scan
from relay.skills.store import DRAFT, EVERYONE, Kept, Store, pick
from relay.state.audit import HOST
from sidecar.errors import RefusedError


class Chosen(Given):
    reference: str
    workspace: str = EVERYONE


class Change(Chosen):
    verb: Literal["promote", "enable", "disable", "remove"]


class Draft(Given):
    text: SecretStr
    workspace: str = EVERYONE


@reads
def list_skills(site: Site, _: Given) -> list[dict[str, Any]]:
    """List every skill, and how it stands."""
    library = library_of(site)
    described = library.describe(library.store.all())
    return [_described(each) | {"standing": standing, "fault": fault} for each, standing, fault in described]


@reads
def read_skill(site: Site, given: Chosen) -> dict[str, Any]:
    """Give a skill's whole text, and what the scan finds in it. `reference` is its name or its hash."""
    bundle = library_of(site).open(skill := skill_of(site, given))
    findings = [each._asdict() for each in scan(bundle)]
    lone = bundle.files[packing.MAIN][0].decode(errors="replace") if len(bundle.files) == 1 else None
    return _described(skill) | {"contents": review.contents(bundle), "findings": findings, "text": lone}


@writes
def draft_skill(site: Site, given: Draft) -> dict[str, Any]:
    """Draft a skill from the text of a SKILL.md. It is not used until it is promoted."""
    content = given.text.get_secret_value().replace("\r\n", "\n").encode(errors="replace")
    skill = draft(site, given.workspace, Bundle.of({packing.MAIN: (content, False)}))
    told = "is a draft. Read it, and promote it" if skill.state == DRAFT else f"is {skill.state} with this very text"
    return _described(skill) | {"message": f"{skill.name} {told}."}


@writes
def change_skill(site: Site, given: Change) -> str:
    """Promote, enable, disable or remove a stored skill. Promoting takes the hash of what was read."""
    store, skill = library_of(site).store, _stored(site, given)
    if given.verb == "remove":
        store.remove(skill, HOST)
        return f"Removed {'the draft of ' * (skill.state == DRAFT)}{skill.name}."
    if given.verb == "promote":
        if not HASH.fullmatch(given.reference):
            raise RefusedError("Nothing was promoted: that takes the hash of what you have read.")
        store.promote(skill, skill.scope, HOST)
        return f"{skill.name} is now in use for {skill.scope}."
    if skill.state == DRAFT:
        raise RefusedError("That is only a draft. Read it, and promote it.")
    store.switch(skill, given.verb == "enable", HOST)
    return f"{skill.name} is {given.verb}d."


def library_of(site: Site) -> Library:
    return Library(Store(site.database, site.audit), site.home.folder("agent") / "skills")


def skill_of(site: Site, given: Chosen) -> Skill:
    return {each.name: each for each in owned(library_of(site).folder)}.get(given.reference) or _stored(site, given)


def draft(site: Site, scope: str, bundle: Bundle) -> Kept:
    if not re.fullmatch(rf"{EVERYONE}|(user|social|group)-\d+", scope):
        raise RefusedError("A workspace is called user-ID, social-ID or group-ID.")
    return library_of(site).draft(scope, bundle, HOST)


def _stored(site: Site, given: Chosen) -> Kept:
    among = library_of(site).store.in_view(given.workspace)
    return pick([each for each in among if each.scope == given.workspace], given.reference)


def _described(skill: Skill) -> dict[str, Any]:
    state, scope, digest = (skill.state, skill.scope, skill.hash) if isinstance(skill, Kept) else ("", EVERYONE, "")
    return {"name": skill.name, "description": skill.description, "state": state, "workspace": scope, "hash": digest}
