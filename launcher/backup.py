"""The launcher's part of a scheduled backup. The relay names only the header, and gets what it cannot read."""

import asyncio
import contextlib
import json
import logging
import re

from sidecar import rpc
from sidecar.errors import PlainError, RefusedError
from sidecar.home import Home

from .containers import DOCKER_FRAME, STDOUT, Containers

log = logging.getLogger(__name__)


async def offer(home: Home, containers: Containers) -> None:
    one_at_a_time = asyncio.Lock()

    async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with contextlib.closing(writer), contextlib.suppress(ConnectionError, EOFError, ValueError):
            try:
                if not re.fullmatch(rb"relayctl backup [0-9a-f ]+\n", header := await reader.readline()):
                    raise RefusedError("The launcher takes a backup's header, and no more.")
                async with one_at_a_time, containers.pack(header.decode()) as (helper, _):
                    writer.write(b'""\n')
                    while True:
                        source, size = DOCKER_FRAME.unpack(await helper.readexactly(DOCKER_FRAME.size))
                        if source == STDOUT:
                            writer.write(await helper.readexactly(size))
                            await writer.drain()
                        else:
                            log.warning("%s", (await helper.readexactly(size)).decode(errors="replace").strip())
            except PlainError as error:
                writer.write(json.dumps(str(error)).encode() + b"\n")

    await rpc.listen(home.socket("launcher", "backup"), serve, limit=1024)
