"""What several actions answer alike: a plain yes, and pages of lists that Telegram gives whole."""

import secrets
import time
from collections.abc import AsyncIterator, Iterable
from typing import Any

from telethon import utils

from . import views
from .client import Account
from .params import Paged
from .views import Json

DONE: Json = {"ok": True}
OPEN_SECONDS, MOST_OPEN = 60, 8
_open: dict[tuple[str, str], tuple[float, list[Json], AsyncIterator[Json]]] = {}  # until when, read ahead, the rest


def in_sight(account: Account, entities: Iterable[Any]) -> list[Json]:
    return [views.entity(each) for each in entities if not account.guard.hides_chat(utils.get_peer_id(each))]


def named(account: Account, answer: Any, peers: Iterable[Any]) -> list[Json]:
    """An answer lists `peers`, and says apart from that who they are."""
    known = {utils.get_peer_id(each): each for each in answer.users + answer.chats}
    return in_sight(account, filter(None, (known.get(utils.get_peer_id(each)) for each in peers)))


async def gathered(given: Paged, found: AsyncIterator[Json]) -> Json:
    """A listing is kept open for its next page. Only a late or repeated cursor reads the earlier pages again."""
    (skip, token), asked = views.position(given, 0, ""), repr(given.model_copy(update={"cursor": None, "limit": 0}))
    end, (until, items, rest) = skip + given.limit, _open.pop((token, asked), (0, [], found))
    items, found, skip = (items, rest, 0) if time.monotonic() < until else ([], found, skip)
    async for each in found:
        items.append(each)
        if len(items) > skip + given.limit:
            break
    page, ahead = items[skip : skip + given.limit], items[skip + given.limit :]
    if not ahead:
        return views.listed(page)
    _open[token := secrets.token_hex(4), asked] = time.monotonic() + OPEN_SECONDS, ahead, found
    if len(_open) > MOST_OPEN:
        del _open[next(iter(_open))]
    return views.listed(page, end, token)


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
