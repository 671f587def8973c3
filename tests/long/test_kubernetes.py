"""The manifests and the launcher against a real API server, kubelet and containerd. It needs root."""

import contextlib
import json
import os
import re
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from .kubernetes import SANDBOXES, run, started, until

pytestmark = pytest.mark.timeout(1200)
API, DNS, ALL = "10.96.0.1", "10.96.0.10", "0.0.0.0/0"
# Runs in the relay's container, with the relay's own classes.
CALL = """
import asyncio, sys
from relay.identity import Chat, Person, Turn
from relay.sandbox.docker import Docker
from relay.sandbox.sandbox import Sandbox, Terms
from sidecar.errors import PlainError
from sidecar.home import Home
from sidecar.tiers import Tier

async def main(workspace, tier):
    sandbox, link = Sandbox(), Docker(Home.from_environment()).start(workspace, Tier[tier], frozenset())
    living, turn = asyncio.create_task(sandbox.live(link, None)), Turn(0, Chat(0), Person(0, Tier[tier]), 0)
    try:
        print((await sandbox.call("bash", {"command": sys.stdin.read()}, turn, Terms(200, 10**7, 500))).text)
    except PlainError as error:
        print(error)
    sandbox.stop()
    await living

asyncio.run(main(*sys.argv[1:]))
"""


def ready(cluster, *names):
    return set(names) <= {each["name"] for each in cluster.stack().get("containerStatuses", []) if each["ready"]}


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    with started(tmp_path_factory.mktemp("cluster")) as cluster:
        cluster.add_volumes(9)  # seven for the stack, and one workspace with its shelf
        cluster.install()
        until(lambda: ready(cluster, "launcher", "totp"))
        yield cluster


@pytest.fixture
def cluster(installed):
    installed.deny(ALL)
    return installed


def shell(cluster, command, workspace="user-1", tier="WRITE_LOCAL"):
    return cluster.kubectl("exec", "-i", "deploy/relayctl", "--", "python", "-c", CALL, workspace, tier, given=command)


def phases(cluster):
    return cluster.kubectl("get", "pods", SANDBOXES, "--output=jsonpath={.items[*].status.phase}")


@contextlib.contextmanager
def busy(cluster, command="true"):
    """A sandbox in the middle of a command."""
    with ThreadPoolExecutor() as threads:
        outcome = threads.submit(shell, cluster, f"{command}; touch busy; until [ ! -e busy ]; do sleep 0.1; done")
        mark = until(lambda: next(cluster.folder.glob("volumes/*/busy"), None))
        try:
            yield outcome
        finally:
            mark.unlink()


def test_every_service_runs_and_only_the_launcher_has_a_token_which_opens_little(cluster):
    until(lambda: ready(cluster, "google", "social", "account", "ton"))
    for name in ("relay", "vault", "totp", "google", "social", "account", "ton", "launcher"):
        found = cluster.kubectl("exec", "deploy/relayctl", "-c", name, "--", "find", "/run", "-name", "token")
        assert bool(found) == (name == "launcher")

    def may(*words):
        return cluster.kubectl("auth", "can-i", *words, "--as=system:serviceaccount:relayctl:launcher", check=False)

    assert may("create", "pods", SANDBOXES) == "yes"
    assert may("create", "pods") == may("get", "secrets") == may("delete", "networkpolicies", SANDBOXES) == "no"


def test_a_workspace_is_kept_and_confined(cluster):
    said = shell(cluster, "echo kept >note; id -u; grep CapEff /proc/1/status; touch /etc/a /skills/a /root/ended")
    assert said.startswith("1000\nCapEff:\t0000000000000000")
    assert said.count("Read-only file system") == 2 and "Permission denied" in said
    said = shell(cluster, "cat note; touch note; ls /run/secrets; env | grep -c KUBERNETES", tier="READ_ONLY")
    assert re.fullmatch(r"kept\n.*Read-only file system\n.*No such file or directory\n0", said)
    until(lambda: not phases(cluster))


def test_a_shelf_is_filled_while_its_reader_runs_and_nothing_is_logged(cluster):
    with busy(cluster, "echo private-words; seq 500000") as outcome:
        assert shell(cluster, "echo skill >a && cat a", "shelf-user-1") == "skill"
    assert outcome.result().split() == ["private-words", *map(str, range(1, 500001))]
    assert shell(cluster, "cat /skills/a") == "skill"
    with busy(cluster):  # by now the runner has answered the relay's first frames, had it printed them
        logs = list(cluster.folder.glob("log/pods/relayctl-sandboxes_user-1_*/*/*.log"))
        assert logs and not any(each.read_bytes() for each in logs)


def test_a_pod_with_a_network_is_refused_before_it_runs_anything(cluster):
    cluster.deny()
    said = shell(cluster, "touch ran")
    assert f"has a network: it reached {API}:443. Apply the NetworkPolicy" in said
    assert not list(cluster.folder.glob("volumes/*/ran"))


def test_a_pod_that_reaches_only_the_name_server_is_refused(cluster):
    cluster.deny(API)
    listen = f"import socket, signal; s = socket.create_server(('{DNS}', 53), backlog=999); signal.pause()"
    with subprocess.Popen([*cluster.within, sys.executable, "-c", listen]) as server:
        try:
            assert f"it reached {DNS}:53." in shell(cluster, "true")
        finally:
            server.kill()


def test_a_policy_may_come_late_and_a_pod_that_loses_it_is_ended(cluster):
    until(lambda: not phases(cluster))
    cluster.deny()
    with ThreadPoolExecutor() as threads:
        outcome = threads.submit(shell, cluster, "echo ran")
        until(lambda: "agent_runner.pod 10.96" in run("ps", "-eo", "args"))
        cluster.deny(ALL)
        assert outcome.result() == "ran"
    with busy(cluster) as outcome:
        cluster.deny()
        assert "The sandbox stopped" in outcome.result()
    until(lambda: "It gained a network" in cluster.kubectl("logs", "deploy/relayctl", "-c", "launcher"))


def test_a_pod_ends_with_a_killed_launcher_and_the_next_one_removes_it(cluster):
    with busy(cluster) as outcome:
        node = run("pgrep", "--parent", cluster.pid)
        shims = run("pgrep", "--parent", node).replace("\n", ",")
        os.kill(int(run("pgrep", "--parent", shims, "--full", "python -m launcher")), signal.SIGKILL)
        assert "The sandbox stopped" in outcome.result()
    until(lambda: not phases(cluster))
    until(lambda: ready(cluster, "launcher"))
    assert shell(cluster, "echo again") == "again"


def test_relayctl_runs_there_and_refuses_what_needs_a_host(cluster):
    assert "no host folders and no restarts" in cluster.relayctl("restartable", "add", "unit", "web")
    assert "no host folders and no restarts" in cluster.relayctl("folders", "add", "/srv")
    cluster.add_volumes(2)
    assert "kubernetes, with" in cluster.relayctl("doctor")


def test_the_set_up_page_is_reached_by_port_forward(cluster):
    link = until(lambda: re.search(r"http://\S+:8790\S*", cluster.kubectl("logs", "deploy/relayctl")))[0]
    forward = [*cluster.within, "kubectl", "--namespace=relayctl", "port-forward", "deploy/relayctl", "8790"]
    with subprocess.Popen(forward, stdout=subprocess.PIPE) as forwarding:
        try:
            forwarding.stdout.readline()
            page = run(*cluster.within, "curl", "-sSL", "--fail-with-body", "--noproxy", "*", "--cookie", "", link)
        finally:
            forwarding.kill()
    assert "relayctl" in page and "<html" in page


def test_the_product_proves_itself_with_pods_as_its_sandboxes(cluster):
    cluster.add_volumes(8)
    assert cluster.kubectl("exec", "deploy/relayctl", "--", "relayctl", "verify")


def test_a_missing_image_is_named(cluster):
    cluster.deny()  # the new launcher has another address
    cluster.kubectl("set", "env", "deploy/relayctl", "-c", "launcher", "RELAY_SANDBOX_IMAGE=localhost/absent:1")
    until(
        lambda: (
            json.dumps(pods := json.loads(cluster.kubectl("get", "pods", "-o", "json"))).count("absent")
            == len(pods["items"])
            == 1
        )
    )
    until(lambda: ready(cluster, "launcher"))
    cluster.deny(ALL)
    assert re.search("cannot get the sandbox's image: .*absent.*RELAY_SANDBOX_IMAGE", shell(cluster, "true"))
