"""python -m benchmarks.turns: the relay's own time for a turn, natively and under Compose."""

import asyncio
import statistics
import time

from tests.rig.compose import ComposeWorld
from tests.rig.model import Step
from tests.rig.world import World, open_world

COMMANDS = [*(Step(shell=f"echo {n}") for n in range(5)), Step()]


async def median_ms(world, users, *steps, pause=0.3):
    times = []
    for user in users:
        started = time.perf_counter()
        await world.converse(user, *steps)
        times.append(1000 * (time.perf_counter() - started))
        await asyncio.sleep(pause)
    return round(statistics.median(times))


async def main():
    for name, kind in (("native", World), ("Compose", ComposeWorld)):
        async with open_world(kind) as world:
            await world.start()
            await world.converse(world.new_user())
            users = [world.new_user() for _ in range(15)]
            print(name, "new chat", await median_ms(world, users), "ms")
            print(name, "warm reply", await median_ms(world, users), "ms")
            print(name, "five commands, new sandbox", await median_ms(world, users[:7], *COMMANDS), "ms")
            print(
                name, "five commands, running sandbox", await median_ms(world, users[6:7] * 7, *COMMANDS, pause=1), "ms"
            )


asyncio.run(main())
