"""Starts each scheduled backup in a process of its own, so that the relay opens no workspace and stays small."""

import asyncio
import contextlib
import json
import sys
import time
from typing import Any

from relay.alerts import Alerts
from relay.state.database import Database
from sidecar.home import Home

SCHEDULE, LOOK_SECONDS, RETRY_SECONDS, LONGEST_SECONDS = "relay/backup-schedule.json", 3, 3600, 6 * 3600


def read_schedule(home: Home) -> dict[str, Any]:
    """`folder`, `hours`, `keep` and `since`, or nothing."""
    path = home.root / SCHEDULE
    return dict(json.loads(path.read_bytes())) if path.exists() else {}


async def keep_backing_up(home: Home, database: Database, alerts: Alerts) -> None:
    while True:
        await asyncio.sleep(LOOK_SECONDS)
        try:
            schedule = read_schedule(home)
        except (OSError, ValueError):
            alerts.raise_("backup", "The backup schedule is damaged. On the host, run `relayctl backup schedule`.")
            continue
        if schedule and _is_due(schedule, database.fact("backup") or {}):
            problem = await _back_up()
            database.set_fact("backup", {"at": time.time(), "since": schedule["since"], "problem": problem})
            if problem:
                alerts.raise_("backup", f"The scheduled backup failed, and is tried again each hour. {problem}")
            else:
                alerts.clear("backup")


def _is_due(schedule: dict[str, Any], last: dict[str, Any]) -> bool:
    if last.get("since") != schedule["since"]:
        return True
    return not 0 <= time.time() - last["at"] < (RETRY_SECONDS if last["problem"] else schedule["hours"] * 3600)


async def _back_up() -> str:
    """Returns what went wrong."""
    words = ("-P", "-m", "relay.upkeep.saving")
    try:
        child = await asyncio.create_subprocess_exec(sys.executable, *words, stdout=asyncio.subprocess.PIPE)
    except OSError as error:
        return f"It could not start ({error.strerror})."
    try:
        said, _ = await asyncio.wait_for(child.communicate(), LONGEST_SECONDS)
    except TimeoutError:
        return f"It took over {LONGEST_SECONDS // 3600} hours."
    finally:
        with contextlib.suppress(ProcessLookupError):
            child.kill()
    return (said.decode(errors="replace").strip() or "The relay's log says why.") if child.returncode else ""
