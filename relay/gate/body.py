"""A request's body, held whole before anyone is asked, so that what is approved is what is sent."""

import hashlib
import tempfile
from collections.abc import AsyncIterable, AsyncIterator
from pathlib import Path

from sidecar.errors import RefusedError

LARGEST, IN_MEMORY, SHOWN = 512 << 20, 256 << 10, 8000


class Body:
    def __init__(self, folder: Path) -> None:
        self.size = 0
        self._hash = hashlib.sha256()
        self._file = tempfile.SpooledTemporaryFile(IN_MEMORY, dir=str(folder))  # noqa: SIM115

    @property
    def digest(self) -> str:
        return self._hash.hexdigest()

    async def take(self, chunks: AsyncIterable[bytes], announced: int) -> None:
        _refuse_past_limit(announced)
        async for chunk in chunks:
            self.size += len(chunk)
            _refuse_past_limit(self.size)
            self._hash.update(chunk)
            self._file.write(chunk)

    def preview(self) -> str:
        self._file.seek(0)
        text = self._file.read(SHOWN).decode(errors="backslashreplace")
        return text + (f"\n[and {self.size - SHOWN:,} more bytes]" if self.size > SHOWN else "")

    async def chunks(self) -> AsyncIterator[bytes]:
        self._file.seek(0)
        while chunk := self._file.read(IN_MEMORY):
            yield chunk

    def close(self) -> None:
        self._file.close()


def _refuse_past_limit(size: int) -> None:
    if size > LARGEST:
        raise RefusedError(f"A request's body may be {LARGEST >> 20} MiB at most. Send it in parts.")
