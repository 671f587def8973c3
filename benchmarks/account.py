"""tests/rig/isolate python -m benchmarks.account PATH_OF_TLGR: a warm CLI call, and the memory of `--all`."""

import asyncio
import contextlib
import json
import subprocess
import sys
import time

import psutil
from telethon import functions, types, utils

from tests.rig.account import ALICE, NOW, TEAM, with_account
from tests.rig.internet import enter_own_network
from tests.rig.world import open_world

SIZES, MOST_GROWTH_MIB = (10_000, 100_000), 15


def timed(command, **options):
    started = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, **options)
    return time.perf_counter() - started


def history_of(size):
    def page(request):
        top, chat, sender = (request.offset_id or size + 1) - 1, utils.get_peer(TEAM), utils.get_peer(ALICE)
        numbers = range(top, max(top - request.limit, 0), -1)
        messages = [types.Message(each, chat, NOW, f"Note {each}. " * 8, from_id=sender) for each in numbers]
        return types.messages.MessagesSlice(size, messages, [], [TEAM], [ALICE])

    return page


async def list_all(world, size):
    """The seconds, and each process's highest resident memory in MiB, sampled every 50 ms."""
    relay = psutil.Process(world.process.pid)
    ours = [relay, *relay.children(recursive=True)]
    sidecar = [each for each in ours if "providers.account" in each.cmdline()][-1]
    relay = next((each for each in ours if each.cmdline()[-2:] == ["-m", "relay"]), relay)
    command, started = [*world.relayctl, "account", "message", "list", "@team", "--all", "--json"], time.perf_counter()
    with (path := world.scratch / "listed.json").open("wb") as file:
        cli = psutil.Popen(command, env=world.env, stdout=file)
        watched, peaks = {"CLI": cli, "relay": relay, "sidecar": sidecar}, {}
        while cli.poll() is None:
            for name, process in watched.items():
                with contextlib.suppress(psutil.NoSuchProcess):
                    peaks[name] = max(peaks.get(name, 0), process.memory_info().rss / 2**20)
            await asyncio.sleep(0.05)
    seconds = time.perf_counter() - started
    assert [each["id"] for each in json.loads(path.read_bytes())["result"]] == list(range(size, 0, -1))
    return seconds, peaks


async def main(tlgr):
    async with open_world() as world, with_account(world) as telegram:
        telegram.add(ALICE, "Lunch at one?")
        call, env = [*world.relayctl, "account", "message", "list", "@alice", "--json"], world.env
        for _ in ("warming up", "measured"):
            ours = await asyncio.to_thread(timed, call, env=env)
            theirs = await asyncio.to_thread(timed, [tlgr, "--help"], env=env | {"HOME": str(world.scratch)})
        print(f"message list: {ours:.3f} s; tlgr --help: {theirs:.3f} s; ratio {ours / theirs:.2f}")
        peaks = []
        for size in SIZES:
            telegram.script[functions.messages.GetHistoryRequest] = history_of(size)
            seconds, peak = await list_all(world, size)
            print(f"--all, {size:,}: {seconds:.1f} s;", ", ".join(f"{k} {v:.0f} MiB" for k, v in peak.items()))
            peaks.append(peak)
    assert ours <= theirs / 2
    assert all(peaks[1][name] - peaks[0][name] <= MOST_GROWTH_MIB for name in peaks[0])


enter_own_network()
asyncio.run(main(sys.argv[1]))
