import asyncio
import json

from .rig.model import Step
from .rig.world import ADMIN, eventually


async def test_a_turn_sees_the_one_before_until_new(relay):
    user = relay.new_user()
    first, second = await relay.converse(user), await relay.converse(user)
    await relay.exchange(user, "/new", "new conversation")
    third = await relay.converse(user)
    assert first.answer in second.history
    assert first.tag not in third.history


async def test_people_and_topics_have_their_own_conversations(relay):
    user, private = relay.new_user(), relay.model.ask()
    await relay.exchange(user, private.text, private.answer, is_topic_message=True, message_thread_id=7)
    assert relay.telegram.chat(user)[0].params["message_thread_id"] == "7"
    assert private.tag not in (await relay.converse(user)).history
    assert private.tag not in json.dumps((await relay.converse(relay.new_user())).requests)


async def test_messages_sent_during_a_turn_are_answered_in_order(relay):
    user = relay.new_user()
    questions = [relay.ask(user, Step(delay=0.2)) for _ in range(4)]
    await relay.answered(user, questions[-1])
    assert [each.text for each in relay.telegram.chat(user)] == [each.answer for each in questions]


async def test_a_slow_turn_holds_up_neither_a_command_nor_another_chat(relay):
    user = relay.new_user()
    slow = relay.ask(user, Step(delay=60))
    await eventually(lambda: slow.requests)
    await relay.converse(relay.new_user())
    await relay.exchange(user, "/status", "Working on 1")
    await relay.exchange(user, "/stop", "Stopped.")
    await relay.exchange(user, "/status", "Idle.")


async def test_a_reply_streams_as_a_draft_and_ends_as_one_message(relay):
    user, text = relay.new_user(), "lorem " * 100
    question = await relay.converse(user, Step(text=text, chunk=25, chunk_delay=0.15))
    drafts = [each.text for each in relay.telegram.ever_shown if each.chat == user and not each.id]
    assert drafts and all(text.startswith(draft) for draft in drafts)
    assert [each.text for each in relay.telegram.chat(user)] == [f"{text} {question.answer}"]


async def test_one_status_message_shows_each_tool_and_then_goes(relay):
    user = relay.new_user()
    question = await relay.converse(user, Step(shell="sleep 2"), Step(shell="sleep 2.1; false"), Step(delay=2))
    statuses = [each for each in relay.telegram.ever_shown if each.chat == user and "bash" in each.text]
    assert len({each.id for each in statuses}) == 1
    assert (statuses[0].text, statuses[-1].text) == ("⏳ bash sleep 2", "✓ bash sleep 2\n✗ bash sleep 2.1; false")
    await eventually(lambda: relay.telegram.text(user) == question.answer)


async def test_a_busy_model_is_tried_again(relay):
    assert len((await relay.converse(relay.new_user(), errors=(529, 429))).requests) == 3


async def test_a_refused_request_ends_in_a_visible_error_and_the_next_turn_works(relay):
    user = relay.new_user()
    relay.ask(user, errors=(400,))
    await relay.hears(user, "refused the request: scripted failure")
    await relay.converse(user)


async def test_a_stream_that_dies_inside_a_calls_arguments_leaves_a_whole_history(relay):
    user = relay.new_user()
    question = await relay.converse(user, Step(shell="echo ran >> log; cat log", chunk=4, breaks=1), Step())
    assert question.tool_results == ["ran"]
    relay.ask(user, Step(shell="echo never", chunk=4, breaks=99))
    await relay.hears(user, "broke off")
    await relay.converse(user)
    assert not relay.model.refused


async def test_a_call_cut_off_by_the_length_limit_does_not_run(relay):
    user = relay.new_user()
    relay.ask(user, Step(shell="touch cut", stop_reason="max_tokens"))
    await relay.hears(user, "RELAY_MAX_REPLY_TOKENS")
    assert await relay.shell(user, "ls") == "(no output)"


async def test_a_wrong_call_is_explained_to_the_model(relay):
    user = relay.new_user()
    assert "no tool called fly" in await relay.use(user, "fly")
    assert "command: Field required" in await relay.use(user, "bash", cmd="ls")


async def test_what_cannot_be_taken_gets_a_reason(relay):
    user = relay.new_user()
    await relay.exchange(user, None, "cannot read a story", story={"id": 1})
    await relay.exchange(user, None, "over 20 MB", document={"file_id": "x", "file_size": 21 << 20})


async def test_an_update_that_cannot_be_read_does_not_block_the_next(relay):
    relay.telegram.push(message={"from": "nonsense"})
    relay.telegram.push(a_kind_from_the_future={})
    question = relay.model.ask()
    await relay.exchange(relay.new_user(), question.text + " \ud83d", question.answer, new_field={"x": 1})


async def test_a_mistyped_command_gets_a_hint_and_a_path_is_no_command(relay):
    user, question = relay.new_user(), relay.model.ask()
    await relay.exchange(user, "/stauts", "Did you mean /status?")
    await relay.exchange(user, f"/tmp is full. {question.text}", question.answer)


async def test_help_shows_only_what_a_person_may_use(relay):
    user = relay.new_user()
    assert "/help people" not in await relay.exchange(user, "/help@rig_bot", "/stop")
    await relay.exchange(user, "/help auth", "/auth setup")
    await relay.exchange(ADMIN, "/help people", "/invite TIER")
    await relay.exchange(user, "/start", "Hello")
    await relay.exchange(user, "/me", f"Your id: {user}\nTier: WRITE_LOCAL")


async def test_a_turn_ends_at_the_step_limit(world):
    await world.start(max_steps=3)
    question = world.ask(user := world.new_user(), Step(shell="true"))
    await world.hears(user, "RELAY_MAX_STEPS")
    await asyncio.sleep(0.5)
    assert len(question.tool_results) == 3


async def test_a_stopped_request_does_not_come_back_as_a_live_one(relay):
    slow = relay.ask(user := relay.new_user(), Step(delay=60))
    await eventually(lambda: slow.requests and relay.query("SELECT 1 FROM inbox WHERE state = 'running'"))
    await relay.exchange(user, "/stop", "Stopped")
    asked, noted, _ = (await relay.converse(user)).requests[0]["messages"]
    assert slow.tag in str(asked) and "was stopped" in str(noted)


async def test_half_a_character_from_the_model_breaks_nothing(relay):
    await relay.converse(user := relay.new_user(), Step(tool=("read", {"path": "\ud83d"})), Step(text="\ud83d"))
    await relay.converse(user)


async def test_a_rich_message_is_read_as_text(relay):
    question = relay.model.ask()
    blocks = [{"type": "paragraph", "text": [{"type": "bold", "text": question.text}]}]
    await relay.exchange(relay.new_user(), None, question.answer, rich_message={"blocks": blocks})
