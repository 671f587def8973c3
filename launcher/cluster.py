"""The Kubernetes API server, as seen from a pod: one namespace, with the launcher's own token."""

import asyncio
import contextlib
import logging
import os
import socket
import ssl
from collections.abc import AsyncIterator, Iterator
from pathlib import Path
from typing import Any

import aiohttp
from yarl import URL

from sidecar.errors import SetupError, UnreachableError
from sidecar.rpc import Streams

log = logging.getLogger(__name__)

ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")
STDIN, STDOUT, STDERR = b"\0", b"\1", b"\2"  # a WebSocket message's first byte
FORBIDDEN, ABSENT, TAKEN = 403, 404, 409


class Cluster:
    def __init__(self, namespace: str) -> None:
        try:
            self.host, self.port = os.environ["KUBERNETES_SERVICE_HOST"], int(os.environ["KUBERNETES_SERVICE_PORT"])
            trust = ssl.create_default_context(cafile=ACCOUNT / "ca.crt")
        except (KeyError, OSError) as error:
            raise SetupError(
                "RELAY_SANDBOX=kubernetes needs the pod in kubernetes/. See docs/kubernetes.md."
            ) from error
        self._url = URL.build(scheme="https", host=self.host, port=self.port, path=f"/api/v1/namespaces/{namespace}")
        self.session = aiohttp.ClientSession(connector=aiohttp.TCPConnector(ssl=trust, limit=0))

    async def call(self, method: str, path: str, body: Any = None, unless: int = 0, **query: str) -> Any:
        """Returns None for the status `unless`."""
        with _worded():
            async with (
                asyncio.timeout(20),
                self.session.request(method, self._url / path, json=body, params=query, headers=_token()) as reply,
            ):
                answer = await reply.json()
        if reply.ok or reply.status == unless:
            return answer if reply.ok else None
        fix = " Compare the namespace with kubernetes/sandboxes.yaml." if reply.status in (FORBIDDEN, ABSENT) else ""
        raise UnreachableError(f"Kubernetes refused: {answer.get('message', reply.status)}.{fix}")

    @contextlib.asynccontextmanager
    async def execute(self, pod: str, container: str, command: list[str]) -> AsyncIterator[Streams]:
        """The command's standard input and output. What it says on standard error is logged."""
        url = (self._url / f"pods/{pod}/exec").with_query(container=container, command=command)
        with _worded():
            remote = await self.session.ws_connect(
                url.extend_query(stdin=1, stdout=1, stderr=1), protocols=["v4.channel.k8s.io"], headers=_token()
            )
        ours, (reader, writer) = [await asyncio.open_unix_connection(sock=each) for each in socket.socketpair()]

        async def send() -> None:
            while data := await reader.read(1 << 18):
                await remote.send_bytes(STDIN + data)

        async def receive() -> None:
            with contextlib.closing(writer):
                while (message := await remote.receive()).type == aiohttp.WSMsgType.BINARY:
                    if message.data[:1] == STDOUT:
                        writer.write(message.data[1:])
                        await writer.drain()
                    elif message.data[:1] == STDERR and message.data[1:].strip():
                        log.warning("The pod %s: %s", pod, message.data[1:].decode(errors="replace").strip())

        copies = [asyncio.create_task(send()), asyncio.create_task(receive())]
        try:
            yield ours
        finally:
            for copy in copies:
                copy.cancel()
            await asyncio.gather(*copies, return_exceptions=True)
            ours[1].close()
            await remote.close()


def _token() -> dict[str, str]:
    """Read each time, since the node replaces it."""
    return {"Authorization": f"Bearer {(ACCOUNT / 'token').read_text().strip()}"}


@contextlib.contextmanager
def _worded() -> Iterator[None]:
    try:
        yield
    except (aiohttp.ClientError, OSError) as error:
        raise UnreachableError(f"A call to the Kubernetes API server failed: {str(error) or 'no answer'}") from error
