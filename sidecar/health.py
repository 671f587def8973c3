"""Every service answers on a health socket. `python -m sidecar.health SERVICE` is Compose's check."""

import asyncio
import sys
from collections.abc import Callable

from . import rpc
from .errors import PlainError, UnreachableError
from .home import Home


async def report(home: Home, service: str, problems: Callable[[], list[str]] = list) -> None:
    await rpc.serve(home.socket(service, "health"), {"problems": problems})


async def problems_of(home: Home, service: str) -> list[str]:
    try:
        return list(await rpc.Client(home.socket(service, "health"), patience=0).call("problems"))
    except UnreachableError:
        return [f"The {service} service is not running. Start relayctl; if it stops, its log says why."]
    except PlainError as error:
        return [str(error)]


if __name__ == "__main__":
    sys.exit("\n".join(asyncio.run(problems_of(Home.from_environment(), sys.argv[1]))) or None)
