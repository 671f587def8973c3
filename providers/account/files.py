"""Files on their way to or from Telegram. An action names one by its handle, `staged:DIGEST/NAME`."""

import contextlib
import hashlib
import re
import shutil
import tempfile
import time
from collections.abc import AsyncIterable
from pathlib import Path

from aiohttp import web

from sidecar.errors import CodedError

HANDLE = re.compile(r"staged:([0-9a-f]{32}/(?!\.\.?$)[^/\0]{1,200})")
LARGEST, KEEP_SECONDS = 2 << 30, 86_400  # a card may wait overnight


class Files:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def routes(self) -> list[web.RouteDef]:
        return [web.put("/v1/files", self._put), web.get("/v1/files", self._get)]

    def path(self, handle: str) -> Path:
        if not ((found := HANDLE.fullmatch(handle)) and (path := self._folder / found[1]).is_file()):
            raise CodedError("invalid_argument", "Give a `file` or a `file_url`. An uploaded file is kept for a day.")
        return path

    async def keep(self, name: str, chunks: AsyncIterable[bytes], largest: int = LARGEST) -> str:
        """The handle holds the content's digest, so a card that shows it approves these very bytes."""
        self.prune()
        digest = hashlib.sha256()
        name = re.sub(r"[/\\\0-\x1f]", "_", name).encode(errors="replace")[-200:].decode(errors="ignore")
        with tempfile.TemporaryDirectory(dir=self._folder) as scratch:
            with (draft := Path(scratch, "file")).open("wb") as file:
                async for chunk in chunks:
                    if file.tell() + len(chunk) > largest:
                        raise CodedError("invalid_argument", f"The file is over {largest} bytes.")
                    digest.update(chunk)
                    file.write(chunk)
            (folder := self._folder / digest.hexdigest()[:32]).mkdir(exist_ok=True)
            draft.replace(path := folder / (name if name.strip(".") else "file"))
        return f"staged:{path.relative_to(self._folder)}"

    def prune(self) -> None:
        for folder in self._folder.iterdir():
            with contextlib.suppress(OSError):
                if folder.stat().st_mtime < time.time() - KEEP_SECONDS:
                    shutil.rmtree(folder)

    async def _put(self, request: web.Request) -> web.Response:
        try:
            largest = min(int(request.query.get("largest", LARGEST)), LARGEST)
            return web.Response(text=await self.keep(request.query["name"], request.content.iter_any(), largest))
        except (CodedError, ConnectionError) as error:
            return web.Response(status=400, text=str(error))

    async def _get(self, request: web.Request) -> web.StreamResponse:
        try:
            return web.FileResponse(self.path(request.query["handle"]))
        except CodedError as error:
            return web.Response(status=400, text=str(error))
