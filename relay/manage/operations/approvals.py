"""The admin's cards, and everyone's grants. A card is answered by the same code as /approve and /deny."""

from dataclasses import asdict
from typing import Any, Literal

from pydantic import Field, SecretStr

from relay.manage.commanding import admin_of, command
from relay.manage.paging import Paged, paged
from relay.manage.site import Site
from relay.manage.table import Given, reads, writes
from relay.manage.whose import Number
from relay.outbox.markdown import render
from relay.outbox.quoting import visible
from relay.policy.grants import Grants
from sidecar.errors import CodedError


class Card(Given):
    nonce: str = Field(pattern=r"^[A-Za-z0-9]{1,20}$")


class Approval(Card):
    lasting: Literal["once", "conversation", "always"] = "once"
    code: SecretStr = Field(SecretStr(""), description="The authenticator's six digits, for a grave card.")


class Grant(Given):
    id: Number


@reads
async def list_cards(site: Site, _: Given) -> list[dict[str, Any]]:
    """List the cards that wait for the admin. Other people answer their own."""
    core, admin, found = site.live.core, admin_of(site), []
    waiting = [(core.cards.open_card(admin, each), core.cards.asking.get(each)) for each in core.cards.pending(admin)]
    for card, question in waiting:
        text = render(await core.censor.text((question or card).text)).text
        detail = visible(await core.censor.text(question.detail)) if question else ""
        found.append({"nonce": card.nonce, "kind": card.kind, "text": text, "detail": detail, "ends": card.expires_at})
    return found


@writes
async def approve_card(site: Site, given: Approval) -> str:
    """Approve one of the admin's cards."""
    return await command(site, "approve", given.nonce, given.code.get_secret_value() or given.lasting)


@writes
async def deny_card(site: Site, given: Card) -> str:
    """Deny one of the admin's cards."""
    return await command(site, "deny", given.nonce)


@reads
def list_grants(site: Site, given: Paged) -> dict[str, Any]:
    """List everyone's lasting approvals, the newest first."""
    held = reversed(Grants(site.database).of(None))
    return paged((asdict(each) | {"name": site.roster.name(each.person)} for each in held), given)


@writes
async def revoke_grant(site: Site, given: Grant) -> str:
    """Take a lasting approval back."""
    if given.id not in [each.id for each in Grants(site.database).of(None)]:
        raise CodedError("not_found", f"There is no grant {given.id}.")
    await command(site, "grants", "revoke", given.id)
    return "Revoked. The next such request asks again."
