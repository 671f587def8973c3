"""The shapes of container that the launcher will start: a sandbox, and the helper that packs a backup."""

import asyncio
import contextlib
import json
import re
import struct
from collections.abc import AsyncIterator, Callable, Mapping
from dataclasses import dataclass
from typing import Any

from docker.errors import DockerException
from docker.types import LogConfig, Mount

import docker
from agent_runner.environment import HOST_FOLDERS, MOST_MEMORY, MOST_TASKS, SHELF, SHELF_PREFIX, WORKSPACE
from sidecar import host
from sidecar.errors import RefusedError, SetupError, UnreachableError
from sidecar.files import replace_file
from sidecar.home import Home
from sidecar.rpc import Streams
from sidecar.tiers import Tier

DOCKER_SOCKET = "/var/run/docker.sock"
LABEL = "relayctl.sandbox"
DOCKER_FRAME, STDOUT = struct.Struct("!B3xI"), 1
USER, NO_LOGS = "1000:1000", LogConfig(type="none")


@dataclass(frozen=True)
class Order:
    workspace: str
    tier: str
    image: str
    writable: list[str]  # which of the workspace's listed folders

    @classmethod
    def parse(cls, line: bytes) -> "Order":
        with contextlib.suppress(ValueError, TypeError, AttributeError, RecursionError):
            order = cls(**json.loads(line))
            if (
                re.fullmatch(r"[a-z][a-z0-9-]{0,62}", order.workspace)
                and order.tier in Tier.__members__
                and order.image.isalnum()
                and isinstance(order.writable, list)
            ):
                return order
        raise RefusedError("The launcher takes a workspace name, a tier, an image name and folder names, and no more.")


class Containers:
    def __init__(self, home: Home, instance: str, images: Mapping[str, str]) -> None:
        self._home, self._instance, self._images = home, instance, images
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

    def workspaces(self) -> list[str]:
        prefix, names = f"{self._instance}_workspace-", (str(each.name) for each in self._docker.volumes.list())
        return sorted(name.removeprefix(prefix) for name in names if name.startswith(prefix))

    def remove_leftovers(self) -> None:
        for found in self._docker.api.containers(all=True, filters={"label": f"{LABEL}={self._instance}"}):
            self._remove(found["Id"])

    def run(self, order: Order) -> contextlib.AbstractAsyncContextManager[Streams]:
        return self._start(lambda: self._hand_over(order.workspace, self._options(order)), "stdin")

    def pack(self, header: str) -> contextlib.AbstractAsyncContextManager[Streams]:
        return self._start(lambda: self._packer(header), "stderr")

    @contextlib.asynccontextmanager
    async def _start(self, prepare: Callable[[], dict[str, Any]], besides_stdout: str) -> AsyncIterator[Streams]:
        async with contextlib.AsyncExitStack() as stack:
            try:
                options = await asyncio.to_thread(prepare)
                container = await asyncio.to_thread(self._docker.containers.create, **options)
                stack.push_async_callback(asyncio.to_thread, self._remove, str(container.id))
                attached = await _attach(str(container.id), besides_stdout)
                stack.callback(attached[1].close)
                await asyncio.to_thread(container.start)
            except (DockerException, OSError) as error:
                raise UnreachableError(f"Docker could not start a sandbox: {error}") from error
            yield attached

    def _options(self, order: Order) -> dict[str, Any]:
        if order.image not in self._images:
            raise RefusedError(f"The launcher has no image called {order.image}.")
        volumes, labels = f"{self._instance}_workspace-", {LABEL: self._instance}
        volume, shelf = volumes + order.workspace, volumes + SHELF_PREFIX + order.workspace
        folders = host.read(self._home).folders_of(order.workspace) if order.tier == Tier.FULL_ACCESS else []
        by_need = sorted(folders, key=lambda each: each.read_only)
        user = next((each.owner for each in by_need if not each.owner.startswith("0:")), USER)
        mounts = [Mount(WORKSPACE, volume, read_only=order.tier == Tier.READ_ONLY, no_copy=user != USER, labels=labels)]
        if not order.workspace.startswith(SHELF_PREFIX):
            mounts.append(Mount(SHELF, shelf, read_only=True, no_copy=True, labels=labels))
        for each in folders:
            read_only = each.read_only or each.name not in order.writable
            mounts.append(Mount(f"{HOST_FOLDERS}/{each.name}", each.path, "bind", read_only=read_only))
        return {
            "image": self._images[order.image],
            "labels": labels,
            "hostname": "sandbox",
            "stdin_open": True,
            "user": user,
            "network_mode": "none",
            "extra_hosts": {"relay": "127.0.0.1"},
            "read_only": True,
            "cap_drop": ["ALL"],
            "security_opt": ["no-new-privileges"],
            # A little above what the runner allows, since the runner can say why it ended a command.
            "mem_limit": MOST_MEMORY * 3 // 2,
            "memswap_limit": MOST_MEMORY * 3 // 2,
            "pids_limit": MOST_TASKS * 3 // 2,
            "nano_cpus": 10**9,
            "log_config": NO_LOGS,
            "tmpfs": {"/tmp": "rw,exec,size=256m,mode=1777"},
            "mounts": mounts,
        }

    def _packer(self, header: str) -> dict[str, Any]:
        """It reads these volumes where they would lie natively, whoever owns their files, and changes nothing."""
        places = {f"{self._instance}_{name}-data": name for name in ("launcher", "account", "ton")}
        places |= {f"{self._instance}_workspace-{name}": f"workspaces/{name}" for name in self.workspaces()}
        there = places.keys() & {str(volume.name) for volume in self._docker.volumes.list()}
        mounts = [Mount(f"/data/{places[name]}", name, read_only=True, no_copy=True) for name in there]
        return self._options(Order("backup", Tier.READ_ONLY, "default", [])) | {
            "image": f"{self._instance}-launcher",
            "command": ["python", "-m", "sidecar.backup.parts", header],
            "user": "0:0",
            "cap_add": ["DAC_READ_SEARCH"],
            "mounts": mounts,
        }

    def _hand_over(self, workspace: str, options: dict[str, Any]) -> dict[str, Any]:
        """A sandbox runs as the owner of its host folders, so its workspace must become that user's too."""
        record = self._home.folder("launcher") / f"{workspace}.owner"
        if options["user"] != (record.read_text() if record.exists() else USER):
            mounts = [options["mounts"][0] | {"ReadOnly": False}]
            as_root: dict[str, Any] = {
                "user": "0:0",
                "cap_add": ["CHOWN", "DAC_READ_SEARCH"],
                "mounts": mounts,
                "remove": True,
            }
            self._docker.containers.run(command=["chown", "-hR", options["user"], WORKSPACE], **options | as_root)
            replace_file(record, options["user"].encode())
        return options

    def _remove(self, container: str) -> None:
        with contextlib.suppress(DockerException, OSError):  # it is gone already, or Docker is
            self._docker.api.remove_container(container, force=True)


async def _attach(container: str, besides_stdout: str) -> Streams:
    """The SDK's own attach gives a blocking socket."""
    reader, writer = await asyncio.open_unix_connection(DOCKER_SOCKET, limit=1 << 18)
    writer.write(
        f"POST /containers/{container}/attach?stream=1&{besides_stdout}=1&stdout=1 HTTP/1.1\r\n"
        "Host: docker\r\nConnection: Upgrade\r\nUpgrade: tcp\r\n\r\n".encode()
    )
    head = await reader.readuntil(b"\r\n\r\n")
    if not head.startswith(b"HTTP/1.1 101"):
        writer.close()
        raise ConnectionRefusedError(head.splitlines()[0].decode())
    return reader, writer
