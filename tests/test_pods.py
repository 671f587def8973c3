"""A pod's shape, its network check and the manifests. tests/long runs them on a real cluster."""

import asyncio
import contextlib
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import yaml

from agent_runner import pod
from launcher.containers import Order
from launcher.pod_shape import Shape
from launcher.pods import address_of, awaited, name_servers, refuse_a_network
from sidecar import host
from sidecar.errors import RefusedError, UnreachableError
from sidecar.home import Home

ROOT = Path(__file__).parents[1]


@pytest.fixture
def server():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield f"127.0.0.1:{listener.getsockname()[1]}"


@pytest.fixture
def silent():
    with socket.socket() as taken:
        taken.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{taken.getsockname()[1]}"


def says(line):
    (link := asyncio.StreamReader()).feed_data(line)
    link.feed_eof()
    return link


def spec(workspace, tier="WRITE_LOCAL", **options):
    return Shape("image", **options).pod(Order(workspace, tier, "default", []))["spec"]


def writable(spec):
    return {each["mountPath"]: not each.get("readOnly") for each in spec["containers"][0]["volumeMounts"]}


def test_a_tier_decides_what_a_pod_may_write():
    assert writable(spec("user-1")) == {"/tmp": True, "/workspace": True, "/skills": False}
    assert writable(spec("user-1", "READ_ONLY")) == {"/tmp": True, "/workspace": False, "/skills": False}
    assert writable(spec("shelf-user-1")) == {"/tmp": True, "/workspace": True}


def test_a_pod_gets_nothing_of_the_clusters_and_stays_beside_its_shelf():
    made = spec("user-1", runtime_class="gvisor")
    assert made["automountServiceAccountToken"] is made["enableServiceLinks"] is False
    assert made["runtimeClassName"] == "gvisor" and "volumeMounts" not in made["containers"][1]
    assert made["affinity"] == spec("shelf-user-1")["affinity"] != spec("user-2")["affinity"]


def test_the_probe_names_what_answers(server, silent):
    assert pod.reachable([silent, server]) == [server]
    assert pod.reachable([silent], patience=600) == []


def test_the_probe_waits_for_a_policy_that_comes_late():
    with ThreadPoolExecutor() as threads:
        with socket.create_server(("127.0.0.1", 0)) as listener:
            found = threads.submit(pod.reachable, [f"127.0.0.1:{listener.getsockname()[1]}"], 60)
            listener.accept()[0].close()
        assert found.result() == []


async def test_a_pod_passes_only_if_it_reached_nothing_while_the_server_was_up(server, silent):
    await refuse_a_network(link := says(b"[]\nframes"), server)
    assert await link.read() == b"frames"
    with pytest.raises(RefusedError, match=f"reached {server}. Apply the NetworkPolicy"):
        await refuse_a_network(says(f'["{server}"]\n'.encode()), server)
    with pytest.raises(UnreachableError, match=f"the launcher cannot reach {silent} either"):
        await refuse_a_network(says(b"[]\n"), silent)
    with pytest.raises(UnreachableError, match="gave no answer"):
        await refuse_a_network(says(b""), server)


async def test_the_probe_is_given_addresses_and_no_names():
    assert await address_of("localhost", 443) in ("127.0.0.1:443", "::1:443")
    assert name_servers("search a.b\n#nameserver c\nnameserver 10.0.0.2\nnameserver  ::1\n") == [
        "10.0.0.2:53",
        "::1:53",
    ]


def test_a_pod_that_does_not_start_says_why():
    full = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": "Insufficient memory."}
    assert awaited({"phase": "Pending", "conditions": [full]}) == "Unschedulable: Insufficient memory."
    for state, words in (({"waiting": {"reason": "ErrImagePull"}}, "cannot get"), ({"terminated": {}}, "ended")):
        with pytest.raises(UnreachableError, match=words):
            awaited({"phase": "Pending", "containerStatuses": [{"state": state}]})


async def test_on_kubernetes_there_is_no_host(tmp_path, monkeypatch):
    monkeypatch.setenv("RELAY_SANDBOX", "kubernetes")
    with pytest.raises(RefusedError, match="no host folders"), contextlib.ExitStack() as stack:
        stack.enter_context(host.edit(Home(tmp_path)))
    with pytest.raises(RefusedError, match="no restarts"):
        await host.operations(Home(tmp_path))["restart"]("web")


def test_no_container_mounts_more_of_the_state_than_under_compose():
    compose = yaml.safe_load((ROOT / "compose.yaml").read_text())["services"]
    documents = [each for path in ROOT.glob("kubernetes/**/*.yaml") for each in yaml.safe_load_all(path.read_text())]
    pods = [each["spec"]["template"]["spec"] for each in documents if each["kind"] == "Deployment"]
    containers = [each for one in pods for each in one["containers"]]
    assert len(containers) == 8
    for each in containers:
        name = each["name"]
        mounts = {f"{m['name']}:{m['mountPath']}{':ro' * m.get('readOnly', 0)}" for m in each["volumeMounts"]}
        own = {f"{name}-tmp:/tmp", f"{name}-run:/data/run"}
        own |= {"token:/var/run/secrets/kubernetes.io/serviceaccount:ro"} if name == "launcher" else set()
        assert mounts - own <= set(compose[name]["volumes"]), name
