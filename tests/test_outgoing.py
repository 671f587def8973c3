"""What the agent, and the host, can send besides an answer."""

import json

import pytest

from .rig.model import Step
from .rig.telegram import user_json
from .rig.world import ADMIN, eventually, nonce


def found(name, /, **arguments):
    return Step(tool=("use_tool", {"name": name, "arguments": arguments}))


async def test_hidden_tools_are_found_by_search_and_the_prompt_stays_small(relay):
    question = await relay.converse(ADMIN, Step(tool=("find_tools", {"query": "start a poll"})), Step())
    assert json.loads(question.tool_results[0].splitlines()[0])["name"] == "send_poll"
    first, second = question.requests
    assert first["tools"] == second["tools"] and "send_poll" not in json.dumps(first) and len(json.dumps(first)) < 8000
    await relay.exchange(ADMIN, "/rag off", "is off")
    assert "send_poll" in json.dumps((await relay.converse(ADMIN)).requests[0]["tools"])
    await relay.exchange(ADMIN, "/rag on", "is on")


@pytest.mark.parametrize(
    ("step", "method", "sent", "result"),
    [
        (found("react", emoji="👍"), "setMessageReaction", "emoji", "Done."),
        (found("send_poll", question="Lunch?", options=["Yes", "No"]), "sendPoll", "Lunch?", "Done."),
        (found("roll_dice"), "sendDice", "🎲", "It shows 4."),
        (found("send_sticker", file_id="CAAC-1"), "sendSticker", "CAAC-1", "Done."),
    ],
)
async def test_small_things_in_the_same_chat_need_no_card(relay, step, method, sent, result):
    assert await relay.attempt(user := relay.new_user(), step) == (result, [])
    assert relay.telegram.called(method)[-1]["chat_id"] == str(user) and sent in str(relay.telegram.called(method)[-1])


async def test_telegram_is_never_handed_an_address_to_fetch_or_a_secret(relay):
    before, user = len(relay.telegram.calls), relay.new_user()
    assert "not a sticker" in (await relay.attempt(user, found("send_sticker", file_id="https://a.example/x.webp")))[0]
    leak = found("send_poll", question="ghp_" + "a1B2c3" * 6, options=["a", "b"])
    assert "secret" in (await relay.attempt(user, leak))[0]
    assert not {"sendsticker", "sendpoll"} & {name for _, name, _ in relay.telegram.calls[before:]}


@pytest.mark.parametrize(
    ("step", "method"),
    [
        (found("pin_message"), "pinChatMessage"),
        (found("delete_message"), "deleteMessage"),
        (found("forward_message", to_chat=5), "forwardMessage"),
    ],
)
async def test_what_changes_the_chat_asks_about_the_very_message(relay, step, method):
    question = relay.model.ask(step, Step())
    relay.telegram.say(
        ADMIN, question.text, reply_to_message={"message_id": 4321, "from": user_json(ADMIN), "text": "x"}
    )
    [card] = await relay.settle(ADMIN, question, "Approve")
    assert "4321" in card.text and any(each["message_id"] == "4321" for each in relay.telegram.called(method))


async def test_muting_and_banning_go_to_the_admin_and_a_ban_needs_a_code(relay):
    code, question = (
        await relay.enrol(ADMIN),
        relay.model.ask(found("mute_member", user=9), found("ban_member", user=9), Step()),
    )
    relay.telegram.say(relay.new_user(), f"@rig_bot {question.text}", chat=-900)
    await relay.tap(ADMIN, await relay.card(ADMIN, "mute_member"), "Approve")
    await relay.exchange(ADMIN, f"/approve {nonce(await relay.card(ADMIN, 'ban_member'))} {await code()}", "Approved")
    await eventually(lambda: relay.telegram.called("banChatMember"))
    assert json.loads(relay.telegram.called("restrictChatMember")[0]["permissions"]) == {"can_send_messages": False}


async def test_a_choice_comes_back_as_words_and_is_never_a_command(relay):
    await relay.converse(
        user := relay.new_user(), found("offer_choices", question="Which?", options=["Tea", "/clear"]), Step()
    )
    await relay.tap(user, await relay.card(user, "Which?"), "/clear")
    await eventually(lambda: any("> /clear\\nI choose this" in each for each in relay.model.seen))
    assert "erased" not in relay.telegram.text(user)


async def test_a_posted_message_can_be_edited(relay):
    steps = [found("post_message", name="list", text=text) for text in ("one", "one, two")]
    question = await relay.converse(user := relay.new_user(), *steps, Step())
    assert [each.text for each in relay.telegram.chat(user)] == ["one, two", question.answer]


async def test_a_file_goes_as_a_photo_or_a_voice_message(relay):
    await relay.shell(user := relay.new_user(), r"printf '\377x' > file")
    for kind in ("photo", "voice"):
        await relay.use(user, "send_file", path="file", show_as=kind)
        assert relay.telegram.called(f"send{kind}")[-1]["chat_id"] == str(user)


async def test_the_host_sends_text_and_files_to_the_home_chat(relay, tmp_path):
    await relay.cli("send", "The **backup** is done")
    await relay.hears(ADMIN, "The backup is done")
    await relay.exchange(ADMIN, "/sethome", "now writes here", chat=-901)
    (file := tmp_path / "report.txt").write_text("all well")
    await relay.cli("send", "--file", file)
    await relay.cli("send", stdin="from a pipe")
    await relay.hears(-901, "from a pipe")
    assert relay.telegram.chat(-901)[1].params["uploads"] == [b"all well"]
    assert "Cannot read" in await relay.cli("send", "--file", tmp_path / "missing", fails=True)
