"""What an idle relay costs with 10,000 schedules: `python -m benchmarks.idle`."""

import asyncio
import contextlib
import random
import time

from relay.identity import Chat, Person
from relay.jobs import phrases
from relay.jobs.tasks import Tasks
from relay.jobs.work import Work
from relay.people.zones import Zones
from relay.state.database import Database
from relay.state.switches import Switches
from sidecar.home import Home
from sidecar.tiers import Tier
from tests.rig.world import USERS, open_world

COUNT, SECONDS = 10_000, 120


def fill(world):
    choose, hour = random.Random(1), time.gmtime().tm_hour
    with contextlib.closing(database := Database(Home(world.home))), database.transaction():
        tasks = Tasks(database, Zones(Switches(database)))
        for number in range(COUNT):
            user, later = USERS[number % len(USERS)], (hour + choose.randrange(2, 23)) % 24
            text = choose.choice([f"in {later + 1} days", f"every {later + 1} hours", f"{number % 60} {later} * * *"])
            when = phrases.parse_whole(text, time.time(), tasks.zones.of(user))
            tasks.add(Person(user, Tier.WRITE_LOCAL), Work(user, Chat(user), "agent", f"task {number}"), when)


def cpu(world):
    return sum(sum(each.cpu_times()[:4]) for each in world.processes())


async def main():
    async with open_world() as world:
        await world.start()
        await world.claim()
        fill(world)
        await asyncio.sleep(10)
        before = cpu(world)
        await asyncio.sleep(SECONDS)
        ((stored,),) = world.query("SELECT count(*) FROM tasks WHERE due")
        print(f"{stored:,} schedules: all processes use {100 * (cpu(world) - before) / SECONDS:.2f}% of a core")


asyncio.run(main())
