"""Sandboxes as Kubernetes pods. None is handed over until it has shown that it has no network."""

import asyncio
import contextlib
import json
import logging
import os
import re
import socket
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any

from agent_runner.pod import POLICY_SECONDS, reachable
from sidecar.errors import PlainError, RefusedError, SetupError, UnreachableError
from sidecar.rpc import Streams

from .cluster import ABSENT, TAKEN, Cluster
from .containers import LABEL, Order
from .pod_shape import LINK, Shape, claims

log = logging.getLogger(__name__)

START_SECONDS, LOOK_SECONDS = 120, 0.25
NO_IMAGE = ("ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName")
HAS_NETWORK = (
    "Its pod has a network: it reached {}. Apply the NetworkPolicy in kubernetes/sandboxes.yaml, remove any other "
    "from that namespace, and use a network plugin that enforces it, such as Calico or Cilium."
)
UNPROVEN = "Its pod could not be shown to have no network, since {}. Try again; the launcher's log may say more."


class Pods:
    def __init__(self) -> None:
        self._cluster = Cluster(os.environ["RELAY_SANDBOX_NAMESPACE"])
        options = {name: os.environ.get(f"RELAY_SANDBOX_{name.upper()}") for name in Shape.__annotations__}
        self._shape = Shape(**{name: value for name, value in options.items() if value})

    def problems(self) -> list[str]:
        return []  # each start says what is wrong with the cluster, and starting the launcher again mends none of it

    async def workspaces(self) -> list[str]:
        return [
            each["metadata"]["name"] for each in (await self._cluster.call("GET", "persistentvolumeclaims"))["items"]
        ]

    async def remove_leftovers(self) -> None:
        try:
            await self._cluster.call("DELETE", "pods", labelSelector=LABEL)
        except PlainError as error:
            await self._cluster.session.close()
            raise SetupError(str(error)) from error

    @contextlib.asynccontextmanager
    async def run(self, order: Order) -> AsyncIterator[Streams]:
        if order.image != "default":
            raise RefusedError(f"The launcher has no image called {order.image}.")
        try:
            await self._start(order)
            server = await address_of(self._cluster.host, self._cluster.port)
            command = [*LINK, server, *name_servers(Path("/etc/resolv.conf").read_text())]
            async with self._cluster.execute(order.workspace, "link", command) as link:
                await refuse_a_network(link[0], server)
                yield link
        finally:
            try:
                await self._cluster.call("DELETE", f"pods/{order.workspace}", unless=ABSENT)
            except PlainError as error:
                log.warning("The pod %s is left until its next start. %s", order.workspace, error)

    async def _start(self, order: Order) -> None:
        call, path = self._cluster.call, f"pods/{order.workspace}"
        for claim in claims(order).values():
            if not await call("GET", f"persistentvolumeclaims/{claim}", unless=ABSENT):  # a full quota refuses a POST
                await call("POST", "persistentvolumeclaims", self._shape.claim(claim), unless=TAKEN)
        deadline, why = asyncio.get_running_loop().time() + START_SECONDS, "The last one has not ended."
        created = False
        while asyncio.get_running_loop().time() < deadline:
            # A pod has its workspace's name, so that there are never two, even across a restart.
            if not created and not await call("DELETE", path, unless=ABSENT):
                created = bool(await call("POST", "pods", self._shape.pod(order), unless=TAKEN))
            if created and not (why := awaited((await call("GET", path))["status"])):
                return
            await asyncio.sleep(LOOK_SECONDS)
        raise UnreachableError(
            f"Its pod was not running after {START_SECONDS} seconds. {why} "
            "`kubectl get events` in the sandboxes' namespace says more."
        )


def awaited(status: dict[str, Any]) -> str:
    """What a pod still waits for, if anything. Raises if waiting will not help."""
    states = [each["state"] for each in status.get("containerStatuses", [])]
    for state in states:
        if (waiting := state.get("waiting", {})).get("reason") in NO_IMAGE:
            raise UnreachableError(
                f"The node cannot get the sandbox's image: {waiting.get('message', waiting['reason'])}. "
                "Push it, and name it in RELAY_SANDBOX_IMAGE in kubernetes/kustomization.yaml."
            )
    if (ended := [each["terminated"] for each in states if "terminated" in each]) or status["phase"] == "Failed":
        said = (ended or [status])[0]
        raise UnreachableError(
            f"Its pod ended at once: {said.get('message') or said.get('reason')}. "
            "Check that RELAY_SANDBOX_IMAGE is of this release, and that the node has room."
        )
    if states and all("running" in each for each in states):
        return ""
    unmet = (each for each in status.get("conditions", []) if each["status"] == "False" and each.get("message"))
    return next((f"{each.get('reason')}: {each['message']}" for each in unmet), "No node has started it.")


async def address_of(host: str, port: int) -> str:
    """A name would not resolve in the pod, and the check would pass for that reason alone."""
    try:
        found = await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_STREAM)
    except OSError as error:
        raise UnreachableError(UNPROVEN.format(f"{host} does not resolve")) from error
    return f"{found[0][4][0]}:{port}"


def name_servers(resolv_conf: str) -> list[str]:
    return [f"{each}:53" for each in re.findall(r"^nameserver\s+(\S+)", resolv_conf, re.MULTILINE)]


async def refuse_a_network(link: asyncio.StreamReader, server: str) -> None:
    """The pod's silence counts only if the server that it failed to reach answers us."""
    try:
        reached = json.loads(await asyncio.wait_for(link.readline(), POLICY_SECONDS + 45))
    except (OSError, ValueError) as error:
        raise UnreachableError(UNPROVEN.format("the check gave no answer")) from error
    if reached:
        raise RefusedError(HAS_NETWORK.format(" and ".join(reached)))
    if not await asyncio.to_thread(reachable, [server]):
        raise UnreachableError(UNPROVEN.format(f"the launcher cannot reach {server} either"))
