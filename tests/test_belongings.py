"""Export, erase, a lost admin account and SIGTERM, against one running product."""

import contextlib
import io
import json
import re
import signal
import tarfile
import time
import zipfile
from pathlib import Path

import psutil
import pyotp

from relay.manage.belongings import BY_TRIGGER, NOT_ERASED, THEIRS
from relay.state.database import Database

from .rig.model import Step
from .rig.world import ADMIN, STRANGER, eventually

SERVER = {"command": "python3", "args": ["-c", (Path(__file__).parent / "fixtures/mcp_server.py").read_text(), "notes"]}


def test_every_table_is_erased_with_its_person_or_says_why_not(home):
    with contextlib.closing(Database(home)) as database:
        run = database.connection.exec_driver_sql
        names = run("SELECT name FROM sqlite_master WHERE type = 'table'").scalars().all()
        tables = {name for name in names if not name.startswith(("sqlite_", "memory_words_"))}
        assert tables == {*THEIRS, *BY_TRIGGER, *NOT_ERASED}
        for table in NOT_ERASED.keys() - {"audit"}:
            columns = {row.name for row in run(f"PRAGMA table_info({table})")}
            assert not columns & {"person", "sender", "scope", "conversation"}, table


async def test_a_person_is_exported_and_erased_and_nobody_else(relay):
    ann, bob = relay.new_user(), relay.new_user()
    for user, word in ((ann, "quokka"), (bob, "wombat")):
        await relay.shell(user, f"echo {word} > pet.txt; ln -s /etc/passwd link; mkdir d; chmod 500 d", words=word)
        await relay.exchange(user, f"/remember my pet is a {word}", "")
    await relay.cli("vault", "add", "api.example.org", "--owner", ann, stdin="anns-own-secret-1\n")
    await relay.enrol(ann)

    await relay.cli("people", "export", ann)
    with zipfile.ZipFile(relay.scratch / f"person-{ann}.zip") as archive:
        records = b"".join(archive.read(name) for name in archive.namelist())
        assert b"my pet is a quokka" in archive.read("records/memories.jsonl")
        assert b"quokka" in archive.read("records/entries.jsonl")
        with tarfile.open(fileobj=io.BytesIO(archive.read(f"workspaces/user-{ann}.tar.gz"))) as tar:
            assert tar.extractfile("./pet.txt").read() == b"quokka\n" and tar.getmember("./link").issym()
    assert b"wombat" not in records and b"anns-own-secret" not in records

    relay.query("DELETE FROM audit")  # it stays by design, and quotes commands
    said = await relay.cli("people", "erase", ann, "--yes")
    assert "1 entries of the vault" in said and "their authenticator" in said and "What stays" in said
    assert not list((relay.home / f"workspaces/user-{ann}").iterdir())
    assert b"quokka" not in relay.stored() and b"wombat" in relay.stored()
    for (table,) in relay.query("SELECT name FROM sqlite_master WHERE type = 'table' AND name != 'audit'"):
        assert not re.search(rf"(?<![\w.]){ann}\b", str(relay.query(f"SELECT * FROM {table}"))), table
    assert await relay.shell(bob, "cat pet.txt") == "wombat"
    assert "quokka" not in json.dumps((await relay.converse(ann)).requests)


async def test_a_lost_phone_and_then_a_lost_account_are_recovered_from_the_host(relay):
    await relay.shell(ADMIN, "echo mine > kept.txt", words="heirloom")
    await relay.enrol(ADMIN)
    app = pyotp.TOTP(re.search(r"key (\w{32})", await relay.cli("auth", "setup"))[1])
    await relay.exchange(ADMIN, app.now(), "is set up")

    code = re.search(r"/approve (\S+)", await relay.cli("people", "recover"))[1]
    await relay.exchange(STRANGER, f"/approve {code}", "now the admin")
    await relay.exchange(ADMIN, "/me", "banned")
    await relay.exchange(STRANGER, "/me", "six digits")  # the authenticator still guards it
    await relay.exchange(STRANGER, app.at(time.time() + 30), "FULL_ACCESS, admin")
    question = await relay.converse(STRANGER, Step(shell="cat kept.txt"), Step())
    assert question.tool_results == ["mine"] and "heirloom" in question.history
    assert question.answer not in relay.telegram.text(ADMIN)


async def test_sigterm_leaves_no_process_and_every_turn_goes_on_after_it(relay, service):
    admin = STRANGER if relay.query("SELECT 1 FROM facts WHERE name = 'moved accounts'") else ADMIN
    streamer, runner = relay.new_user(), relay.new_user()
    await relay.cli("providers", "add", "social")
    await relay.cli("vault", "add", "api.example.org", "--upstream", service.url, stdin="a-long-secret-2\n")
    await relay.cli("mcp", "add", "-", stdin=json.dumps({"mcpServers": {"notes": SERVER}}))
    await relay.hears(admin, "MCP server notes (")
    asking = relay.ask(admin, Step(shell="curl -s -d on=1 http://relay:8792/api.example.org/lamp"), Step())
    await relay.card(admin, "lamp")
    streaming = relay.ask(streamer, slow := Step("word " * 200, chunk=5, chunk_delay=1))
    running = relay.ask(runner, Step(shell="trap '' TERM; sleep 777"), Step())
    await eventually(lambda: streaming.requests and relay.running("sleep", "777") and relay.running("providers.social"))
    processes, began = relay.processes(), time.monotonic()
    for process in relay.running("-m", "totp"):
        process.suspend()  # one that hangs

    relay.process.send_signal(signal.SIGTERM)
    await eventually(lambda: relay.process.poll() is not None)
    await eventually(lambda: not any(map(is_alive, processes)))
    print(f"{len(processes)} processes ended in {time.monotonic() - began:.2f} s")
    assert relay.process.returncode == 0

    slow.chunk_delay = 0
    await relay.start()
    await relay.answered(streamer, streaming)
    for user, question in ((runner, running), (admin, asking)):
        assert "restarted during this call" in (await relay.answered(user, question))[0]
    assert not service.seen


def is_alive(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
