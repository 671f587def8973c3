"""Reactions to messages."""

from pydantic import Field
from telethon import functions, types

from providers.account import views
from providers.account.client import Account
from providers.account.params import OneMessage, Paged
from providers.account.table import action
from providers.account.views import Json

from .reading import Thread


class Reaction(OneMessage):
    emoji: str = Field(min_length=1, max_length=16)
    big: bool = False


@action(
    "action",
    "reaction add CHAT MESSAGE_ID EMOJI",
    route="POST /api/messages/{message_id}/reactions",
    teleton="react",
    tlgr="reaction.add",
)
async def set_reaction(account: Account, given: Reaction) -> Json:
    """React to a message with an emoji."""
    peer, chosen = await account.peer(given.chat), [types.ReactionEmoji(given.emoji)]
    await account(functions.messages.SendReactionRequest(peer, given.message_id, big=given.big, reaction=chosen))
    return {"reaction": given.emoji}


@action(
    "action",
    "reaction remove CHAT MESSAGE_ID",
    route="DELETE /api/messages/{message_id}/reactions",
    tlgr="reaction.remove",
)
async def remove_reaction(account: Account, given: OneMessage) -> Json:
    """Take back the account's reaction to a message."""
    await account(functions.messages.SendReactionRequest(await account.peer(given.chat), given.message_id))
    return {"reaction": None}


@action("read", "reaction list CHAT MESSAGE_ID", tlgr="reaction.list reaction.user.list")
async def get_reactions(account: Account, given: Thread) -> Json:
    """List who reacted to a message in a group, and with which emoji."""
    peer, [offset] = await account.peer(given.chat), views.position(given, "")
    request = functions.messages.GetMessageReactionsListRequest(
        peer, given.message_id, given.limit, offset=offset or None
    )
    found = await account(request)
    shown = [{"sender_id": views.peer_id(it.peer_id), "emoji": views.emoji(it.reaction)} for it in found.reactions]
    return views.listed(shown, *filter(None, [found.next_offset]))


@action("read", "reaction catalog", tlgr="reaction.catalog")
async def get_available_reactions(account: Account, given: Paged) -> Json:
    """List the emoji that can be used as reactions."""
    found = (await account(functions.messages.GetAvailableReactionsRequest(0))).reactions
    return views.sliced(given, [{"emoji": it.reaction, "title": it.title} for it in found if not it.inactive])
