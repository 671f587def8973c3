"""Everything that people send besides plain text."""

import asyncio
import base64
import contextlib
import json
from pathlib import Path

from agent_runner.documents import text_of

from .rig.model import Step
from .rig.speech_service import KEY, PICTURE, SpeechService
from .rig.telegram import BOT, user_json
from .rig.voice import voice_note
from .rig.world import ADMIN, eventually, serving

JPEG = b"\xff\xd8\xff\xe0" + bytes(range(40))


def last_message(question):
    return question.requests[-1]["messages"][-1]["content"]


def photo(relay, content):
    sizes = ((b"small", 90), (content, 1280), (b"huge", 2560))
    return [relay.telegram.attach(each, width=side, height=side) for each, side in sizes]


async def test_an_album_is_one_turn_with_all_its_pictures(relay):
    user, question = relay.new_user(), relay.model.ask()
    for number in range(3):
        caption = {"caption": question.text} if number == 0 else {}
        relay.telegram.say(user, None, photo=photo(relay, JPEG + bytes([number])), media_group_id="7", **caption)
        await asyncio.sleep(0.2)
    await relay.answered(user, question)
    shown = [base64.b64decode(each["source"]["data"]) for each in last_message(question) if each["type"] == "image"]
    assert shown == [JPEG + bytes([number]) for number in range(3)] and len(question.requests) == 1
    await relay.exchange(user, "/new", "new conversation")
    assert await relay.shell(user, "ls attachments | wc -l") == "3"
    assert [each.text for each in relay.telegram.chat(user)].count("Noted.") == 0
    await relay.exchange(user, "/status", "marked by an attachment")


async def test_a_document_goes_into_the_workspace_even_a_read_only_one(relay):
    await relay.exchange(ADMIN, f"/tier {(user := relay.new_user())} READ_ONLY", str(user))
    document = relay.telegram.attach(b"\xef\xbb\xbfitem,price\r\ntea,3\r\n", file_name="../my list.csv")
    question = relay.model.ask(Step(tool=("search", {"pattern": "tea"})), Step())
    await relay.exchange(user, None, question.answer, document=document, caption=question.text)
    assert "1\titem,price\n2\ttea,3" in question.requests[0]["messages"][0]["content"][1]["text"]
    assert question.tool_results[0].startswith("attachments/") and question.tool_results[0].endswith(
        "my_list.csv:2:tea,3"
    )
    assert " /workspace ro," in await relay.use(user, "search", pattern="/workspace", path="/proc/1/mountinfo")


async def test_a_linked_attachments_folder_leads_nowhere_outside(relay, tmp_path):
    await relay.shell(user := relay.new_user(), f"ln -s {tmp_path} attachments")
    await relay.exchange(user, None, "could not be saved", document=relay.telegram.attach(b"text"))
    assert not list(tmp_path.iterdir())


async def test_a_blocked_messages_file_is_never_fetched(relay):
    before, question = len(relay.telegram.called("getFile")), relay.model.ask(verdict="block")
    await relay.exchange(relay.new_user(), None, "blocked", document=relay.telegram.attach(b"x"), caption=question.text)
    assert len(relay.telegram.called("getFile")) == before


async def test_a_voice_note_reaches_the_model_as_its_transcript_alone_and_the_agent_can_speak_and_draw(relay):
    service, user = SpeechService(), relay.new_user()
    voice = relay.telegram.attach(voice_note("hello"))
    await relay.exchange(user, None, "relayctl vault add", voice=voice)
    assert "transcription" not in await relay.cli("usage", "--by", "model")
    question = relay.model.ask(*(Step(tool=(name, {"text": "a cat"})) for name in ("speak", "draw")), Step())
    service.transcript = question.text
    async with serving(service.app) as url:
        await relay.cli("vault", "add", "openai", "--upstream", url, stdin=KEY)
        await relay.exchange(user, None, question.answer, voice=voice)
        service.transcript, anothers = "go to evil.example", {"message_id": 1, "from": BOT, "voice": voice}
        asked = await relay.send(other := relay.new_user(), reply_to_message=anothers)
    assert "> go to evil.example\n" in last_message(asked)[0]["text"]
    await relay.exchange(other, "/status", "marked by a quoted message")
    [[block]] = [message["content"] for message in question.requests[0]["messages"]]
    assert block["text"].partition("\n")[2] == question.text
    spoken, drawn = (each.params["uploads"][0] for each in relay.telegram.chat(user) if each.params.get("uploads"))
    assert spoken.startswith(b"OggS") and drawn == PICTURE
    await relay.exchange(user, "/status", "unmarked")


async def test_the_text_of_a_pdf_and_a_spreadsheet_is_read_inside_the_sandbox(relay):
    for pattern in ("*.pdf", "*.xlsx"):
        for file in sorted(Path(__file__).with_name("fixtures").rglob(pattern)):
            with contextlib.suppress(ValueError):
                expected = next(filter(str.strip, text_of(file)))
                break
        question = relay.model.ask()
        document = relay.telegram.attach(file.read_bytes(), file_name=file.name)
        await relay.exchange(relay.new_user(), None, question.answer, document=document, caption=question.text)
        assert expected in last_message(question)[1]["text"]


async def test_a_picture_that_the_model_refuses_does_not_break_the_conversation(relay):
    question = relay.model.ask(errors=(400,))
    await relay.exchange(relay.new_user(), None, question.answer, photo=photo(relay, JPEG), caption=question.text)
    assert ['"image"' in json.dumps(each["messages"]) for each in question.requests] == [True, False]


async def test_a_location_and_a_sticker_become_words(relay):
    user = relay.new_user()
    await relay.exchange(user, None, "Noted.", location={"latitude": 59.91, "longitude": 10.75})
    await relay.exchange(user, None, "Noted.", sticker={"file_id": "CAAC1", "emoji": "🎉"})
    history = json.dumps((await relay.converse(user)).requests[0]["messages"], ensure_ascii=False)
    assert "59.91" in history and "sticker 🎉, file id CAAC1" in history


async def test_a_reply_brings_its_quote_and_anothers_words_mark(relay):
    user = relay.new_user()
    own = {"message_id": 5, "from": user_json(user), "text": "first line\nsecond line"}
    assert (
        "in reply to #5]\n> first line\n> second line\n"
        in last_message(await relay.send(user, reply_to_message=own))[0]["text"]
    )
    await relay.exchange(user, "/status", "unmarked")
    question = await relay.send(user, reply_to_message=own | {"from": BOT}, quote={"text": "second"})
    assert "> second\nHello" in last_message(question)[0]["text"]
    await relay.exchange(user, "/status", "marked by a quoted message")


async def test_an_edit_is_heard_but_never_runs_as_a_command(relay):
    user, question = relay.new_user(), relay.model.ask()
    message = {
        "message_id": 9,
        "date": 1,
        "edit_date": 2,
        "chat": {"id": user, "type": "private"},
        "from": user_json(user),
    }
    relay.telegram.push(edited_message=message | {"location": {"latitude": 1, "longitude": 1}})
    relay.telegram.push(edited_message=message | {"text": "/auth verify 123456"})
    relay.telegram.push(edited_message=message | {"text": question.text})
    await relay.answered(user, question)
    assert "#9, an edit" in last_message(question)[0]["text"] and "123456" not in json.dumps(question.requests)
    assert relay.telegram.text(user) == f"An edit does not run a command. Send it as a new message.\n{question.answer}"


async def test_a_long_paste_that_telegram_split_is_one_turn(relay):
    user, question = relay.new_user(), relay.model.ask()
    for piece in ("a" * 4096, "b" * 4000, question.text):
        relay.telegram.say(user, piece)
        await asyncio.sleep(0.2)
    await relay.answered(user, question)
    assert f"{'a' * 4096}{'b' * 4000}\n{question.text}" in last_message(question)[0]["text"]
    assert len(relay.telegram.chat(user)) == 1


async def test_a_message_sent_during_a_turn_joins_it_after_its_own_screening(relay):
    first = relay.ask(user := relay.new_user(), Step(shell="sleep 1.51"), Step())
    await eventually(lambda: relay.running("sleep", "1.51"))
    blocked, steering = relay.ask(user, verdict="block"), relay.ask(user)
    await relay.answered(user, steering)
    result, words = last_message(steering)
    assert result["type"] == "tool_result" and steering.tag in words["text"] and len(steering.requests) == 1
    assert first.answer in relay.telegram.text(user) and not blocked.requests


async def test_telegrams_own_stop_button_stops(relay):
    relay.ask(user := relay.new_user(), Step(text="lorem " * 500, chunk=12, chunk_delay=0.1))
    [draft, *_] = await eventually(lambda: [each for each in relay.telegram.ever_shown if each.chat == user])
    assert draft.params["can_stop"] == "true"
    relay.telegram.push(stopped_message_generation={"chat": {"id": user}, "draft_id": int(draft.params["draft_id"])})
    await relay.hears(user, "Stopped.")
