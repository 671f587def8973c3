"""An operation that the admin could also type in the chat runs that very command."""

import inspect

from relay.commands import Request
from relay.identity import Chat, Person
from relay.outbox.markdown import render
from relay.state.audit import HOST
from sidecar.tiers import Tier

from .site import Site


def admin_of(site: Site) -> Person:
    """Before the claim it is the host, who has no cards and no chat."""
    return Person(site.roster.admin() or HOST, Tier.FULL_ACCESS, admin=True)


async def command(site: Site, name: str, *words: object) -> str:
    admin, found = admin_of(site), next(each for each in site.live.commands if each.name == name)
    reply = found.run(Request(admin, admin.id, Chat(admin.id), " ".join(map(str, words))))
    return render(str(await reply if inspect.isawaitable(reply) else reply)).text.lstrip("✅❌⌛ ")
