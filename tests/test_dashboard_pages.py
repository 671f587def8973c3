"""The pages that change the agent, in real Chromium. Whatever is stored holds markup, which must stay text."""

# ruff: noqa: F811

import json
import re
from pathlib import Path

import pytest
from playwright.async_api import expect

from relay.cli.plugin import TEMPLATE
from relay.manage.operations import prompts
from relay.outbox.quoting import visible

from .rig.browser import browser, press, signed_in, tab  # noqa: F401
from .rig.model import Step
from .rig.world import ADMIN, eventually

MARKUP = '</textarea>"><img id=planted src=x>'
SERVER = (Path(__file__).parent / "fixtures/mcp_server.py").read_text().replace('"Go wrong."', ascii(f"{MARKUP}\u202e"))
SECRET = "Zq81-weather-secret-77"
ANN, BOB = 100_001, 100_002


@pytest.fixture(scope="module")
async def relay(relay_unstarted):
    relay_unstarted.home.mkdir()
    (relay_unstarted.home / "config.toml").write_text("# Mine.\nmax_steps = 50 # is plenty\n")
    await relay_unstarted.start(allowed_users=f"{ANN},{BOB}", user_messages_per_minute=600)
    await relay_unstarted.claim()
    return relay_unstarted


def item(tab, words):
    return tab.locator(".item", has_text=words)


def card(tab, title):
    return tab.locator(".card").filter(has=tab.get_by_role("heading", name=title, exact=True))


async def fill(within, **values):
    for label, value in values.items():
        await within.get_by_label(label.replace("_", " "), exact=True).fill(value)


async def unfold(within, summary):
    await within.locator("summary", has_text=summary).click()


async def shows_markup_as_text(tab):
    assert MARKUP in await tab.locator("main").text_content()
    assert not await tab.locator("#planted").count()


def audited(relay):
    return json.dumps(relay.query("SELECT event, details FROM audit"))


async def test_a_fact_is_added_edited_forgotten_restored_and_found(tab, relay):
    await tab.goto("/memory")
    for fact in ("The boiler is serviced each October.", f"I like tea {MARKUP}"):
        await fill(tab, Fact=fact)
        assert "Kept as" in await press(tab, "Remember")
    relay.query("""UPDATE memories SET marks = '["heating.example.org"]' WHERE text LIKE 'The boiler%'""")
    await unfold(boiler := item(tab, "boiler"), "Edit")
    await fill(boiler, Text="The boiler is serviced each March.")
    await press(boiler, "Save")
    await expect(boiler).to_contain_text(re.compile("March.*marked.*heating.example.org", re.S))
    await press(item(tab, "I like tea"), "Forget")
    await expect(item(tab, "I like tea")).to_have_count(0)
    await tab.get_by_role("link", name="Forgotten").click()
    await press(item(tab, "I like tea"), "Restore")
    await tab.goto("/memory?q=tea")
    await expect(tab.locator(".item")).to_have_count(1)
    await shows_markup_as_text(tab)
    await tab.goto("/memory")


async def test_a_refused_secret_is_neither_kept_nor_echoed(tab, relay):
    await tab.goto("/memory")
    await fill(tab, Fact="My password is hunter2000")
    assert "holds a secret" in await press(tab, "Remember")
    assert "hunter2000" not in await tab.content() and b"hunter2000" not in relay.stored()


async def test_other_peoples_memory_shows_only_when_asked_for_and_that_is_audited(tab, relay):
    await relay.exchange(ANN, "/remember My bicycle is green.", "Kept")
    await tab.goto("/memory?q=bicycle")
    await expect(tab.locator("main")).to_contain_text("Nothing matches")
    assert "memory viewed" not in audited(relay)
    await tab.get_by_label("Whose").select_option(str(ANN))
    await tab.get_by_role("button", name="Show").click()
    await expect(item(tab, "bicycle is green")).to_have_count(1)
    assert "memory viewed" in audited(relay)


async def test_an_edited_prompt_reaches_the_model_and_a_stale_edit_is_refused(tab, relay):
    await tab.goto("/prompts?name=SOUL.md")
    await fill(tab, Text=f"You are brief and kind.\n{MARKUP}")
    assert "Saved" in await press(tab, "Save")
    assert "You are brief and kind." in json.dumps((await relay.converse(ADMIN, Step())).requests)
    await tab.get_by_role("link", name="SOUL.md").click()
    await shows_markup_as_text(tab)
    (soul := relay.home / "agent/SOUL.md").write_text("You are brief.")
    assert "has changed since" in await press(tab, "Save")
    assert soul.read_text() == "You are brief."


async def test_a_profile_is_checked_before_it_is_written(tab, relay):
    await tab.goto("/prompts?profile=books")
    await fill(tab, Text="---\nmodle: x\n---\nShow your sums.")
    assert "modle" in await press(tab, "Save") and not (relay.home / "agent/profiles/books.md").exists()
    await fill(tab, Text="---\ndescription: Bookkeeping\n---\nShow your sums.")
    await press(tab, "Save")
    await relay.exchange(ADMIN, "/profile list", "Bookkeeping")
    assert (await tab.goto("/prompts?name=../config.toml")).status == 409
    await tab.goto("/prompts")


def test_a_prompt_that_cannot_be_written_says_why(tmp_path, monkeypatch):
    (tmp_path / "SOUL.md").symlink_to(tmp_path / "elsewhere")
    assert "is a link" in prompts._locked(tmp_path / "SOUL.md")
    monkeypatch.setattr("os.access", lambda *_: False)
    assert "setfacl" in prompts._locked(tmp_path / "BOOT.md")


async def test_a_file_is_uploaded_edited_downloaded_and_deleted(tab, relay):
    await relay.shell(ADMIN, "mkdir notes; seq 900 > costs.csv; touch 'notes/<img id=planted>'")
    await tab.goto("/files")
    await tab.get_by_role("link", name="notes/").click()
    upload = {"name": "plan é.html", "mimeType": "text/html", "buffer": f"{MARKUP}\r\n".encode()}
    for expected in ("Saved notes/plan é.html", "exists"):
        await tab.get_by_label("File", exact=True).set_input_files(upload)
        assert expected in await press(tab, "Upload")
    await expect(tab.locator("main")).to_contain_text("marked by an upload")
    await press(item(tab, "<img id=planted>"), "Delete")
    await tab.get_by_role("link", name="plan é.html").click()
    await shows_markup_as_text(tab)
    await fill(tab, Text="one\ntwo\n")
    await press(tab, "Save")
    reply = await tab.request.get(await tab.get_by_role("link", name="Download").get_attribute("href"))
    assert (await reply.body(), reply.headers["content-type"]) == (b"one\r\ntwo\r\n", "application/octet-stream")
    assert reply.headers["content-disposition"] == "attachment; filename*=UTF-8''plan%20%C3%A9.html"
    assert [each.name for each in (relay.home / f"workspaces/user-{ADMIN}/notes").iterdir()] == ["plan é.html"]
    await tab.goto("/files")


async def test_a_link_in_a_workspace_leads_to_no_file_of_the_relays(tab, relay):
    await relay.shell(BOB, f"ln -s {relay.home}/config.toml leak")
    for path, said in (("leak", "No such file"), ("../../config.toml", "inside the workspace")):
        reply = await tab.request.get("/files/download", params={"chat": BOB, "path": path})
        assert reply.status == 409 and said in await reply.text()
    await tab.goto(f"/files?chat={BOB}")
    await expect(item(tab, "leak")).to_have_count(1)
    await tab.goto("/files?file=costs.csv")


async def test_a_task_is_added_paused_resumed_run_and_removed(tab, relay):
    await tab.goto("/schedules")
    for when, text in (("every monday at 8", "Sum up the week's mail."), ("tomorrow at 9", "Call the vet.")):
        await fill(tab, When=when, What_to_do=text)
        assert "Task" in await press(tab, "Add")
    await press(item(tab, "Call the vet"), "Remove")
    await expect(item(tab, "Call the vet")).to_have_count(0)
    await fill(tab, When="whenever", What_to_do=f"Water the plants {MARKUP}")
    await tab.get_by_label("Only send these words").check()
    await press(tab, "Add")
    await expect(tab.get_by_role("alert")).to_be_visible()
    await fill(tab, When="every 3 days")
    await press(tab, "Add")
    plants = item(tab, "Water the plants")
    assert "paused" in await press(plants, "Pause")
    await press(plants, "Resume")
    await press(plants, "Run now")
    await relay.hears(ADMIN, "Water the plants")
    await eventually(lambda: relay.query("SELECT 1 FROM runs WHERE ended_at"))
    await tab.reload()
    await unfold(plants, "Last run: done")
    await shows_markup_as_text(tab)


async def test_a_skill_is_drafted_read_promoted_and_switched(tab, relay):
    await tab.goto("/skills")
    text = f"---\nname: invoices\ndescription: Write an invoice from a list of hours.\n---\nAdd VAT. {MARKUP}"
    await tab.get_by_label("SKILL.md").fill(text)
    assert "is a draft" in await press(tab, "Save as a draft")
    await tab.get_by_role("link", name="Review").click()
    await shows_markup_as_text(tab)
    assert "now in use" in await press(tab, "Promote")
    await press(item(tab, "invoices"), "Disable")
    assert relay.query("SELECT state FROM skills") == [("disabled",)]


async def test_a_servers_tools_are_read_accepted_shared_and_switched_off(tab, relay):
    entry = {"command": "python3", "args": ["-c", SERVER]}
    await relay.cli("mcp", "add", "-", "--plain", "c", stdin=json.dumps({"mcpServers": {"notes": entry}}))
    await relay.hears(ADMIN, "MCP server notes (")
    await tab.goto("/mcp")
    await shows_markup_as_text(tab)
    assert MARKUP + visible("\u202e") in (page := await tab.locator("table").text_content()) and "\u202e" not in page
    assert "2 run unasked" in await press(tab, "Trust those that only read")
    await unfold(tab, "Share")
    await fill(tab, And_with_the_Telegram_id=str(ANN))
    assert f"the admin, {ANN}" in await press(tab, "Save")
    await press(tab, "Switch off")
    assert relay.query("SELECT accepted FROM mcp_servers") == [("{}",)]


async def test_a_server_is_added_only_if_it_is_new_and_holds_no_secret(tab, relay):
    await tab.goto("/mcp")
    for name, address, said in (
        ("weather", f"https://weather.example.org/mcp?token={SECRET}", "holds a secret"),
        ("clock", "true", "Added clock"),
        ("clock", "false", "is taken"),
    ):
        await fill(tab, Name=name, Command_or_URL=address)
        assert said in await press(tab, "Add") and SECRET not in await tab.content()
    assert "Removed" in await press(card(tab, "clock"), "Remove")


async def test_a_plugin_is_added_only_once_its_requests_are_granted(tab, relay):
    await tab.goto("/plugins")
    await tab.get_by_label("plugin.py").fill(TEMPLATE.format(name="hello", command="hello") + f"# {MARKUP}\n")
    await press(tab, "Review")
    await expect(card(tab, "hello asks to")).to_contain_text("Have its tool greet run with no card.")
    assert not relay.query("SELECT 1 FROM plugins") and not await tab.locator("#planted").count()
    assert "Added" in await press(tab, "Grant and add")
    await fill(tab, greeting=MARKUP)
    await press(tab, "Set")
    await expect(tab.get_by_label("greeting")).to_have_value(MARKUP)
    await press(tab, "Switch off")
    assert "switched it off" in relay.query("SELECT record FROM plugins")[0][0]


async def test_people_are_invited_ranked_banned_and_unbanned(tab, relay):
    await tab.goto("/people")
    code = re.search(r"/approve (\S+)", await press(tab, "Make a link"))[1]
    await relay.exchange(777, f"/approve {code}", "READ_ONLY")
    relay.query(f"INSERT OR REPLACE INTO accounts (id, name) VALUES (777, '{MARKUP}')")
    await tab.reload()
    await shows_markup_as_text(tab)
    await unfold(guest := item(tab, "Telegram id 777"), "Tier")
    await guest.get_by_label("New tier").select_option("WRITE_LOCAL")
    assert "WRITE_LOCAL" in await press(guest, "Set tier")
    assert "banned" in await press(guest, "Ban")
    assert "WRITE_LOCAL" in await press(guest, "Unban")


async def test_a_credential_is_stored_and_never_shown(tab, relay):
    await tab.goto("/credentials")
    for host, said in (("nodots", "not a public host"), ("api.example.org", "Stored"), ("api.example.org", "already")):
        await fill(tab, Host_or_preset=host, Secret=SECRET)
        assert said in await press(tab, "Store")
        assert SECRET not in await tab.content()
    assert SECRET.encode() not in relay.stored()
    await press(item(tab, "api.example.org"), "Remove")
    await expect(item(tab, "api.example.org")).to_have_count(0)


async def test_a_model_is_chosen_at_once_and_a_cap_waits_for_a_restart(tab, relay):
    await tab.goto("/models")
    await press(item(tab, "claude-haiku"), "Use")
    await relay.exchange(ADMIN, "/model", "This chat uses claude-haiku")
    await tab.get_by_label("Everyone, a day").fill("7.5")
    await press(item(tab, "Everyone, a day"), "Save")
    await expect(card(tab, "A restart is needed")).to_contain_text("daily_dollars")


async def test_a_setting_keeps_comments_and_leaves_the_environment_out(tab, relay):
    await tab.goto("/settings")
    await expect(tab.get_by_label("default_tier")).to_be_disabled()
    for name, value, said in (
        ("max_steps", "many", "integer"),
        ("max_steps", "60", "60"),
        ("speech_voice", MARKUP, "is now"),
    ):
        await tab.get_by_label(name, exact=True).fill(value)
        assert said in await press(item(tab, name), "Save")
    await shows_markup_as_text(tab)
    written = (relay.home / "config.toml").read_text()
    assert written.startswith("# Mine.\nmax_steps = 60 # is plenty\n") and "tier" not in written


async def test_the_offered_restart_applies_a_setting(tab, relay):
    """It is last, since it signs the browser out."""
    await tab.goto("/settings?q=monthly")
    await tab.get_by_label("monthly_dollars", exact=True).fill("123")
    await press(tab.locator(".item").first, "Save")
    assert "restarting" in await press(tab, "Restart now")
    await eventually(lambda: relay.logged().count("is running.") == 2, 90)
    await relay.exchange(ADMIN, "/usage", "of $123")
