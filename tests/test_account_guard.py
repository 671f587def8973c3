"""No action reaches the bot's chats, BotFather's, or a login code."""

import asyncio
import gc

import pytest
from telethon import functions, types, utils

from providers.account.client import Account
from providers.account.guard import Guard
from providers.account.spool import Spool
from sidecar.errors import CodedError
from vault.accounts import is_telegrams

from .rig.account import ALICE, BOB, BOTFATHER, NOW, OUR_BOT, TEAM, TELEGRAM, WITH_BOT, make, user
from .rig.account_cases import failing
from .rig.world import eventually

HIDDEN = [OUR_BOT.id, "@rig_bot", "t.me/RIG_BOT", "@BotFather", BOTFATHER.id, 777000, "@withbot", WITH_BOT.id]


async def refused(account, action, **params):
    with pytest.raises(CodedError) as caught:
        await account.call(action, **params)
    assert not account.telegram.got(functions.messages.SendMessageRequest)
    return caught.value.code


@pytest.mark.parametrize("chat", [*HIDDEN, utils.get_peer_id(WITH_BOT)])
async def test_a_hidden_chat_is_neither_read_nor_written_by_any_of_its_names(account, chat):
    assert await refused(account, "get_messages", chat=chat) == "forbidden"
    assert await refused(account, "send_message", chat=chat, text="/approve ABC") == "forbidden"
    assert not account.telegram.got(functions.messages.GetHistoryRequest)


async def test_a_mention_does_not_summon_the_bot_elsewhere(account):
    assert await refused(account, "send_message", chat="@alice", text="@Rig_Bot do it") == "forbidden"


async def test_a_hidden_message_is_not_reached_by_its_number_from_another_chat(account):
    code = account.telegram.add(TELEGRAM, "Login code: 48151")
    assert await refused(account, "send_message", chat="@alice", text="see", reply_to=code.id) == "forbidden"


async def test_a_forwarded_login_code_is_left_out(account):
    account.telegram.add(ALICE, "Hello")
    account.telegram.add(
        ALICE, "Login code: 48151", fwd_from=types.MessageFwdHeader(NOW, from_id=types.PeerUser(777000))
    )
    assert [each["text"] for each in (await account.call("get_messages", chat="@alice"))["items"]] == ["Hello"]


@pytest.mark.parametrize(
    ("address", "allowed"),
    [
        ("149.154.167.51", True),
        ("91.108.56.130", True),
        ("127.0.0.1", False),
        ("169.254.169.254", False),
        ("::1", False),
    ],
)
def test_the_tunnel_leads_only_to_telegram(address, allowed):
    assert is_telegrams(address) == allowed


async def test_a_group_closes_once_the_bot_is_added(account, monkeypatch):
    monkeypatch.setattr("providers.account.guard.FRESH_FOR_WRITES", 0)
    await account.call("send_message", chat="@team", text="Hello")
    account.telegram.reset()
    account.telegram.with_bot.append(TEAM)
    assert await refused(account, "send_message", chat="@team", text="/approve ABC") == "forbidden"


async def test_a_renamed_bot_is_known_by_each_of_its_usernames(account):
    await account.control.call("set_bot", id=OUR_BOT.id, username="outdated_bot")
    await account.call("get_me")
    names = [types.Username("renamed_bot", active=True), types.Username("bought", active=True)]
    renamed = user(OUR_BOT.id, "Relay", bot=True, bot_info_version=1, usernames=names)
    found = types.contacts.ResolvedPeer(utils.get_peer(renamed), [], [renamed])
    usual = account.telegram.ResolveUsername
    account.telegram.script[functions.contacts.ResolveUsernameRequest] = lambda asked: (
        found if asked.username == "renamed_bot" else usual(asked)
    )
    await account.control.call("set_bot", id=OUR_BOT.id, username="renamed_bot")
    try:
        assert await refused(account, "send_message", chat="@alice", text="@Bought do it") == "forbidden"
        assert await refused(account, "send_message", chat="@withbot", text="/approve ABC") == "forbidden"
    finally:
        await account.control.call("set_bot", id=OUR_BOT.id, username=OUR_BOT.username)


@pytest.mark.parametrize(
    "message",
    [
        lambda who: types.UpdateShortMessage(1, who, "48151", 0, 0, NOW),
        lambda who: types.UpdateShortChatMessage(1, who, 3001, "48151", 0, 0, NOW),
        lambda who: types.UpdateShortMessage(1, BOB.id, "48151", 0, 0, NOW, via_bot_id=who),
        lambda who: types.Message(1, types.PeerUser(BOB.id), NOW, "48151", via_bot_id=who),
        lambda who: make(types.EphemeralMessage, from_id=types.PeerUser(who), peer_id=None, message="48151"),
    ],
)
def test_short_ephemeral_and_inline_messages_are_scrubbed(message):
    found = [message(each.id) for each in (OUR_BOT, TELEGRAM, ALICE)]
    Guard({OUR_BOT.id: OUR_BOT.username}, None).scrub(found)
    assert [each.message for each in found] == ["", "", "48151"]


async def test_a_card_says_whom_a_deletion_hits_and_no_grant_covers_an_odd_link(account):
    number = account.telegram.add(ALICE, "Hello").id
    assert "for everyone" in (await account.card("delete_messages", chat="@alice", message_ids=[number])).text
    for text, grantable in (("Wait... I am in. See you, e.g. at 5.30", True), ("🍕.ws/a", False), ("a.भारत/b", False)):
        assert bool((await account.card("send_message", chat="@alice", text=text)).place) == grantable


async def test_an_update_that_waits_for_the_guard_outlives_the_link(account, monkeypatch):
    monkeypatch.setattr("providers.account.guard.FRESH_FOR_WRITES", 0)
    telegram, wanted = account.telegram, {"wanted": [["", "message_new"]], "done": []}
    await account.control.call("events", **wanted, seconds=0)
    telegram.script[functions.messages.GetCommonChatsRequest] = failing(400, "NOT_NOW")
    assert await refused(account, "send_message", chat="@team", text="Hello") == "telegram_rpc"
    [client] = [each for each in gc.get_objects() if type(each) is Account and each.ready.is_set()]
    telegram.seen = []
    telegram.push(*(types.UpdateNewMessage(telegram.add(BOB, text), 0, 0) for text in ("first", "second")))
    await eventually(lambda: telegram.got(functions.messages.GetCommonChatsRequest))
    await client.disconnect()
    telegram.script.clear()
    events = []
    async with asyncio.timeout(60):
        while len(events) < 2:
            events = await account.control.call("events", **wanted, seconds=1)
    assert [each["message"]["text"] for each in events] == ["first", "second"]
    await account.control.call("events", wanted=[], done=[], seconds=0)


def test_the_spool_keeps_the_newest_and_knows_a_repeat(tmp_path, monkeypatch):
    monkeypatch.setattr("providers.account.spool.MOST_WAITING", 2)
    spool = Spool(tmp_path / "events.db")
    for key in "abca":
        spool.add(key, 1, {"id": key})
    assert spool.waiting() == [{"id": "b"}, {"id": "c"}]


async def test_the_next_page_does_not_read_the_earlier_ones_again(account):
    first = await account.call("get_dialogs", limit=2)
    second = await account.call("get_dialogs", limit=2, cursor=first["next_cursor"])
    assert len(account.telegram.got(functions.messages.GetDialogsRequest)) == 1
    assert (await account.call("get_dialogs", limit=2, cursor=first["next_cursor"]))["items"] == second["items"]
    assert (await account.call("get_dialogs", limit=4))["items"] == first["items"] + second["items"]
