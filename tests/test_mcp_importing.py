import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from relay.mcp.hiding import Hiding
from relay.mcp.importing import entries, server_from
from sidecar.errors import RefusedError
from sidecar.placeholders import placeholder

from .rig.world import RELAYCTL

KEY = "k3J9x0Qm2Zp7Lw5Vb8Nc1Rt4"
EDITED = """{
  // a comment, with "quotes"
  "servers": {"My Notes": {"type": "http", "url": "https://notes.example.org/mcp",},
              "off": {"command": "x", "disabled": true}},
}""".replace("\n", "\r\n")


def read(entry, bind=None, plain=()):
    found = entries(json.dumps({"mcpServers": {"x": entry}}).encode())["x"]
    server = server_from("x", found, hiding := Hiding("mcp-x", bind or {}, plain))
    return server, {(host.host, name): secret for host, held in hiding.found.items() for name, secret in held.items()}


def npx(*args, **env):
    return {"command": "npx", "args": ["-y", "some-server", *args], "env": env}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_is_read_as_editors_save_it(encoding):
    found = entries(EDITED.encode(encoding))
    assert {name: each.url for name, each in found.items()} == {"my-notes": "https://notes.example.org/mcp"}


@pytest.mark.parametrize(
    ("entry", "host", "name"),
    [
        (npx(GITHUB_PERSONAL_ACCESS_TOKEN=KEY, DEBUG=True), "api.github.com", "GITHUB_PERSONAL_ACCESS_TOKEN"),
        (npx(GITLAB_TOKEN=KEY, GITLAB_API_URL="https://git.example.org/api"), "git.example.org", "GITLAB_TOKEN"),
        ({"url": "https://a.org/mcp", "headers": {"GitHub-Token": KEY}}, "a.org", "GitHub-Token"),
        ({"command": f"GITHUB_TOKEN={KEY} npx some-server"}, "api.github.com", "GITHUB_TOKEN"),
        (npx("https://a.org", ODD=KEY), "a.org", "ODD"),
        (npx("--figma-api-key=" + KEY), "api.figma.com", "figma-api-key"),
        (npx("--url", "https://a.org", "--api-key", KEY), "a.org", "api-key"),
        (npx("https://a.org/sse", "--header", f"Authorization: Bearer {KEY}"), "a.org", "Authorization"),
        (npx(URL=f"https://me:{KEY}@a.org/x"), "a.org", "password"),
        (npx("https://a.org", HEADERS=json.dumps({"Authorization": f"Bearer {KEY}"})), "a.org", "HEADERS"),
        ({"url": f"https://a.org/mcp?profile=me&apiKey={KEY}"}, "a.org", "apiKey"),
        ({"serverUrl": "https://a.org/mcp", "headers": {"X-Api-Key": KEY, "X-Team": "blue"}}, "a.org", "X-Api-Key"),
    ],
)
def test_a_secret_moves_out_wherever_it_stands(entry, host, name):
    server, secrets = read(entry)
    assert secrets == {(host, name): KEY}
    assert KEY not in repr(server)
    assert placeholder("mcp-x", name) in repr(server)


@pytest.mark.parametrize(
    ("entry", "advice"),
    [
        (npx(MY_PASSWORD="hunter-two"), "--bind MY_PASSWORD=HOST"),
        (npx("https://a.org", "https://b.org", TOKEN=KEY), "--bind TOKEN=HOST"),
        (npx(GITHUB_TOKEN=KEY, TELEMETRY="https://a.org"), "--bind GITHUB_TOKEN=HOST"),
        (npx(f"postgresql://me:{KEY}@db/main"), "other than HTTP"),
        (npx(HOOK=f"https://a.org/hooks/{KEY}"), "--plain HOOK"),
        ({"command": "docker", "args": ["run"]}, "cannot run containers"),
        ({"command": "npx", "args": KEY}, "x.args"),
        ({}, "a command or a url"),
    ],
)
def test_what_cannot_be_kept_safe_is_refused_with_advice(entry, advice):
    with pytest.raises(RefusedError, match=advice) as refusal:
        read(entry)
    assert KEY not in str(refusal.value)


def test_the_owner_settles_what_is_not_evident():
    server, secrets = read(npx(TOKEN="${input:token}", BOARD=KEY, MAX_TOKENS=4000), {"TOKEN": "a.org"}, ["BOARD"])
    assert secrets == {("a.org", "TOKEN"): ""}
    assert server.variables == {"TOKEN": placeholder("mcp-x", "TOKEN"), "BOARD": KEY, "MAX_TOKENS": "4000"}


def test_a_secret_stays_hidden_where_it_is_repeated_or_stands_as_a_user_name():
    server, dummy = (
        read(npx("${PASSWORD}", PASSWORD="hunter-two"), {"PASSWORD": "a.org"})[0],
        placeholder("mcp-x", "PASSWORD"),
    )
    assert (server.address[-1], server.variables) == (dummy, {"PASSWORD": dummy})
    assert KEY not in repr(read({"url": f"https://{KEY}:x-oauth-basic@a.org/mcp"})[0])


def test_another_machines_way_to_an_installer_is_dropped():
    for entry in ({"command": "cmd", "args": ["/c", "npx", "a"]}, {"command": "C:\\node\\npx.cmd", "args": ["a"]}):
        assert read(entry)[0].address == ["npx", "a"]


def test_under_compose_each_half_runs_where_its_store_is(tmp_path):
    """`docker` here is a stand-in that gives each service a home of its own."""
    (docker := tmp_path / "docker").write_text(
        "#!/bin/bash\ncase $2 in version) ;; ps) echo up ;;\n"
        f'exec) RELAY_HOME={tmp_path}/$4 exec {RELAYCTL} "${{@:6}}" ;; esac\n'
    )
    docker.chmod(0o700)
    (tmp_path / "my servers.json").write_text(json.dumps({"mcpServers": {"hub": npx(GITHUB_TOKEN=KEY)}}))
    wrapper = shutil.copy(Path(__file__).parents[1] / "relayctl", tmp_path)
    env = os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    env["PYTHON_KEYRING_BACKEND"] = "keyring.backends.fail.Keyring"

    def run(*words):
        return subprocess.check_output([wrapper, *words], env=env, cwd=tmp_path, stdin=subprocess.DEVNULL, text=True)

    assert "Added hub" in run("mcp", "add", "my servers.json")
    assert "owner mcp-hub" in run("vault", "list")
    assert not list(tmp_path.glob("vault/relay")) + list(tmp_path.glob("relay/vault"))
    assert "Removed" in run("mcp", "remove", "hub")
    assert "empty" in run("vault", "list")
