"""Fetches a `file_url` for the desk. With no tier and no owner, the vault dials only public hosts and adds nothing."""

import asyncio

import aiohttp

from relay.actions.web_fetch import MOST_HOPS
from relay.gate.route import PLAIN
from relay.providers import files
from relay.providers.client import TRANSFER_SECONDS, Client
from relay.providers.schema import Declared, Json
from sidecar import http
from sidecar.errors import RefusedError, UnreachableError
from sidecar.hosts import parse_url


async def staged(vault: aiohttp.ClientSession, client: Client, declared: Declared, params: Json) -> Json:
    handle, address, largest = files.wanted(declared, params)
    if handle and not handle.startswith("staged:"):
        raise RefusedError("`file` takes the handle of an upload (PUT /api/files), not a path. Or give `file_url`.")
    if not address:
        return params
    for _ in range(MOST_HOPS):
        headers = {**PLAIN, http.URL_HEADER: str(url := parse_url(address))}
        try:
            async with (
                asyncio.timeout(TRANSFER_SECONDS),
                vault.get("http://vault/", headers=headers, allow_redirects=False) as reply,
            ):
                if http.REFUSAL_HEADER in reply.headers:
                    cause = http.reason_in(await reply.text()).partition(", and is not listed")[0].rstrip(".")
                    raise RefusedError(f"{cause}. `file_url` must be a public address that answers.")
                if not (300 <= reply.status < 400 and (onward := http.redirects(url, reply.headers))):
                    return params | {"file": (await files.stage_reply(client, largest, url, reply))[0], "file_url": ""}
        except (aiohttp.ClientError, TimeoutError, UnreachableError) as error:
            raise RefusedError(f"{url.host} gave no whole file. Try again.") from error
        [address] = onward
    raise RefusedError(f"That address redirects more than {MOST_HOPS - 1} times.")
