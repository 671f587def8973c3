"""Asks `presidio.py` about a text in a process of its own, which ends when it has been idle for a minute."""

import asyncio
import contextlib
import json
import re
import sys
from urllib.parse import unquote_plus

COULD_BE_PERSONAL = re.compile(r"\w@\w|\d(?:[ ()./-]{0,2}\d){6}")
SECONDS = 20


class PersonalData:
    def __init__(self) -> None:
        self._process: asyncio.subprocess.Process | None = None
        self._one_at_a_time = asyncio.Lock()

    async def warning(self, text: str) -> str:
        """A line for a card, or nothing."""
        if not COULD_BE_PERSONAL.search(text := f"{text}\n{unquote_plus(text)}"):
            return ""
        async with self._one_at_a_time:
            answer = await self._ask(text) or await self._ask(text)  # it may have ended just as we asked
        if not answer:
            return "⚠️ It could not be checked for personal data."
        return f"⚠️ It holds personal data: {answer.decode().strip()}." if answer.strip() else ""

    async def _ask(self, text: str) -> bytes:
        process, self._process = self._process, None  # kept only if this exchange ends cleanly
        if not process or process.returncode is not None:
            pipe, command = asyncio.subprocess.PIPE, (sys.executable, "-P", "-m", "relay.redaction.presidio")
            process = await asyncio.create_subprocess_exec(*command, stdin=pipe, stdout=pipe, env={})
        assert process.stdin and process.stdout
        process.stdin.write(json.dumps(text).encode() + b"\n")
        try:
            answer = await asyncio.wait_for(process.stdout.readline(), SECONDS)
            self._process = process if answer else None
        except TimeoutError:
            answer = b""
        finally:
            if not self._process:
                with contextlib.suppress(ProcessLookupError):
                    process.kill()
        return answer
