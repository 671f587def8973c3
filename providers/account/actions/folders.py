"""Chat folders."""

import json
from typing import Any, Literal

from pydantic import Field
from telethon import functions, types, utils

from providers.account import views
from providers.account.client import Account
from providers.account.params import Given, InChat, Int, Paged, Peer
from providers.account.results import DONE, fields
from providers.account.table import action
from providers.account.views import Json
from sidecar.errors import CodedError

KINDS = "contacts non_contacts groups broadcasts bots exclude_muted exclude_read exclude_archived"
LISTS = ("pinned_peers", "include_peers", "exclude_peers")


async def _folders(account: Account) -> dict[int, Any]:
    found = await account(functions.messages.GetDialogFiltersRequest())
    return {each.id: each for each in found.filters if not isinstance(each, types.DialogFilterDefault)}


def _id(account: Account, peer: Any) -> int:
    return int(account.stored["user"]["id"] if isinstance(peer, types.InputPeerSelf) else utils.get_peer_id(peer))


def _shown(account: Account, folder: Any) -> Json:
    ids = {name: [_id(account, each) for each in getattr(folder, name, ())] for name in LISTS}
    chats = {name: [each for each in ids[name] if not account.guard.hides_chat(each)] for name in LISTS}
    return {"id": folder.id, "title": folder.title.text} | fields(folder, f"emoticon {KINDS}") | views.present(**chats)


async def _save(account: Account, folder: Any) -> Json:
    await account(functions.messages.UpdateDialogFilterRequest(folder.id, folder))
    return _shown(account, folder)


class Folder(Given):
    folder_id: Int


async def _one(account: Account, given: Folder) -> Any:
    if not (folder := (await _folders(account)).get(given.folder_id)):
        raise CodedError("not_found", f"There is no folder {given.folder_id}.")
    return folder


async def _title(account: Account, given: Folder) -> str:
    return f"The folder is {json.dumps((await _one(account, given)).title.text, ensure_ascii=False)}."


@action("read", "folder list", teleton="get_folders", tlgr="folder.list")
async def get_folders(account: Account, given: Paged) -> Json:
    """List the chat folders."""
    return views.sliced(given, [_shown(account, each) for each in (await _folders(account)).values()])


class NewFolder(Given):
    title: str = Field(min_length=1, max_length=12)
    chats: list[Peer] = Field([], max_length=100)
    include: list[Literal["contacts", "non_contacts", "groups", "broadcasts", "bots"]] = Field([], max_length=5)
    emoticon: str | None = Field(None, max_length=16)


@action("action", "folder create TITLE", teleton="create_folder", tlgr="folder.create")
async def create_folder(account: Account, given: NewFolder) -> Json:
    """Create a chat folder, of single chats or of whole kinds."""
    number, title = max([1, *await _folders(account)]) + 1, types.TextWithEntities(given.title, [])  # 1 is the archive
    chats, kinds = [await account.peer(each) for each in given.chats], dict.fromkeys(given.include, True)
    return await _save(account, types.DialogFilter(number, title, [], chats, [], emoticon=given.emoticon, **kinds))


class Rename(Folder):
    title: str = Field(min_length=1, max_length=12)


@action("action", "folder edit FOLDER_ID TITLE", tlgr="folder.edit", settle=_title)
async def rename_folder(account: Account, given: Rename) -> Json:
    """Rename a chat folder."""
    folder = await _one(account, given)
    folder.title = types.TextWithEntities(given.title, [])
    return await _save(account, folder)


class Filing(Folder, InChat):
    pass


async def _file(account: Account, given: Filing, into: str | None) -> Json:
    folder, peer = await _one(account, given), await account.peer(given.chat)
    for name in filter(vars(folder).__contains__, LISTS):
        others = [each for each in getattr(folder, name) if _id(account, each) != _id(account, peer)]
        setattr(folder, name, others + [peer] * (name == into))
    return await _save(account, folder)


@action("action", "folder add FOLDER_ID CHAT", teleton="add_chat_to_folder", tlgr="folder.add", settle=_title)
async def add_chat_to_folder(account: Account, given: Filing) -> Json:
    """Add a chat to a folder."""
    return await _file(account, given, "include_peers")


@action("action", "folder remove FOLDER_ID CHAT", tlgr="folder.remove", settle=_title)
async def remove_chat_from_folder(account: Account, given: Filing) -> Json:
    """Take a chat that was added to a folder out of it."""
    return await _file(account, given, None)


@action("grave", "folder delete FOLDER_ID", tlgr="folder.delete", settle=_title)
async def delete_folder(account: Account, given: Folder) -> Json:
    """Delete a folder, but not its chats."""
    await account(functions.messages.UpdateDialogFilterRequest(given.folder_id))
    return DONE
