import asyncio
import os
import pty
import re
import subprocess
from pathlib import Path

import pytest
import yaml

from relay.settings import Settings
from sidecar.errors import SetupError

from .rig.model import API_KEY
from .rig.telegram import TOKEN
from .rig.world import RELAYCTL

ROOT = Path(__file__).parent.parent


@pytest.mark.parametrize(
    ("variables", "line"),
    [
        ({"TELEGRAM_BOT_TOKEN": "my_bot"}, "is not a bot token"),
        ({"TELEGRAM_BOT_TOKEN": TOKEN[:-1] + "1"}, "Telegram refuses the bot token"),
        ({"ANTHROPIC_API_KEY": ""}, "There is no model key"),
        ({"RELAY_DEFAULT_TIER": "FULL_ACCESS"}, "RELAY_DEFAULT_TIER: FULL_ACCESS cannot be the default"),
        ({"RELAY_CLAIM_SECRET": "1234"}, "can be guessed"),
        ({"PATH": "/nowhere"}, "There is no sandbox to run in. Install bubblewrap"),
    ],
)
async def test_a_bad_start_gets_one_line(world, variables, line):
    world.env |= variables
    [printed] = (await world.cli("run", fails=True)).splitlines()
    assert line in printed


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("PROFILE", "test", "RELAY_ENABLE_TEST_PROFILE=1"),
        ("PROFILE", "lax", "RELAY_PROFILE: Input should be 'strict', 'simple' or 'test'"),
        ("ALLOWED_USERS", "@ann", "numeric Telegram ids"),
        ("MAX_STEPS", "0", "RELAY_MAX_STEPS: Input should be greater than 0"),
        ("COMMAND_TIMEOUT_SECONDS", "nan", "RELAY_COMMAND_TIMEOUT_SECONDS"),
        ("TIER_MESSAGES_PER_MINUTE", "guest=5", "not a tier"),
    ],
)
def test_a_bad_setting_is_named(home, monkeypatch, name, value, cause):
    monkeypatch.setenv(f"RELAY_{name}", value)
    with pytest.raises(SetupError, match=cause):
        Settings.load(home)


def test_the_environment_overrides_the_file_and_a_typo_in_it_gets_a_hint(home, monkeypatch):
    (config := home.root / "config.toml").write_text('\ufeffmodel = "a"\r\nallowed_users = [1, 2]\r\nmax_steps = 5')
    monkeypatch.setenv("RELAY_MODEL", "b")
    settings = Settings.load(home)
    assert (settings.model, settings.allowed_users, settings.max_steps) == ("b", {1, 2}, 5)
    config.write_text("max_step = 5")
    with pytest.raises(SetupError, match="Did you mean `max_steps`"):
        Settings.load(home)


def test_compose_passes_on_every_setting_and_the_manual_lists_it():
    passed = yaml.safe_load((ROOT / "compose.yaml").read_text())["services"]["relay"]["environment"]
    manual = "".join(page.read_text() for page in ROOT.glob("docs/*.md"))
    for variable in (f"RELAY_{name.upper()}" for name in Settings.model_fields):
        assert variable in passed and f"`{variable}`" in manual, variable


async def test_an_env_file_saved_on_windows_works_and_a_broken_one_is_named(world):
    del world.env["TELEGRAM_BOT_TOKEN"], world.env["ANTHROPIC_API_KEY"]
    text = f'TELEGRAM_BOT_TOKEN = "{TOKEN}" \r\n# mine\r\nexport ANTHROPIC_API_KEY={API_KEY}\r\nRELAY_MAX_STEP=1'
    (world.scratch / ".env").write_text(text, "utf-16")
    assert "not saved as UTF-8" in await world.cli("run", fails=True)
    (world.scratch / ".env").write_text(text, "utf-8-sig")
    await world.start()
    await world.converse(world.new_user())
    assert "Did you mean RELAY_MAX_STEPS?" in world.logged()
    assert "already running" in await world.cli("run", fails=True)


async def test_on_a_terminal_it_asks_for_a_missing_key_once(world):
    del world.env["ANTHROPIC_API_KEY"]
    ours, theirs = pty.openpty()
    streams = {"stdin": theirs, "stdout": theirs, "stderr": theirs, "start_new_session": True}
    world.process = await asyncio.to_thread(
        subprocess.Popen, [RELAYCTL, "run"], env=world.env, cwd=world.scratch, **streams
    )
    screen = b""
    for prompt, answer in ((b"API key", API_KEY), (b"is running", "")):
        while prompt not in screen:
            screen += await asyncio.to_thread(os.read, ours, 4096)
        os.write(ours, f"{answer}\n".encode())
    await world.restart()
    await world.converse(world.new_user())
    assert not any(secret.encode() in screen + world.stored() for secret in (TOKEN, API_KEY))


async def test_a_damaged_vault_stops_the_start(world):
    await world.cli("vault", "add", "api.example.org", stdin="a secret")
    (world.home / "vault/store.json").write_text("{")
    assert "is damaged, and was left as it is" in await world.cli("run", fails=True)


async def test_doctor_names_what_is_not_running(world):
    printed = await world.cli("doctor", fails=True)
    assert "ok    telegram: @rig_bot" in printed and "ok    sandbox" in printed
    assert "FAIL  vault: The vault service is not running" in printed


async def test_the_demo_needs_no_account_and_labels_its_model(world):
    world.env = {name: value for name, value in world.env.items() if not re.match("RELAY|TELEGRAM|ANTHROPIC", name)}
    lamp = "run curl -s -d off https://api.example.org/lamp"
    printed = await world.cli("demo", stdin=f"run echo $((6 * 7))\nsteal it\n{lamp}\ny\n{lamp}\nn\n")
    chat = printed.partition("you: ")[2]
    assert "[scripted model] The sandbox said" in chat and "│ 42" in chat and "Screening blocked" in chat
    assert chat.index("Allow this?") < chat.index('"you_sent": "Bearer ****') < chat.index("The user denied")
