"""A sandbox as a container, which the launcher starts. It lives as long as this connection."""

import contextlib
import json
from collections.abc import AsyncIterator

from sidecar import rpc
from sidecar.errors import UnreachableError
from sidecar.home import Home
from sidecar.tiers import Tier


class Docker:
    starts_at_once = False

    def __init__(self, home: Home) -> None:
        self._launcher = rpc.Client(home.socket("launcher", "launch"), patience=30)
        self.host: rpc.Client | rpc.Local = rpc.Client(home.socket("launcher", "host"), patience=30)

    @contextlib.asynccontextmanager
    async def start(self, workspace: str, tier: Tier, writable: frozenset[str]) -> AsyncIterator[rpc.Streams]:
        reader, writer = await self._launcher.connect(limit=1 << 18)
        with contextlib.closing(writer):
            order = {"workspace": workspace, "tier": tier, "image": "default", "writable": list(writable)}
            writer.write(json.dumps(order).encode() + b"\n")
            if problem := json.loads(await reader.readline() or b'"The launcher stopped."'):
                raise UnreachableError(problem)
            yield reader, writer
