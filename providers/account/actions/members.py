"""Who is in a group, and moderation."""

import time
from typing import Any

from pydantic import Field
from telethon import functions, types

from providers.account import views
from providers.account.client import Account
from providers.account.params import InChat, OneUser, Paged
from providers.account.results import DONE, fields, gathered
from providers.account.table import action
from providers.account.views import Json


class Members(InChat, Paged):
    limit: int = Field(100, ge=1, le=1000)
    search: str | None = None


async def _members(account: Account, given: Members, only: Any = None) -> Json:
    def shown(user: Any) -> Json:
        kind = type(it := getattr(user, "participant", None)).__name__
        role = next((each.lower() for each in ("Creator", "Admin", "Banned") if each in kind), "member")
        return views.entity(user) | {"role": role} | fields(it, "rank")

    found = account.iter_participants(await account.peer(given.chat), search=given.search or "", filter=only)
    rows = (shown(each) async for each in found if not account.guard.hides_chat(each.id))
    return await gathered(given, (each async for each in rows if not only or each["role"] != "member"))


@action(
    "read", "chat member list CHAT", route="GET /api/participants", teleton="get_participants", tlgr="chat.member.list"
)
async def get_participants(account: Account, given: Members) -> Json:
    """List the members of a group or channel."""
    return await _members(account, given)


@action("read", "chat admin list CHAT", tlgr="chat.admin.list")
async def get_admins(account: Account, given: Members) -> Json:
    """List the admins of a group or channel."""
    return await _members(account, given, types.ChannelParticipantsAdmins())


class Member(InChat, OneUser):
    pass


async def _forbid(account: Account, given: Member, seconds: int = 0, **rights: bool) -> Json:
    banned = types.ChatBannedRights(min(int(time.time()) + seconds, 2**31 - 1) if seconds else None, **rights)
    await account(
        functions.channels.EditBannedRequest(await account.peer(given.chat), await account.peer(given.user), banned)
    )
    return DONE


class Ban(Member):
    until_seconds: int = Field(0, ge=0, description="How long. 0, under 30 or over 366 days is for good")


@action(
    "grave",
    "chat member ban CHAT USER",
    route="POST /api/chats/{chat}/admin/ban",
    teleton="ban_user",
    tlgr="chat.member.ban",
)
async def ban_user(account: Account, given: Ban) -> Json:
    """Ban a user from a supergroup or channel."""
    return await _forbid(account, given, given.until_seconds, view_messages=True)


@action("grave", "chat member restrict CHAT USER", tlgr="chat.member.restrict")
async def restrict_user(account: Account, given: Ban) -> Json:
    """Mute a member of a supergroup, who can then read but not write."""
    return await _forbid(account, given, given.until_seconds, send_messages=True)


@action(
    "grave",
    "chat member unban CHAT USER",
    route="POST /api/chats/{chat}/admin/unban",
    teleton="unban_user",
    tlgr="chat.member.unban",
)
async def unban_user(account: Account, given: Member) -> Json:
    """Lift a user's ban or restriction."""
    return await _forbid(account, given)


@action(
    "grave",
    "chat member remove CHAT USER",
    route="POST /api/chats/{chat}/admin/kick",
    teleton="kick_user",
    tlgr="chat.member.remove",
)
async def kick_user(account: Account, given: Member) -> Json:
    """Kick a user out of a group, who may join again."""
    if isinstance(peer := await account.peer(given.chat), types.InputPeerChat):
        await account(functions.messages.DeleteChatUserRequest(peer.chat_id, await account.peer(given.user)))
        return DONE
    await _forbid(account, given, view_messages=True)
    return await _forbid(account, given)


@action("grave", "chat member delete-history CHAT USER", tlgr="chat.member.delete-history")
async def delete_member_messages(account: Account, given: Member) -> Json:
    """Delete all that one user wrote in a supergroup."""
    peer, user = await account.peer(given.chat), await account.peer(given.user)
    while (await account(functions.channels.DeleteParticipantHistoryRequest(peer, user))).offset:
        pass
    return DONE


class Promotion(Member):
    title: str | None = Field(None, max_length=16)
    change_info: bool = False
    post_messages: bool = False
    edit_messages: bool = False
    delete_messages: bool = False
    ban_users: bool = False
    invite_users: bool = False
    pin_messages: bool = False
    add_admins: bool = False
    anonymous: bool = False
    manage_call: bool = False


@action(
    "grave", "chat admin promote CHAT USER", route="POST /api/chats/{chat}/admin/promote", tlgr="chat.admin.promote"
)
async def promote_user(account: Account, given: Promotion) -> Json:
    """Make a user an admin, with exactly these rights."""
    rights = types.ChatAdminRights(**given.model_dump(exclude={"account", "chat", "user", "title"}))
    peer, user = await account.peer(given.chat), await account.peer(given.user)
    await account(functions.channels.EditAdminRequest(peer, user, rights, given.title))
    return DONE


@action("grave", "chat admin demote CHAT USER", route="POST /api/chats/{chat}/admin/demote", tlgr="chat.admin.demote")
async def demote_user(account: Account, given: Member) -> Json:
    """Take a user's admin rights away."""
    return await promote_user(account, Promotion(**given.model_dump()))
