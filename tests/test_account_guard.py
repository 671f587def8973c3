"""No action reaches the bot's chats, BotFather's, or a login code."""

import pytest
from telethon import functions, types, utils

from sidecar.errors import CodedError
from vault.accounts import is_telegrams

from .rig.account import ALICE, BOTFATHER, NOW, OUR_BOT, TEAM, TELEGRAM, WITH_BOT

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
