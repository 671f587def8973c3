"""Alerts, stuck delivery and retention, on the relay's own parts in this process."""

import asyncio
import contextlib
import time
from dataclasses import replace
from types import SimpleNamespace

import pytest
from aiohttp import web
from telethon import functions

from relay.alerts import Alerts, open_alerts
from relay.identity import Chat, Person
from relay.model.models import Models
from relay.model.reply import Tokens
from relay.outbox import outbox as outbox_module
from relay.outbox.courier import Courier
from relay.outbox.letters import Letters
from relay.outbox.outbox import Outbox
from relay.people.roster import Roster
from relay.redaction.censor import Censor
from relay.redaction.redactor import Redactor
from relay.sandbox.bubblewrap import Bubblewrap
from relay.settings import Settings
from relay.state.audit import Audit
from relay.state.database import Database
from relay.telegram.client import Telegram
from relay.upkeep import retention
from relay.upkeep.retention import DAY, Retention
from relay.upkeep.watch import Watch
from sidecar import rpc
from sidecar.errors import PlainError, RefusedError
from sidecar.tiers import Tier
from vault import oauth
from vault.credential import Credential, Kind
from vault.dialler import Dialler
from vault.keeper import Keeper

from .rig import telegram as stand_in
from .rig.mtproto import RpcError
from .rig.world import ADMIN, eventually, serving

OWNER, NOW = Person(ADMIN, Tier.FULL_ACCESS, admin=True), time.time()


@pytest.fixture
async def parts(home, monkeypatch):
    monkeypatch.setattr(retention, "PAUSE", 0)
    server, database = stand_in.Telegram(), Database(home)
    async with serving(server.app) as url, asyncio.TaskGroup() as tasks:
        monkeypatch.setenv("TELEGRAM_API_URL", url)
        yield_to = SimpleNamespace(create_task=lambda work: started.append(tasks.create_task(work)))
        started, letters, roster = [], Letters(database), Roster(database, Settings(), 1)
        async with Telegram(stand_in.TOKEN) as telegram:
            censor = Censor(Redactor(), rpc.Client(home.socket("vault", "catalogue"), patience=0))
            outbox = Outbox(yield_to, letters, Courier(telegram, letters, censor), Audit(database, Redactor()))
            roster.make_admin(ADMIN)
            run = database.connection.exec_driver_sql
            yield SimpleNamespace(
                server=server,
                database=database,
                outbox=outbox,
                alerts=Alerts(database, outbox, roster),
                deliver=lambda: yield_to.create_task(outbox.run()),
                told=lambda: run("SELECT json_extract(letter, '$.text') FROM outbox").scalars().all(),
                run=run,
            )
            for task in started:
                task.cancel()
    database.close()


async def test_a_low_disk_is_told_once_across_restarts_and_again_after_it_cleared(parts, home):
    for free in (5000, 400, 300, 700, 400):
        Watch(replace(parts.alerts), None, ()).disk(free)
    assert len(parts.told()) == 1 and "Free some space" in open_alerts(parts.database)[0]
    (watch := Watch(parts.alerts, None, ())).disk(2000)
    assert not open_alerts(parts.database)
    watch.disk(100)
    assert len(parts.told()) == 2


async def test_a_reached_cap_is_told_and_clears_when_it_is_raised(parts, home):
    async with Models(home, parts.database, Settings(daily_dollars=1)) as models:
        models.spend(OWNER, None, models.named(models.settings.model), Tokens(10**7))
        Watch(parts.alerts, models, ()).money()
    assert "RELAY_DAILY_DOLLARS" in parts.told()[0]
    async with Models(home, parts.database, Settings(daily_dollars=0, monthly_dollars=0)) as models:
        Watch(parts.alerts, models, ()).money()
    assert not open_alerts(parts.database)


async def test_spent_credit_is_told_once_and_clears_when_the_provider_answers(parts, home):
    broke = {"error": {"message": "Your credit balance is too low to access the Anthropic API."}}
    well = {"content": [{"type": "text", "text": "{}"}], "usage": {"input_tokens": 1}, "stop_reason": "end_turn"}

    async def answer(_):
        return web.json_response(reply, status=400 if reply is broke else 200)

    await (runner := web.ServerRunner(web.Server(answer))).setup()
    await web.SockSite(runner, rpc.bind(home.socket("vault", "model"))).start()
    for reply, still_open in ((broke, 1), (broke, 1), (well, 0)):  # noqa: B007
        async with Models(home, parts.database, Settings()) as models:
            (watch := Watch(parts.alerts, models, ())).money()
            with contextlib.suppress(PlainError):
                await models.structured(OWNER, "Say.", "Well?", {})
            watch.money()
        assert len(open_alerts(parts.database)) == still_open
    await runner.cleanup()
    assert parts.told() == [
        "The credit at anthropic is spent. Top it up there, or choose another provider with /model."
    ]


@pytest.mark.parametrize(("status", "has_lapsed"), [(400, True), (503, False)])
async def test_a_refused_refresh_counts_as_expired_consent_until_it_is_replaced(home, status, has_lapsed):
    async def refuse(_):
        return web.json_response({"error": "invalid_grant"}, status=status)

    (app := web.Application()).router.add_post("/token", refuse)
    async with serving(app) as url:
        kind = {"host": "googleapis.com", "owner": "google:7", "kind": Kind.OAUTH2, "token_url": f"{url}/token"}
        Keeper.open(home).add(old := Credential(**kind, secret="an-old-refresh-token", label="client"))
        with pytest.raises(RefusedError):
            await oauth.Refresher(Keeper.open(home), dialler := Dialler()).fresh(old)
        await dialler.close()
    assert ("/providers connect google" in str(oauth.lapsed(Keeper.open(home)))) == has_lapsed
    Keeper.open(home).add(replace(old, secret="a-new-refresh-token"))
    assert not oauth.lapsed(Keeper.open(home))


async def test_an_account_that_telegram_has_logged_out_is_reported(account):
    def revoked(_):
        raise RpcError(401, "SESSION_REVOKED")

    await account.call("account_health")
    assert await account.control.call("logged_out") == {}
    account.telegram.script[functions.contacts.GetContactsRequest] = revoked
    with pytest.raises(PlainError, match="logged out"):
        await account.call("get_contacts")
    assert "relayctl account login" in (await account.control.call("logged_out"))["main"]


async def test_health_fails_while_delivery_is_stuck_but_not_in_a_flood_wait(parts, monkeypatch):
    monkeypatch.setattr(outbox_module, "STUCK_SECONDS", 0.05)
    parts.deliver()
    parts.server.down = True
    parts.outbox.tell(Chat(ADMIN), "first")
    await eventually(lambda: "Delivery is stuck" in parts.outbox.problem())
    parts.server.flood(600)
    parts.server.down = False
    await eventually(lambda: not parts.outbox.problem())
    assert parts.told() == ["first"]


async def test_health_recovers_once_the_letters_have_gone(parts, monkeypatch):
    monkeypatch.setattr(outbox_module, "STUCK_SECONDS", 0.05)
    parts.deliver()
    parts.server.down = True
    parts.outbox.tell(Chat(ADMIN), "first")
    await eventually(parts.outbox.problem)
    parts.server.down = False
    await eventually(lambda: not parts.told())
    assert not parts.outbox.problem()


def talk(parts, chat, days_ago, count=1, topic=0):
    number = parts.run(
        "INSERT INTO conversations (chat, topic, person) VALUES (?, ?, ?)", (chat, topic, chat)
    ).lastrowid
    rows = [(number, NOW - days_ago * DAY, f'"{"x" * 10_000}"')] * count
    with parts.database.transaction():
        parts.run("INSERT INTO entries (conversation, at, role, content) VALUES (?, ?, 'user', ?)", rows)
    return lambda: parts.run("SELECT count(*) FROM entries WHERE conversation = ?", (number,)).scalar()


async def test_history_past_its_limit_goes_only_after_a_warning_and_the_file_shrinks(parts, home):
    current, ended, recent, _ = (
        talk(parts, 8, 999, 5),
        talk(parts, 7, 400, 900),
        talk(parts, 7, 30, 5),
        talk(parts, 7, 0),
    )
    parts.run("INSERT INTO memories (scope, kind, text, at, speaker) VALUES ('user-7', 'fact', 'a', 1, '')")
    await Retention(parts.database, parts.alerts, None, 0).sweep(NOW)
    limited = Retention(parts.database, parts.alerts, None, 4)
    for days in (0, 13):
        await limited.sweep(NOW + days * DAY)
    assert ended() == 900 and len(parts.told()) == 1 and "RELAY_HISTORY_MEGABYTES" in parts.told()[0]
    await limited.sweep(NOW + 15 * DAY)
    assert 0 < ended() < 400 and (current(), recent()) == (5, 5)
    parts.run("PRAGMA wal_checkpoint(TRUNCATE)").close()
    assert parts.database.path.stat().st_size < 5 * 10**6
    await Retention(parts.database, parts.alerts, None, 0.01).sweep(NOW + 15 * DAY)
    assert (ended(), current(), recent()) == (0, 5, 5) and parts.run("SELECT count(*) FROM memories").scalar() == 1


async def test_an_idle_guest_leaves_nothing_and_a_recent_one_keeps_all(parts, home):
    idle, recent, own = talk(parts, 7, 40, topic=-5), talk(parts, 8, 2, topic=-6), talk(parts, 7, 2000)
    for number, guest in enumerate((7, 8), 1):
        (home.folder("workspaces", f"guest-{guest}") / "file").write_text("a")
        parts.run("INSERT INTO marks (holder, source) VALUES (?, 'a page')", (f"conversation {number}",))
    await Retention(parts.database, parts.alerts, Bubblewrap(home), 5000).sweep(NOW)
    assert (idle(), recent(), own()) == (0, 1, 1)
    assert [each.parent.name for each in home.root.glob("workspaces/*/file")] == ["guest-8"]
    assert parts.run("SELECT holder FROM marks").scalars().all() == ["conversation 2"]


async def test_a_database_from_before_is_compacted_once(parts, monkeypatch):
    monkeypatch.setattr(retention, "WORTH_A_VACUUM", 10**6)
    for statement in ("PRAGMA auto_vacuum=NONE", "VACUUM"):
        parts.run(statement)
    talk(parts, 7, 1, 300)
    parts.run("DELETE FROM entries")
    assert parts.run("PRAGMA auto_vacuum").scalar() == 0
    Retention(parts.database, parts.alerts, None, 0).compact_if_old()
    assert [parts.run(f"PRAGMA {each}").scalar() for each in ("auto_vacuum", "freelist_count")] == [2, 0]
