"""The list of chats, and finding a chat or a person."""

import time
from collections.abc import AsyncIterator

from pydantic import Field
from telethon import functions, types, utils

from providers.account import views
from providers.account.client import Account
from providers.account.params import Given, InChat, Paged, Peer
from providers.account.results import DONE, gathered
from providers.account.table import action
from providers.account.views import Json
from sidecar.errors import CodedError

FOREVER = 2**31 - 1


class Dialogs(Paged):
    archived: bool = False
    search: str | None = Field(None, min_length=1, max_length=128, description="Part of a title or username")
    unread: bool = Field(False, description="Only those with something unread")


@action("read", "chat list", route="GET /api/dialogs", teleton="get_dialogs", tlgr="chat.list")
async def get_dialogs(account: Account, given: Dialogs) -> Json:
    """List the account's dialogs: private chats, groups and channels, with unread counts."""

    async def found() -> AsyncIterator[Json]:
        async for each in account.iter_dialogs(archived=given.archived):
            words = f"{each.name}\n@{getattr(each.entity, 'username', None) or ''}".casefold()
            unread = each.unread_count or each.dialog.unread_mark or not given.unread
            if unread and (given.search or "").casefold() in words and not account.guard.hides_chat(each.id):
                last = each.message and not account.guard.hides(each.message) and views.message(each.message)
                state = views.present(pinned=each.pinned, marked_unread=each.dialog.unread_mark, last_message=last)
                yield views.entity(each.entity) | {"unread_count": each.unread_count} | state

    return await gathered(given, found())


@action("read", "resolve peer CHAT", route="GET /api/entities", tlgr="resolve.peer resolve.username")
async def get_entity(account: Account, given: InChat) -> Json:
    """Resolve a username, link, id or contact's number to a profile."""
    return views.entity(await account.entity(given.chat))


class Several(Given):
    chats: list[Peer] = Field(min_length=1, max_length=500)


@action("read", "resolve many CHATS", route="POST /api/entities/bulk")
async def bulk_resolve(account: Account, given: Several) -> Json:
    """Resolve many usernames or ids at once, each with its profile or its error."""
    results = []
    for chat in given.chats:
        try:
            with account.working():  # during a flood wait, Telethon refuses look-ups without sending them
                results.append({"chat": chat, "ok": True, "entity": views.entity(await account.entity(chat))})
        except CodedError as error:
            results.append({"chat": chat, "ok": False, "code": error.code, "error": str(error)} | error.details)
    return {"results": results}


class Phone(Given):
    phone: str = Field(pattern=r"^\+?[0-9]{5,15}$")


@action("read", "resolve phone PHONE", tlgr="resolve.phone")
async def resolve_phone(account: Account, given: Phone) -> Json:
    """Find who has a phone number, without adding a contact."""
    found = await account(functions.contacts.ResolvePhoneRequest(given.phone.lstrip("+")))
    return views.entity(await account.entity(utils.get_peer_id(found.peer)))


class Switch(InChat):
    undo: bool = False


@action("action", "chat archive CHAT", tlgr="chat.archive")
async def archive_chat(account: Account, given: Switch) -> Json:
    """Archive a chat, or unarchive it."""
    place = types.InputFolderPeer(await account.peer(given.chat), int(not given.undo))
    await account(functions.folders.EditPeerFoldersRequest([place]))
    return DONE


class Mute(Switch):
    seconds: int = Field(0, ge=0, le=366 * 86_400, description="0 is for good")


@action("action", "chat mute CHAT", tlgr="chat.mute")
async def mute_chat(account: Account, given: Mute) -> Json:
    """Mute a chat's notifications, or unmute them."""
    until = 0 if given.undo else int(time.time()) + given.seconds if given.seconds else FOREVER
    peer, settings = (
        types.InputNotifyPeer(await account.peer(given.chat)),
        types.InputPeerNotifySettings(mute_until=until),
    )
    await account(functions.account.UpdateNotifySettingsRequest(peer, settings))
    return DONE


@action("action", "chat pin CHAT", tlgr="chat.pin")
async def pin_chat(account: Account, given: Switch) -> Json:
    """Pin a chat to the top of the list, or unpin it."""
    await account(functions.messages.ToggleDialogPinRequest(await account.peer(given.chat), not given.undo))
    return DONE


@action("action", "chat unread CHAT", tlgr="chat.unread")
async def mark_unread(account: Account, given: Switch) -> Json:
    """Mark a chat as unread, or take the mark off."""
    await account(functions.messages.MarkDialogUnreadRequest(await account.peer(given.chat), not given.undo))
    return DONE


class Clear(InChat):
    revoke: bool = Field(False, description="For the others too")


@action("grave", "chat clear CHAT", tlgr="chat.clear")
async def clear_history(account: Account, given: Clear) -> Json:
    """Delete a chat's whole history."""
    if isinstance(peer := await account.peer(given.chat), types.InputPeerChannel):
        await account(functions.channels.DeleteHistoryRequest(peer, 0, given.revoke))
    else:
        request = functions.messages.DeleteHistoryRequest(peer, 0, just_clear=True, revoke=given.revoke)
        while (await account(request)).offset:  # Telegram deletes a part at a time
            pass
    return DONE
