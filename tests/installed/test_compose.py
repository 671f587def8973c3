"""The whole story, from `docker compose up` to a power cut, on the real engine. The tests run in order."""

import asyncio
import contextlib
import json
import os
import re
import time

import pyotp
import pytest
from telethon import functions

from relay.cli.plugin import TEMPLATE

from ..rig.account import ALICE, Telegram
from ..rig.coder import Coder
from ..rig.compose import PROJECT, ComposeWorld, docker
from ..rig.hogs import HOGS
from ..rig.internet import GIT_TOKEN, Internet
from ..rig.login import API_HASH, API_ID, CODE, PHONE, Logins
from ..rig.model import API_KEY, Step
from ..rig.telegram import TOKEN
from ..rig.world import ADMIN, eventually, nonce, open_world, serving

pytestmark = pytest.mark.timeout(1300)


@pytest.fixture(scope="module")
def telegram():
    return Telegram()


@pytest.fixture(scope="module")
async def stack(telegram):
    async with open_world(ComposeWorld) as world, telegram.server.serving() as world.env["RELAY_VAULT_MTPROTO"]:
        world.remove()
        world.env["SANDBOX_PACKAGES"] = "jq, tree"
        await world.start()
        await world.claim()
        yield world


def inspect(containers):
    return json.loads(docker("inspect", *containers))


async def test_on_empty_volumes_every_service_turns_healthy_and_is_confined(stack):
    def services():
        found = {each["Config"]["Labels"]["com.docker.compose.service"]: each for each in inspect(stack.containers())}
        del found["sandbox-image"]
        return found if all(each["State"]["Health"]["Status"] == "healthy" for each in found.values()) else None

    found = await eventually(services, 60)
    assert found.keys() == {"relay", "vault", "totp", "launcher"}
    for name, each in found.items():
        limits, variables = each["HostConfig"], " ".join(each["Config"]["Env"])
        assert limits["ReadonlyRootfs"] and limits["CapDrop"] == ["ALL"]
        assert limits["RestartPolicy"]["Name"] == "unless-stopped"
        assert (limits["NetworkMode"] != "none") == (name in ("relay", "vault"))
        assert (each["Config"]["User"] == "0:0") == (name == "launcher") == ("docker.sock" in str(each["Mounts"]))
        assert (TOKEN in variables, API_KEY in variables) == (name == "relay", name == "vault")
    assert "FAIL" not in await stack.cli("doctor")


async def test_the_owner_enrols_on_the_host(stack):
    stack.authenticator = pyotp.TOTP(re.search(r"key (\w{32})", await stack.cli("auth", "setup"))[1])
    await stack.exchange(ADMIN, stack.authenticator.now(), "is set up")


async def test_the_agent_works_in_a_confined_container(stack):
    await stack.use(ADMIN, "write", path="a.py", content="print(6 * 7)")
    assert await stack.shell(ADMIN, "python3 a.py; git init -q && whoami; ls /sys/class/net") == "42\nagent\nlo"
    [sandbox] = inspect(stack.sandboxes())
    limits = sandbox["HostConfig"]
    assert (limits["NetworkMode"], limits["CapDrop"], limits["LogConfig"]["Type"]) == ("none", ["ALL"], "none")
    assert limits["ReadonlyRootfs"] and limits["Memory"] and limits["PidsLimit"] and limits["NanoCpus"]
    assert {each["Destination"]: each["RW"] for each in sandbox["Mounts"]} == {"/workspace": True, "/skills": False}
    assert await stack.shell(stack.new_user(), "ls") == "(no output)"


async def test_a_credential_added_on_the_host_works_at_once_and_a_write_asks(stack, service):
    await stack.cli("vault", "add", "api.example.org", "--type", "bearer", "--upstream", service.url, stdin="canary-77")
    assert "Bearer *********" in await stack.shell(ADMIN, "curl -s http://relay:8792/api.example.org/me")
    question = stack.ask(ADMIN, Step(shell="curl -s -d on http://relay:8792/api.example.org/lamp"), Step())
    await stack.tap(ADMIN, await stack.card(ADMIN, "/lamp"), "Approve")
    await stack.answered(ADMIN, question)
    assert [(each.method, each.headers["Authorization"]) for each in service.seen] == [
        ("GET", "Bearer canary-77"),
        ("POST", "Bearer canary-77"),
    ]


async def test_git_pip_npm_and_the_owners_extra_packages_work(stack):
    """The vault is told that each of these hosts is on loopback."""
    internet = Internet(stack.scratch)
    internet.repository("me/tool")
    async with contextlib.AsyncExitStack() as servers:
        for host in ("github.com", "pypi.org", "files.pythonhosted.org", "registry.npmjs.org"):
            url = await servers.enter_async_context(serving(internet.app(host)))
            await stack.cli("vault", "add", host, "--upstream", url, stdin=GIT_TOKEN)
        push = (
            "git clone -q https://github.com/me/tool.git && cd tool && git commit -qm more --allow-empty && git push -q"
        )
        install = "pip install -q alpha && npm install -s beta && python3 -m alpha && node -e \"require('beta')\""
        output, cards = await stack.attempt(ADMIN, f"{push} && {install} && jq -n 1", "Approve")
    assert (output, len(cards)) == ("hello from alpha\nhello from beta\n1", 1)


async def test_a_skill_from_the_host_reaches_a_running_sandbox_read_only(stack):
    (folder := stack.scratch / "greet").mkdir()
    (folder / "SKILL.md").write_text("---\nname: greet\ndescription: Greets.\n---\nRun hello.")
    (folder / "hello").write_text("#!/bin/sh\necho hello")
    assert await stack.shell(ADMIN, "touch /tmp/same; ls /skills") == "(no output)"
    await stack.cli("skills", "promote", re.findall(r"promote (\w+)", await stack.cli("skills", "import", "greet"))[0])
    output = await stack.shell(ADMIN, "/skills/greet/hello; ls /tmp/same; touch /skills/greet/hello")
    assert output.startswith("hello\n/tmp/same\n") and "Read-only file system" in output


async def test_a_provider_is_a_profile_with_no_network_that_reaches_only_the_vault(stack):
    client = {"installed": {"client_id": "1-a.apps.googleusercontent.com", "client_secret": "not-a-real-one"}}
    (stack.scratch / "client.json").write_text(json.dumps(client))
    assert "code_challenge=" in await stack.cli("providers", "setup", "google", "client.json")
    assert "--profile google" in await stack.cli("providers", "doctor", fails=True)
    await asyncio.to_thread(stack.compose, "--profile", "google", "up", "--detach", "--no-deps", "--wait", "google")
    [sidecar] = inspect([f"{PROJECT}-google-1"])
    assert sidecar["HostConfig"]["NetworkMode"] == "none" and len(sidecar["Mounts"]) == 1
    assert "✓ google" in await stack.cli("providers", "doctor")
    assert "connect" in await stack.cli("providers", "query", "google", "gmail", "list_labels", fails=True)
    await stack.cli("providers", "remove", "google")
    stack.compose("--profile", "google", "rm", "--stop", "--force", "google")


async def test_an_account_is_a_profile_with_no_network_and_takes_secrets_and_files_from_the_host(stack, telegram):
    Logins(telegram)
    seed = (  # the sidecar trusts only Telegram's RSA keys, so it is given the key exchange's result
        "import json, sys; from sidecar.home import Home; from sidecar.sealed import SealedStore\n"
        "with SealedStore(Home.from_environment(), 'vault').edit() as entries:\n"
        "    entries['/accounts'] = json.loads(sys.argv[1])"
    )
    pending = {
        "api_id": 1,
        "api_hash": "0",
        "centre": [2, "149.154.167.51", 443],
        "key": telegram.server.new_key().hex(),
    }
    stack.compose("exec", "-T", "vault", "python", "-c", seed, json.dumps({"main+login": pending}))
    (stack.scratch / "hash").write_text(API_HASH)
    send_code = ["account", "auth", "send-code", PHONE, "--api-id", API_ID, "--api-hash-file", "hash"]
    assert "--profile account" in await stack.cli(*send_code, fails=11)
    await asyncio.to_thread(stack.compose, "--profile", "account", "up", "--detach", "--no-deps", "--wait", "account")
    assert inspect([f"{PROJECT}-account-1"])[0]["HostConfig"]["NetworkMode"] == "none"
    await stack.cli(*send_code)
    await stack.cli("account", "auth", "verify-code", CODE)
    telegram.add(ALICE, "Lunch at one?")
    assert "Lunch at one?" in await stack.cli("account", "message", "list", "@alice")
    (stack.scratch / "menu.txt").write_text("Soup")
    await stack.cli("account", "media", "upload", "@alice", "--file", "menu.txt")
    assert [each.bytes for each in telegram.got(functions.upload.SaveFilePartRequest)] == [b"Soup"]
    await stack.cli("providers", "remove", "account")
    await asyncio.to_thread(stack.compose, "--profile", "account", "rm", "--stop", "--force", "account")


async def test_a_wallet_is_made_in_the_vault_pinned_to_totp_and_served_by_a_profile_with_no_network(stack):
    created = await stack.cli("ton", "create", "--testnet")
    address = (await stack.cli("ton", "address")).strip()
    assert address.startswith("0Q") and f"{address} on testnet" in created
    assert f"a code of user {ADMIN}" in await stack.cli("ton", "status")
    await asyncio.to_thread(stack.compose, "--profile", "ton", "up", "--detach", "--no-deps", "--wait", "ton")
    assert inspect([f"{PROJECT}-ton-1"])[0]["HostConfig"]["NetworkMode"] == "none"
    assert address in await stack.cli("providers", "query", "ton", "ton", "get_address")
    await stack.cli("ton", "remove", address)
    await stack.cli("providers", "remove", "ton")
    await asyncio.to_thread(stack.compose, "--profile", "ton", "rm", "--stop", "--force", "ton")


async def test_a_plugin_from_the_host_runs_in_a_container_of_its_own(stack):
    (stack.scratch / "hello.py").write_text(TEMPLATE.format(name="hello", command="hello"))
    await stack.cli("plugin", "add", "hello.py", "--yes")
    await stack.hears(ADMIN, "A plugin is ready")
    await stack.exchange(ADMIN, "/hello there", "Hello, there!")
    await stack.cli("plugin", "remove", "hello")


async def test_files_in_a_host_folder_keep_their_owner(stack):
    (folder := stack.scratch / "photos").mkdir(mode=0o700)
    os.chown(folder, owner := os.getuid() or 1234, -1)
    assert "overlaps" in await stack.cli("folders", "add", stack.scratch, fails=True)
    assert "is /host/pics" in await stack.cli("folders", "add", "--name", "pics", "photos")
    write = Step(shell="echo new > /host/pics/a; echo more >> a.py && echo workspace")
    question = stack.ask(ADMIN, write, Step(tool=("open_folder", {"name": "pics"})), write, Step())
    await stack.settle(ADMIN, question, "Approve")
    assert "Read-only" in question.tool_results[0] and question.tool_results[2] == "workspace"
    assert (folder / "a").stat().st_uid == owner
    assert await stack.shell(ADMIN, "/skills/greet/hello") == "hello"
    await stack.cli("folders", "remove", "pics")
    assert await stack.shell(ADMIN, "echo more >> a.py && ls /host 2>&- || echo gone") == "gone"


async def test_a_listed_container_restarts_with_a_code(stack):
    def started():
        return inspect([name])[0]["State"]["StartedAt"]

    user, name = await stack.full_access_user(), f"{PROJECT}-totp-1"
    await stack.cli("restartable", "add", "container", name)
    before, question = started(), stack.ask(user, Step(tool=("host_restart", {"name": name})), Step())
    card = await stack.card(ADMIN, name)
    await stack.exchange(ADMIN, f"/approve {nonce(card)} {stack.authenticator.at(int(time.time()) + 30)}", "Approved")
    assert await stack.answered(user, question) == [f"{name} was told to restart."]
    assert started() != before


@pytest.mark.parametrize(("command", "said"), HOGS.values(), ids=HOGS)
async def test_a_hog_is_stopped_and_told_why(stack, command, said):
    output, _ = await asyncio.gather(stack.shell(user := stack.new_user(), command), stack.converse(stack.new_user()))
    assert said in output
    assert await stack.shell(user, "rm -f fill*; echo cleared") == "cleared"


async def test_verify_and_the_audit_log_work_in_the_stack(stack):
    assert (await stack.cli("verify")).count("ok  ") == 6
    assert "SANDBOX_RUNTIMES" in await stack.cli("verify", "--runtime", "hermes", fails=2)
    assert "entries are whole" in await stack.cli("audit", "verify")


async def test_stop_removes_the_container(stack):
    before = set(stack.sandboxes())
    stack.ask(user := stack.new_user(), Step(shell="sleep 100"), Step())
    await stack.hears(user, "sleep 100")
    await eventually(lambda: set(stack.sandboxes()) - before)
    await stack.exchange(user, "/stop", "Stopped")
    await eventually(lambda: not set(stack.sandboxes()) - before)


async def test_after_a_power_cut_the_answer_arrives_and_no_command_ran_twice(stack):
    question = stack.ask(ADMIN, Step(shell="echo once >> log"), slow := Step(delay=100))
    await eventually(lambda: question.tool_results)
    leftovers = set(stack.sandboxes())
    await asyncio.to_thread(stack.kill)
    slow.delay = 0
    assert "api.example.org" in await stack.cli("vault", "list"), "the wrapper works on a stopped stack"
    await stack.start()
    await stack.answered(ADMIN, question)
    assert await stack.shell(ADMIN, "cat log") == "once"
    assert leftovers and not leftovers & set(stack.sandboxes())


async def test_with_the_overlay_hermes_takes_over_the_same_data_and_is_upstreams(stack):
    async with serving(Coder(stack.model).app) as url:
        stack.env |= {"COMPOSE_FILE": "compose.yaml:compose.hermes.yaml", "ANTHROPIC_BASE_URL": url}
        await stack.start()
        assert "hermes: 0.19.0 is installed" in await stack.cli("runtimes", "status")
        await stack.exchange(ADMIN, "/new", "ew conversation")
        question = stack.ask(ADMIN, Step(shell="cat log; echo $HERMES_HOME; ls /sys/class/net"), Step())
        await stack.settle(ADMIN, question)
    assert re.fullmatch(r"once\n/workspace/\.runtimes/\S+\nlo", json.loads(question.tool_results[0])["output"])
    assert (await stack.cli("hermes", "prove")).count("ok  ") == 3
