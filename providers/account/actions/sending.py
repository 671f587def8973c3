"""Sending and changing messages."""

from typing import Any

from pydantic import Field
from telethon import functions, types

from providers.account import messages, views
from providers.account.cards import LINK
from providers.account.client import Account
from providers.account.messages import Post, Text, Worded
from providers.account.params import Given, InChat, MessageIds, OneMessage, Peer
from providers.account.table import action
from providers.account.views import Json
from sidecar.errors import CodedError


class Words(InChat, Worded):
    text: Text
    link_preview: bool = True

    def previews(self) -> bool:
        """Markup can spell a link that the card did not see. Telegram must not fetch that one."""
        return self.link_preview and bool(not self.parse_mode or LINK.search(self.text))


class Send(Post, Words):
    pass


class Edit(OneMessage, Words):
    pass


class Quote(OneMessage, Words):
    quote: str = Field(min_length=1, max_length=1024, description="The exact words to quote")
    silent: bool = False


class Forward(Given):
    from_chat: Peer
    to_chat: Peer
    message_ids: MessageIds
    silent: bool = False


class Delete(InChat):
    message_ids: MessageIds
    revoke: bool = Field(True, description="For everyone")


class Pin(OneMessage):
    silent: bool = True
    pm_oneside: bool = Field(False, description="In a private chat, only for this account")


async def say(account: Account, given: Send, **options: Any) -> Json:
    peer, (text, entities) = await account.peer(given.chat), await messages.formatted(account, given)
    options |= given.model_dump(include={"reply_to", "silent", "schedule"}) | {"link_preview": given.previews()}
    return views.sent(await account.send_message(peer, text, formatting_entities=entities, **options))


@action(
    "action",
    "message send CHAT TEXT",
    route="POST /api/messages",
    teleton="send_message schedule_message",
    tlgr="message.send",
    also="reply answer tell write",
)
async def send_message(account: Account, given: Send) -> Json:
    """Send a text message or a reply, now or scheduled for later."""
    return await say(account, given)


@action("action", "message quote CHAT MESSAGE_ID QUOTE TEXT", teleton="quote_reply")
async def quote_reply(account: Account, given: Quote) -> Json:
    """Reply to a message, quoting a part of it."""
    before, found, _ = ((await messages.one(account, given)).message or "").partition(given.quote)
    if not found:
        raise CodedError("invalid_argument", f"Message {given.message_id} does not have those exact words.")
    reply = types.InputReplyToMessage(given.message_id, quote_text=found, quote_offset=messages.units(before))
    peer, (text, entities) = await account.peer(given.chat), await messages.formatted(account, given)
    options = {"no_webpage": not given.previews(), "silent": given.silent, "reply_to": reply, "entities": entities}
    return await messages.send(account, functions.messages.SendMessageRequest(peer, text, **options))


@action(
    "action",
    "message edit CHAT MESSAGE_ID TEXT",
    route="PATCH /api/messages/{message_id}",
    teleton="edit_message",
    tlgr="message.edit",
)
async def edit_message(account: Account, given: Edit) -> Json:
    """Edit the text or caption of a message that the account sent."""
    peer, (text, entities) = await account.peer(given.chat), await messages.formatted(account, given)
    options = {"formatting_entities": entities, "link_preview": given.previews()}
    return views.sent(await account.edit_message(peer, given.message_id, text, **options))


@action(
    "action",
    "message forward FROM_CHAT TO_CHAT MESSAGE_IDS",
    route="POST /api/messages/forward",
    teleton="forward_message",
    tlgr="message.forward",
)
async def forward_messages(account: Account, given: Forward) -> Json:
    """Forward messages from one chat to another."""
    source, target = await account.peer(given.from_chat), await account.peer(given.to_chat)
    copies = await account.forward_messages(target, given.message_ids, source, silent=given.silent)
    return views.listed([views.message(each) for each in copies if each])


async def _for_whom(_: Account, given: Delete) -> str:
    return "It deletes for everyone." if given.revoke else "Only outside channels and supergroups do others keep them."


@action(
    "grave",
    "message delete CHAT MESSAGE_IDS",
    route="DELETE /api/messages",
    teleton="delete_message",
    tlgr="message.delete",
    settle=_for_whom,
)
async def delete_messages(account: Account, given: Delete) -> Json:
    """Delete messages, for everyone or only for this account."""
    done = await account.delete_messages(await account.peer(given.chat), given.message_ids, revoke=given.revoke)
    return {"deleted": sum(each.pts_count for each in done)}


@action(
    "action",
    "message pin CHAT MESSAGE_ID",
    route="POST /api/messages/{message_id}/pin",
    teleton="pin_message",
    tlgr="message.pin",
)
async def pin_message(account: Account, given: Pin) -> Json:
    """Pin a message in its chat."""
    peer = await account.peer(given.chat)
    await account.pin_message(peer, given.message_id, notify=not given.silent, pm_oneside=given.pm_oneside)
    return {"pinned": True}


@action(
    "action",
    "message unpin CHAT MESSAGE_ID",
    route="POST /api/messages/{message_id}/unpin",
    teleton="unpin_message",
    tlgr="message.unpin",
)
async def unpin_message(account: Account, given: OneMessage) -> Json:
    """Unpin a pinned message."""
    await account.unpin_message(await account.peer(given.chat), given.message_id)
    return {"pinned": False}


@action("action", "chat typing CHAT", tlgr="chat.typing")
async def send_typing(account: Account, given: InChat) -> Json:
    """Show the typing indicator in a chat for a few seconds."""
    await account(functions.messages.SetTypingRequest(await account.peer(given.chat), types.SendMessageTypingAction()))
    return {"typing": True}
