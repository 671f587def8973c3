"""Both redactions together: the vault masks the secrets that it holds, and the redactor those that it can tell."""

import asyncio
from dataclasses import dataclass

from sidecar import rpc
from sidecar.errors import RefusedError

from .redactor import Redactor

LONG = 50_000  # characters that would hold up other chats while they are searched


@dataclass(frozen=True)
class Censor:
    redactor: Redactor
    vault: rpc.Client

    async def text(self, text: str, own: bool = False, unfinished: bool = False) -> str:
        """The relay's `own` words skip the vault, so that they can say that it is down."""
        if not own:
            text = await self.vault.call("mask", text=text, unfinished=unfinished)
        if len(text) > LONG:
            return await asyncio.to_thread(self.redactor.redact, text, unfinished)
        return self.redactor.redact(text, unfinished)

    async def file(self, content: bytes) -> bytes:
        """Cutting would break a file that is not UTF-8 text, so one that holds a secret is refused."""
        text = content.decode(errors="ignore")
        if text.encode() == content and "\0" not in text:
            return (await self.text(text)).encode()
        if await self.text(text := text.replace("\0", "")) != text:
            raise RefusedError("That file holds a secret, and is not plain text that it could be cut from.")
        return content
