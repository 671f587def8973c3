import asyncio
import base64
import re
import time

from .rig.model import API_KEY, Step
from .rig.telegram import TOKEN, RefusalError
from .rig.world import eventually


async def test_a_long_reply_arrives_whole(relay):
    user, lines = relay.new_user(), [f"w{n:04}x 🙂🙂🙂 if a < b && c_d > 1.5: pass" for n in range(300)]
    await relay.converse(user, Step(text="\n".join([*lines[:60], "```python", *lines[60:200], "```", *lines[200:]])))
    assert re.findall(r"w\d{4}x.*pass", relay.telegram.text(user)) == lines
    assert not any(each.previews_links for each in relay.telegram.chat(user))


async def test_no_secret_shows_however_the_stream_is_cut(relay):
    await relay.cli("vault", "add", "shapeless.example.org", stdin="correct horse battery staple")
    user, encoded = relay.new_user(), base64.b64encode(API_KEY.encode()).decode()
    text = f"A {API_KEY} B {encoded} C correct horse battery staple D {TOKEN} E {TOKEN.encode().hex()} F"
    await relay.converse(user, Step(text=text, chunk=9, chunk_delay=0.1))
    shown = [each.text for each in relay.telegram.ever_shown if each.chat == user]
    assert len(shown) > 2
    assert all(re.fullmatch(r"(?:[A-F] ?|=* ?\[redacted\]|[ =]|A\w{8})*", text) for text in shown), shown
    assert shown[-1].count("[redacted]") == 5


async def test_a_429_at_the_end_of_a_stream_of_edits_leaves_exactly_one_whole_answer(relay):
    relay.telegram.refusals["sendmessagedraft"] = RefusalError(400, "Bad Request: TEXTDRAFT_PEER_INVALID")
    user, text = relay.new_user(), "lorem " * 100
    question = relay.ask(user, Step(text=text, chunk=25, chunk_delay=0.2))
    await eventually(lambda: sum(each.chat == user for each in relay.telegram.ever_shown) >= 2)
    relay.telegram.flood(4)
    await eventually(lambda: relay.telegram.text(user) == f"{text} {question.answer}")
    del relay.telegram.refusals["sendmessagedraft"]


async def test_a_429_silences_every_topic_of_a_chat_until_it_is_over(relay):
    user, pause = relay.new_user(), 6
    questions = [relay.model.ask(Step(text="lorem " * 40, chunk=10, chunk_delay=0.1 * n)) for n in (1, 2, 2)]
    relay.telegram.flood(pause)
    for topic, question in enumerate(questions, 1):
        relay.telegram.say(user, question.text, is_topic_message=True, message_thread_id=topic)
    for question in questions:
        await relay.answered(user, question)
    calls = [(at, name) for at, name, params in relay.telegram.calls if params.get("chat_id") == str(user)]
    refused = next(index for index, (_, name) in enumerate(calls) if name != "sendchataction")
    assert calls[refused + 1][0] - calls[refused][0] >= pause - 3
    assert [name for _, name in calls[refused + 1 :]] == ["sendmessage"] * 3


async def test_an_answer_waits_out_an_outage(relay):
    question = relay.ask(user := relay.new_user(), Step(delay=0.5))
    await eventually(lambda: question.requests)
    relay.telegram.down = True
    await asyncio.sleep(3)
    relay.telegram.down = False
    await relay.answered(user, question)


async def test_a_chat_that_has_blocked_the_bot_is_recorded_and_holds_nothing_up(relay):
    relay.telegram.refusals["sendmessage"] = RefusalError(403, "Forbidden: bot was blocked by the user")
    relay.ask(user := relay.new_user())
    await eventually(lambda: relay.query("SELECT 1 FROM audit WHERE event = 'undelivered'"))
    del relay.telegram.refusals["sendmessage"]
    await relay.converse(user)


async def test_a_chat_gets_a_burst_of_three_and_then_one_a_second(relay):
    user, started = relay.new_user(), time.perf_counter()
    for _ in range(5):
        relay.telegram.say(user, "/me")
    await eventually(lambda: len(relay.telegram.chat(user)) == 5)
    assert relay.telegram.chat(user)[-1].at - started >= 2
