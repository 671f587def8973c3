import asyncio
import re
import time

import pyotp
import pytest
import time_machine

from sidecar.errors import RefusedError
from sidecar.sealed import SealedStore
from totp.seeds import Seeds

from .rig.world import ADMIN, eventually


def code(app, steps=0):
    return app.at(int(time.time()) + 30 * steps)


async def enrol(world, user):
    app = pyotp.TOTP(re.search(r"key (\w{32})", await world.exchange(user, "/auth setup", "Scan this"))[1])
    await world.exchange(user, code(app), "is set up")
    return app


async def test_the_qr_code_goes_once_confirmed_and_is_never_stored(relay):
    app = await enrol(relay, user := relay.new_user())
    [picture] = next(each for each in relay.telegram.ever_shown if each.chat == user).params["uploads"]
    await eventually(lambda: "Scan" not in relay.telegram.text(user))
    assert picture.startswith(b"\x89PNG")
    assert app.secret.encode() not in relay.stored() and picture[40:80] not in relay.stored()


async def test_the_message_that_hit_the_gate_runs_after_the_code(relay):
    app = await enrol(relay, user := relay.new_user())
    await relay.exchange(user, "/auth logout", "will need a code")
    question = relay.model.ask()
    await relay.exchange(user, question.text, "Send the six digits")
    assert not question.requests
    await relay.exchange(user, f"/auth verify {code(app, 1)}", "Verified")
    await relay.answered(user, question)


async def test_the_admin_can_force_a_code_and_commands_wait_for_it_too(relay):
    app = await enrol(relay, user := relay.new_user())
    await relay.cli("people", "reauth", user)
    await relay.exchange(user, "/me", "Send the six digits")
    await relay.exchange(user, f"{code(app, 1)[:3]} {code(app, 1)[3:]}", "Your id")


async def test_skipping_and_disabling(relay):
    await relay.exchange(user := relay.new_user(), "/auth setup", "Scan this")
    await relay.exchange(user, "/auth skip", "No authenticator")
    assert "Scan" not in relay.telegram.text(user)
    app = await enrol(relay, user)
    await relay.exchange(user, "/auth setup", "with a current code")
    await relay.exchange(user, "/auth disable", "Add the six digits")
    await relay.exchange(user, f"/auth disable {code(app, 1)}", "No authenticator")


async def test_six_digits_are_an_ordinary_message_when_no_code_is_due(relay):
    await relay.exchange(relay.new_user(), "123456", "Noted.")


async def test_enrolling_on_the_host_and_verifying_again_after_the_set_time(world):
    await world.start(reverify_minutes=0.03)
    await world.claim()
    app = pyotp.TOTP(re.search(r"key (\w{32})", await world.cli("auth", "setup"))[1])
    await world.exchange(ADMIN, code(app), "is set up")
    await asyncio.sleep(2)
    await world.exchange(ADMIN, "hello", "Send the six digits")
    assert "Removed" in await world.cli("auth", "disable")
    await world.converse(ADMIN)


async def test_an_unconfirmed_qr_code_is_deleted_even_across_a_restart(world):
    await world.start()
    await world.exchange(user := world.new_user(), "/auth setup", "Scan this")
    [(due,)] = await eventually(lambda: world.query("SELECT due FROM outbox"))
    assert 100 < due - time.time() <= 120
    world.kill()
    world.query("UPDATE outbox SET due = due - 120")
    await world.start()
    await eventually(lambda: "Scan" not in world.telegram.text(user))


@pytest.fixture
def enrolled(home):
    with time_machine.travel(1_800_000_000, tick=False) as clock:
        app = pyotp.parse_uri(Seeds(SealedStore(home, "totp")).begin(1))
        assert Seeds(SealedStore(home, "totp")).verify(1, code(app))
        yield (lambda: Seeds(SealedStore(home, "totp"))), app, clock


def test_a_code_cannot_be_replayed(enrolled):
    restarted, app, _ = enrolled
    for used in (code(app), code(app, -1)):
        with pytest.raises(RefusedError, match="already used"):
            restarted().verify(1, used)


def test_the_lock_out_survives_a_restart_and_then_lifts(enrolled):
    restarted, app, clock = enrolled
    for _ in range(5):
        with pytest.raises(RefusedError):
            restarted().verify(1, "000000")
    with pytest.raises(RefusedError, match="Try again in 5 min"):
        restarted().verify(1, code(app, 1))
    clock.shift(301)
    restarted().verify(1, code(app))


def test_the_old_seed_holds_until_a_new_one_is_confirmed_in_time(enrolled):
    restarted, app, clock = enrolled
    new = pyotp.parse_uri(restarted().begin(1, code(app, 1)))
    clock.shift(121)
    with pytest.raises(RefusedError, match="wrong"):
        restarted().verify(1, code(new))
    assert restarted().verify(1, code(app)) is False


async def test_a_linked_account_must_give_that_persons_code(relay):
    await enrol(relay, owner := relay.new_user())
    await enrol(relay, other := relay.new_user())
    await relay.exchange(other, re.search(r"/approve \S+", await relay.cli("people", "link", owner))[0], "now linked")
    await relay.exchange(other, "/me", "Send the six digits")


async def test_stop_drops_what_waits_at_the_gate(relay):
    app = await enrol(relay, user := relay.new_user())
    await relay.exchange(user, "/auth logout", "will need a code")
    await relay.exchange(user, (thiefs := relay.model.ask()).text, "Send the six digits")
    await relay.exchange(user, "/stop", "Stopped")
    await relay.exchange(user, code(app, 1), "Verified")
    await relay.converse(user)
    assert not thiefs.requests


def test_a_late_code_is_still_taken_for_one(home):
    seeds = Seeds(SealedStore(home, "totp"))
    with time_machine.travel(1_800_000_000) as clock:
        app = pyotp.parse_uri(seeds.begin(1))
        clock.shift(300)
        assert seeds.state(1)["awaited"]
        with pytest.raises(RefusedError, match="has expired"):
            seeds.verify(1, code(app))
