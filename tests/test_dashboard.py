"""The pages that watch the relay, in real Chromium."""

# ruff: noqa: F811
import json
import random
import re
import sys
from datetime import UTC, date, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st
from playwright.async_api import expect

from relay.manage.operations.usage import start_of, starts
from relay.state.chain import Chain
from relay.state.database import Database
from relay.web.filters import ceiling, short
from sidecar.home import Home

from .rig.browser import PHONE, browser, press, signed_in, switch, tab  # noqa: F401
from .rig.model import Step
from .rig.world import ADMIN, nonce

MARKUP = "<img src=x onerror=alert(1)><script>alert(2)</script></td><td>"
POST = "curl -s -d 'title=Water the plants' https://api.example.org/"


@pytest.fixture(scope="module")
async def relay(online):
    return online


async def test_health_pauses_stops_and_starts_the_work(relay, tab):
    await tab.goto("/")
    await expect(tab.get_by_text("All services are well.")).to_be_visible()
    assert "Paused" in await press(tab, "Pause")
    question = relay.ask(ADMIN, Step())
    await expect(tab.locator(".stats div", has_text="Messages").locator("dd")).to_contain_text("1")
    assert not question.requests
    await press(tab, "Start")
    await relay.answered(ADMIN, question)
    assert "Stopped" in await press(tab, "Stop")
    assert relay.query("SELECT value FROM switches WHERE name = 'halted'")
    await press(tab, "Start")
    await relay.converse(ADMIN, Step())
    await tab.reload()


async def test_usage_draws_days_weeks_and_months_and_sets_a_cap(relay, tab):
    chance, today = random.Random(3), datetime.now(UTC).date()
    relay.query("DELETE FROM spending")
    spent = [(today - timedelta(ago), chance.randrange(20, 240)) for ago in range(300)]
    rows = [
        f"('{day}', {ADMIN if cents % 4 else 100_001}, 'claude-{'sonnet' if cents % 5 else 'haiku'}-4-5', "
        f"{cents * 900}, {chance.randrange(cents * 3000, cents * 6000)}, 0, {cents * 210}, {cents / 100})"
        for day, cents in spent
    ]
    columns = "day, person, what, fresh, cache_read, cache_write, output, dollars"
    relay.query(f"INSERT INTO spending ({columns}) VALUES {', '.join(rows)}")
    await tab.goto("/usage")
    for label, bars, since in (
        ("Months", 12, today.replace(day=1)),
        ("Weeks", 12, today - timedelta(today.weekday())),
        ("Days", 30, today),
    ):
        await tab.get_by_role("link", name=label).click()
        chart = tab.get_by_role("img", name=f"Cost by {label[:-1].lower()}")
        await expect(chart.locator("rect")).to_have_count(bars)
        total = sum(cents for day, cents in spent if day >= since) / 100
        assert (await chart.locator("title").last.text_content()).endswith(f"${total:.2f}")
    form = tab.locator("form", has_text="Daily cap")
    await form.get_by_label("Daily cap").fill("plenty")
    assert "number" in await press(form, "Save")
    await expect(form.get_by_label("Daily cap")).to_have_value("plenty")
    await form.get_by_label("Daily cap").fill("7.5")
    await press(form, "Save")
    assert "daily_dollars = 7.5" in (relay.home / "config.toml").read_text()
    await tab.reload()


async def test_a_conversation_shows_its_tool_calls_and_markup_stays_text(relay, tab):
    await tab.goto("/conversations")
    assert "new conversation" in await press(tab, "Start a new conversation")
    await relay.converse(ADMIN, Step(shell=f"echo '{MARKUP}'"), Step(text="It is printed."), words=f"Print {MARKUP}")
    await tab.reload()
    await expect(tab.locator("tbody tr")).to_have_count(2)
    await tab.locator("tbody a").first.click()
    await expect(tab.locator(".said.user")).to_contain_text(MARKUP)
    await tab.locator("summary", has_text="bash").press("Enter")
    await expect(tab.locator("details[open] pre")).to_contain_text("echo")
    await expect(tab.locator("pre").last).to_have_text(MARKUP)
    assert not await tab.locator("main img, main script").count()


async def test_another_persons_conversation_is_hidden_and_showing_it_is_audited(relay, tab):
    await relay.converse(user := relay.new_user(), Step(), words="my diary")
    [(number,)] = relay.query(f"SELECT id FROM conversations WHERE person = {user}")
    await tab.goto("/conversations")
    assert not await tab.get_by_role("link", name=f"Conversation {number}").count()
    await tab.get_by_role("link", name="Everyone's").click()
    await tab.get_by_role("link", name=f"Conversation {number}").click()
    await expect(tab.get_by_role("button", name="Show it")).to_be_visible()
    assert "my diary" not in await tab.content()
    await press(tab, "Show it")
    assert "my diary" in await tab.inner_text("main")
    await tab.reload()
    assert "my diary" not in await tab.content()
    await tab.goto("/audit?text=reveal_conversation")
    await expect(tab.locator("tbody tr")).to_contain_text(f"given_id={number} ")
    await tab.goto("/conversations?everyone=true")


async def test_cards_are_approved_and_denied_and_a_grant_is_revoked(relay, internet, tab):
    question = relay.ask(ADMIN, Step(shell=POST + "notes"), Step(shell=POST + "other"), Step())
    await relay.card(ADMIN, "/notes")
    await tab.goto("/approvals")
    await expect(tab.locator("pre")).to_contain_text("Water the plants")
    assert "Approved for good" in await press(tab, "Always")
    await relay.card(ADMIN, "/other")
    await tab.reload()
    assert "Denied" in await press(tab, "Deny")
    await relay.answered(ADMIN, question)
    assert [each.path for each in internet.seen["api.example.org"]] == ["/notes"]
    await press(tab.locator("tr", has_text="api.example.org/notes"), "Revoke")
    assert not relay.query("SELECT * FROM grants")


async def test_someone_elses_card_is_neither_shown_nor_answerable(relay, tab):
    question = relay.ask(user := relay.new_user(), Step(shell=POST + "theirs"), Step())
    card = await relay.card(user, "/theirs")
    await tab.goto("/approvals")
    await expect(tab.get_by_text("Nothing waits for you.")).to_be_visible()
    token = await tab.locator("[name=_csrf]").first.input_value()
    reply = await tab.request.post("/do/approve_card", form={"nonce": nonce(card), "_csrf": token})
    assert "not yours to answer" in await reply.text()
    await relay.settle(user, question, "Deny")


async def test_a_grave_card_still_needs_its_code(relay, service, tab):
    await relay.cli("vault", "add", "homeassistant", "--upstream", service.url, stdin="home-token")
    code = await relay.enrol(ADMIN)
    question = relay.ask(ADMIN, Step(shell="curl -s -d '{}' https://homeassistant/api/services/lock/unlock"), Step())
    card = await relay.card(ADMIN, service.url)
    await tab.goto("/approvals")
    token = await tab.locator("[name=_csrf]").first.input_value()
    reply = await tab.request.post("/do/approve_card", form={"nonce": nonce(card), "_csrf": token})
    assert "six digits" in await reply.text()
    await tab.get_by_label("Authenticator code").fill("000000")
    assert "wrong" in await press(tab, "Approve once") and not service.seen
    await tab.get_by_label("Authenticator code").fill(used := await code())
    assert "Approved" in await press(tab, "Approve once")
    await relay.answered(ADMIN, question)
    assert len(service.seen) == 1 and f'"{used}"' not in str(relay.query("SELECT details FROM audit"))


async def test_traffic_shows_what_left_and_that_no_sandbox_reaches_our_ports(relay, tab):
    await relay.cli("network", "add", "127.0.0.0/8", "--port", 8790, "--port", 8791)
    command = "for at in 127.0.0.1:8790 nas.lan:8790 127.0.0.1:8791; do curl -s --noproxy '' http://$at/; done"
    result, cards = await relay.attempt(ADMIN, command)
    assert (result.count("is the dashboard"), result.count("is the management API"), cards) == (2, 1, [])
    await tab.goto("/traffic?show=refused")
    await expect(tab.locator("tbody tr")).to_have_count(3)
    await tab.get_by_label("Show").select_option("sent")
    await tab.get_by_label("Words").fill("EXAMPLE.org")
    await tab.get_by_label("Words").press("Enter")
    await expect(tab.locator("tbody tr")).to_have_text([re.compile("POST https://api.example.org/notes")])
    assert "is trusted" in await press(tab, "Trust it again")
    await tab.goto("/traffic")
    assert not await tab.get_by_text("Your workspace is marked").count()


async def test_the_audit_log_is_paged_across_sealed_and_new_entries_and_verified(relay, tab):
    rows = ", ".join(f"(unixepoch(), 'numbered', 0, '{json.dumps({'n': n})}')" for n in range(70))
    relay.query(insert := f"INSERT INTO audit (at, event, person, details) VALUES {rows}")
    with pytest.MonkeyPatch.context() as patch:  # masking is tested with the chain, and takes seconds to load
        patch.setitem(sys.modules, "relay.redaction.presidio", type("Plain", (), {"mask": str}))
        Chain(home := Home(relay.home), Database(home)).seal()
    relay.query(insert)
    await tab.goto("/audit?event=numbered")
    await tab.get_by_role("link", name="Next").click()
    wanted = [f"n={n}" for n in (*range(19, -1, -1), *range(69, 39, -1))]
    await expect(tab.locator("td.mono")).to_have_text(wanted)
    assert "entries are whole" in await press(tab, "Verify the chain")
    sealed = relay.home / "audit/000001.jsonl"
    sealed.write_bytes((whole := sealed.read_bytes()).replace(b'"n": 7,', b'"n": 8,'))
    assert "was changed" in await press(tab, "Verify the chain")
    sealed.write_bytes(whole)
    await tab.goto("/audit?person=42")


async def test_logs_arrive_without_a_reload(relay, tab):
    await tab.goto("/logs")
    await expect(tab.locator(".log")).to_contain_text("is running")
    await switch(relay, "on", "api")
    await expect(tab.locator(".log")).to_contain_text("Turned the api on.")
    assert "/approve" in relay.logged() and "/approve" not in await tab.inner_text(".log")


async def test_a_key_is_shown_once_and_removed(relay, tab):
    await tab.goto("/keys")
    await tab.get_by_label("Name").fill("grafana")
    await tab.get_by_label("Scopes").fill("metrics:reed")
    assert "not a scope" in await press(tab, "Add")
    await tab.get_by_label("Scopes").fill("metrics:read, health:write")
    await press(tab, "Add")
    assert (key := await tab.inner_text("pre")).startswith("relayctl_") and key.encode() not in relay.stored()
    await tab.reload()
    assert key not in await tab.content()
    assert await press(tab, "Remove") == "Removed grafana."


async def test_the_keyboard_skips_the_navigation_and_a_phone_needs_no_sideways_scroll(tab):
    await tab.goto("/")
    await tab.keyboard.press("Tab")
    await expect(tab.get_by_role("link", name="Skip to the content")).to_be_focused()
    await tab.keyboard.press("Enter")
    await tab.keyboard.press("Tab")
    await expect(tab.get_by_role("button", name="Pause")).to_be_focused()
    usual = tab.viewport_size
    await tab.set_viewport_size(PHONE)
    for name in ("Usage", "Conversations", "Traffic", "Audit"):
        await tab.get_by_role("button", name="Menu").press("Enter")
        await tab.get_by_role("link", name=name, exact=True).press("Enter")
        await tab.wait_for_url(f"**/{name.lower()}")
        assert await tab.evaluate("document.documentElement.scrollWidth") <= PHONE["width"], name
    await tab.set_viewport_size(usual)


@given(st.dates(date(2000, 1, 1), date(2100, 1, 1)), st.sampled_from(["day", "week", "month"]), st.integers(0, 360))
def test_every_day_falls_in_the_last_period_that_starts_before_it(today, by, ago):
    periods, day = starts(today, by, 366), today - timedelta(ago)
    assert start_of(day, by) == max(each for each in periods if each <= day) and len(set(periods)) == 366


@given(st.floats(1e-9, 1e11))
def test_a_chart_holds_its_highest_bar_and_a_short_number_is_near(value):
    assert value <= ceiling(value) <= 2.001 * value
    assert float(short(value).translate({ord("k"): "e3", ord("M"): "e6", ord("B"): "e9"})) == pytest.approx(value, 0.01)
