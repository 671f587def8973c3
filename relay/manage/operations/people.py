"""Who may talk to the bot, and at which tier."""

from typing import Any, Literal

from relay.manage.site import Site
from relay.manage.table import Given, reads, writes
from relay.outbox.markdown import render
from relay.people.administration import Administration
from relay.people.codes import Codes


class Invitation(Given):
    tier: str


class Ranking(Invitation):
    user: int


class Change(Given):
    user: int
    verb: Literal["ban", "unban", "remove", "reauth", "link"]


@reads
def list_people(site: Site, _: Given) -> list[dict[str, Any]]:
    """List who is allowed or banned."""
    found = {sender: site.roster.find(sender) for sender in site.roster.everyone()}
    return [
        {"id": sender, "name": site.roster.name(sender), "banned": not person, "tier": person and person.tier}
        | {"admin": bool(person and person.admin), "linked_to": person.id if person and person.id != sender else None}
        for sender, person in found.items()
    ]


@writes
def invite_person(site: Site, given: Invitation) -> str:
    """Make a single-use code that lets someone in at a tier."""
    return perform(site, "invite", given.tier)


@writes
def allow_person(site: Site, given: Ranking) -> str:
    """Let a Telegram id in at a tier."""
    return perform(site, "allow", given.user, given.tier)


@writes
def set_tier(site: Site, given: Ranking) -> str:
    """Change a person's tier."""
    return perform(site, "tier", given.user, given.tier)


@writes
def change_person(site: Site, given: Change) -> str:
    """Ban, unban or remove a person, make them give a code again, or make a code that links a second account."""
    return perform(site, given.verb, given.user)


def perform(site: Site, verb: str, *words: object) -> str:
    administration = Administration(site.roster, Codes(site.database), site.audit, site.username)
    with site.database.transaction():
        return render(administration.perform(verb, list(map(str, words)))).text
