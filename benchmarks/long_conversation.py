"""python -m benchmarks.long_conversation: 200 turns, each with a tool call, in one conversation."""

import asyncio
import bisect
import itertools
import json
import statistics
from pathlib import Path

from tests.rig.model import Step
from tests.rig.world import open_world

TURNS = 200


def cpu_ms(processes):
    """To the nanosecond, as the scheduler counts it."""
    return sum(int(Path(f"/proc/{each.pid}/schedstat").read_text().split()[0]) for each in processes) / 1e6


def prefix(request):
    """In the order in which a provider's cache reads it."""
    return json.dumps([request["tools"], request["system"], request["messages"]])


def shared_start(one, other):
    return bisect.bisect(range(1, len(one) + 1), False, key=lambda size: one[:size] != other[:size])


async def main():
    async with open_world() as world:
        await world.start(
            user_messages_per_minute=1000,
            user_daily_dollars=1000,
            daily_dollars=1000,
            monthly_dollars=1000,
            user_monthly_dollars=1000,
        )
        await world.shell(world.new_user(), "true")
        user, ours, requests, times = (
            world.new_user(),
            [*world.running("-m", "relay"), *world.running("-m", "vault")],
            [],
            [],
        )
        for turn in range(TURNS):
            before = cpu_ms(ours)
            question = await world.converse(
                user, Step(shell=f"seq {turn} {turn + 300}"), Step(text="Lorem ipsum. " * 20)
            )
            times.append(cpu_ms(ours) - before)
            requests += map(prefix, question.requests)
    repeated = sum(itertools.starmap(shared_start, itertools.pairwise(requests))) / sum(map(len, requests))
    print(f"{repeated:.1%} of input bytes repeat the request before; the last has {len(requests[-1]):,}")
    print(f"CPU of the relay and the vault: turn 2 {times[1]:.1f} ms, turn {TURNS} {times[-1]:.1f} ms")
    print("median of each 20 turns:", [round(statistics.median(times[at : at + 20]), 1) for at in range(0, TURNS, 20)])


asyncio.run(main())
