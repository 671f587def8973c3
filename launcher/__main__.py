"""The launcher service.

Holds: the Docker socket, which is root on the host, systemd's bus, and the list of host folders.
On Kubernetes it holds instead a token that makes pods in one namespace, and it has the network of the relay's pod.
Hostile input: the relay's one line of request, and whatever a sandbox prints.
Never: has a network under Docker, or takes a container option from its caller.

One connection is one sandbox: `{"workspace", "tier", "image", "writable"}`, an answer of one line (empty if all
is well), and from then on the container's standard input and output. When it closes, the container dies.
"""

import asyncio
import contextlib
import json
import os
from collections import defaultdict
from typing import TYPE_CHECKING

from sidecar import health, host, rpc, service
from sidecar.errors import PlainError
from sidecar.home import Home

from . import backup
from .containers import DOCKER_FRAME, STDOUT, Containers, Order

if TYPE_CHECKING:
    from .pods import Pods


async def copy_all(source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
    while data := await source.read(1 << 18):
        sink.write(data)
        await sink.drain()


async def copy_frames(container: asyncio.StreamReader, relay: asyncio.StreamWriter) -> None:
    while True:
        source, size = DOCKER_FRAME.unpack(await container.readexactly(DOCKER_FRAME.size))
        data = await container.readexactly(size)
        if source == STDOUT:
            relay.write(data)
            await relay.drain()


async def splice(relay: rpc.Streams, container: rpc.Streams, framed: bool) -> None:
    copies = [
        asyncio.create_task(copy_all(relay[0], container[1])),
        asyncio.create_task((copy_frames if framed else copy_all)(container[0], relay[1])),
    ]
    try:
        await asyncio.wait(copies, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for copy in copies:
            copy.cancel()
        await asyncio.gather(*copies, return_exceptions=True)


async def engine(home: Home) -> "Containers | Pods":
    if host.on_kubernetes():
        from .pods import Pods

        await (pods := Pods()).remove_leftovers()
        return pods
    containers = Containers(home, os.environ["RELAY_INSTANCE"], {"default": os.environ["RELAY_SANDBOX_IMAGE"]})
    containers.remove_leftovers()
    return containers


async def main(home: Home) -> None:
    containers = await engine(home)
    in_use: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with contextlib.closing(writer), contextlib.suppress(ConnectionError):
            try:
                order = Order.parse(await reader.readline())
                # A workspace's last container is gone before its next one starts.
                async with in_use[order.workspace], containers.run(order) as attached:
                    writer.write(b'""\n')
                    await splice((reader, writer), attached, framed=isinstance(containers, Containers))
            except PlainError as error:
                writer.write(json.dumps(str(error)).encode() + b"\n")

    await asyncio.gather(
        rpc.listen(home.socket("launcher", "launch"), serve, limit=1 << 18),
        rpc.serve(home.socket("launcher", "host"), host.operations(home) | {"workspaces": containers.workspaces}),
        *([backup.offer(home, containers)] if isinstance(containers, Containers) else []),
        health.report(home, "launcher", containers.problems),
    )


service.run("launcher", main)
