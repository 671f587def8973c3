"""tests/rig/isolate python -m benchmarks.providers: what a provider's read adds to the service's own time."""

import asyncio
import json
import ssl
import statistics
import time

import aiohttp

from tests.rig.google import CLIENT_ID, CLIENT_SECRET, Google
from tests.rig.internet import enter_own_network, open_internet
from tests.rig.model import Step
from tests.rig.world import ADMIN, open_world

URL, TURNS, CALLS, MOST_MS = "https://gmail.googleapis.com/gmail/v1/users/me/messages/{}?format=raw", 10, 20, 10
MAIL = b"From: sender@example.org\nSubject: Budget\n\n" + b"Shall we meet on Tuesday at two, and go through it?\n" * 40


async def direct(world, account):
    """The same requests on a connection that is kept alive, as the vault's is."""
    trusting, times = ssl.create_default_context(cafile=world.env["SSL_CERT_FILE"]), []
    async with aiohttp.ClientSession(headers={"Authorization": f"Bearer {account.access_token}"}) as client:
        for name in [*account.messages] * TURNS:
            started = time.perf_counter()
            assert (await (await client.get(URL.format(name), ssl=trusting)).json())["raw"]
            times.append(1000 * (time.perf_counter() - started))
    return times


async def through_the_product(world, account):
    """As the audit log times an action: from the model's call to its result, policy and redaction included."""
    steps = [Step(tool=("google__gmail_read_message", {"message_id": name})) for name in account.messages]
    for _ in range(TURNS):
        assert all("Tuesday" in each for each in (await world.converse(ADMIN, *steps, Step())).tool_results)
        await world.exchange(ADMIN, "/new", "")
    rows = world.query("select details from audit where event = 'action'")
    assert len(rows) == TURNS * CALLS
    return [1000 * json.loads(details)["seconds"] for (details,) in rows]


async def main():
    async with open_world() as world, open_internet(world) as internet:
        google = Google(internet)
        await world.start(user_messages_per_minute=600)
        await world.claim()
        await world.cli("providers", "setup", "google", stdin=f"{CLIENT_ID}\n{CLIENT_SECRET}")
        account = await google.connect(world, ADMIN)
        while "gmail (" not in await world.exchange(ADMIN, "/providers", "oogle"):
            assert world.process.poll() is None
        for _ in range(CALLS):
            account.receive(MAIL)
        ours, theirs = await through_the_product(world, account), await direct(world, account)
    for name, times in (("direct", theirs), ("product", ours)):
        print(f"{name}: median {statistics.median(times):.1f} ms, p95 {statistics.quantiles(times, n=20)[-1]:.1f} ms")
    print(f"added: {(added := statistics.median(ours) - statistics.median(theirs)):.1f} ms")
    assert added <= MOST_MS


enter_own_network()
asyncio.run(main())
