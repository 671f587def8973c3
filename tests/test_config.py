import json
import os
import time
import tomllib
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from relay.cli import env_file
from relay.manage import config_file
from relay.settings import Settings
from sidecar.errors import PlainError, SetupError
from sidecar.home import Home

from .rig.model import API_KEY
from .rig.telegram import TOKEN

MINE = '# Mine\nmax_steps   = 5  # few\n\n# The quick one\n[models.fast]\nmodel = "groq/llama"\n'


@pytest.fixture(autouse=True)
def own_environment():
    kept = {name: value for name, value in os.environ.items() if not name.startswith(env_file.OURS)}
    with mock.patch.dict(os.environ, kept, clear=True):
        yield
    time.tzset()


@pytest.fixture
def config(tmp_path):
    (path := tmp_path / "config.toml").write_text(MINE)
    return path


@pytest.fixture
def home(config):
    return Home(config.parent)


def entry(home, name):
    return next(each for each in config_file.entries(home) if each["name"] == name)


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_a_change_keeps_comments_layout_and_line_endings(home, config, ending):
    config.write_text(MINE, newline=ending)
    config_file.set_value(home, "RELAY_MAX_STEPS", "7")
    assert config.read_bytes() == MINE.replace("5", "7").replace("\n", ending).encode()
    config_file.set_value(home, "daily-dollars", "2.5")
    assert Settings.load(home).daily_dollars == 2.5  # so not under [models.fast]
    config_file.unset(home, "daily_dollars")
    assert config.read_text() == MINE.replace("5", "7")


def test_a_value_from_the_environment_is_not_saved_when_another_setting_is_edited(home, config):
    os.environ.update(RELAY_WEBHOOK_URL="https://example.org/hidden-path", ANTHROPIC_API_KEY=API_KEY)
    os.environ.update(RELAY_MAX_STEPS="9", RELAY_CLAIM_SECRET="a-long-claim-secret", TELEGRAM_BOT_TOKEN=TOKEN)
    config_file.set_value(home, "reflection", "off")
    assert tomllib.loads(config.read_text()) == tomllib.loads(MINE) | {"reflection": False}


def test_it_says_where_a_value_comes_from_and_when_the_environment_wins(home):
    assert [entry(home, name)["source"] for name in ("model", "max_steps")] == ["default", "file"]
    os.environ["RELAY_MAX_STEPS"] = "9"
    assert "RELAY_MAX_STEPS overrides" in config_file.set_value(home, "max_steps", "6")
    assert [entry(home, "max_steps")[each] for each in ("value", "default", "source")] == [9, 100, "environment"]
    with pytest.raises(PlainError, match="greater than 0"):
        config_file.set_value(home, "max_steps", "0")


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("max_step", "5", "Did you mean `max_steps`"),
        ("max_steps", "many", "valid integer"),
        ("daily_dollars", "nan", "finite"),
        ("default_tier", "FULL_ACCESS", "cannot be the default"),
        ("profile", "test", "RELAY_ENABLE_TEST_PROFILE"),
        ("runtime", "nobody", "must be one of"),
        ("models", '{"a": {"modle": "x"}}', "models.a"),
        ("speech_voice", "x" * 30_000, "at most"),
        ("speech_voice", "a\udcffb", "UTF-8"),
        ("anthropic_api_key", "anything", "never holds a secret"),
        ("RELAY_VAULT_KEY", "anything", "never holds a secret"),
        ("speech_voice", "ghp_" + "a1B2" * 9, "looks like a secret"),
        ("speech_voice", "my-own-master-key", "looks like a secret"),
        ("webhook_url", "https://me:s3cr3t-Pa55@example.org/", "looks like a secret"),
        ("runtimes", '{"a": {"command": ["a"], "env": {"API_KEY": "f3Kq9ZmX27LpW0vB"}}}', "looks like a secret"),
    ],
    ids=lambda each: ascii(each[:20]),
)
def test_a_refusal_names_its_cause_and_changes_nothing(home, config, name, value, cause):
    os.environ["RELAY_VAULT_KEY"] = "my-own-master-key"
    with pytest.raises(PlainError, match=cause):
        config_file.set_value(home, name, value)
    assert config.read_text() == MINE


def test_a_secret_that_was_put_in_by_hand_is_not_shown(home, config):
    config.write_text('[runtimes.a]\ncommand = ["a"]\nenv = { API_KEY = "f3Kq9ZmX27LpW0vB", MODE = "plain" }')
    assert "f3Kq9" not in (shown := json.dumps(config_file.entries(home))) and "plain" in shown


def test_each_shown_value_can_be_given_back_and_a_default_is_not_written(tmp_path):
    for each in config_file.entries(home := Home(tmp_path)):
        config_file.set_value(home, each["name"], config_file.as_text(each["value"]))
    assert not (tmp_path / "config.toml").exists()


def test_several_mistakes_are_mended_one_at_a_time(home, config):
    config.write_text("max_steps = 0\nmodle = 1\njob_minutes = -1\n")
    config_file.set_value(home, "max_steps", "3")
    config_file.unset(home, "modle")
    config_file.set_value(home, "job_minutes", "")
    assert config.read_text() == "max_steps = 3\n"


def test_changes_made_at_once_are_all_kept(home):
    names = ["max_steps", "job_minutes", "daily_dollars", "max_sandboxes", "quiet_minutes", "approval_minutes"]
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda name: config_file.set_value(home, name, "77"), names))
    assert [getattr(Settings.load(home), name) for name in names] == [77] * 6


@settings(max_examples=25)
@given(st.text(min_size=1, max_size=12).map(str.strip).filter(bool) | st.sampled_from(["[1]", "{}", '"\n[x]']))
def test_any_text_comes_back_as_it_was_given(tmp_path_factory, text):
    config_file.set_value(home := Home(tmp_path_factory.mktemp("home")), "speech_voice", text)
    assert Settings.load(home).speech_voice == text


@pytest.mark.parametrize("text", ["```toml\nmax_steps = 5\n```", "max_steps\xa0= 5", "max_steps =\n"])
def test_a_file_that_is_no_toml_is_named_with_its_line_and_left_alone(home, config, text):
    config.write_text(text)
    with pytest.raises(SetupError, match=r"config\.toml.*line 1"):
        config_file.set_value(home, "max_steps", "6")
    assert config.read_text() == text


@pytest.mark.parametrize(
    ("line", "value"),
    [
        ("='a$b'", "a$b"),
        ("=a$", "a$"),
        ("=a#b", "a#b"),
        ("=a # $b\t#", "a"),
        (' = "a b" ', "a b"),
        ("=a\nRELAY_X", "a"),
    ],
)
def test_an_env_line_is_read_as_compose_reads_it(tmp_path, line, value):
    (tmp_path / ".env").write_text(f"OTHERS=$HOME\nRELAY_X{line}\n")
    env_file.load(tmp_path / ".env")
    assert os.environ["RELAY_X"] == value and "OTHERS" not in os.environ


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("RELAY_X=hush$b", "single quotes"),
        ('RELAY_X="hush${B}"', "single quotes"),
        ("RELAY_X= # hush", "only a comment"),
        ("RELAY_X=hush\t# why", "a tab"),
        ("RELAY_X='hush\\\\b'", "two backslashes"),
        ("relay_x=hush", "Write it as RELAY_X"),
        ("set RELAY_X=hush", "not NAME=value"),
    ],
)
def test_an_env_line_that_could_be_misread_is_named_without_its_value(tmp_path, line, cause):
    (tmp_path / ".env").write_text(f"# Mine\n\n\n{line}\n")
    with pytest.raises(SetupError, match=f"Line 4 .*{cause}") as refusal:
        env_file.load(tmp_path / ".env")
    assert "hush" not in str(refusal.value)


def test_the_time_zone_in_the_env_file_counts_natively_too(tmp_path):
    os.environ.pop("TZ", None)
    (tmp_path / ".env").write_text("TZ=Asia/Tokyo")
    env_file.load(tmp_path / ".env")
    assert time.localtime(0).tm_hour == 9


def test_a_wrong_value_in_a_table_is_named_in_full(home, config):
    config.write_text(f'{MINE}timeout_seconds = ""')
    with pytest.raises(SetupError, match=r"models\.fast\.timeout_seconds: .*valid number"):
        Settings.load(home)
