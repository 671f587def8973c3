"""Runs `listener.py` once for each recording, so that Whisper costs no memory in between."""

import asyncio
import contextlib
import importlib.util
import json
import os
import sys

from sidecar.errors import RefusedError, UnreachableError
from sidecar.home import Home

from .formats import Format

SECONDS = 900
FOR_THE_DOWNLOAD = ("HF_HUB_", "HF_ENDPOINT", "SSL_CERT_")
# ONNX Runtime, which finds the silences, would otherwise report to Microsoft under a device id.
SILENCED = ("HF_HUB_DISABLE_PROGRESS_BARS", "HF_HUB_DISABLE_TELEMETRY", "ORT_DISABLE_TELEMETRY")


class Whisper:
    def __init__(self, model: str) -> None:
        self._model = model
        self._one_at_a_time = asyncio.Lock()  # each takes hundreds of megabytes, and all the cores it can

    async def transcribe(self, audio: bytes, kind: Format) -> str:
        if not importlib.util.find_spec("faster_whisper"):
            raise RefusedError(
                "RELAY_WHISPER_MODEL is set, but Whisper is not installed. "
                "The owner can install `relayctl[whisper]`, or unset it to use a service."
            )
        async with self._one_at_a_time:
            process = await self._start(kind)
            try:
                output, _ = await asyncio.wait_for(process.communicate(audio), SECONDS)
            except TimeoutError as error:
                raise UnreachableError(
                    f"Whisper took over {SECONDS // 60} minutes. Send a shorter recording, "
                    "or have the owner name a smaller model in RELAY_WHISPER_MODEL."
                ) from error
            finally:
                with contextlib.suppress(ProcessLookupError):
                    process.kill()
                await process.wait()
        if process.returncode:
            raise UnreachableError(
                f"Whisper stopped with code {process.returncode}. If memory ran out, "
                "the owner can name a smaller model in RELAY_WHISPER_MODEL."
            )
        if "refused" in (answer := json.loads(output)):
            raise RefusedError(answer["refused"])
        return str(answer["text"])

    async def _start(self, kind: Format) -> asyncio.subprocess.Process:
        folder, pipe = str(Home.from_environment().folder("relay", "whisper")), asyncio.subprocess.PIPE
        environment = {name: value for name, value in os.environ.items() if name.startswith(FOR_THE_DOWNLOAD)}
        environment |= {"HOME": folder} | dict.fromkeys(SILENCED, "1")
        command = (sys.executable, "-P", "-m", "relay.speech.listener", self._model, folder, kind.ending)
        return await asyncio.create_subprocess_exec(*command, stdin=pipe, stdout=pipe, env=environment)
