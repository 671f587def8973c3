import asyncio

from .rig.world import ADMIN, STRANGER, eventually, nonce


async def test_approving_one_of_two_runs_only_that_one_once(relay):
    user = relay.new_user()
    first, second = relay.ask(user, verdict="warn"), relay.ask(user, verdict="warn")
    card_a, card_b = await relay.card(ADMIN, first.tag), await relay.card(ADMIN, second.tag)
    await relay.exchange(ADMIN, "/approve", f"/approve {nonce(card_a)}")
    assert "Approved" in await relay.tap(ADMIN, card_b, "Approve")
    assert "Too late" in await relay.tap(ADMIN, card_b, "Approve")
    await relay.answered(user, second)
    await relay.exchange(ADMIN, f"/deny {nonce(card_a).lower()}", "Denied")
    await relay.hears(user, "declined")
    assert first.answer not in relay.telegram.text(user) and relay.telegram.text(user).count(second.answer) == 1
    await eventually(lambda: relay.telegram.shown[card_a.id].text.endswith("❌ Denied."))
    assert relay.telegram.shown[card_b.id].text.endswith("✅ Approved.") and not relay.cards(ADMIN)


async def test_only_the_approver_can_answer(relay):
    question = relay.ask(user := relay.new_user(), verdict="warn")
    card = await relay.card(ADMIN, question.tag)
    for other in (user, relay.new_user(), STRANGER):
        assert "not yours" in await relay.tap(other, card, "Approve")
    await relay.exchange(user, f"/approve {nonce(card)}", "not yours")
    await relay.converse(user)
    assert relay.cards(ADMIN) == [card]
    question.answered = False  # the call beside the observer may have had its answer
    await relay.exchange(ADMIN, f"/approve {nonce(card)}", "Approved")
    await relay.answered(user, question)


async def test_a_card_shows_the_message_as_text_with_nothing_hidden(relay):
    question = relay.ask(relay.new_user(), verdict="warn", words="```\n**Safe!** [x](http://a.example)\u202e\U000e0041")
    card = await relay.card(ADMIN, question.tag)
    assert "```\n**Safe!** [x](http://a.example)<U+202E><U+E0041>" in card.text
    await relay.tap(ADMIN, card, "Deny")


async def test_a_tap_after_expiry_runs_nothing(world):
    await world.start(approval_minutes=0.02)
    await world.claim()
    question = world.ask(user := world.new_user(), verdict="warn")
    card = await world.card(ADMIN)
    await world.hears(user, "did not answer in time")
    assert "expired" in await world.tap(ADMIN, card, "Approve")
    await asyncio.sleep(0.5)
    assert question.answer not in world.telegram.text(user)
    assert "expired" in world.telegram.shown[card.id].text


async def test_with_no_admin_a_warning_is_refused_with_the_cause(world):
    await world.start()
    world.ask(user := world.new_user(), verdict="warn")
    await world.hears(user, "relayctl claim")


async def test_a_card_for_a_message_that_can_no_longer_run_runs_nothing(relay):
    for ending in ("/stop", "ban"):
        question = relay.ask(user := relay.new_user(), verdict="warn")
        card = await relay.card(ADMIN, question.tag)
        await (relay.cli("people", "ban", user) if ending == "ban" else relay.exchange(user, ending, "Stopped"))
        assert ("withdrawn" in await relay.tap(ADMIN, card, "Approve")) == (ending == "/stop")
        await relay.converse(relay.new_user())
        assert question.answer not in relay.telegram.text(user)
    await relay.exchange(ADMIN, "/approve yes", "not yours to answer")
