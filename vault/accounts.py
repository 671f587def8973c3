"""What the vault does for the Telegram accounts' sidecar: it stores their keys, and dials Telegram, and only that."""

import asyncio
import contextlib
import json
import os
from ipaddress import ip_address, ip_network
from typing import Any

from sidecar import rpc

from .keeper import Keeper

ENTRY, CONNECT_SECONDS, CHUNK = "/accounts", 10, 1 << 18
# https://core.telegram.org/resources/cidr.txt
RANGES = (
    "91.105.192.0/23",
    "91.108.4.0/22",
    "91.108.8.0/21",
    "91.108.16.0/21",
    "91.108.56.0/22",
    "149.154.160.0/20",
    "185.76.151.0/24",
)


def is_telegrams(address: str) -> bool:
    return any(ip_address(address) in ip_network(each) for each in RANGES)


class Accounts:
    def __init__(self, keeper: Keeper) -> None:
        self._store = keeper.store

    def load(self) -> dict[str, Any]:
        return dict(self._store.entries().get(ENTRY, {}))

    def save(self, alias: str, stored: dict[str, Any] | None) -> None:
        with self._store.edit() as entries:
            entries[ENTRY] = {name: each for name, each in (entries.get(ENTRY, {}) | {alias: stored}).items() if each}


async def tunnel(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    """The first line names an address. The answer is an empty line, or why not."""
    with contextlib.closing(writer), contextlib.suppress(ConnectionError):
        try:
            far = await _dial(*json.loads(await reader.readline()))
        except (OSError, ValueError, TypeError) as error:
            writer.write(f"The vault cannot reach Telegram ({error or 'no answer'}).\n".encode())
            return
        writer.write(b"\n")
        await asyncio.gather(_pump(reader, far[1]), _pump(far[0], writer))


async def _dial(address: str, port: int) -> rpc.Streams:
    if not is_telegrams(address):
        raise ValueError(f"{address} is not one of its addresses")
    if instead := os.environ.get("RELAY_VAULT_MTPROTO", "").strip():
        address, port = instead.rpartition(":")[0], int(instead.rpartition(":")[2])
    return await asyncio.wait_for(asyncio.open_connection(address, port), CONNECT_SECONDS)


async def _pump(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with contextlib.closing(writer), contextlib.suppress(OSError, RuntimeError):
        while chunk := await reader.read(CHUNK):
            writer.write(chunk)
            await writer.drain()
