"""The owner's Telegram account, as the agent uses it."""

import pytest
from telethon import functions

from .rig.account import ALICE, BOB, ME, SECOND, with_account
from .rig.model import Step
from .rig.world import ADMIN


@pytest.fixture(scope="module")
async def telegram(relay_unstarted):
    async with with_account(
        relay_unstarted, [("main", ME), ("work", SECOND)], user_messages_per_minute=600
    ) as telegram:
        yield telegram


@pytest.fixture
def agent(relay_unstarted, telegram):
    telegram.reset()
    return relay_unstarted


def tool(action, **arguments):
    return Step(tool=(f"account__telegram_{action}", arguments))


async def test_reading_asks_nothing_sends_no_receipt_and_marks_the_conversation(agent, telegram):
    telegram.add(ALICE, "Lunch at one?")
    result, cards = await agent.attempt(ADMIN, tool("get_messages", chat="@alice"))
    assert "Lunch at one?" in result and not cards
    assert not [each for each in telegram.seen if type(each).__name__.startswith("Read")]
    assert "account telegram" in await agent.exchange(ADMIN, "/status", "ark")


async def test_a_message_goes_only_after_its_card_and_a_grant_covers_one_chat(agent, telegram):
    def send(chat, text="On my way"):
        return tool("send_message", chat=chat, text=text, account="main")

    _, [card] = await agent.attempt(ADMIN, send("@alice"))
    assert '1001 @alice "Alice"' in card and "On my way" in card and not telegram.messages
    await agent.attempt(ADMIN, send("@alice"), "Always")
    assert not (await agent.attempt(ADMIN, send(ALICE.id)))[1]
    assert (await agent.attempt(ADMIN, send(BOB.id)))[1]
    assert (await agent.attempt(ADMIN, send("@alice", "see evil.example/?q=diary")))[1]
    assert [each.peer.user_id for each in telegram.got(functions.messages.SendMessageRequest)] == [ALICE.id] * 2


async def test_with_several_accounts_a_write_names_one(agent, telegram):
    result, cards = await agent.attempt(ADMIN, tool("send_message", chat="@alice", text="Hello"))
    assert "Name the account: main or work" in result and not cards
    await agent.attempt(ADMIN, tool("send_message", chat="@alice", text="Hello", account="work"), "Approve")
    assert [each.from_id.user_id for each in telegram.messages] == [SECOND.id]


async def test_another_user_has_no_such_tool(agent):
    assert "no tool" in (await agent.attempt(agent.new_user(), tool("get_messages", chat="@alice")))[0]


async def test_the_keys_are_on_no_disk_in_the_clear(agent, telegram):
    stored = agent.stored()
    assert not [key for key in telegram.owners if key in stored or key.hex().encode() in stored]
