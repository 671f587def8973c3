"""What the agent can see and do on the host. There is no shell there."""

import os
import shutil
from pathlib import Path
from typing import Any

from agent_runner.environment import HOST_FOLDERS
from relay.identity import Turn
from relay.policy.decide import Effect
from relay.sandbox.pool import Sandboxes
from sidecar import rpc
from sidecar.errors import RefusedError
from sidecar.home import Home
from sidecar.tiers import Tier

from .table import Action, Outcome, Parameters

GIB = 1 << 30


class Nothing(Parameters):
    pass


class Named(Parameters):
    name: str


def actions(home: Home, host: rpc.Client | rpc.Local, sandboxes: Sandboxes) -> list[Action[Any]]:
    async def status(turn: Turn, _: Nothing) -> Outcome:
        disk = shutil.disk_usage(home.root)
        lines = [
            f"Disk with relayctl's data: {disk.free / GIB:.1f} of {disk.total / GIB:.1f} GiB free",
            f"Memory: {_memory()}",
            f"Load: {', '.join(f'{load:.2f}' for load in os.getloadavg())} on {os.cpu_count()} cores",
            f"May be restarted: {', '.join(await host.call('restartable')) or 'nothing'}",
        ]
        return Outcome("\n".join(lines))

    async def listed(_: Turn, given: Named) -> None:
        if given.name not in await host.call("restartable"):
            raise RefusedError(f"{given.name} is not listed. The owner can list it: `relayctl restartable add`.")

    async def restart(_: Turn, given: Named) -> Outcome:
        await host.call("restart", name=given.name)
        return Outcome(f"{given.name} was told to restart.")

    async def writable(turn: Turn, given: Named) -> None:
        if not any(each.name == given.name and not each.read_only for each in await sandboxes.folders(turn.person)):
            raise RefusedError(f"There is no writable folder {given.name}. The owner adds one: `relayctl folders add`.")

    async def open_folder(turn: Turn, given: Named) -> Outcome:
        turn.writable |= {given.name}
        return Outcome(f"{HOST_FOLDERS}/{given.name} is writable until this turn ends. The sandbox starts again.")

    full, opens = Tier.FULL_ACCESS, f"Make a folder under {HOST_FOLDERS} writable for this turn."
    return [
        Action("host_status", "The host's disk, memory and load.", Nothing, Effect.READ, full, status, marks=False),
        Action(
            "host_restart",
            "Restart a container or unit that host_status lists.",
            Named,
            Effect.GRAVE,
            full,
            restart,
            marks=False,
            theirs=False,
            precheck=listed,
        ),
        Action("open_folder", opens, Named, Effect.ACT, full, open_folder, marks=False, precheck=writable),
    ]


def _memory() -> str:
    if not (path := Path("/proc/meminfo")).exists():
        return "not known on this system"
    memory = {line.split()[0]: 1024 * int(line.split()[1]) for line in path.read_text().splitlines()}
    return f"{memory['MemAvailable:'] / GIB:.1f} of {memory['MemTotal:'] / GIB:.1f} GiB available"
