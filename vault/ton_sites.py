"""TON sites go to the owner's Tonutils proxy. Nothing else goes there, and their names never go to DNS."""

import asyncio
import os
from typing import Any

from yarl import URL

from sidecar.errors import RefusedError
from sidecar.hosts import parse_url

VARIABLE, ENDINGS = "RELAY_VAULT_TON_PROXY", (".ton", ".adnl", ".bag")
HOW = f"Run Tonutils-Proxy, set {VARIABLE} to its host and port, such as 127.0.0.1:8080, and restart."


def route(url: URL, anonymous: bool) -> tuple[URL, URL | None]:
    """What to ask for, and through which proxy."""
    if not (host := (url.raw_host or "").lower().rstrip(".")).endswith(ENDINGS):
        return url, None
    if not anonymous:
        raise RefusedError(f"No credential is sent to a TON site. Remove the one for {host}: `relayctl vault`.")
    # These sites have neither TLS nor ports, and the proxy would look a name with a port up in DNS.
    return URL(f"http://{host}{url.raw_path_qs}", encoded=True), _proxy()


async def status() -> dict[str, Any]:
    try:
        proxy = _proxy()
        (await asyncio.wait_for(asyncio.open_connection(proxy.host, proxy.port), 5))[1].close()
    except RefusedError as error:
        return {"set": bool(_named()), "answers": False, "detail": str(error)}
    except OSError:
        return {"set": True, "answers": False, "detail": f"Nothing answers at {_named()}. {HOW}"}
    return {"set": True, "answers": True, "detail": f"it takes connections at {_named()}"}


def _named() -> str:
    return os.environ.get(VARIABLE, "").strip().removeprefix("http://").rstrip("/")


def _proxy() -> URL:
    if not _named():
        raise RefusedError(f"A TON site opens only through a proxy, and none is set. {HOW}")
    try:
        return parse_url(f"http://{_named()}").origin()
    except RefusedError:
        raise RefusedError(f"{VARIABLE} is not a host and a port. {HOW}") from None
