"""The one shape of container that the launcher will start."""

import asyncio
import contextlib
import json
import re
from collections.abc import AsyncIterator, Mapping
from dataclasses import dataclass
from typing import Any

import docker
from docker.errors import DockerException
from docker.types import LogConfig, Mount

from sidecar.errors import RefusedError, SetupError, UnreachableError
from sidecar.rpc import Streams

DOCKER_SOCKET = "/var/run/docker.sock"
LABEL = "relayctl.sandbox"
TIERS = ("READ_ONLY", "WRITE_LOCAL", "SOCIAL", "FULL_ACCESS")


@dataclass(frozen=True)
class Order:
    workspace: str
    tier: str
    image: str

    @classmethod
    def parse(cls, line: bytes) -> "Order":
        with contextlib.suppress(ValueError, TypeError, AttributeError, RecursionError):
            order = cls(**json.loads(line))
            if re.fullmatch(r"[a-z][a-z0-9-]{0,62}", order.workspace) and order.tier in TIERS and order.image.isalnum():
                return order
        raise RefusedError("The launcher takes a workspace name, a tier and an image name, and nothing else.")


class Containers:
    def __init__(self, instance: str, images: Mapping[str, str]) -> None:
        self._instance, self._images = instance, images
        try:
            self._docker = docker.DockerClient(base_url=f"unix://{DOCKER_SOCKET}", max_pool_size=32)
        except DockerException as error:
            raise SetupError(
                "The launcher cannot reach Docker. If its socket is not /var/run/docker.sock, "
                "set DOCKER_SOCKET in .env."
            ) from error

    def problems(self) -> list[str]:
        try:
            for image in self._images.values():
                self._docker.images.get(image)
        except (DockerException, OSError):
            return ["Docker is down or the sandbox image is gone. Run `docker compose up --build`."]
        return []

    def remove_leftovers(self) -> None:
        for found in self._docker.api.containers(all=True, filters={"label": f"{LABEL}={self._instance}"}):
            self._remove(found["Id"])

    @contextlib.asynccontextmanager
    async def run(self, order: Order) -> AsyncIterator[Streams]:
        options = self._options(order)
        async with contextlib.AsyncExitStack() as stack:
            try:
                container = await asyncio.to_thread(self._docker.containers.create, **options)
                stack.push_async_callback(asyncio.to_thread, self._remove, str(container.id))
                attached = await _attach(str(container.id))
                stack.callback(attached[1].close)
                await asyncio.to_thread(container.start)
            except (DockerException, OSError) as error:
                raise UnreachableError(f"Docker could not start a sandbox: {error}") from error
            yield attached

    def _options(self, order: Order) -> dict[str, Any]:
        if order.image not in self._images:
            raise RefusedError(f"The launcher has no image called {order.image}.")
        volume, labels = f"{self._instance}_workspace-{order.workspace}", {LABEL: self._instance}
        return {
            "image": self._images[order.image],
            "labels": labels,
            "hostname": "sandbox",
            "stdin_open": True,
            "user": "1000:1000",
            "network_mode": "none",
            "extra_hosts": {"relay": "127.0.0.1"},
            "read_only": True,
            "cap_drop": ["ALL"],
            "security_opt": ["no-new-privileges"],
            "mem_limit": "1g",
            "memswap_limit": "1g",
            "nano_cpus": 10**9,
            "pids_limit": 256,
            "log_config": LogConfig(type="none"),
            "tmpfs": {"/tmp": "rw,exec,size=256m,mode=1777"},
            "mounts": [Mount("/workspace", volume, read_only=order.tier == "READ_ONLY", labels=labels)],
        }

    def _remove(self, container: str) -> None:
        with contextlib.suppress(DockerException, OSError):  # it is gone already, or Docker is
            self._docker.api.remove_container(container, force=True)


async def _attach(container: str) -> Streams:
    """The SDK's own attach gives a blocking socket."""
    reader, writer = await asyncio.open_unix_connection(DOCKER_SOCKET, limit=1 << 18)
    writer.write(
        f"POST /containers/{container}/attach?stream=1&stdin=1&stdout=1 HTTP/1.1\r\n"
        "Host: docker\r\nConnection: Upgrade\r\nUpgrade: tcp\r\n\r\n".encode()
    )
    head = await reader.readuntil(b"\r\n\r\n")
    if not head.startswith(b"HTTP/1.1 101"):
        writer.close()
        raise ConnectionRefusedError(head.splitlines()[0].decode())
    return reader, writer
