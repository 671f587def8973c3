"""A backup is a header and one part for each service. Whoever seals a part cannot open it, or make another's."""

from .. import rpc
from ..home import Home


async def offer(home: Home, service: str) -> None:
    """For scheduled backups. It hands out nothing that the caller can read."""

    def part(header: str) -> str:
        from .parts import as_text

        return as_text(home, service, header)

    await rpc.serve(home.socket(service, "backup"), {"part": part})
