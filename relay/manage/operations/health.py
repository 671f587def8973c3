"""Whether all is well, and stopping and starting the work. The process itself is Compose's or systemd's to stop."""

from importlib.metadata import version
from typing import Any

import sqlalchemy as sql

from relay.inbox.store import UNFINISHED, inbox
from relay.manage.commanding import admin_of, command
from relay.manage.site import Site
from relay.manage.table import Given, reads, writes
from relay.outbox.letters import outbox
from relay.state.audit import HOST
from relay.state.switches import Switches


@reads
async def health(site: Site, _: Given) -> dict[str, Any]:
    """The state of the work (running, paused or stopped), every problem, and what is running or waiting."""
    live, count = site.live, sql.select(sql.func.count())
    problems, switches = await live.problems(), live.core.switches.of()
    unfinished = site.database.run(count.where(inbox.c.state.in_(UNFINISHED))).scalar_one()
    return {
        "state": "stopped" if switches.get("halted") else switches["work"],
        "problems": problems,
        "claimed": bool(site.roster.admin()),
        "turns": len(live.turns.running),
        "jobs": len(live.jobs.runs.open()),
        "messages_waiting": max(0, unfinished - len(live.turns.running)),
        "replies_waiting": site.database.run(count.select_from(outbox)).scalar_one(),
        "cards_waiting": len(live.core.cards.pending(admin_of(site))),
        "version": version("relayctl"),
        "started_at": live.started_at,
        "model": site.settings.model,
        "sandbox": site.settings.sandbox,
        "screening": site.settings.profile,
    }


@writes
async def pause(site: Site, _: Given) -> str:
    """Let running work finish, and new messages wait."""
    await command(site, "pause")
    return "Paused. What is running will finish, and new messages wait."


@writes
async def stop(site: Site, _: Given) -> str:
    """End every turn, job and sandbox, and take no message until `start`. It is the same as /shutdown."""
    await command(site, "shutdown")
    return "Stopped: every turn, job and sandbox is ended, and no message is taken."


@writes
async def start(site: Site, _: Given) -> str:
    """Go on after `pause` or `stop`."""
    Switches(site.database).unset("halted")
    site.audit.record("resumed", HOST)
    await command(site, "resume")
    return "The relay takes messages again."
