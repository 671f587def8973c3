"""From nothing configured to the first answer: by the page, by JSON and in a terminal."""

import asyncio
import os
import pty
import re
import subprocess

import aiohttp
import psutil
import pyotp
import pytest

from sidecar import rpc
from sidecar.errors import RefusedError
from sidecar.home import Home
from sidecar.sealed import SealedStore

from .rig.account import Telegram
from .rig.browser import browser, open_tab, press  # noqa: F401
from .rig.login import API_HASH, API_ID, CODE, PHONE, Logins
from .rig.model import API_KEY
from .rig.openai import OpenAI
from .rig.setting_up import Owner, link_number, unconfigure
from .rig.telegram import TOKEN
from .rig.world import ADMIN, RELAYCTL, eventually, serving


async def windows(world):
    sockets = [Home(world.home).socket(service, "first-run") for service in ("vault", "totp")]
    return [await rpc.Client(each).call("is_open") for each in sockets]


def ports(world):
    return [
        each for process in world.processes() for each in process.net_connections() if each.status == psutil.CONN_LISTEN
    ]


async def test_one_command_and_four_things_typed_bring_the_first_answer(world, browser):  # noqa: F811
    unconfigure(world)
    world.spawn()
    link = await link_number(world, 1)
    assert "ssh -N -L 8790:127.0.0.1:8790" in world.logged()
    assert [each.laddr.ip for each in ports(world)] == ["127.0.0.1"]
    async with open_tab(browser, timezone_id="Asia/Kolkata") as page:
        await page.goto(link)
        await (owner := Owner(world, page)).gives_token()
        await owner.gives_key()
        assert "Asia/" in await owner.keeps_zone()
        await owner.claims()
        early = world.ask(ADMIN)
        await owner.enrols()

        await page.get_by_text("A TON wallet").click()
        await press(page, "Add the wallet")
        await owner.sees("Write these words down")
        words = await page.locator(".words li").all_inner_texts()
        await page.reload()
        assert len(words) == 24 and await page.locator(".words li").all_inner_texts() == words
        await press(page, "I have written them down")

        assert await windows(world) == [True, True] and not early.requests
        await owner.finishes()
    await world.answered(ADMIN, early)
    await owner.gets_an_answer()
    assert len(owner.typed) == 4
    assert await windows(world) == [False, False] and not ports(world)
    assert world.query("select value from switches where name = 'timezone'")[0][0] in (
        '"Asia/Kolkata"',
        '"Asia/Calcutta"',
    )
    assert not any(each.encode() in world.stored() for each in (TOKEN, API_KEY, owner.app.secret, " ".join(words)))
    wallet = SealedStore(home := Home(world.home), "vault").entries()["/wallet"]
    assert wallet["words"] == words
    await rpc.Client(home.socket("totp", "verify")).call("may_seal", user=ADMIN, sealer=wallet["sealer"])
    with pytest.raises(RefusedError, match="first hour"):
        await rpc.Client(home.socket("vault", "first-run")).call("wallet")


async def test_the_bootstrap_needs_the_code_names_each_mistake_and_survives_a_power_cut(world):
    unconfigure(world)
    logins = Logins(account := Telegram(), password="two steps")
    async with (
        aiohttp.ClientSession("http://127.0.0.1:8790") as http,
        serving(OpenAI(world.model.questions).app) as server,
        account.server.serving() as world.env["RELAY_VAULT_MTPROTO"],
    ):
        world.spawn()
        code = (await link_number(world, 1)).partition("code=")[2]

        async def step(name, status=200, bearer=None, /, **arguments):
            headers = {"Authorization": f"Bearer {code if bearer is None else bearer}"}
            method = "GET" if name == "state" else "POST"
            async with http.request(method, f"/bootstrap/{name}", json=arguments, headers=headers) as reply:
                assert reply.status == status, await reply.text()
                return await reply.json() if reply.ok else await reply.text()

        # Loopback is not trusted.
        for method, path in (("GET", "/"), ("GET", "/sign"), ("POST", "/do/token"), ("GET", "/enter?code=x")):
            async with http.request(method, path, data={"token": TOKEN}) as reply:
                assert reply.status == 401
        for bearer in ("", code[:-1]):
            await step("token", 401, bearer, token=TOKEN)
        assert (await step("state"))["next"] == "token"
        async with http.get(f"/enter?code={code}") as reply:
            assert reply.status == 401

        assert "token step comes first" in await step("finish", 409)
        assert "not a bot token" in await step("token", 409, token="my_bot")
        assert "Telegram refuses" in await step("token", 409, token=TOKEN[:-1] + "1")
        assert "at most" in await step("token", 400, token="1" * 20_000)
        await step("token", 400, self="x")
        await step("token", token=f" {TOKEN}\n")
        assert "refuses the key. Nothing was stored" in await step("model", 409, key="not the key")
        assert "Give your API key" in await step("model", 409)
        assert "Name the model" in await step("model", 409, provider="groq", key="some key")
        assert "its own address" in await step("model", 409, key=API_KEY, url=server)
        assert "not a time zone" in await step("zone", 409, zone="+2")
        assert "Claim the bot first" in await step("wallet", 409)
        await step("model", provider="local", model="small", url=f"{server}/keyless/v1")

        world.kill()
        world.spawn()
        old, code = code, (await link_number(world, 2)).partition("code=")[2]
        await step("state", 401, old)
        assert (await step("state"))["done"] == {"token": "@rig_bot", "model": "local/small"}
        claim = (await step("zone", zone="berlin"))["claim"]
        await world.exchange(ADMIN, f"/approve {claim['code']}", "You are the admin")
        shown = pyotp.parse_uri((await step("state"))["totp"])
        await step("skip", step="totp")
        assert "set up on the host" in await step("wallet", 409)
        logins.seed(Home(world.home), "main")
        await step("account", api_id=API_ID, api_hash=API_HASH, phone=PHONE)
        assert "two-step password" in await step("account_code", 409, code=CODE)
        assert (await step("account_code", password="two steps"))["sidecars"] == ["account"]
        world.telegram.polling.clear()
        finished = await step("finish")
        await eventually(world.telegram.polling.is_set, 90)
        await world.converse(ADMIN)
    async with aiohttp.ClientSession(headers={"Authorization": f"Bearer {finished['api_key']}"}) as http:
        await eventually(lambda: ports(world))
        assert "bootstrap" in await (await http.get(f"{finished['api_url']}/api/v1/list_keys")).text()
    assert finished["finished"] and 'model = "local/small"' in (world.home / "config.toml").read_text()
    assert "admin already" not in world.telegram.text(ADMIN)
    with pytest.raises(RefusedError, match="No authenticator"):
        await rpc.Client(Home(world.home).socket("totp", "verify")).call("verify", user=ADMIN, code=shown.now())


async def test_a_terminal_asks_again_after_a_mistake_and_goes_on_from_the_flags(world):
    unconfigure(world)
    printed = await world.cli("setup", "--token-stdin", stdin=f"{TOKEN}\n", fails=True)
    assert "@rig_bot" in printed and "Give --key-env" in printed
    ours, theirs = pty.openpty()
    streams = {"stdin": theirs, "stdout": theirs, "stderr": theirs, "start_new_session": True}
    world.process = await asyncio.to_thread(
        subprocess.Popen, [RELAYCTL, "setup"], env=world.env, cwd=world.scratch, **streams
    )
    os.close(theirs)
    screen, read = "", 0

    async def sees(pattern, answer=None):
        nonlocal screen, read
        while not (found := re.compile(pattern).search(screen, read)):
            screen += (await asyncio.to_thread(os.read, ours, 4096)).decode(errors="replace")
        read = found.end()
        if answer is not None:
            os.write(ours, f"{answer}\n".encode())
        return found[0]

    for key, verdict in (("a wrong key", "refuses the key"), (API_KEY, "answered")):
        await sees(r"Provider \[anthropic\]", "")
        await sees("API key: ", key)
        await sees(r"Model \[", "")
        await sees(verdict)
    await sees("Time zone", "Lisbon")
    await world.exchange(ADMIN, await sees(r"/approve \S+\s"), "You are the admin")
    app = pyotp.TOTP((await sees(r"key \w{32}"))[4:])
    await sees("six digits", app.now())
    await sees("Telegram account", "n")
    await sees("TON wallet", "n")
    await sees("Start it: relayctl run")
    await eventually(lambda: world.process.poll() is not None)
    os.close(ours)
    assert world.process.returncode == 0 and API_KEY not in screen and "Europe/Lisbon" in screen
    assert "set up already" in await world.cli("setup", fails=True)


async def test_an_install_that_env_configures_has_no_window_and_no_port(relay):
    assert await windows(relay) == [False, False] and not ports(relay) and "/enter" not in relay.logged()
    for service, name, arguments in (
        ("totp", "begin", {"user": ADMIN}),
        ("totp", "sealer", {"user": ADMIN}),
        ("vault", "add_server", {"name": "local", "url": relay.env["ANTHROPIC_BASE_URL"], "secret": ""}),
        ("vault", "make_wallet", {"phrase": None, "testnet": True, "sealer": "x"}),
    ):
        with pytest.raises(RefusedError, match="first hour"):
            await rpc.Client(Home(relay.home).socket(service, "first-run")).call(name, **arguments)
    relay.env["TELEGRAM_BOT_TOKEN"] = ""  # a mislaid .env is no reason to set up anew
    [line] = (await relay.cli("run", fails=True)).splitlines()
    assert "There is no bot token" in line
