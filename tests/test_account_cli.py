"""`relayctl account`, against the whole product."""

import asyncio
import json
import os
import pty
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from telethon import functions, types, utils

from relay.cli.account import about, commands, flags, output, splitting
from sidecar.errors import CodedError
from sidecar.home import Home

from .rig.account import ALICE, ME, SECOND, TEAM, Telegram, make
from .rig.login import CODE, PHONE, Logins
from .rig.mtproto import RpcError

SENDS = functions.messages.SendMessageRequest


@pytest.fixture(scope="module")
async def logged_in(relay_unstarted):
    """The first login, which adds the provider."""
    world, telegram = relay_unstarted, Telegram()
    async with telegram.server.serving() as world.env["RELAY_VAULT_MTPROTO"]:
        for alias in ("main", "work", "third"):
            Logins(telegram, password="pass phrase").seed(Home(world.home), alias)
        await world.start()
        assert "login" in await world.cli("account", "list", fails=11)
        world.env["HASH"] = "0123456789abcdef" * 2
        await world.cli("account", "auth", "send-code", PHONE, "--api-id", 12345, "--api-hash-env", "HASH")
        assert "AUTH_PASSWORD_REQUIRED" in await world.cli("account", "auth", "verify-code", CODE, "--json", fails=4)
        await world.cli("account", "auth", "verify-code", "--password-stdin", stdin="pass phrase\n")
        yield telegram
        assert not telegram.server.faults


@pytest.fixture
def telegram(logged_in):
    logged_in.reset()
    return logged_in


@pytest.fixture
def cli(relay_unstarted, telegram):
    return lambda *words, **options: relay_unstarted.cli("account", *words, **options)


async def on_terminal(world, typed, *words):
    ours, theirs = pty.openpty()
    os.write(ours, typed.encode())
    options = {"env": world.env, "stdin": theirs, "capture_output": True, "text": True}
    done = await asyncio.to_thread(subprocess.run, [*world.relayctl, "account", *words], **options)
    os.close(ours), os.close(theirs)
    return done


async def test_the_login_is_listed_and_audited_and_its_password_is_kept_nowhere(cli, relay_unstarted):
    status = json.loads(await cli("status", "--check", "--results-only"))
    assert [(each["alias"], each["id"]) for each in status["accounts"]] == [("main", ME.id)]
    assert relay_unstarted.query("select 1 from audit where event = 'account logged in'")
    assert b"pass phrase" not in relay_unstarted.stored()


async def test_a_login_on_a_terminal_draws_a_qr_code_and_hides_the_password(cli, telegram, relay_unstarted):
    logins, (ours, theirs) = Logins(telegram, SECOND, "pass phrase"), pty.openpty()
    command = [*relay_unstarted.relayctl, "account", "login", "-a", "work"]
    pipes = {"stdin": theirs, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    login = await asyncio.create_subprocess_exec(*command, env=relay_unstarted.env, start_new_session=True, **pipes)
    await login.stderr.readuntil(b"QR code:")
    os.write(ours, b"\n")
    assert "█" in (await login.stderr.readuntil(b"newest code")).decode()
    logins.scan()
    await login.stderr.readuntil(b"password: ")
    os.write(ours, b"pass phrase\n")
    assert f"id: {SECOND.id}" in (await login.communicate())[0].decode()
    assert b"pass phrase" not in os.read(ours, 1000)
    os.close(ours), os.close(theirs)
    assert "main or work" in await cli("message", "send", "@alice", "Hello", fails=2)
    assert "revoked: true" in await cli("logout", "work", "--yes")
    assert SECOND not in telegram.owners.values()


async def test_a_login_by_phone_asks_again_after_a_wrong_code(cli, telegram, relay_unstarted):
    Logins(telegram, SECOND)
    typed = f"{PHONE}\n11111\n{CODE}\n"
    done = await on_terminal(relay_unstarted, typed, "login", "--alias", "third")
    assert "Try again" in done.stderr and f"id: {SECOND.id}" in done.stdout
    await cli("logout", "third", "--yes")


async def test_pages_follow_their_cursor_with_flags_on_either_side(cli, telegram):
    for number in range(450):
        telegram.add(TEAM, f"note {number}")
    first = json.loads(await cli("--json", "message", "list", "-1000000002001", "--limit", 2, "--select", "id,text"))
    assert first["ok"] and first["result"] == [{"id": 450, "text": "note 449"}, {"id": 449, "text": "note 448"}]
    cursor = first["page"]["next_cursor"]
    rest = json.loads(
        await cli("message", "list", "--all", "--cursor", cursor, "--results-only", "--", "-1000000002001")
    )
    assert [each["id"] for each in rest["items"]] == list(range(448, 0, -1)) and not rest["has_more"]


async def test_a_listing_that_fails_half_way_is_whole_json_with_its_cursor(cli, telegram):
    def history(request):
        if 0 < request.offset_id < 200:
            raise RpcError(403, "CHAT_FORBIDDEN")
        return telegram.GetHistory(request)

    for _ in range(450):
        telegram.add(TEAM, "note")
    telegram.script[functions.messages.GetHistoryRequest] = history
    printed = json.loads(await cli("message", "list", "@team", "--all", "--json", fails=6))
    assert not printed["ok"] and len(printed["result"]) == 200 and printed["page"]["next_cursor"]


async def test_a_long_text_is_split_only_when_asked_and_a_failure_says_what_went(cli, telegram):
    def send(request):
        if len(telegram.messages) == 2:
            raise RpcError(400, "PEER_FLOOD")
        return telegram.SendMessage(request)

    text = "\n\n".join(["😀" * 1500] * 3)
    assert "--split" in await cli("message", "send", "@alice", "-", stdin=text, fails=2)
    telegram.script[SENDS] = send
    printed = await cli("message", "send", "@alice", "-", "--split", "--json", stdin=text, fails=9)
    assert json.loads(printed)["error"]["sent"] == [1, 2]
    assert [each.message for each in telegram.messages] == ["😀" * 1500] * 2


async def test_a_dry_run_or_a_command_that_is_not_enabled_sends_nothing(cli, telegram):
    assert "1001 @alice" in await cli("-n", "message", "send", "@alice", "- milk")
    await cli("--enable-commands", "message.list,chat", "message", "send", "@alice", "Hello", fails=6)
    await cli("--enable-commands", "message.list", "webhook", "test", fails=6)
    assert not telegram.got(SENDS)
    due = datetime.now(UTC).replace(microsecond=0) + timedelta(days=2)
    await cli("message", "send", "@alice", "- milk", "--schedule", due.isoformat(), "--enable-commands", "message")
    [sent] = telegram.got(SENDS)
    assert (sent.message, sent.schedule_date) == ("- milk", due)


@pytest.mark.parametrize(
    ("words", "code", "cause"),
    [
        ("message list @nobody", 5, "@nobody"),
        ("message list 777000", 6, "login codes"),
        ("message list @alice --limt 3", 2, "--limit?"),
        ("message list @alice --limit many", 2, "INTEGER"),
        ("message lst", 2, "list?"),
        ("message send @alice", 2, "TEXT"),
        ("message send @alice \udcff", 2, "UTF-8"),
        ("message list @alice --enable-commands=", 6, "--enable-commands"),
        ("auth verify-code 1 --password hunter2", 2, "--password-env"),
    ],
)
async def test_an_error_is_json_with_its_cause_and_its_exit_code(cli, words, code, cause):
    error = json.loads(await cli(*words.split(), "--json", fails=code))["error"]
    assert error["exit_code"] == code and cause in error["message"]


async def test_a_file_goes_up_and_comes_down_under_a_harmless_name_and_replaces_nothing(cli, telegram, relay_unstarted):
    (folder := relay_unstarted.scratch / "files").mkdir()
    (folder / "notes.txt").write_bytes(content := os.urandom(3000))
    await cli("media", "upload", "@alice", "--file", folder / "notes.txt")
    assert [each.bytes for each in telegram.got(functions.upload.SaveFilePartRequest)] == [content]
    document = make(types.Document, id=1, size=3000, dc_id=2, attributes=[types.DocumentAttributeFilename(".bashrc")])
    message = telegram.add(ALICE, "", media=types.MessageMediaDocument(document=document))
    telegram.script[functions.upload.GetFileRequest] = types.upload.File(types.storage.FileUnknown(), 0, content)
    await cli("media", "download", "@alice", message.id, "--out", folder)
    assert (folder / "bashrc").read_bytes() == content
    assert "--overwrite" in await cli("media", "download", "@alice", message.id, "--out", folder, fails=2)


async def test_a_grave_action_asks_on_a_terminal_and_needs_yes_elsewhere(cli, telegram, relay_unstarted):
    deletes = functions.messages.DeleteMessagesRequest
    telegram.script[deletes] = types.messages.AffectedMessages(telegram.pts, 0)
    words = ["message", "delete", "@alice", str(telegram.add(ALICE, "Lunch?").id)]
    assert "--yes" in await cli(*words, fails=2)
    for typed, code in (("\n", 130), ("y\n", 0)):
        assert not telegram.got(deletes)
        done = await on_terminal(relay_unstarted, typed, *words)
        assert done.returncode == code and "Lunch?" in done.stderr
    assert len(telegram.got(deletes)) == 1


async def test_a_call_imports_nothing_heavy_and_prints_no_escape(telegram, relay_unstarted):
    telegram.add(ALICE, "\x1b[2J\x9b2Jhello")
    command = [sys.executable, "-X", "importtime", *relay_unstarted.relayctl, "account", "message", "list", "@alice"]
    done = await asyncio.to_thread(subprocess.run, command, env=relay_unstarted.env, capture_output=True, text=True)
    assert "hello" in done.stdout and done.stdout.strip().isprintable()
    imported = {line.split()[-1] for line in done.stderr.splitlines()}
    assert "json" in imported and not imported & {"pydantic", "sqlalchemy", "aiohttp", "telethon", "typer"}


def test_with_no_relay_every_action_has_a_command_of_its_own_with_help(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("RELAY_HOME", str(tmp_path_factory.mktemp("none")))
    known = commands.all_commands()
    assert len(known) == len(commands.table()) + len(commands.OWN)
    for words, command in known.items():
        assert words[0] not in about.MANAGEMENT and set(command.positions) <= command.params.keys(), words
        assert not command.params.keys() & commands.GLOBAL.keys(), words
        assert all(flags.dashed(name)[2:] in about.help_for(command) for name in command.params), words


@settings(derandomize=True, deadline=None)
@given(st.text())
def test_any_text_survives_parsing_and_printing(text):
    schema = {"properties": {"text": {"type": "string"}}}
    parsed = flags.parse(commands.Command("say TEXT", "", schema=schema), ["--", text], {})
    assert json.loads(printed := output.as_json(parsed)) == {"text": text} and not output.UNSAFE.search(printed)


SPANS = {
    "md": ["{}", "**{}**", "```{}```", "__a **{}** b__", "[{}](https://example.org)"],
    "html": ["{}&amp;", "<b>{}</b>", "<pre>{}</pre>", "<i>a <b>{}</b></i>", '<a href="https://example.org">{}</a>'],
}


@settings(derandomize=True, deadline=None, max_examples=25)
@given(
    st.sampled_from(list(SPANS)),
    st.lists(st.tuples(st.integers(0, 4), st.sampled_from(["x ", "x\n\n", "😀"]), st.integers(300, 1300)), max_size=8),
)
def test_a_split_text_keeps_every_letter_and_its_style(mode, spans):
    def styles(*texts):
        parsed = map(utils.sanitize_parse_mode(mode).parse, texts)
        found = [
            (it, text)
            for whole, all_ in parsed
            for it, text in zip(all_, utils.get_inner_text(whole, all_), strict=True)
        ]
        return sorted((type(it).__name__, text) for it, text in found)

    text = "".join(SPANS[mode][kind].format(word * times + "x") + "." for kind, word, times in spans)
    parts = list(splitting.split(text, mode))
    assert styles(*parts) == styles(text) and "".join("".join(parts).split()) == "".join(text.split())
    assert all(len(each.encode("utf-16-le")) <= 2 * 4096 for each in parts)


def test_a_span_that_fits_no_message_is_refused():
    with pytest.raises(CodedError, match="several"):
        list(splitting.split("See: ```" + "line\n" * 1000 + "```", "md"))


@pytest.mark.parametrize(("words", "past"), [("--since 2h", True), ("--until -2h", True), ("--until 2h", False)])
def test_a_time_from_now_can_lie_in_the_past(words, past):
    schema = {"properties": {key: {"type": "string", "format": "date-time"} for key in ("since", "until")}}
    [moment] = flags.parse(commands.Command("find", "", schema=schema), words.split(), {}).values()
    assert (datetime.fromisoformat(moment) < datetime.now(UTC)) == past


def test_under_compose_the_bridge_gets_its_key_by_name_and_not_in_a_word(tmp_path):
    (docker := tmp_path / "docker").write_text('#!/bin/sh\necho "$@"\n')
    docker.chmod(0o755)
    env = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "RELAYCTL_ACCOUNT_URL": "url", "RELAYCTL_ACCOUNT_KEY": "hunter2"}
    said = subprocess.check_output([Path(__file__).parents[1] / "relayctl", "account", "mcp"], env=env, text=True)
    assert "-e RELAYCTL_ACCOUNT_URL -e RELAYCTL_ACCOUNT_KEY" in said and "hunter2" not in said
