"""Whose things an operation means. With no id it is the admin's, so other people's show only when asked for."""

from typing import Annotated

from pydantic import Field

from relay.identity import Person
from relay.state.audit import HOST
from sidecar.errors import RefusedError

from .site import Site

Number = Annotated[int, Field(ge=1, le=1 << 62)]
User = Annotated[int, Field(ge=0, le=1 << 62, description="A Telegram id. By default the admin.")]


def person_of(site: Site, user: int | None) -> Person:
    if person := site.roster.find(user or site.roster.admin() or 0):
        return person
    raise RefusedError(
        f"{user} is not allowed here. See `relayctl people list`."
        if user
        else "There is no admin yet. Claim the bot, or name a user."
    )


def looked_at(site: Site, what: str, person: Person) -> None:
    """Reading is not audited, unless what is read is not the admin's own."""
    if person.room or not person.admin:
        site.audit.record(f"{what} viewed", HOST, workspace=person.workspace)
