"""What Telethon is given in place of a network and a key file."""

import asyncio
import json
from pathlib import Path
from typing import Any

from telethon.crypto import AuthKey
from telethon.network import ConnectionTcpFull
from telethon.sessions import SQLiteSession


def tunnel_through(socket: Path) -> type:
    class Tunnel(ConnectionTcpFull):  # type: ignore[misc]
        async def _connect(self, timeout: float | None = None, ssl: Any = None) -> None:
            async with asyncio.timeout(timeout):
                self._reader, self._writer = await asyncio.open_unix_connection(str(socket))
                self._writer.write(json.dumps([self._ip, self._port]).encode() + b"\n")
                if (answer := await self._reader.readline()) != b"\n":
                    self._writer.close()
                    raise ConnectionError(answer.decode().strip() or "The vault broke off.")
            self._codec = self.packet_codec(self)

    return Tunnel


class Session(SQLiteSession):  # type: ignore[misc]
    """Its file has the access hashes, and how far the updates have come. The key stays out of it."""

    def __init__(self, path: Path, stored: dict[str, Any]) -> None:
        super().__init__(str(path))
        self._execute("PRAGMA journal_mode=WAL")
        self._execute("PRAGMA synchronous=NORMAL")
        if stored.get("key"):
            self.set_dc(*stored["centre"])
            self.auth_key = AuthKey(bytes.fromhex(stored["key"]))

    def for_the_vault(self) -> dict[str, Any]:
        return {"centre": [self.dc_id, self.server_address, self.port], "key": self.auth_key.key.hex()}

    def _update_session_table(self) -> None:
        pass
