"""The owner's Telegram account, as the agent uses it."""

import json

import pytest
from telethon import functions

from .rig.account import ALICE, BOB, ME, SECOND, with_account
from .rig.account_api import attach, uploaded
from .rig.model import API_KEY, Step
from .rig.world import ADMIN


@pytest.fixture(scope="module")
async def telegram(relay_unstarted, internet):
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


async def test_a_workspace_file_is_censored_and_its_card_says_where_it_is_from(agent, telegram):
    (agent.scratch / "outside.txt").write_text("the host's")
    await agent.shell(ADMIN, f"printf '%s%s' 'notes {API_KEY[:9]}' '{API_KEY[9:]}' > notes.txt")
    _, [card] = await agent.attempt(
        ADMIN, tool("send_file", chat="@alice", file="notes.txt", account="main"), "Approve"
    )
    assert 'from the workspace: "notes.txt", with a secret cut out' in card
    assert uploaded(telegram).startswith(b"notes ") and API_KEY.encode() not in uploaded(telegram)
    step = tool("send_file", chat="@alice", file=str(agent.scratch / "outside.txt"), account="main")
    result, cards = await agent.attempt(ADMIN, step)
    assert "No such file" in result and not cards


async def test_a_file_url_passes_the_policy_before_it_is_fetched(agent, telegram, internet):
    internet.page("data.example.org/a.pdf", b"%PDF report", "application/pdf")
    step = tool("send_file", chat="@alice", file_url="https://data.example.org/a.pdf", account="main")
    await agent.attempt(ADMIN, tool("get_messages", chat="@alice"))  # which marks the conversation
    _, [card] = await agent.attempt(ADMIN, step)
    assert "data.example.org/a.pdf" in card and not internet.seen["data.example.org"]
    _, [_, card] = await agent.attempt(ADMIN, step, "Approve")
    assert "The file is from https://data.example.org/a.pdf" in card and uploaded(telegram) == b"%PDF report"


async def test_a_download_lands_in_the_workspace(agent, telegram):
    message = attach(telegram, b"the minutes", "../minutes.txt")
    result, _ = await agent.attempt(ADMIN, tool("download_media", chat="@alice", message_id=message.id))
    assert "saved as attachments/" in result and "staged:" not in result
    assert "the minutes" in await agent.shell(ADMIN, "cat attachments/*minutes.txt")


@pytest.mark.parametrize(
    ("query", "wanted"),
    [
        ("send a telegram message", "send_message"),
        ("Reply to Alice", "send_message"),
        ("tell Bob that I am late", "send_message"),
        ("read my telegram messages", "get_messages"),
        ("send a photo on telegram", "send_file"),
        ("list my chats", "get_dialogs"),
        ("what is unread on telegram", "catchup"),
        ("download an attachment", "download_media"),
    ],
)
async def test_an_everyday_query_finds_its_tool_in_few_words(agent, query, wanted):
    result = await agent.use(ADMIN, "find_tools", query=query)
    found = {each["name"]: each for each in map(json.loads, result.splitlines())}
    assert f"account__telegram_{wanted}" in found
    assert '"title": "' not in result and '"null"' not in json.dumps(found[f"account__telegram_{wanted}"])
