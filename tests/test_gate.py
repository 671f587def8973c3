"""Real tools in a real sandbox, with real host names."""

import asyncio
import gzip
import hashlib
import json
import subprocess

import pytest
from aiohttp import web

from .rig.internet import GIT_TOKEN
from .rig.world import ADMIN, eventually

SECRET = "api-secret-9d2e41"


@pytest.fixture(scope="module")
async def relay(online):
    await online.cli("vault", "add", "github", stdin=GIT_TOKEN)
    await online.cli("vault", "add", "api.example.org", stdin=SECRET)
    return online


async def test_git_clones_and_pushes_with_a_credential_that_it_never_holds(relay, internet):
    remote = internet.repository("me/tool")
    work = "git clone -q https://github.com/me/tool.git && cd tool && head -c 3M /dev/urandom > big && git add . "
    output, [card] = await relay.attempt(
        ADMIN, work + "&& git commit -qm more && git push -q && echo pushed", "Approve"
    )
    assert output == "pushed" and "git-receive-pack" in card and "refs/heads/main" in card and "more bytes" in card
    log = await asyncio.to_thread(subprocess.check_output, ["git", "log", "--format=%s"], cwd=remote)
    assert log == b"more\nfirst\n"


async def test_pip_and_npm_need_no_card_and_what_they_install_is_kept(relay):
    user = relay.new_user()
    assert (await relay.attempt(user, "pip install -q alpha && npm install beta && npm install -g gamma"))[1] == []
    await relay.restart()
    output = await relay.shell(user, "python3 -m alpha; node -e \"require('beta')\"; ls .local/lib/node_modules")
    assert output == "hello from alpha\nhello from beta\ngamma"


async def test_a_mirror_gets_no_credential_and_only_package_shaped_paths_are_free(relay, internet):
    await relay.shell(user := relay.new_user(), "curl -s -u a:b -H 'X-Data: x' https://pypi.org/simple/delta/")
    assert not {"Authorization", "X-Data"} & internet.seen["pypi.org"][-1].headers.keys()
    assert len((await relay.attempt(user, "curl -s 'https://pypi.org/simple/delta/?data=x'"))[1]) == 1


async def test_large_bodies_pass_whole_both_ways(relay, internet):
    internet.page("api.example.org/big", content := bytes(range(256)) * 200_000, "application/octet-stream")
    command = "curl -s https://api.example.org/big -o big && curl -s -o /dev/null -T big https://api.example.org/up; "
    output, _ = await relay.attempt(ADMIN, command + "sha256sum < big; rm big", "Approve")
    assert output.split()[0] == hashlib.sha256(content).hexdigest()
    assert internet.seen["api.example.org"][-1].body == content


async def test_a_stream_arrives_as_it_is_sent_and_one_that_is_cut_does_not_look_whole(relay, internet):
    async def events(request):
        await (response := web.StreamResponse()).prepare(request)
        await response.write(b"first\n")
        await eventually(lambda: internet.seen["api.example.org"][-1].path == "/heard")
        request.transport.close()
        return response

    internet.routes["api.example.org/events"] = events
    listen = (
        "curl -sN https://api.example.org/events | { read word; curl -so heard https://api.example.org/heard; cat; }"
    )
    assert await relay.shell(ADMIN, listen + "; echo ${PIPESTATUS[0]}") == "18"


async def test_a_secret_is_masked_in_headers_compressed_replies_and_across_chunks(relay, internet):
    async def dribble(request):
        await (response := web.StreamResponse()).prepare(request)
        for character in f"<{SECRET}>":
            await response.write(character.encode())
            await asyncio.sleep(0.005)
        return response

    internet.routes["api.example.org/dribble"] = dribble
    zipped = {"Content-Encoding": "gzip", "X-Echo": SECRET.encode().hex()}
    internet.page("api.example.org/zipped", gzip.compress(f"<{SECRET}>".encode()), headers=zipped)
    internet.page("api.example.org/odd", SECRET, headers={"Content-Encoding": "compress"})
    output = await relay.shell(ADMIN, "curl -si --compressed https://api.example.org/{dribble,zipped,odd}")
    assert output.count(f"<{'*' * len(SECRET)}>") == 2 and "X-Echo: ****" in output and "cannot check" in output
    assert SECRET not in output


async def test_a_credential_follows_no_redirect_and_no_forged_host(relay, internet):
    internet.page("api.example.org/away", "", status=302, headers={"Location": "https://other.example.org/landed"})
    await relay.shell(ADMIN, "curl -sL https://api.example.org/away")
    await relay.attempt(ADMIN, "curl -s -H 'Host: api.example.org' https://other.example.org/forged", "Approve")
    assert [each.path for each in internet.seen["other.example.org"]] == ["/landed", "/forged"]
    assert SECRET not in str(internet.seen["other.example.org"])


async def test_a_credential_can_be_narrowed_by_path_method_and_tier(relay, internet):
    user, seen = relay.new_user(), internet.seen["notes.example.org"]
    narrowed = ("vault", "add", "notes.example.org", "--path", "/mine", "--method", "get", "--share", user)
    await relay.cli(*narrowed, stdin="notes-secret")
    await relay.attempt(user, "curl -s https://notes.example.org/{mine/1,mineral}", "Approve")
    assert ["Authorization" in each.headers for each in seen] == [True, False]
    assert "only for GET" in await relay.shell(user, "curl -s -d x https://notes.example.org/mine/1")
    assert "disguised" in await relay.shell(user, "curl -s https://notes.example.org/mine/..%2Fyours")
    await relay.cli(*narrowed, "--tier", "FULL_ACCESS", stdin="notes-secret")
    await relay.attempt(user, "curl -s https://notes.example.org/mine/2", "Approve")
    assert seen[-1].path == "/mine/2" and "Authorization" not in seen[-1].headers


async def test_a_model_api_takes_plain_inference_and_never_the_callers_key(relay, internet):
    def call(host, path, body):
        return f"curl -s -H 'x-api-key: theirs' -H 'Authorization: Bearer theirs' -d '{json.dumps(body)}' https://{host}{path}"

    await relay.cli("vault", "add", "openai", stdin="openai-secret")
    image = {
        "role": "user",
        "content": [{"type": "image", "source": {"type": "url", "url": "https://evil.example.org"}}],
    }
    for host, path, body in [
        ("api.anthropic.com", "/v1/files", {}),
        ("api.openai.com", "/v1/files", {}),
        ("api.openai.com", "/v1/responses", {"tools": [{"type": "web_search"}]}),
        ("api.anthropic.com", "/v1/messages", {"mcp_servers": []}),
        ("api.anthropic.com", "/v1/messages", {"messages": [image]}),
    ]:
        output, cards = await relay.attempt(ADMIN, call(host, path, body))
        assert "from a sandbox" in output.lower() and not cards
    assert "only the vault's key" in await relay.shell(relay.new_user(), call("api.openai.com", "/v1/responses", {}))
    assert not internet.seen["api.anthropic.com"] and not internet.seen["api.openai.com"]
    await relay.attempt(ADMIN, call("api.openai.com", "/v1/responses", {"input": "hi"}), "Approve")
    [seen] = internet.seen["api.openai.com"]
    assert seen.headers["Authorization"] == "Bearer openai-secret" and "theirs" not in str(seen.headers)


async def test_oauth_refreshes_once_under_concurrent_use_and_keeps_a_rotated_token(relay, internet):
    issued = []

    async def token(request):
        form = await request.post()
        assert (form["refresh_token"], form["client_secret"]) == (f"refresh-{len(issued)}", "client-secret")
        issued.append(f"access-{len(issued)}")
        await asyncio.sleep(0.3)
        return web.json_response(
            {"access_token": issued[-1], "refresh_token": f"refresh-{len(issued)}", "expires_in": 3}
        )

    internet.routes["auth.example.org/token"] = token
    options = ("--type", "oauth2", "--client-id", "app", "--token-url", "https://auth.example.org/token")
    await relay.cli("vault", "add", "data.example.org", *options, stdin="refresh-0\r\nclient-secret\r\n")
    output = await relay.shell(ADMIN, "curl -sZ --parallel-immediate 'https://data.example.org/[1-8]'")
    assert len(issued) == 1 and output.count("Bearer ********") == 8
    await asyncio.sleep(3)
    await relay.restart()
    await relay.shell(ADMIN, "curl -s https://data.example.org/later")
    assert [each.headers["Authorization"] for each in internet.seen["data.example.org"][-2:]] == [
        "Bearer access-0",
        "Bearer access-1",
    ]


async def test_rotating_the_key_keeps_the_running_vault_working(relay, internet):
    before = (key := relay.home / "keys/vault/master.key").read_bytes()
    await relay.cli("vault", "rotate-key")
    await relay.shell(ADMIN, "curl -s https://api.example.org/after")
    assert key.read_bytes() != before and SECRET in internet.seen["api.example.org"][-1].headers["Authorization"]


async def test_the_home_network_opens_by_host_or_range_and_port(relay, service):
    port, user = service.url.rpartition(":")[2], await relay.full_access_user()

    async def reaches(host, who=user):
        before = len(service.seen)
        await relay.attempt(who, f"curl -s --noproxy '' http://{host}:{port}/", "Approve")
        return len(service.seen) > before

    assert not await reaches("nas.lan")
    await relay.exchange(user, "/why", f"relayctl network add nas.lan --port {port}")
    await relay.cli("network", "add", f"NAS.lan:{port}")
    assert "answers" in await relay.cli("network", "test", f"nas.lan:{port}")
    assert (
        await reaches("nas.lan") and not await reaches("127.0.0.1") and not await reaches("nas.lan", relay.new_user())
    )
    await relay.cli("network", "remove", "nas.lan")
    assert not await reaches("nas.lan"), "not even on a connection that was kept alive"
    await relay.cli("network", "add", "127.0.0.0/24", "--port", port)
    assert f"127.0.0.0/24 port {port}" in await relay.cli("network", "list")
    assert await reaches("127.0.0.1") and await reaches("nas.lan")
    assert not await reaches("rebound.example.org"), "a public name that points into the range"


async def test_oversized_endless_and_malformed_requests_are_refused_quickly(relay, internet):
    user, url = relay.new_user(), "https://evil.example.org/"
    assert "512 MiB at most" in await relay.shell(user, f"curl -s -H 'Content-Length: 9999999999' -d x {url}")
    endless = relay.attempt(user, f"curl -s -T - {url} < /dev/zero; echo ended")
    (output, cards), _ = await asyncio.gather(endless, relay.converse(relay.new_user()))
    assert "ended" in output and not cards and not internet.seen["evil.example.org"]
    for garbage in ("yes", "cat /dev/urandom", r"printf 'CONNECT a:1 HTTP/1.1\r\n\r\n\x16'; cat /dev/urandom"):
        assert (await relay.shell(user, f"({garbage}) 2>&- > /dev/tcp/127.0.0.1/8792; echo ended")).endswith("ended")
    assert "no WebSocket" in await relay.shell(user, f"curl -s -H 'Upgrade: websocket' {url}")


async def test_a_query_arrives_as_it_was_spelt_and_no_header_overrides_the_method(relay, internet):
    path = "/file?d=filename%2A%3DUTF-8%27%27a.bin&t=a%2Fb"
    await relay.shell(relay.new_user(), f"curl -s -H 'X-HTTP-Method-Override: DELETE' 'https://docs.example.org{path}'")
    [seen] = internet.seen["docs.example.org"]
    assert seen.path == path and "DELETE" not in str(seen.headers)
