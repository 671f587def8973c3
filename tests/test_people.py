import asyncio
import re

from .rig.model import Step
from .rig.telegram import BOT, user_json
from .rig.world import ADMIN, STRANGER, eventually

SECRET = "a long preset secret 0451"


def code_in(text):
    return re.search(r"/approve ([\w-]+)", text)[1]


async def test_with_nobody_listed_a_stranger_reaches_no_model_and_leaves_no_text(world):
    await world.start(allowed_users="")
    question = world.ask(STRANGER)
    await world.hears(STRANGER, "This bot is private")
    assert not world.model.calls and question.tag.encode() not in world.stored()
    assert "t.me/rig_bot?start=" in world.logged() and "█" in world.logged()
    assert code_in(world.logged()) not in world.telegram.text(STRANGER)


async def test_a_user_name_is_not_an_identity(relay):
    allowed, question = relay.new_user(), relay.model.ask()
    await relay.exchange(allowed, "/me", "Tier", **{"from": user_json(allowed) | {"username": "ann"}})
    await relay.exchange(222, question.text, "private", **{"from": user_json(allowed) | {"id": 222, "username": "ann"}})
    assert not question.requests


async def test_the_claim_code_works_once_however_it_is_typed(world):
    await world.start()
    code = code_in(world.logged())
    await world.exchange(ADMIN, f"/start  {code.lower().replace('-', ' ')} ", "You are the admin")
    await world.exchange(ADMIN, "/me", "FULL_ACCESS, admin")
    await world.exchange(STRANGER, f"/approve {code}", "wrong, used or expired")


async def test_the_claim_code_locks_after_wrong_tries_and_expires(world):
    await world.start()
    code = code_in(world.logged())
    for _ in range(5):
        await world.exchange(STRANGER, "/approve AAAA-BBBB-CCCC", "wrong")
    await world.exchange(ADMIN, f"/approve {code}", "relayctl claim")
    await world.restart()
    await world.exchange(STRANGER, f"/approve {code_in(await world.cli('claim'))}", "Too many wrong codes")
    code = code_in(await world.cli("claim"))
    world.query("UPDATE codes SET expires_at = expires_at - 1800")
    await world.exchange(ADMIN, f"/approve {code}", "expired")
    await world.exchange(ADMIN, f"/approve {code_in(await world.cli('claim'))}", "You are the admin")


async def test_a_preset_secret_claims_once_and_is_not_kept(world):
    await world.start(claim_secret=SECRET)
    await world.exchange(STRANGER, "/claim a guess", "wrong")
    await world.exchange(ADMIN, f"/claim {SECRET}", "You are the admin")
    await world.exchange(STRANGER, f"/claim {SECRET}", "wrong")
    await eventually(lambda: len(world.telegram.called("deleteMessage")) == 3)
    assert SECRET.encode() not in world.stored()


async def test_another_bots_token_needs_a_new_claim_and_knows_no_old_update(claimed):
    claimed.kill()
    claimed.telegram.token = claimed.env["TELEGRAM_BOT_TOKEN"] = "7000000002:AAF" + "Other" * 7
    claimed.telegram.bot = BOT | {"id": 7000000002}
    claimed.telegram._pending.clear()
    claimed.telegram.restart_ids(500_000)
    await claimed.start()
    await claimed.exchange(ADMIN, "/me", "This bot is private")
    await claimed.claim()


async def test_an_invite_names_a_tier_and_works_once(relay):
    code = code_in(await relay.exchange(ADMIN, "/invite read-only", "It works once"))
    await relay.exchange(501, f"/approve {code}", "Your tier is READ_ONLY")
    await relay.exchange(502, f"/approve {code}", "wrong, used or expired")
    await relay.exchange(501, "/invite FULL_ACCESS", "Only the admin")
    assert "501 User501: READ_ONLY" in await relay.cli("people", "list")
    await relay.cli("people", "remove", 501)
    await relay.exchange(501, "/me", "This bot is private")


async def test_a_linked_account_is_the_same_person(relay):
    user = relay.new_user()
    await relay.shell(user, "echo mine > note")
    await relay.exchange(601, f"/approve {code_in(await relay.cli('people', 'link', user))}", "now linked")
    assert await relay.shell(601, "cat note") == "mine"
    await relay.cli("people", "ban", user)
    await relay.exchange(601, "/me", "This bot is private")


async def test_a_ban_from_the_host_ends_running_work(relay):
    relay.ask(user := relay.new_user(), Step(shell="sleep 63"), Step())
    await eventually(lambda: relay.running("sleep", "63"))
    assert f"{user} User{user}: banned" in await relay.cli("people", "ban", user)
    await eventually(lambda: not relay.running("sleep", "63"))
    await relay.exchange(user, "hello", "banned")
    await relay.exchange(ADMIN, f"/unban {user}", "WRITE_LOCAL")
    await relay.converse(user)


async def test_a_lower_tier_ends_what_the_higher_one_left_running(relay):
    await relay.shell(user := relay.new_user(), "sleep 64 &")
    await eventually(lambda: relay.running("sleep", "64"))
    await relay.exchange(ADMIN, f"/tier {user} READ_ONLY", "READ_ONLY")
    await eventually(lambda: not relay.running("sleep", "64"))


async def test_wrong_administration_is_explained(relay):
    await relay.exchange(ADMIN, f"/ban {ADMIN}", "That is the admin")
    await relay.exchange(ADMIN, "/ban @ann", "numeric Telegram id")
    await relay.exchange(ADMIN, "/tier 5", "/tier USER TIER")
    assert "The tiers are" in await relay.cli("people", "invite", "boss", fails=True)


async def test_a_forwarded_command_is_only_text(relay):
    await relay.exchange(ADMIN, "/allow 666 FULL_ACCESS", "Noted.", forward_origin={"type": "hidden_user"})
    await relay.exchange(ADMIN, "/status", "marked by a forwarded message")
    await relay.exchange(666, "/me", "This bot is private")


async def test_a_flood_of_strangers_gets_few_replies(world):
    await world.start()
    for stranger in range(2000, 2200):
        world.telegram.say(stranger, "hello")
    await world.converse(world.new_user())
    await asyncio.sleep(1)
    assert len(world.telegram.shown) < 25
