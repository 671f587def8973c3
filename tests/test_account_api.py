"""The account's REST and MCP, through the whole product."""

import asyncio
import base64
import contextlib
import json
import re
import socket
from types import SimpleNamespace

import httpx2
import pytest
from aiohttp import web
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client
from telethon import functions

from relay import front_matter
from relay.account import api as server
from relay.account.keys import Key, Keys
from relay.state.database import Database
from sidecar.home import Home

from .rig.account import ALICE, with_account
from .rig.account_api import attach, free_port, fuzz, uploaded
from .rig.mtproto import RpcError
from .rig.world import ADMIN, RELAYCTL, eventually, serving


@pytest.fixture(scope="module")
async def running(relay_unstarted, internet):
    world, port = relay_unstarted, free_port()
    async with with_account(world, account_port=port) as telegram:
        await eventually(lambda: "REST and MCP are at" in world.logged())
        with contextlib.closing(Database(Home(world.home))) as database:
            made = [Key("writer"), Key("reader", read_only=True), Key("grave", grave=True)]
            keys = {each.name: Keys(database).add(each) for each in made}
        async with httpx2.AsyncClient(
            base_url=(url := f"http://127.0.0.1:{port}"), timeout=60, trust_env=False
        ) as http:

            async def ask(route, body=None, key="writer", headers=None, **more):
                headers = {"Authorization": f"Bearer {keys.get(key, key)}"} | (headers or {})
                return await http.request(*route.split(), json=body, headers=headers, **more)

            yield SimpleNamespace(world=world, telegram=telegram, port=port, url=url, keys=keys, ask=ask)


@pytest.fixture
def api(running):
    running.telegram.reset()
    return running


@contextlib.asynccontextmanager
async def over_http(api, key, mode="auto"):
    async with (
        httpx2.AsyncClient(headers={"Authorization": f"Bearer {api.keys[key]}"}, timeout=60, trust_env=False) as http,
        Client(streamable_http_client(f"{api.url}/mcp/", http_client=http), mode=mode) as client,
    ):
        yield client


async def called(client, name, **arguments):
    result = await client.call_tool(name, arguments)
    data = json.loads(result.content[0].text)
    assert result.is_error == ("error" in data)
    return data


def refusal(reply):
    return reply.status_code, reply.json()["error"]


async def test_a_key_works_at_once_is_stored_hashed_and_stops_at_once(api):
    key = (await api.world.cli("account", "key", "add", "laptop", "--read-only")).split()[-1]
    assert (await api.ask("GET /api/messages?chat=me", key=key)).status_code == 200
    assert key.encode() not in api.world.stored()
    assert "laptop, which reads\n" in await api.world.cli("account", "key", "list")
    await api.world.cli("account", "key", "remove", "laptop")
    assert refusal(await api.ask("GET /api/messages?chat=me", key=key)) == (401, "unauthorized")


@pytest.mark.parametrize("path", ["/mcp/", "/api/messages", "/api/files", "/openapi.json", "/healthz"])
async def test_without_a_key_the_answer_comes_before_any_body(api, path):
    reader, writer = await asyncio.open_connection("127.0.0.1", api.port)
    with contextlib.closing(writer):
        writer.write(f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n".encode())
        assert b" 401 " in await reader.readline()


@pytest.mark.parametrize(
    ("more", "expected"),
    [
        ({"headers": {"Host": "rebound.example.org"}}, (403, "forbidden")),
        ({"headers": {"Origin": "http://localhost.example.org"}}, (403, "forbidden")),
        ({"content": b" " * 200_000}, (413, "too_large")),
        ({"content": b"[" * 40 + b"]" * 40}, (400, "invalid_argument")),
        ({"content": b"[" * 100_000}, (400, "invalid_argument")),
    ],
)
@pytest.mark.parametrize("path", ["/mcp/", "/api/messages"])
async def test_the_door_refuses_other_sites_and_huge_bodies(api, path, more, expected):
    assert refusal(await api.ask(f"POST {path}", **more)) == expected


async def test_a_key_does_only_what_it_was_made_for(api):
    send, delete = {"chat": "@alice", "text": "Hello"}, {"chat": "@alice", "message_ids": [1]}
    assert refusal(await api.ask("POST /api/messages", send, "reader")) == (403, "read_only")
    assert refusal(await api.ask("PUT /api/files?name=a", key="reader")) == (403, "read_only")
    assert refusal(await api.ask("DELETE /api/messages", delete)) == (403, "forbidden")
    assert not api.telegram.messages
    assert (await api.ask("POST /api/messages", send)).json()["text"] == "Hello" and not api.world.cards(ADMIN)
    assert (await api.ask("DELETE /api/messages", delete | {"message_ids": [9]}, "grave")).status_code == 404
    paths = (await api.ask("GET /openapi.json", key="reader")).json()["paths"]
    assert list(paths["/api/messages"]) == ["get"] and "/api/actions/send_message" not in paths


@pytest.mark.parametrize(("key", "code"), [("reader", "read_only"), ("writer", "forbidden")])
async def test_every_route_and_tool_that_a_key_is_not_shown_refuses_it(api, key, code):
    async def routes(key):
        paths = (await api.ask("GET /openapi.json", key=key)).json()["paths"]
        return {f"{method.upper()} {re.sub(r'{.*?}', '1', path)}" for path in paths for method in paths[path]}

    hidden = await routes("grave") - await routes(key)
    assert {"DELETE /api/messages", "POST /api/actions/leave_chat"} < hidden
    async with over_http(api, key) as client:
        for route in hidden:
            assert refusal(await api.ask(route, key=key)) == (403, code), route
            if name := route.partition("/api/actions/")[2]:
                assert (await called(client, name))["error"] == code, name


async def test_the_health_check_says_that_the_account_is_logged_in(api):
    assert (await api.ask("GET /healthz", key="reader")).json() == {"status": "ok", "authorized": True}


async def test_telethon_plus_routes_give_bare_lists_and_its_error_bodies(api):
    first, _ = api.telegram.add(ALICE, "one"), api.telegram.add(ALICE, "two")
    page = await api.ask("GET /api/messages?chat=1001&limit=1")
    rest = await api.ask("POST /api/actions/get_messages", {"chat": 1001, "cursor": page.headers["X-Next-Cursor"]})
    assert [each["text"] for each in page.json() + rest.json()["items"]] == ["two", "one"]
    assert (await api.ask(f"GET /api/messages/{first.id}?chat=@alice")).json()["text"] == "one"
    assert refusal(await api.ask("GET /api/messages?chat=me&limit=0")) == (400, "invalid_argument")

    def refuse(_):
        raise error

    api.telegram.script[functions.messages.SendMessageRequest] = refuse
    error = RpcError(403, "CHAT_WRITE_FORBIDDEN")
    reply = await api.ask("POST /api/messages", {"chat": "@alice", "text": "Hello"})
    assert (reply.status_code, reply.json()["detail"]["telegram_error"]) == (409, "ChatWriteForbiddenError")
    error = RpcError(420, "SLOWMODE_WAIT_30")
    reply = await api.ask("POST /api/messages", {"chat": "@alice", "text": "Hello"})
    assert refusal(reply) == (429, "flood_wait") and reply.headers["Retry-After"] == "30"


async def test_a_file_goes_up_by_handle_and_comes_down_raw(api):
    content = bytes(range(256)) * 2000
    handle = (await api.ask("PUT /api/files?name=a.bin", content=content)).json()["file"]
    assert (await api.ask("POST /api/messages", {"chat": "@alice", "file": handle})).status_code == 200
    assert uploaded(api.telegram) == content
    message = attach(api.telegram, content, 'résumé".bin', "text/html\r\nSet-Cookie: a=b")
    reply = await api.ask(f"GET /api/messages/{message.id}/media?chat=@alice")
    assert reply.content == content and reply.headers["Content-Type"] == "application/octet-stream"
    assert reply.headers["Content-Disposition"].endswith("r%C3%A9sum%C3%A9%22.bin")
    assert reply.headers["X-Media-Type"] == "MessageMediaDocument"


async def test_a_file_url_is_public_at_every_hop_and_a_path_is_never_read(api, internet):
    async def send(**more):
        return await api.ask("POST /api/messages", {"chat": "@alice", **more})

    def redirect(path, target):
        internet.page(f"data.example.org/{path}", "", status=302, headers={"Location": target})

    internet.page("docs.example.org/a.pdf", b"%PDF report", "application/pdf")
    redirect("out", "https://docs.example.org/a.pdf")
    async with serving(internet.app("nas.lan")) as private:
        await api.world.cli("network", "add", private, "--tier", "READ_ONLY")
        redirect("in", private)
        assert "private network" in (await send(file_url="https://data.example.org/in")).text
    assert "over 5 bytes" in (await send(file_url="https://data.example.org/out", max_bytes=5)).text
    assert "not a path" in (await send(file=str(api.world.log))).text
    assert not internet.seen["nas.lan"] and not uploaded(api.telegram)
    assert (await send(file_url="https://data.example.org/out")).status_code == 200
    assert uploaded(api.telegram) == b"%PDF report"


async def test_a_file_that_breaks_off_is_not_sent(api, internet):
    async def half(request):
        await (response := web.StreamResponse(headers={"Content-Length": "100"})).prepare(request)
        await response.write(b"half")
        request.transport.close()
        return response

    internet.routes["data.example.org/half"] = half
    reply = await api.ask("POST /api/messages", {"chat": "@alice", "file_url": "https://data.example.org/half"})
    assert refusal(reply) == (409, "invalid_argument") and not uploaded(api.telegram)


async def test_a_sandbox_cannot_reach_the_port_though_loopback_is_listed(api):
    await api.world.cli("network", "add", "127.0.0.0/8", "--port", api.port)
    command = f"for host in 127.0.0.1 nas.lan; do curl -s --noproxy '' http://$host:{api.port}/openapi.json; done"
    result, cards = await api.world.attempt(ADMIN, command)
    assert result.count("the account's API") == 2 and not cards


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_the_sdk_lists_and_calls_the_tools_over_http(api, mode):
    message = attach(api.telegram, b"\0the minutes", "minutes.bin")
    async with over_http(api, "grave", mode) as client:
        hints = {each.name: each.annotations for each in (await client.list_tools()).tools}
        assert hints["get_messages"].read_only_hint and not hints["send_message"].read_only_hint
        assert hints["delete_messages"].destructive_hint and not hints["send_message"].destructive_hint
        assert (await called(client, "send_message", chat="@alice", text="Hello"))["text"] == "Hello"
        file = await called(client, "download_media", chat="@alice", message_id=message.id)
        assert base64.b64decode(file["data_base64"]) == b"\0the minutes"
        assert (await called(client, "get_messages", chat="me", limit=0))["error"] == "invalid_argument"


async def test_the_stdio_bridge_serves_what_its_key_may_do(api):
    api.telegram.add(ALICE, "Lunch at one?")
    env = {"RELAYCTL_ACCOUNT_URL": api.url, "RELAYCTL_ACCOUNT_KEY": api.keys["reader"]}
    bridge = StdioServerParameters(command=RELAYCTL, args=["account", "mcp"], env=api.world.env | env)
    async with Client(bridge) as client:
        assert {each.annotations.read_only_hint for each in (await client.list_tools()).tools} == {True}
        assert (await called(client, "get_messages", chat="@alice"))["items"][0]["text"] == "Lunch at one?"
        assert (await called(client, "send_message", chat="@alice", text="Hello"))["error"] == "read_only"


async def test_the_skill_is_in_the_agent_skills_format_and_names_real_tools(api):
    fields, body = front_matter.split(await api.world.cli("account", "skill"))
    assert fields["name"] == "relayctl-telegram" and 0 < len(fields["description"]) <= 1024
    paths = (await api.ask("GET /openapi.json")).json()["paths"]
    assert all(name in body and f"/api/actions/{name}" in paths for name in ("get_messages", "send_file"))


async def test_a_port_in_use_is_logged_and_raises_nothing(caplog):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        await server.serve(None, taken.getsockname()[1])
    assert "Address already in use" in caplog.text and "RELAY_ACCOUNT_PORT" in caplog.text


async def test_schemathesis_finds_nothing(api, tmp_path):
    """Writes are paced here, so this takes few. `test_account_fuzz.py` takes every operation."""
    api.telegram.add(ALICE, "Lunch at one?")
    wanted = "^(get_message_route|download_media_route|get_message|upload|healthz)$"
    await fuzz(api.url, api.keys["grave"], tmp_path, "--max-examples", "5", "--include-operation-id-regex", wanted)
