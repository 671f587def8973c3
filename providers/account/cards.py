"""Words a write for its approver, from what Telegram says of each chat and message that it names."""

import json
import re
import typing
from collections.abc import Awaitable, Callable
from typing import Any

from telethon import utils

from providers.table import Card
from sidecar.contract import in_lines
from sidecar.errors import CodedError

from .client import Account
from .guard import HIDDEN
from .params import PEER, Given

# A domain need not be letters: it may end in an emoji or a combining mark.
LINK, LONGEST_QUOTE = re.compile(r"://|[^\s.]\.[^\W\d][^\s\d.]|\d\.\d+\.\d+\.\d"), 200


async def card(account: Account, given: Given, settle: Callable[[Account, Any], Awaitable[str]] | None) -> Card:
    given, labels = given.model_copy(update={"account": account.alias}), {}
    places: list[int] = []
    for name, kind in typing.get_type_hints(type(given), include_extras=True).items():
        if _holds_peers(kind) and (value := getattr(given, name)) is not None:
            found = [await account.entity(each) for each in (value if isinstance(value, list) else [value])]
            numbers = list(map(utils.get_peer_id, found))
            setattr(given, name, numbers if isinstance(value, list) else numbers[0])  # a username can change hands
            labels[name], places = ", ".join(map(label, found)), [*places, *numbers]
    settled = await settle(account, given) if settle else ""
    shown = given.model_dump(mode="json", exclude_defaults=True, exclude={"account"}) | labels
    if file := shown.get("file"):
        shown["file"] = f"{(path := account.files.path(file)).name}, {path.stat().st_size} bytes"
    text = "\n".join(filter(None, [in_lines(shown), *await _quotes(account, given), settled]))
    # Telegram fetches a link to make its preview, which would carry data past whoever the grant names.
    previews = getattr(given, "link_preview", False) and LINK.search(getattr(given, "text", ""))
    place = f"as {account.alias}, in {' and '.join(map(str, places))}" * bool(places and not previews)
    return Card(
        " to ".join(labels.values()) + f" as {account.alias}" if labels else f"as {account.alias}", text, place, given
    )


def label(entity: Any) -> str:
    """The id comes first, where no name can imitate it."""
    username = f" @{entity.username}" if getattr(entity, "username", None) else ""
    return f"{utils.get_peer_id(entity)}{username} {json.dumps(utils.get_display_name(entity), ensure_ascii=False)}"


async def _quotes(account: Account, given: Any) -> list[str]:
    numbers = getattr(given, "message_ids", None) or [getattr(given, "message_id", None)]
    if not (numbers[0] and (chat := getattr(given, "from_chat", None) or getattr(given, "chat", None))):
        return []
    found = await account.get_messages(await account.peer(chat), ids=numbers)
    if missing := [number for number, each in zip(numbers, found, strict=False) if not each]:
        raise CodedError("not_found", f"That chat has no message {missing[0]}.")
    if any(map(account.guard.hides, found)):
        raise CodedError("forbidden", HIDDEN)
    return [f"#{each.id}: {json.dumps((each.message or '')[:LONGEST_QUOTE], ensure_ascii=False)}" for each in found]


def _holds_peers(kind: Any) -> bool:
    return kind is PEER or any(map(_holds_peers, typing.get_args(kind)))
