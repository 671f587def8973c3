"""Ways into a group and out of it."""

import json
import re
from typing import Any

from pydantic import AwareDatetime, Field
from telethon import errors, functions, types, utils

from providers.account import views
from providers.account.client import Account
from providers.account.params import Given, InChat, OneUser, Peer
from providers.account.results import DONE, fields, in_sight
from providers.account.table import action
from providers.account.views import Json
from sidecar.errors import CodedError

INVITE = re.compile(r"(?:(?:https?://)?(?:t|telegram)\.me/(?:\+|joinchat/)|tg://join\?invite=|\+)?([\w-]+)/?", re.ASCII)


async def _join(account: Account, request: Any) -> Json:
    try:
        answer = await account(request)
    except errors.InviteRequestSentError:
        return {"joined": False, "requested": True}
    if isinstance(answer, types.messages.ChatInviteJoinResultWebView):
        raise CodedError("forbidden", "That chat admits people through a mini app. Join it in a Telegram app.")
    return {"joined": True} | next(iter(in_sight(account, getattr(answer.updates, "chats", ()))), {})


@action("action", "chat join CHAT", route="POST /api/chats/join", teleton="join_channel", tlgr="chat.join", pace="join")
async def join_chat(account: Account, given: InChat) -> Json:
    """Join a public channel or supergroup."""
    return await _join(account, functions.channels.JoinChannelRequest(await account.peer(given.chat)))


class Invitation(Given):
    invite: str = Field(max_length=200, description="A t.me/+ link, or what follows the +")

    def hash(self) -> str:
        if not (found := INVITE.fullmatch(self.invite.strip())):
            raise CodedError("invalid_argument", "An invite link looks like https://t.me/+AbCd.")
        return found[1]


@action("read", "chat invite get INVITE", tlgr="chat.invite.get")
async def check_invite(account: Account, given: Invitation) -> Json:
    """See where an invite link leads, without joining."""
    found = await account(functions.messages.CheckChatInviteRequest(given.hash()))
    if chat := getattr(found, "chat", None):
        return views.entity(await account.entity(utils.get_peer_id(chat)))
    return {"name": found.title} | fields(found, "about participants_count request_needed scam subscription_pricing")


async def _destination(account: Account, given: Invitation) -> str:
    return f"It leads to {json.dumps((await check_invite(account, given))['name'], ensure_ascii=False)}."


@action("action", "chat invite join INVITE", route="POST /api/chats/invite", pace="join", settle=_destination)
async def join_via_invite(account: Account, given: Invitation) -> Json:
    """Join a private group or channel by its invite link."""
    return await _join(account, functions.messages.ImportChatInviteRequest(given.hash()))


@action("grave", "chat leave CHAT", route="POST /api/chats/leave", teleton="leave_channel", tlgr="chat.leave")
async def leave_chat(account: Account, given: InChat) -> Json:
    """Leave a channel or group."""
    if isinstance(peer := await account.peer(given.chat), types.InputPeerChat):
        await account(functions.messages.DeleteChatUserRequest(peer.chat_id, types.InputUserSelf()))
    else:
        await account(functions.channels.LeaveChannelRequest(peer))
    return DONE


class Guests(InChat):
    users: list[Peer] = Field(min_length=1, max_length=50)


@action("grave", "chat member add CHAT USERS", teleton="invite_to_channel", tlgr="chat.member.add", pace="join")
async def invite_users(account: Account, given: Guests) -> Json:
    """Invite people: add them to a group or channel."""
    peer, users = await account.peer(given.chat), [await account.peer(each) for each in given.users]
    if isinstance(peer, types.InputPeerChat):
        answers = [await account(functions.messages.AddChatUserRequest(peer.chat_id, each, 0)) for each in users]
    else:
        answers = [await account(functions.channels.InviteToChannelRequest(peer, users))]
    return {"not_added": [each.user_id for answer in answers for each in answer.missing_invitees]}


class NewLink(InChat):
    title: str | None = Field(None, max_length=32)
    expire_date: AwareDatetime | None = None
    usage_limit: int | None = Field(None, ge=1, le=99_999)
    request_needed: bool = Field(False, description="An admin must approve each who joins")


@action("grave", "chat invite create CHAT", tlgr="chat.invite.create", pace="join")
async def create_invite_link(account: Account, given: NewLink) -> Json:
    """Create an invite link to a group or channel."""
    options = given.model_dump(exclude={"account", "chat"})
    made = await account(functions.messages.ExportChatInviteRequest(await account.peer(given.chat), **options))
    return fields(made, "link title expire_date usage_limit request_needed")


class Link(InChat):
    link: str = Field(max_length=200)


@action("grave", "chat invite revoke CHAT LINK", tlgr="chat.invite.revoke")
async def revoke_invite_link(account: Account, given: Link) -> Json:
    """Revoke an invite link."""
    await account(functions.messages.EditExportedChatInviteRequest(await account.peer(given.chat), given.link, True))
    return DONE


class Applicant(InChat, OneUser):
    deny: bool = False


@action("grave", "chat request approve CHAT USER", tlgr="chat.request.approve chat.request.deny")
async def answer_join_request(account: Account, given: Applicant) -> Json:
    """Approve or deny someone's request to join."""
    peer, user = await account.peer(given.chat), await account.peer(given.user)
    await account(functions.messages.HideChatJoinRequestRequest(peer, user, not given.deny))
    return DONE
