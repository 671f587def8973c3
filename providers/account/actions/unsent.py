"""Messages that have not gone out yet: scheduled ones and drafts."""

import json

from pydantic import Field
from telethon import functions, types

from providers.account import messages, views
from providers.account.cards import LONGEST_QUOTE
from providers.account.client import Account
from providers.account.messages import Text, Worded
from providers.account.params import InChat, MessageId, MessageIds, Paged
from providers.account.table import action
from providers.account.views import Json
from sidecar.errors import CodedError

from .reading import ChatPage


class Scheduled(InChat):
    scheduled_ids: MessageIds = Field(description="From get_scheduled_messages")


class Draft(InChat, Worded):
    text: Text
    reply_to: MessageId | None = None


async def _quoted(account: Account, given: Scheduled) -> str:
    request = functions.messages.GetScheduledMessagesRequest(await account.peer(given.chat), given.scheduled_ids)
    texts = {each.id: each.message for each in messages.visible(account, await account(request))}
    if missing := set(given.scheduled_ids) - texts.keys():
        raise CodedError("not_found", f"That chat has no scheduled message {min(missing)}.")
    return "\n".join(f"#{key}: {json.dumps(text[:LONGEST_QUOTE], ensure_ascii=False)}" for key, text in texts.items())


@action("read", "message scheduled list CHAT", teleton="get_scheduled_messages")
async def get_scheduled_messages(account: Account, given: ChatPage) -> Json:
    """List the messages that are scheduled in a chat."""
    found = await account(functions.messages.GetScheduledHistoryRequest(await account.peer(given.chat), 0))
    return views.sliced(given, list(map(views.message, messages.visible(account, found))))


@action(
    "action",
    "message scheduled send CHAT SCHEDULED_IDS",
    teleton="send_scheduled_now",
    tlgr="message.scheduled.send",
    settle=_quoted,
)
async def send_scheduled_now(account: Account, given: Scheduled) -> Json:
    """Send scheduled messages at once."""
    await account(functions.messages.SendScheduledMessagesRequest(await account.peer(given.chat), given.scheduled_ids))
    return {"sent": given.scheduled_ids}


@action("grave", "message scheduled delete CHAT SCHEDULED_IDS", teleton="delete_scheduled_message", settle=_quoted)
async def delete_scheduled_messages(account: Account, given: Scheduled) -> Json:
    """Cancel and delete scheduled messages."""
    peer = await account.peer(given.chat)
    await account(functions.messages.DeleteScheduledMessagesRequest(peer, given.scheduled_ids))
    return {"deleted": given.scheduled_ids}


@action("read", "draft list", tlgr="draft.list")
async def get_drafts(account: Account, given: Paged) -> Json:
    """List the unsent drafts of all chats."""
    found = (await account(functions.messages.GetAllDraftsRequest())).updates
    drafts = [each for each in found if isinstance(getattr(each, "draft", None), types.DraftMessage)]
    shown = [views.present(chat_id=views.peer_id(it.peer), text=it.draft.message, date=it.draft.date) for it in drafts]
    return views.sliced(given, shown)


@action("action", "draft set CHAT TEXT", tlgr="draft.set")
async def set_draft(account: Account, given: Draft) -> Json:
    """Leave a draft in a chat for the owner to send, in place of any that is there."""
    peer, (text, entities) = await account.peer(given.chat), await messages.formatted(account, given)
    reply = given.reply_to and types.InputReplyToMessage(given.reply_to)
    await account(functions.messages.SaveDraftRequest(peer, text, no_webpage=True, reply_to=reply, entities=entities))
    return {"saved": True}


@action("grave", "draft clear CHAT", tlgr="draft.clear")
async def clear_draft(account: Account, given: InChat) -> Json:
    """Delete a chat's draft."""
    await account(functions.messages.SaveDraftRequest(await account.peer(given.chat), ""))
    return {"cleared": True}
