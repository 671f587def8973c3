"""The reference servers, installed by `uvx` from PyPI itself."""

import asyncio
import json

import pytest
from aiohttp import web

from ..rig.world import ADMIN, serving
from ..test_mcp import step


async def install(world, name, *options, args=()):
    entry = {"command": "uvx", "args": [f"mcp-server-{name}", *args]}
    await world.cli("mcp", "add", "-", *options, stdin=json.dumps({"mcpServers": {name: entry}}))
    assert await world.telegram.until(lambda: f"MCP server {name} (" in world.telegram.text(ADMIN), 250)
    assert "⚠️" not in (card := await world.card(ADMIN, f"MCP server {name} (")).text, card.text
    await world.cli("mcp", "accept", name, "--trust")
    await asyncio.sleep(1.2)


@pytest.mark.timeout(600)
async def test_the_reference_servers_work_unchanged(claimed):
    async def page(request):
        return web.Response(text="Otters hold hands.", status=200 if request.path == "/otters" else 404)

    world, site = claimed, web.Application()
    site.router.add_get("/{path}", page)
    for mirror in ("pypi.org", "files.pythonhosted.org"):  # a package cache may answer from a private address
        await world.cli("network", "add", mirror, "--tier", "WRITE_LOCAL")
    await install(world, "time")
    await install(world, "fetch", args=["--allow-private-ips"])  # our page is on loopback
    await install(world, "git", "--in-workspace")
    assert not world.approvals(ADMIN)

    noon = step("time_convert_time", source_timezone="UTC", time="12:00", target_timezone="Asia/Tokyo")
    result, cards = await world.attempt(ADMIN, noon)
    assert ("T21:00:00+09:00" in result, cards) == (True, []), result

    await world.shell(ADMIN, "git init -q project && touch project/plan.txt")
    result, cards = await world.attempt(ADMIN, step("git_git_status", repo_path="/workspace/project"))
    assert ("plan.txt" in result, cards) == (True, []), result
    result, cards = await world.attempt(
        ADMIN, step("git_git_add", repo_path="project", files=["plan.txt"]), "Approve once"
    )
    assert len(cards) == 1
    assert await world.shell(ADMIN, "git -C project status --short") == "A  plan.txt", result

    async with serving(site, "127.0.0.2") as url:
        await world.cli("network", "add", url.removeprefix("http://"), "--tier", "WRITE_LOCAL")
        result, cards = await world.attempt(
            ADMIN, step("fetch_fetch", url=f"{url}/otters"), "Approve once", words=f"{url}/otters"
        )
    assert "Otters hold hands." in result
    assert len(cards) <= 1, cards
