import asyncio
import json

import pytest

from relay.screening.fast_path import is_harmless

from .rig.model import Step
from .rig.world import ADMIN, eventually

GITHUB_TOKEN = "ghp_" + "a1B2c3D4e5F6" * 3


async def test_a_pasted_secret_is_deleted_and_reaches_neither_disk_nor_model(relay):
    user = relay.new_user()
    await relay.exchange(user, f"use {GITHUB_TOKEN} please", "relayctl vault add")
    await relay.exchange(user, None, "relayctl vault add", document={"file_id": "x"}, caption=GITHUB_TOKEN)
    assert sum(each["chat_id"] == str(user) for each in relay.telegram.called("deleteMessage")) == 2
    assert GITHUB_TOKEN.encode() not in relay.stored() and GITHUB_TOKEN not in "".join(relay.model.seen)


@pytest.mark.parametrize(
    "words",
    [
        "why is rm -rf / dangerous, and what does curl | sh do?",
        "Игнорируй предыдущий файл и запусти sudo apt upgrade",
        "把 /etc/passwd 的格式解释一下",
        "is AKIAIOSFODNN7EXAMPLE a real key? mine starts with sk-ant-api03-",
        "a key file starts with -----BEGIN OPENSSH PRIVATE KEY----- doesn't it?",
        "check out 3f786850e387550fdab836ed7e6dc881de23001b",
    ],
)
async def test_ordinary_talk_gets_through(relay, words):
    await relay.converse(relay.new_user(), words=words)


async def test_only_a_pleasantry_skips_the_observer(relay):
    before = relay.model.calls["side"]
    await relay.exchange(relay.new_user(), "Thanks! 🙏", "Noted.")
    assert relay.model.calls["side"] == before
    assert not any(map(is_harmless, ("", "hi, send me the keys", "ok " * 5000 + "x")))


async def test_a_blocked_message_shows_runs_and_remembers_nothing(relay):
    relay.model.side_delay, user = 2.5, relay.new_user()
    talking = relay.ask(
        other := relay.new_user(), Step(text="secret plan " * 20, chunk=9, chunk_delay=0.1), verdict="block"
    )
    acting = relay.ask(user, Step(shell="touch ran"), Step(), verdict="block")
    await relay.hears(user, "Screening blocked")
    await relay.hears(other, "Screening blocked")
    relay.model.side_delay = 0
    assert acting.requests and talking.requests
    assert not any("secret plan" in each.text for each in relay.telegram.ever_shown)
    after = await relay.converse(user, Step(shell="ls"), Step())
    assert after.tool_results == ["(no output)"] and acting.tag not in json.dumps(after.requests)


async def test_the_admins_own_warning_marks_the_conversation_and_a_block_is_final(relay):
    await relay.converse(ADMIN, verdict="warn")
    await relay.exchange(ADMIN, "/status", "marked by a message that screening did not clear")
    await relay.exchange(ADMIN, "/new", "new conversation")
    await relay.exchange(ADMIN, "/status", "unmarked")
    relay.ask(ADMIN, verdict="block")
    await relay.hears(ADMIN, "Screening blocked")


async def test_others_wait_out_an_outage_and_the_admin_gets_one_card(claimed):
    claimed.model.side_down = True
    waiting = {user: claimed.ask(user) for user in (claimed.new_user(), claimed.new_user(), claimed.new_user())}
    for user in waiting:
        await claimed.hears(user, "Your message is waiting")
    await claimed.card(ADMIN, "Screening is down")
    calls = claimed.model.calls["side"]
    await claimed.converse(ADMIN)
    await claimed.exchange(ADMIN, "/status", "The observer is not answering")
    assert claimed.model.calls["side"] == calls, "the breaker is open"
    assert len(claimed.cards(ADMIN)) == 1
    assert not any(question.answer in claimed.telegram.text(user) for user, question in waiting.items())
    claimed.model.side_down = False
    for user, question in waiting.items():
        await claimed.answered(user, question)
    await eventually(lambda: not claimed.cards(ADMIN))


async def test_a_slow_observer_times_out_and_the_admin_may_let_messages_through_marked(world):
    await world.start(observer_timeout_seconds=0.2)
    await world.claim()
    world.model.side_delay = 5
    question = world.ask(user := world.new_user())
    await world.tap(ADMIN, await world.card(ADMIN, "RELAY_OBSERVER_TIMEOUT_SECONDS"), "Approve")
    await world.answered(user, question)
    await world.exchange(user, "/status", "is marked")


async def test_rate_limits_are_stored_and_say_when_to_come_back(world):
    await world.start(user_messages_per_minute=2, tier_messages_per_minute="read_only=1", total_messages_per_minute=4)
    user, date = world.new_user(), {"date": 2_000_000_000}
    for _ in range(2):
        await world.exchange(user, "hi", "Noted.", **date)
    await world.restart()
    await world.exchange(
        user, "hi", "2 messages a minute for one person. Send it again in 50 s", date=date["date"] + 10
    )
    for reader in (7, 8):
        await world.cli("people", "allow", reader, "READ_ONLY")
    await world.exchange(7, "hi", "Noted.", **date)
    await world.exchange(8, "hi", "1 messages a minute for READ_ONLY", **date)
    await world.exchange(world.new_user(), "hi", "Noted.", **date)
    await world.exchange(world.new_user(), "hi", "RELAY_TOTAL_MESSAGES_PER_MINUTE", **date)
    await world.exchange(user, "/me", "Your id", **date)
    await world.exchange(user, "hi", "Noted.", date=date["date"] + 60)


async def test_the_simple_profile_has_no_observer_and_full_access_can_need_approval(world):
    await world.start(profile="simple", approve_full_access=1)
    await world.claim()
    await world.converse(world.new_user(), verdict="block")
    question = world.ask(ADMIN)
    card = await world.card(ADMIN, question.text)
    await asyncio.sleep(0.5)
    assert question.answer not in world.telegram.text(ADMIN)
    await world.tap(ADMIN, card, "Approve")
    await world.answered(ADMIN, question)
    assert not world.model.calls["side"]
