"""Chats, their members, contacts and folders."""

import time

import pytest
from telethon import functions, types, utils
from telethon.tl.functions import account as settings
from telethon.tl.functions import channels, contacts, messages, users

from .rig.account import (
    ALICE,
    BOB,
    BOTFATHER,
    FAMILY,
    NEWS,
    NOW,
    OUR_BOT,
    TEAM,
    WITH_BOT,
    make,
)
from .rig.account_cases import Case, failing, one, refusal, run

NOTHING = types.Updates([], [], [], NOW, 0)
IN_TEAM, IN_FAMILY, OF_BOB = {"chat": "@team"}, {"chat": -3001}, {"chat": "@team", "user": "@bobby"}
THE_TEAM, THE_BOB, TEAM_ID = {"channel_id": 2001, "access_hash": 14007}, {"user_id": 1002}, utils.get_peer_id(TEAM)
PHOTO = ("a.jpg", b"picture")
MADE = types.Updates([], [], [NEWS], NOW, 0)
JOINED = types.messages.ChatInviteJoinResultOk(MADE)
INVITED = types.messages.InvitedUsers(types.Updates([], [], [FAMILY], NOW, 0), [types.MissingInvitee(1002)])
INVITE = make(types.ChatInvite, title="Club", photo=types.PhotoEmpty(0), participants_count=9)
LINK = make(types.ChatInviteExported, link="https://t.me/+abc", usage_limit=5)
QUIET = types.PeerNotifySettings()
FULL = types.messages.ChatFull(
    make(
        types.ChannelFull,
        id=2002,
        about="Daily",
        linked_chat_id=2001,
        chat_photo=types.PhotoEmpty(0),
        notify_settings=QUIET,
    ),
    [NEWS, TEAM],
    [],
)
FULL_BOB = types.users.UserFull(
    make(types.UserFull, id=1002, about="Hi", settings=types.PeerSettings(), notify_settings=QUIET), [], [BOB]
)
WORK = types.DialogFilter(
    4, types.TextWithEntities("Work", []), [], list(map(utils.get_input_peer, (ALICE, OUR_BOT))), []
)
FOLDERS = {
    messages.GetDialogFiltersRequest: types.messages.DialogFilters([types.DialogFilterDefault(), WORK]),
    messages.UpdateDialogFilterRequest: True,
}


def roster(request):
    rows = [types.ChannelParticipantCreator(ALICE.id, types.ChatAdminRights()), types.ChannelParticipant(BOB.id, NOW)]
    rows = [*rows, types.ChannelParticipant(BOTFATHER.id, NOW)][request.offset :]
    return types.channels.ChannelParticipants(3, rows, [], [ALICE, BOB, BOTFATHER] if rows else [])


def in_parts():
    offsets = iter((5, 0))
    return lambda _: types.messages.AffectedHistory(0, 0, next(offsets, 0))


def ids(*wanted):
    return {"items": [{"id": each} for each in wanted]}


def soon(seconds):
    return lambda date: 0 < date.timestamp() - time.time() <= seconds


def banning(action, params, rights):
    wanted = {"channel": THE_TEAM, "participant": THE_BOB, "banned_rights": rights}
    return one(action, OF_BOB | params, channels.EditBannedRequest, wanted, NOTHING)


def filing(action, params, wanted, result):
    return Case(action, params, FOLDERS, {messages.UpdateDialogFilterRequest: wanted}, result)


ROSTER = {channels.GetParticipantsRequest: roster, channels.GetFullChannelRequest: FULL}
CASES = [
    Case(
        "get_dialogs",
        {"search": "TEA", "archived": True},
        {},
        {messages.GetDialogsRequest: {"folder_id": 1}},
        ids(TEAM_ID),
    ),
    Case(
        "get_entity", {"chat": "+1 555 000 1001"}, {}, {contacts.GetContactsRequest: {}}, {"id": 1001, "type": "user"}
    ),
    Case(
        "bulk_resolve",
        {"chats": ["@bobby", "@BotFather", "@nobody"]},
        {},
        {contacts.ResolveUsernameRequest: {"username": "nobody"}},
        {"results": [{"entity": {"id": 1002}}, {"ok": False, "code": "forbidden"}, {"code": "not_found"}]},
    ),
    one(
        "resolve_phone",
        {"phone": "+15550001002"},
        contacts.ResolvePhoneRequest,
        {"phone": "15550001002"},
        types.contacts.ResolvedPeer(types.PeerUser(1002), [], [BOB]),
        {"name": "Bob"},
    ),
    one(
        "archive_chat",
        IN_TEAM,
        functions.folders.EditPeerFoldersRequest,
        {"folder_peers": [{"peer": THE_TEAM, "folder_id": 1}]},
        NOTHING,
    ),
    one(
        "mute_chat",
        IN_TEAM | {"seconds": 900},
        settings.UpdateNotifySettingsRequest,
        {"peer": {"peer": THE_TEAM}, "settings": {"mute_until": soon(900)}},
    ),
    one(
        "mute_chat",
        IN_TEAM | {"undo": True},
        settings.UpdateNotifySettingsRequest,
        {"settings": {"mute_until": lambda date: date.year == 1970}},
    ),
    one("pin_chat", IN_TEAM, messages.ToggleDialogPinRequest, {"peer": {"peer": THE_TEAM}, "pinned": True}),
    one(
        "mark_unread",
        IN_TEAM | {"undo": True},
        messages.MarkDialogUnreadRequest,
        {"peer": {"peer": THE_TEAM}, "unread": False},
    ),
    one(
        "clear_history",
        {"chat": "@bobby"},
        messages.DeleteHistoryRequest,
        {"peer": THE_BOB, "revoke": False},
        in_parts(),
    ),
    one("clear_history", IN_TEAM | {"revoke": True}, channels.DeleteHistoryRequest, {"for_everyone": True}, NOTHING),
    one(
        "get_chat_info",
        {"chat": "@news"},
        channels.GetFullChannelRequest,
        {"channel": {"channel_id": 2002}},
        FULL,
        {"about": "Daily", "type": "channel"},
    ),
    one("get_chat_info", {"chat": "@bobby"}, users.GetFullUserRequest, {"id": THE_BOB}, FULL_BOB, {"about": "Hi"}),
    one(
        "get_linked_chat",
        {"chat": "@news"},
        channels.GetFullChannelRequest,
        {"channel": {"channel_id": 2002}},
        FULL,
        {"linked_chat_id": TEAM_ID},
    ),
    one(
        "get_admined_channels",
        {},
        channels.GetAdminedPublicChannelsRequest,
        {},
        types.messages.Chats([WITH_BOT, TEAM]),
        ids(TEAM_ID),
    ),
    one(
        "create_group",
        {"title": "A"},
        channels.CreateChannelRequest,
        {"title": "A", "megagroup": True, "broadcast": False},
        MADE,
        {"name": "News"},
    ),
    one(
        "create_channel",
        {"title": "A", "about": "B"},
        channels.CreateChannelRequest,
        {"about": "B", "broadcast": True},
        MADE,
        {"name": "News"},
    ),
    one(
        "create_basic_group",
        {"title": "A", "users": ["@bobby"]},
        messages.CreateChatRequest,
        {"users": [THE_BOB]},
        INVITED,
        {"id": -3001, "not_added": [1002]},
    ),
    one("edit_chat", IN_TEAM | {"title": "A"}, channels.EditTitleRequest, {"channel": THE_TEAM, "title": "A"}, NOTHING),
    one(
        "edit_chat", IN_FAMILY | {"title": "A"}, messages.EditChatTitleRequest, {"chat_id": 3001, "title": "A"}, NOTHING
    ),
    one("edit_chat", IN_TEAM | {"about": ""}, messages.EditChatAboutRequest, {"peer": THE_TEAM, "about": ""}),
    one(
        "set_chat_photo",
        IN_TEAM | {"file": PHOTO},
        channels.EditPhotoRequest,
        {"photo": {"file": {"name": "a.jpg"}}},
        NOTHING,
    ),
    one(
        "delete_chat_photo",
        IN_FAMILY,
        messages.EditChatPhotoRequest,
        {"chat_id": 3001, "photo": types.InputChatPhotoEmpty},
        NOTHING,
    ),
    one(
        "check_channel_username",
        {"username": "fresh"},
        channels.CheckUsernameRequest,
        {"username": "fresh"},
        False,
        {"available": False},
    ),
    one(
        "set_channel_username",
        IN_TEAM | {"username": "fresh"},
        channels.UpdateUsernameRequest,
        {"channel": THE_TEAM, "username": "fresh"},
    ),
    one("set_auto_delete", IN_TEAM | {"seconds": 86400}, messages.SetHistoryTTLRequest, {"period": 86400}, NOTHING),
    one("delete_chat", IN_TEAM, channels.DeleteChannelRequest, {"channel": THE_TEAM}, NOTHING),
    one("delete_chat", IN_FAMILY, messages.DeleteChatRequest, {"chat_id": 3001}),
    one(
        "join_chat",
        {"chat": "@news"},
        channels.JoinChannelRequest,
        {"channel": {"channel_id": 2002}},
        JOINED,
        {"joined": True, "name": "News"},
    ),
    one(
        "join_chat",
        IN_TEAM,
        channels.JoinChannelRequest,
        {"channel": THE_TEAM},
        failing(400, "INVITE_REQUEST_SENT"),
        {"joined": False, "requested": True},
    ),
    one(
        "check_invite",
        {"invite": "t.me/joinchat/a-B"},
        messages.CheckChatInviteRequest,
        {"hash": "a-B"},
        INVITE,
        {"name": "Club", "participants_count": 9},
    ),
    Case(
        "join_via_invite",
        {"invite": "https://t.me/+a_B"},
        {messages.CheckChatInviteRequest: INVITE, messages.ImportChatInviteRequest: JOINED},
        {messages.ImportChatInviteRequest: {"hash": "a_B"}},
        {"joined": True},
    ),
    one("leave_chat", IN_TEAM, channels.LeaveChannelRequest, {"channel": THE_TEAM}, NOTHING),
    one(
        "leave_chat",
        IN_FAMILY,
        messages.DeleteChatUserRequest,
        {"chat_id": 3001, "user_id": types.InputUserSelf},
        NOTHING,
    ),
    one(
        "invite_users",
        IN_TEAM | {"users": ["@bobby"]},
        channels.InviteToChannelRequest,
        {"users": [THE_BOB]},
        INVITED,
        {"not_added": [1002]},
    ),
    one(
        "invite_users",
        IN_FAMILY | {"users": ["@bobby"]},
        messages.AddChatUserRequest,
        {"user_id": THE_BOB, "fwd_limit": 0},
        INVITED,
        {"not_added": [1002]},
    ),
    one(
        "create_invite_link",
        IN_TEAM | {"usage_limit": 5},
        messages.ExportChatInviteRequest,
        {"usage_limit": 5},
        LINK,
        {"link": LINK.link},
    ),
    one(
        "revoke_invite_link",
        IN_TEAM | {"link": LINK.link},
        messages.EditExportedChatInviteRequest,
        {"link": LINK.link, "revoked": True},
        types.messages.ExportedChatInvite(LINK, []),
    ),
    one(
        "answer_join_request",
        OF_BOB,
        messages.HideChatJoinRequestRequest,
        {"user_id": THE_BOB, "approved": True},
        NOTHING,
    ),
    Case(
        "get_participants",
        IN_TEAM | {"search": "b"},
        ROSTER,
        {channels.GetParticipantsRequest: {"filter": {"q": "b"}}},
        {"items": [{"role": "creator"}, {"id": 1002, "role": "member"}]},
    ),
    Case(
        "get_admins",
        IN_TEAM,
        ROSTER,
        {channels.GetParticipantsRequest: {"filter": types.ChannelParticipantsAdmins}},
        ids(1001),
    ),
    banning("ban_user", {"until_seconds": 900}, {"view_messages": True, "until_date": soon(900)}),
    banning("restrict_user", {}, {"view_messages": False, "send_messages": True}),
    banning("unban_user", {}, types.ChatBannedRights(None)),
    one("kick_user", IN_FAMILY | {"user": "@bobby"}, messages.DeleteChatUserRequest, {"user_id": THE_BOB}, NOTHING),
    one(
        "delete_member_messages", OF_BOB, channels.DeleteParticipantHistoryRequest, {"participant": THE_BOB}, in_parts()
    ),
    one(
        "promote_user",
        OF_BOB | {"ban_users": True, "title": "Mod"},
        channels.EditAdminRequest,
        {"admin_rights": types.ChatAdminRights(ban_users=True), "rank": "Mod"},
        NOTHING,
    ),
    one(
        "demote_user",
        OF_BOB,
        channels.EditAdminRequest,
        {"user_id": THE_BOB, "admin_rights": types.ChatAdminRights()},
        NOTHING,
    ),
    Case("get_contacts", {}, {}, {contacts.GetContactsRequest: {"hash": 0}}, ids(1001)),
    one(
        "search_contacts",
        {"query": "bo"},
        contacts.SearchRequest,
        {"q": "bo"},
        types.contacts.Found([types.PeerUser(1002)], [utils.get_peer(OUR_BOT)], [], [BOB, OUR_BOT]),
        ids(1002),
    ),
    one(
        "add_contact",
        {"user": "@bobby", "first_name": "B"},
        contacts.AddContactRequest,
        {"id": THE_BOB, "first_name": "B", "add_phone_privacy_exception": False},
        NOTHING,
    ),
    one(
        "import_contact",
        {"phone": "+15550001002", "first_name": "B"},
        contacts.ImportContactsRequest,
        {"contacts": [{"phone": "+15550001002"}]},
        make(types.contacts.ImportedContacts, users=[BOB]),
        {"imported": [{"id": 1002}]},
    ),
    one("delete_contact", {"user": "@bobby"}, contacts.DeleteContactsRequest, {"id": [THE_BOB]}, NOTHING),
    one(
        "get_user_info",
        {"user": "@bobby"},
        users.GetFullUserRequest,
        {"id": THE_BOB},
        FULL_BOB,
        {"name": "Bob", "about": "Hi"},
    ),
    Case(
        "get_common_chats", {"user": "@bobby"}, {}, {messages.GetCommonChatsRequest: {"user_id": THE_BOB}}, ids(TEAM_ID)
    ),
    one(
        "get_blocked",
        {"limit": 1},
        contacts.GetBlockedRequest,
        {"offset": 0, "limit": 1},
        types.contacts.BlockedSlice(2, [types.PeerBlocked(types.PeerUser(1002), NOW)], [], [BOB]),
        ids(1002) | {"has_more": True},
    ),
    one("block_user", {"user": "@bobby"}, contacts.BlockRequest, {"id": THE_BOB}),
    one("unblock_user", {"user": "@bobby"}, contacts.UnblockRequest, {"id": THE_BOB}),
    Case(
        "get_folders",
        {},
        FOLDERS,
        {messages.GetDialogFiltersRequest: {}},
        {"items": [{"title": "Work", "include_peers": [1001]}]},
    ),
    filing(
        "create_folder",
        {"title": "New", "chats": ["@team"], "include": ["bots"]},
        {"id": 5, "filter": {"bots": True, "include_peers": [THE_TEAM]}},
        {"id": 5},
    ),
    filing("rename_folder", {"folder_id": 4, "title": "Job"}, {"filter": {"title": {"text": "Job"}}}, {"title": "Job"}),
    filing(
        "add_chat_to_folder",
        {"folder_id": 4} | IN_TEAM,
        {"filter": {"include_peers": [{}, {"user_id": OUR_BOT.id}, THE_TEAM]}},
        {"include_peers": [1001, TEAM_ID]},
    ),
    filing(
        "remove_chat_from_folder",
        {"folder_id": 4, "chat": "@alice"},
        {"filter": {"include_peers": [{"user_id": OUR_BOT.id}]}},
        {"include_peers": None},
    ),
    filing("delete_folder", {"folder_id": 4}, {"id": 4, "filter": None}, {"ok": True}),
]


@pytest.mark.parametrize("case", CASES, ids=str)
async def test_an_action_sends_its_request_and_words_the_answer(account, case):
    await run(account, case)


async def test_pages_of_dialogs_hold_every_chat_but_the_hidden_ones(account):
    found, page = [], {"has_more": True, "next_cursor": None}
    while page["has_more"]:
        page = await account.call("get_dialogs", limit=2, cursor=page["next_cursor"])
        found += [each["name"] for each in page["items"]]
    assert found == ["Owner", "Helper", "Alice", "Bob", "Team", "News", "Family"]


async def test_a_kick_is_a_ban_that_is_lifted_at_once(account):
    account.telegram.script[channels.EditBannedRequest] = NOTHING
    await account.call("kick_user", **OF_BOB)
    assert [each.banned_rights.view_messages for each in account.telegram.got(channels.EditBannedRequest)] == [
        True,
        False,
    ]


async def test_moderation_in_a_private_chat_is_a_wrong_argument(account):
    assert (await refusal(account, "ban_user", chat="@alice", user="@bobby")).startswith("invalid_argument")
