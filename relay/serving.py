"""An ASGI app on a port, inside the relay's own loop."""

import contextlib
import os
import socket
from collections.abc import Iterator
from typing import Any

import uvicorn
from starlette.types import ASGIApp

from sidecar.errors import SetupError

LOOPBACK = "127.0.0.1"


class Server(uvicorn.Server):
    @contextlib.contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # the relay has its own handlers


def listen(port: int, setting: str, address: str = LOOPBACK) -> socket.socket:
    try:
        listener = socket.create_server((address, port))
    except OSError as error:
        raise SetupError(f"Cannot listen on port {port} ({os.strerror(error.errno or 0)}). Set {setting}.") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


async def serve(app: ASGIApp, listener: socket.socket, **options: Any) -> None:
    """Until it is cancelled. Then the port is free, and connections end once their answers are sent."""
    options |= {"lifespan": "off", "ws": "none", "log_config": None, "access_log": False, "proxy_headers": False}
    server = Server(uvicorn.Config(app, server_header=False, **options))
    with contextlib.closing(listener):
        try:
            await server.serve([listener])
        finally:
            for each in getattr(server, "servers", ()):
                each.close()
            for connection in list(server.server_state.connections):
                connection.shutdown()
