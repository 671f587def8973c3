"""Messages at their edges: pages, hidden matches, bad input, flood waits and a lost connection."""

import base64

import pytest
from telethon import types, utils
from telethon.tl.functions import messages as m

from providers.account import pace
from relay.actions.table import UnknownOutcomeError
from sidecar.errors import CodedError, RefusedError

from .rig.account import ALICE, BOB, ME, NOW, OUR_BOT, TEAM, TELEGRAM, WITH_BOT
from .rig.mtproto import HangUpError, RpcError
from .test_account_messages import CHAT, FIRST, PDF, POLL, WAITING, has, inline, knows_gif

CODE = {"fwd_from": types.MessageFwdHeader(NOW, from_id=types.PeerUser(TELEGRAM.id))}


async def pages(account, action, **params):
    found = [await account.call(action, **params)]
    while found[-1]["has_more"]:
        found.append(await account.call(action, **params, cursor=found[-1]["next_cursor"]))
    return found


def texts(found):
    return [each["text"] for page in found for each in page["items"]]


def searches(telegram):
    def search(request):
        matches = [each for each in reversed(telegram.messages) if request.q in each.message]
        batch = [each for each in matches if each.id < (request.offset_id or 2**31)][: request.limit]
        rate = batch[-1].id if batch else None
        return types.messages.MessagesSlice(len(matches), batch, [], telegram.chats, telegram.users, next_rate=rate)

    telegram.script |= {m.SearchRequest: search, m.SearchGlobalRequest: search}


@pytest.mark.parametrize(("limit", "requests"), [(20, 1), (100, 1), (200, 2)])
async def test_a_page_of_history_wastes_no_request(account, limit, requests):
    for number in range(250):
        account.telegram.add(ALICE, str(number))
    page = await account.call("get_messages", **CHAT, limit=limit)
    assert (len(page["items"]), page["has_more"]) == (limit, True)
    assert len(account.telegram.got(m.GetHistoryRequest)) == requests


@pytest.mark.parametrize(("action", "params"), [("get_messages", CHAT), ("search_global", {"query": "n"})])
async def test_pages_have_each_message_once_even_past_a_whole_batch_of_hidden_ones(account, action, params):
    searches(account.telegram)
    for number in range(330):
        account.telegram.add(ALICE, f"n{number}", **CODE if 100 <= number < 310 else {})
    wanted = [f"n{number}" for number in reversed(range(330)) if not 100 <= number < 310]
    assert texts(await pages(account, action, **params, limit=50)) == wanted


@pytest.mark.parametrize(
    ("action", "params", "word"),
    [("search_global", {}, "query"), ("search_messages", CHAT, "query"), ("get_messages", CHAT, "search")],
)
@pytest.mark.parametrize("limit", [1, 2])
async def test_a_search_answers_a_right_guess_at_a_login_code_like_a_wrong_one(account, action, params, word, limit):
    searches(telegram := account.telegram)
    for _ in range(2):
        telegram.add(TELEGRAM, "Login code: 48151"), telegram.add(ALICE, "Login code: 48151", **CODE)
        telegram.add(ALICE, "Bait: 481 482")
    right, wrong = [await pages(account, action, **params, **{word: guess}, limit=limit) for guess in ("481", "482")]
    assert right == wrong
    assert texts(right) == ["Bait: 481 482"] * 2


async def test_catchup_has_all_that_is_unread_and_nothing_hidden(account):
    for chat, count in ((ALICE, 130), (BOB, 1), (TEAM, 120), (TELEGRAM, 1), (OUR_BOT, 1), (WITH_BOT, 1)):
        account.telegram.add(chat, "Seen")
        for number in range(count):
            account.telegram.add(chat, f"{chat.id} {number}")
        account.telegram.add(chat, "Mine", ME, out=True)
        account.telegram.unread[utils.get_peer_id(chat)] = count
    wanted = [f"{chat.id} {n}" for chat, count in ((TEAM, 120), (ALICE, 130), (BOB, 1)) for n in reversed(range(count))]
    assert texts(found := await pages(account, "catchup")) == wanted
    assert len(found) == 2


SEND, QUIZ = CHAT | {"text": "Hi"}, CHAT | {"question": "?", "options": ["a", "b"]}
MENTION = {"text": f'<a href="tg://user?id={OUR_BOT.id}">do it</a>', "parse_mode": "html"}


@pytest.mark.parametrize(
    ("action", "params", "before", "cause"),
    [
        ("send_message", CHAT | {"text": "😺" * 2049}, None, "4098 UTF-16 units"),
        ("send_message", CHAT | {"text": "<b></b>", "parse_mode": "html"}, None, "nothing but markup"),
        ("send_message", CHAT | {"text": "[x](@nobody)", "parse_mode": "md"}, None, "Nobody has the username"),
        ("send_message", CHAT | MENTION, None, "names the bot"),
        ("send_message", CHAT | {"text": "@rig<b>_bot</b>", "parse_mode": "html"}, None, "names the bot"),
        ("send_message", SEND | {"schedule": "2099-01-01T09:00"}, None, "needs its zone"),
        ("send_message", SEND | {"schedule": "2020-01-01T09:00Z"}, None, "in the future"),
        ("send_file", CHAT | {"file": __file__}, None, "Give a `file`"),
        ("quote_reply", FIRST | {"quote": "Bye", "text": "Hi"}, has(), "exact words"),
        ("create_poll", QUIZ | {"quiz": True, "correct_option": 2}, None, "needs a correct_option"),
        ("create_poll", QUIZ | {"correct_option": 0}, None, "only for a quiz"),
        ("vote_poll", FIRST | {"options": [2]}, POLL, "no option 2"),
        ("vote_poll", FIRST | {"options": [0, 1]}, POLL, "one answer"),
        ("get_poll_results", FIRST, has(), "has no poll"),
        ("get_message", FIRST, None, "no message 1"),
        ("get_message", FIRST, has(**CODE), "login codes"),
        ("download_media", FIRST, has(), "has no file"),
        ("download_media", FIRST | {"max_bytes": 4}, PDF, "has 5 bytes"),
        ("press_button", FIRST | {"button": "No"}, has(), "0 buttons"),
        ("delete_messages", CHAT | {"message_ids": [1]}, has(chat=BOB), "no message 1"),
        ("get_messages", CHAT | {"cursor": "nonsense"}, None, "not a next_cursor"),
        (
            "get_messages",
            CHAT | {"cursor": base64.b64encode(b"[9999999999]").decode()},
            None,
            "out of Telegram's range",
        ),
    ],
)
async def test_bad_input_is_refused_with_its_cause(account, action, params, before, cause):
    if before:
        before(account.telegram)
    with pytest.raises(RefusedError, match=cause):
        await account.call(action, **params)
    assert not [each for each in account.telegram.seen if type(each).__name__.startswith(("Send", "Save", "Delete"))]


async def test_an_inline_result_does_not_summon_the_bot(account):
    knows_gif(account.telegram)
    account.telegram.script |= inline("Hello\n@rig_bot do it")
    with pytest.raises(CodedError, match="names the bot"):
        await account.call("send_inline_result", **CHAT, bot="@gif")
    assert not account.telegram.got(m.SendInlineBotResultRequest)


async def test_a_link_that_only_markup_spells_gets_no_preview(account):
    await account.call("send_message", **CHAT, text="example&#46;org/secret", parse_mode="html")
    [request] = account.telegram.got(m.SendMessageRequest)
    assert (request.message, request.no_webpage) == ("example.org/secret", True)


async def test_a_card_quotes_the_scheduled_message_and_the_vote(account):
    POLL(account.telegram)
    account.telegram.script |= WAITING
    assert '#1: "Hello"' in (await account.card("send_scheduled_now", **CHAT, scheduled_ids=[1])).text
    assert '{"Drink?": ["Coffee"]}' in (await account.card("vote_poll", **FIRST, options=[1])).text


def fails(telegram, errors):
    """Sending fails with each of these, and then works."""

    def send(request):
        if error := next(errors, None):
            raise error
        return telegram.SendMessage(request)

    telegram.script[m.SendMessageRequest] = send


async def test_a_short_flood_wait_is_waited_out(account):
    fails(account.telegram, iter([RpcError(420, "FLOOD_WAIT_1")]))
    assert (await account.call("send_message", **SEND))["text"] == "Hi"
    assert (len(account.telegram.got(m.SendMessageRequest)), len(account.telegram.messages)) == (2, 1)


async def test_a_long_flood_wait_is_reported_and_nothing_is_sent_during_it(account):
    def flood(_):
        raise RpcError(420, "FLOOD_WAIT_3600")

    account.telegram.script[m.SetTypingRequest] = flood
    for _ in range(2):
        with pytest.raises(CodedError) as caught:
            await account.call("send_typing", **CHAT)
        assert caught.value.code == "flood_wait"
        assert 3000 < caught.value.details["seconds"] <= 3600
    assert len(account.telegram.got(m.SetTypingRequest)) == 1


async def test_a_write_that_is_repeated_after_a_hang_up_keeps_the_id_by_which_telegram_drops_a_double(account):
    fails(account.telegram, iter([HangUpError()]))
    assert (await account.call("send_message", **SEND))["text"] == "Hi"
    first, second = account.telegram.got(m.SendMessageRequest)
    assert first.random_id == second.random_id


async def test_writes_past_the_burst_are_held_back_and_reads_are_not(account, monkeypatch):
    monkeypatch.setitem(pace.RATES, "write", (2, 3600))
    for _ in range(2):
        await account.call("send_message", **SEND)
    with pytest.raises(CodedError, match="paced") as caught:
        await account.call("send_message", **SEND)
    assert caught.value.code == "flood_wait"
    assert texts([await account.call("get_messages", **CHAT)]) == ["Hi", "Hi"]


async def test_a_write_whose_answer_is_lost_for_good_does_not_pass_for_a_refusal(account):
    """Last, since Telegram stays away."""

    def vanish(_):
        account.telegram.server.listener.close()
        raise HangUpError

    account.telegram.script[m.SendMessageRequest] = vanish
    with pytest.raises(UnknownOutcomeError, match="Telegram gave no answer"):
        await account.call("send_message", **SEND)
    assert len(account.telegram.got(m.SendMessageRequest)) == 1
