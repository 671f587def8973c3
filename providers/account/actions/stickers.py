"""Stickers and their sets."""

from typing import Any

from pydantic import Field
from telethon import functions, types

from providers.account import messages, views
from providers.account.client import Account
from providers.account.messages import Post
from providers.account.params import Given, Int, Paged
from providers.account.table import action
from providers.account.views import Json

from .searching import Query


class InSet(Given):
    set_name: str = Field(pattern=r"^[A-Za-z0-9_]{1,64}$", description="A sticker set's short name")

    def named(self) -> Any:
        return types.InputStickerSetShortName(self.set_name)


class SetPage(InSet, Paged):
    pass


class Sticker(Post, InSet):
    index: Int = Field(description="Its place in the set, counted from 0")


def _sets(given: Paged, found: list[Any]) -> Json:
    return views.sliced(given, [{"set_name": it.short_name, "title": it.title, "count": it.count} for it in found])


def _emoji(sticker: Any) -> str:
    return next((each.alt for each in sticker.attributes if hasattr(each, "alt")), "")


async def _stickers(account: Account, given: InSet) -> list[Any]:
    return list((await account(functions.messages.GetStickerSetRequest(given.named(), 0))).documents)


async def _which(account: Account, given: Sticker) -> str:
    return f"It stands for {_emoji(messages.pick(await _stickers(account, given), given.index, 'sticker'))!r}."


@action("action", "sticker send CHAT SET_NAME INDEX", teleton="send_sticker", settle=_which)
async def send_sticker(account: Account, given: Sticker) -> Json:
    """Send a sticker from a sticker set."""
    return await messages.post(account, given, messages.pick(await _stickers(account, given), given.index, "sticker"))


@action("read", "sticker set get SET_NAME", tlgr="sticker.set.get")
async def get_sticker_set(account: Account, given: SetPage) -> Json:
    """List the stickers of a set, each with its index and emoji."""
    found = enumerate(await _stickers(account, given))
    return views.sliced(given, [{"index": index, "emoji": _emoji(each)} for index, each in found])


@action("read", "sticker set list", teleton="get_my_stickers", tlgr="sticker.set.list")
async def get_my_stickers(account: Account, given: Paged) -> Json:
    """List the sticker sets that the account has installed."""
    return _sets(given, (await account(functions.messages.GetAllStickersRequest(0))).sets)


@action("read", "sticker set search QUERY", teleton="search_stickers", tlgr="sticker.set.search")
async def search_stickers(account: Account, given: Query) -> Json:
    """Search for sticker sets, or packs, by name."""
    found = await account(functions.messages.SearchStickerSetsRequest(given.query, 0))
    return _sets(given, [each.set for each in getattr(found, "sets", ())])


@action("action", "sticker set add SET_NAME", teleton="add_sticker_set", tlgr="sticker.set.add")
async def add_sticker_set(account: Account, given: InSet) -> Json:
    """Install a sticker set."""
    await account(functions.messages.InstallStickerSetRequest(given.named(), archived=False))
    return {"installed": True}


@action("action", "sticker set remove SET_NAME", tlgr="sticker.set.remove")
async def remove_sticker_set(account: Account, given: InSet) -> Json:
    """Uninstall a sticker set."""
    await account(functions.messages.UninstallStickerSetRequest(given.named()))
    return {"installed": False}
