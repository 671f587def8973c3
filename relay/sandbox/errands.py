"""Work on a whole workspace. It is done in a sandbox with no gate, since the relay never opens those files itself."""

import asyncio
import base64
import contextlib
from collections.abc import AsyncIterator, Callable

from agent_runner.channel import Stream
from relay.identity import Chat, Person, Turn
from sidecar.errors import UnreachableError
from sidecar.tiers import Tier

from .pool import Backend
from .sandbox import Sandbox, Terms

TERMS, NOBODY = Terms(seconds=600, output=1000, megabytes=10**6), Turn(0, Chat(0), Person(0, Tier.READ_ONLY), 0)


@contextlib.asynccontextmanager
async def opened(backend: Backend, workspace: str, tier: Tier) -> AsyncIterator[Sandbox]:
    async def hang_up(_: Stream) -> None: ...

    sandbox = Sandbox()
    living = asyncio.create_task(sandbox.live(backend.start(workspace, tier, frozenset()), hang_up))
    try:
        yield sandbox
    finally:
        sandbox.stop()
        await living


async def empty(backend: Backend, workspace: str) -> None:
    async with opened(backend, workspace, Tier.WRITE_LOCAL) as sandbox:
        command = "chmod -R u+rwX . 2>&-; find . -mindepth 1 -delete"
        if (result := await sandbox.call("bash", {"command": command}, NOBODY, TERMS)).code != 0:
            raise UnreachableError(f"The workspace {workspace} could not be emptied: {result.text}")


async def pack(backend: Backend, workspace: str, write: Callable[[bytes], object]) -> None:
    """As a gzipped tar."""
    async with opened(backend, workspace, Tier.READ_ONLY) as sandbox:
        program = await sandbox.attach(f"The export of {workspace}", ["agent_runner.export"], {}, TERMS)
        while data := (await program.read()).get("data"):
            write(base64.b64decode(data))
