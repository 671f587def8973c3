"""A request's body, held whole before anyone is asked, so that what is approved is what is sent."""

import hashlib
import tempfile
from collections.abc import AsyncIterator
from pathlib import Path

IN_MEMORY, SHOWN = 256 << 10, 8000


class Body:
    def __init__(self, folder: Path | None = None) -> None:
        self.size = 0
        self._hash = hashlib.sha256()
        self._file = tempfile.SpooledTemporaryFile(IN_MEMORY, dir=str(folder) if folder else None)  # noqa: SIM115

    @property
    def digest(self) -> str:
        return self._hash.hexdigest()

    def add(self, chunk: bytes) -> None:
        self.size += len(chunk)
        self._hash.update(chunk)
        self._file.write(chunk)

    def start(self, size: int) -> bytes:
        self._file.seek(0)
        return self._file.read(size)

    def preview(self) -> str:
        """Its start, and how much is not shown. Less is shown of a binary one, and none of git's packs."""
        start = self.start(SHOWN)
        if b"\0" in start:
            start = start.partition(b"0000PACK")[0][: SHOWN // 8]
        text, rest = start.decode(errors="backslashreplace"), self.size - len(start)
        return text + f"\n[and {rest:,} more bytes, which are not shown]" * bool(rest)

    async def chunks(self) -> AsyncIterator[bytes]:
        self._file.seek(0)
        while chunk := self._file.read(IN_MEMORY):
            yield chunk

    def close(self) -> None:
        self._file.close()
