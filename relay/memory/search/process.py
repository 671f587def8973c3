"""Runs `relay.memory.embedder` while there is work, so that the model and the vectors cost no memory in between."""

import asyncio
import contextlib
import json
import os
import sys
from pathlib import Path
from typing import Any

from relay.speech.whisper import FOR_THE_DOWNLOAD, SILENCED
from sidecar.errors import RefusedError, UnreachableError
from sidecar.home import Home

IDLE_SECONDS, SECONDS = 300, 900  # the first request may include a download
LONGEST_LINE = 2**22


class Process:
    def __init__(self, home: Home, database: Path, model: str) -> None:
        self.ready = False
        self._home, self._database, self._model = home, database, model
        self._process: asyncio.subprocess.Process | None = None
        self._idle: asyncio.TimerHandle | None = None
        self._one_at_a_time = asyncio.Lock()

    async def ask(self, **request: Any) -> Any:
        async with self._one_at_a_time:
            if self._idle:
                self._idle.cancel()
            try:
                async with asyncio.timeout(SECONDS):
                    answer = await self._exchange(request)
            except (OSError, ValueError) as error:
                await self.close()
                raise UnreachableError(
                    "The embedding process gave no answer. If memory ran out, the owner can name a smaller model "
                    "in RELAY_EMBEDDING_MODEL, or `off`."
                ) from error
            except asyncio.CancelledError:
                self._stop()  # or its answer would be taken for the next request's
                raise
            if "refused" in answer:
                await self.close()
                raise RefusedError(answer["refused"])
            self.ready, self._idle = True, asyncio.get_running_loop().call_later(IDLE_SECONDS, self._stop)
            return answer["result"]

    async def close(self) -> None:
        self._stop()
        if self._process:
            await self._process.wait()

    async def _exchange(self, request: dict[str, Any]) -> Any:
        if not (self._process and self.ready and self._process.returncode is None):
            await self.close()
            self._process = await self._start()
        assert self._process.stdin and self._process.stdout
        self._process.stdin.write(json.dumps(request).encode() + b"\n")
        return json.loads(await self._process.stdout.readline())

    def _stop(self) -> None:
        self.ready = False
        if self._idle:
            self._idle.cancel()
        if self._process and self._process.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                self._process.kill()

    async def _start(self) -> asyncio.subprocess.Process:
        folder, pipe = str(self._home.folder("relay", "embeddings")), asyncio.subprocess.PIPE
        environment = {name: value for name, value in os.environ.items() if name.startswith(FOR_THE_DOWNLOAD)}
        environment |= {"HOME": folder, "OPENBLAS_NUM_THREADS": "1"} | dict.fromkeys(SILENCED, "1")
        environment["PYTHONPATH"] = os.environ.get("PYTHONPATH", "")
        arguments = (str(self._database), os.path.expanduser(self._model), folder)  # noqa: PTH111  ("" must stay "")
        command = (sys.executable, "-P", "-m", "relay.memory.embedder", *arguments)
        return await asyncio.create_subprocess_exec(
            *command, stdin=pipe, stdout=pipe, env=environment, limit=LONGEST_LINE
        )
