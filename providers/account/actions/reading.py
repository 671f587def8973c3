"""Reading messages. Nothing here sends a read receipt, but for the two actions that are there to."""

from collections.abc import AsyncIterator
from typing import Any

from pydantic import Field
from telethon import functions, types

from providers.account import messages, views
from providers.account.client import Account
from providers.account.messages import BATCH
from providers.account.params import InChat, Int, OneMessage, Paged
from providers.account.table import action
from providers.account.views import Json


class History(InChat, Paged):
    offset_id: Int = Field(0, description="Start below this message")
    search: str | None = None


class Thread(OneMessage, Paged):
    pass


class ChatPage(InChat, Paged):
    pass


class Unread(Paged):
    limit: int = Field(200, ge=1, le=200)


class UpTo(InChat):
    max_id: Int = Field(0, description="Up to this message; 0 is all")


def _history(peer: Any, below: int, limit: int, above: int = 0) -> Any:
    return functions.messages.GetHistoryRequest(peer, below, None, 0, min(limit, BATCH), 0, above, 0)


async def newest_first(account: Account, given: Paged, request: Any) -> Json:
    [request.offset_id] = views.position(given, request.offset_id)
    return await views.page(given, messages.walk(account, request), views.message, lambda last: (last.id,))


@action("read", "message list CHAT", route="GET /api/messages", teleton="get_history", tlgr="message.list")
async def get_messages(account: Account, given: History) -> Json:
    """Read a chat's messages, newest first."""
    peer, anything = await account.peer(given.chat), types.InputMessagesFilterEmpty()
    if given.search:
        search = functions.messages.SearchRequest(
            peer, given.search, anything, None, None, given.offset_id, 0, BATCH, 0, 0, 0
        )
        return await newest_first(account, given, search)
    # With no search there is no match to give away, so Telegram's word that it has more saves a request.
    [below] = views.position(given, given.offset_id)
    found: list[Any] = []
    async for shown, more in messages.batches(account, _history(peer, below, given.limit + 1)):
        found += shown
        if len(found) > given.limit or (len(found) == given.limit and more):
            return views.listed(list(map(views.message, found[: given.limit])), found[given.limit - 1].id)
    return views.listed(list(map(views.message, found)))


@action(
    "read", "message get CHAT MESSAGE_ID", route="GET /api/messages/{message_id}", tlgr="message.get media.get todo.get"
)
async def get_message(account: Account, given: OneMessage) -> Json:
    """Read one message, with its media, poll, checklist, location, reactions and buttons."""
    return views.message(await messages.one(account, given))


@action("read", "message thread list CHAT MESSAGE_ID", teleton="get_replies", tlgr="message.thread.list")
async def get_replies(account: Account, given: Thread) -> Json:
    """Read the replies in a message's thread, a forum topic, or the comments on a channel's post."""
    peer = await account.peer(given.chat)
    request = functions.messages.GetRepliesRequest(peer, given.message_id, 0, None, 0, BATCH, 0, 0, 0)
    return await newest_first(account, given, request)


@action("read", "message link CHAT MESSAGE_ID", tlgr="message.link")
async def get_message_link(account: Account, given: OneMessage) -> Json:
    """Get the t.me link to a message in a channel or supergroup."""
    request = functions.channels.ExportMessageLinkRequest(await account.peer(given.chat), given.message_id)
    return {"link": (await account(request)).link}


@action("read", "catchup", tlgr="chat.catchup")
async def catchup(account: Account, given: Unread) -> Json:
    """Read all unread messages, chat by chat and newest first, without marking them as read."""
    chat, below = views.position(given, -(2**63), 0)

    async def unread() -> AsyncIterator[Any]:
        waiting = [each async for each in account.iter_dialogs() if each.unread_count and each.id >= chat]
        for each in sorted(waiting, key=lambda each: each.id):  # an order that a new message does not change
            if not account.guard.hides_chat(each.id):
                request = _history(each.input_entity, below * (each.id == chat), BATCH, each.dialog.read_inbox_max_id)
                async for message in messages.walk(account, request):
                    if not message.out:
                        yield message

    return await views.page(given, unread(), views.located, lambda last: (last.chat_id, last.id))


@action(
    "action",
    "message read CHAT",
    route="POST /api/messages/read",
    teleton="mark_as_read",
    tlgr="message.read chat.read",
)
async def mark_read(account: Account, given: UpTo) -> Json:
    """Mark a chat's messages as read, which sends a read receipt."""
    await account.send_read_acknowledge(await account.peer(given.chat), max_id=given.max_id)
    return {"read": True}


@action("action", "chat open CHAT", tlgr="chat.open")
async def open_chat(account: Account, given: ChatPage) -> Json:
    """Read a chat's latest messages and send a read receipt for them."""
    peer = await account.peer(given.chat)
    page = await newest_first(account, given, _history(peer, 0, given.limit + 1))
    if page["items"]:
        await account.send_read_acknowledge(peer, max_id=page["items"][0]["id"])
    return page
