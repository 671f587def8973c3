"""What several actions answer alike: a plain yes, and pages of lists that Telegram gives whole."""

from collections.abc import AsyncIterable, Iterable
from typing import Any

from telethon import utils

from . import views
from .client import Account
from .params import Paged
from .views import Json

DONE: Json = {"ok": True}


def in_sight(account: Account, entities: Iterable[Any]) -> list[Json]:
    return [views.entity(each) for each in entities if not account.guard.hides_chat(utils.get_peer_id(each))]


def named(account: Account, answer: Any, peers: Iterable[Any]) -> list[Json]:
    """An answer lists `peers`, and says apart from that who they are."""
    known = {utils.get_peer_id(each): each for each in answer.users + answer.chats}
    return in_sight(account, filter(None, (known.get(utils.get_peer_id(each)) for each in peers)))


def sliced(given: Paged, items: list[Json]) -> Json:
    [start] = views.position(given, 0)
    end = start + given.limit
    return views.listed(items[start:end], *[end] * (end < len(items)))


async def gathered(given: Paged, found: AsyncIterable[Json]) -> Json:
    """Asks Telegram for no more than the page needs."""
    items, [start] = [], views.position(given, 0)
    async for each in found:
        items.append(each)
        if len(items) > start + given.limit:
            break
    return sliced(given, items)


def continued(items: list[Json], offset: str | int | None) -> Json:
    """A page that Telegram made itself, with its word for the next."""
    return views.listed(items, *[offset] * bool(offset))


def exact(value: Any) -> Any:
    """JSON with its large numbers as strings, since many readers would round them."""
    if isinstance(value, dict):
        return {name: exact(each) for name, each in value.items()}
    if isinstance(value, list):
        return list(map(exact, value))
    return str(value) if isinstance(value, int) and abs(value) >= 2**53 else value


def fields(it: Any, names: str) -> Json:
    """Those of the `names` that it has."""
    return dict(exact(views.present(**{name: getattr(it, name, None) for name in names.split()})))
