import json
import re
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from relay.agent.shortening import _cut
from relay.agent.transcript import Entry, Transcript, conversations
from relay.state.database import Database

from .rig.model import Step, history_fault
from .rig.world import eventually


async def test_old_results_are_hidden_and_can_be_read_again(relay):
    user = relay.new_user()
    steps = [Step(shell=f"echo start{n}; seq 5000; echo end{n}") for n in range(9)]
    history = json.dumps((await relay.converse(user, *steps, Step())).requests[-1]["messages"])
    assert "start0" in history and "\\nend0" not in history and "\\nend8" in history
    assert (await relay.use(user, "recall", entry=int(entry := re.search(r"recall entry (\d+)", history)[1]))).endswith(
        "end0"
    )
    assert "no hidden result" in await relay.use(relay.new_user(), "recall", entry=int(entry))


async def test_a_long_conversation_is_summarised_and_keeps_its_marks(relay):
    first = await relay.send(user := relay.new_user(), forward_origin={"type": "hidden_user"})
    for _ in range(3):
        await relay.converse(
            user, Step(tool=("write", {"path": "a", "content": "lorem " * 15_000}), chunk=9000), Step()
        )
    last = await relay.converse(user)
    history = json.dumps(last.requests[0]["messages"])
    assert "A summary of what came before" in history and first.tag not in history and len(history) < 200_000
    assert not relay.model.refused
    await relay.exchange(user, "/status", "marked by a forwarded message")


def call(number):
    thinking = {"type": "thinking", "thinking": "hm", "signature": f"signed{number}"}
    return [thinking, {"type": "tool_use", "id": f"t{number}", "name": "bash", "input": {}}]


@given(st.lists(st.tuples(st.booleans(), st.integers(1, 300)), min_size=1, max_size=20), st.integers(0, 2000))
def test_a_cut_never_parts_a_call_from_its_result(steps, kept):
    history = [Entry(0, "user", [{"type": "text", "text": "go"}])]
    for number, (uses_a_tool, size) in enumerate(steps):
        result = {"type": "tool_result", "tool_use_id": f"t{number}", "content": "x" * size}
        words = [{"type": "text", "text": "x" * size}]
        history += [
            Entry(0, "assistant", call(number) if uses_a_tool else words),
            Entry(0, "user", [result] if uses_a_tool else words),
        ]
    cut = _cut(history, kept)
    assert cut and history_fault([{"role": each.role, "content": each.content} for each in history[cut:]]) is None


def test_signed_thinking_is_dropped_whole_once_what_it_followed_has_changed(home):
    database = Database(home)
    transcript = Transcript(database, database.add(conversations, chat=1, topic=0, person=1))
    transcript.add("user", [{"type": "text", "text": "go"}])
    for number in range(4):
        transcript.add("assistant", call(number))
        transcript.add_result({"id": f"t{number}"}, "done", failed=False)
        if number == 2:
            transcript.summarise(transcript.entries[2].id, "so far")
    blocks = [block for message in Transcript(database, 1).messages for block in message["content"]]
    assert [block for block in blocks if block["type"] == "thinking"] == call(3)[:1]
    assert history_fault(transcript.messages) is None


@pytest.mark.parametrize("setting", ["reset_idle_minutes", "reset_daily_at"])
async def test_a_conversation_resets_when_it_is_due(world, setting):
    world.env["TZ"] = "UTC"
    await world.start(**{setting: 60 if "idle" in setting else time.strftime("%H:%M", time.gmtime(time.time() - 1800))})
    first = await world.converse(user := world.new_user())
    assert first.tag in (await world.converse(user)).history
    await eventually(lambda: not world.query("SELECT 1 FROM outbox"))
    world.query("UPDATE entries SET at = at - 3700")
    assert first.tag not in (await world.converse(user)).history


async def test_when_the_model_says_too_long_the_history_is_shortened_and_it_is_asked_again(relay):
    first = await relay.converse(user := relay.new_user(), words="lorem " * 500)
    await relay.converse(user, words="lorem " * 500)
    refused, shortened = (await relay.converse(user, errors=(413,))).requests
    assert first.tag in json.dumps(refused) and first.tag not in json.dumps(shortened)
