"""tests/rig/isolate python -m benchmarks.gate: HTTPS through the gate, beside a direct connection."""

import asyncio
import os
import shlex
import subprocess

from aiohttp import web

from tests.rig.internet import enter_own_network, open_internet
from tests.rig.world import ADMIN, open_world

HOST, GIB = "api.example.org", 1 << 30
# curl keeps the connection alive across the numbered addresses. Sorted, the middle time is the median.
SMALL = f"curl -s -o /dev/null -w '%{{time_total}}\\n' 'https://{HOST}/{{}}?[1-2001]' | sort -n | sed -n 1001p"
LARGE = f"curl -s -o /dev/null -w '%{{size_download}} %{{speed_download}}' https://{HOST}/large"


async def large(request):
    response, chunk = web.StreamResponse(headers={"Content-Length": str(GIB)}), os.urandom(1 << 20)
    await response.prepare(request)
    for _ in range(GIB // len(chunk)):
        await response.write(chunk)
    return response


def memory_mib(world):
    return sum(each.memory_full_info().pss for each in world.processes()) >> 20


async def main():
    async with open_world() as world, open_internet(world) as internet:
        internet.routes[f"{HOST}/large"] = large
        internet.page(f"{HOST}/small", '{"state": "on"}', "application/json")
        await world.cli("vault", "add", HOST, stdin="a-secret-to-look-for-1234")
        await world.start()
        await world.claim()

        async def direct(command):
            trusting = f"export CURL_CA_BUNDLE={shlex.quote(world.env['SSL_CERT_FILE'])}; {command}"
            return await asyncio.to_thread(subprocess.check_output, trusting, shell=True, text=True)

        for name, run in (("direct", direct), ("gate", lambda command: world.shell(ADMIN, command))):
            print(f"{name}: {1000 * float(await run(SMALL.replace('{}', 'small'))):.2f} ms a request")
            download, memory = asyncio.create_task(run(LARGE)), [memory_mib(world)]
            while not (await asyncio.wait([download], timeout=1))[0]:
                memory.append(memory_mib(world))
            size, speed = map(float, download.result().split())
            assert size == GIB
            print(f"{name}: 1 GiB at {speed / 2**20:.0f} MiB/s; our memory each second, MiB: {memory}")


enter_own_network()
asyncio.run(main())
