"""A warm turn through each runtime, and in that runtime alone: `tests/rig/isolate python -m benchmarks.runtimes`.

Alone, it is driven straight over ACP, and calls the same scripted model with no relay, gate or vault between.
"""

import asyncio
import contextlib
import itertools
import json
import shlex
import statistics
import sys
import tempfile
import time
from pathlib import Path

from aiohttp import web

from agent_runner.adapters.acp import DUMMY_KEY
from tests.rig.coder import RUNTIMES, open_coding_world
from tests.rig.internet import enter_own_network
from tests.rig.world import serving

WARM_UP, TURNS, PAUSE = 3, 15, 1.1  # the pause keeps the outbox's pace out of it
MODELS = {"claude": "claude-sonnet-5-6", "codex": "gpt-5.5", "hermes": "claude-sonnet-5-6"}
CONFINED = shlex.split("bwrap --unshare-user --unshare-pid --uid 1000 --die-with-parent --proc /proc --dev /dev")
ROOT = Path(__file__).parents[1]


async def no_tools(request):
    message = await request.json()
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "serverInfo": {"name": "none", "version": "1"}}
    answer = {
        "jsonrpc": "2.0",
        "id": message.get("id"),
        "result": hello if message["method"] == "initialize" else {"tools": []},
    }
    return web.json_response(answer) if "id" in message else web.Response(status=202)


@contextlib.asynccontextmanager
async def alone(world, name):
    (bridge := web.Application()).router.add_post("/mcp", no_tools)
    async with serving(bridge) as url:
        told = {"MODEL_URL": f"{world.env['ANTHROPIC_BASE_URL']}/v1", "MODEL": MODELS[name], "BRIDGE_URL": f"{url}/mcp"}
        told |= {"STATE": "/workspace/state", "FORMAT": "messages", "CONTEXT_TOKENS": "200000", "LOGIN": ""}
        shown = [each for each in Path("/").iterdir() if each.name not in ("opt", "workspace", "proc", "dev", "tmp")]
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            process = await asyncio.create_subprocess_exec(
                *CONFINED,
                *itertools.chain(*(["--bind", each, each] for each in [*shown, Path(sys.base_prefix)])),
                *[
                    "--tmpfs",
                    "/tmp",
                    "--bind",
                    folder,
                    "/workspace",
                    "--ro-bind",
                    RUNTIMES,
                    "/opt/runtimes",
                    "--chdir",
                    ROOT,
                ],
                *[Path(sys.executable).resolve(), "-S", "-s", "-m", f"agent_runner.adapters.{name}"],
                env={"HOME": "/workspace", "PATH": "/usr/bin:/bin"} | {f"RELAY_{k}": v for k, v in told.items()},
                stdin=asyncio.subprocess.PIPE,
                stdout=asyncio.subprocess.PIPE,
                stderr=asyncio.subprocess.DEVNULL,
                limit=1 << 24,
            )

            async def request(method, **given):
                process.stdin.write(
                    json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": given}).encode() + b"\n"
                )
                while "method" in (message := json.loads(await process.stdout.readline())):
                    pass
                assert "result" in message, message
                return message["result"]

            await request("initialize", protocolVersion=1, clientCapabilities={})
            servers = [{"type": "http", "name": "relay", "url": f"{url}/mcp", "headers": []}]
            session = (await request("session/new", cwd="/workspace", mcpServers=servers))["sessionId"]
            yield lambda text: request("session/prompt", sessionId=session, prompt=[{"type": "text", "text": text}])
            process.kill()
            await process.wait()


async def main():
    enter_own_network()
    async with open_coding_world() as world:
        world.coder.keys.add(DUMMY_KEY)
        for name in MODELS:
            await world.exchange(user := world.new_user(), f"/runtime {name}", name)
            times = {"alone": [], "through": []}
            async with alone(world, name) as prompt:
                for _, way in itertools.product(range(WARM_UP + TURNS), times):
                    await asyncio.sleep(PAUSE / 2)
                    question, started = world.model.ask(), time.perf_counter()
                    await (
                        prompt(question.text)
                        if way == "alone"
                        else world.exchange(user, question.text, question.answer)
                    )
                    times[way].append(1000 * (time.perf_counter() - started))
                    assert question.requests
            own, ours = (statistics.median(each[WARM_UP:]) for each in times.values())
            print(f"{name}: {own:.0f} ms alone, {ours:.0f} ms through the relay, {ours - own:+.0f} ms")


asyncio.run(main())
