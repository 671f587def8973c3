"""`relayctl send`."""

import asyncio
import sys
from pathlib import Path
from typing import Annotated

import typer

from relay.identity import Chat
from relay.manage.site import Site
from relay.outbox.letters import LARGEST_FILE, Letter, Letters
from relay.redaction.censor import Censor
from relay.redaction.redactor import Redactor
from relay.state.audit import HOST
from relay.state.switches import Switches
from sidecar import rpc
from sidecar.errors import RefusedError
from sidecar.home import Home

LONGEST_TEXT = 100_000


def send(
    text: Annotated[str, typer.Argument(help="Markdown. Without it or --file, standard input is read.")] = "",
    file: Annotated[Path | None, typer.Option(help="A file to send; - is standard input.", allow_dash=True)] = None,
    name: Annotated[str, typer.Option(help="The file's name in the chat.")] = "",
    to: Annotated[int | None, typer.Option(help="A chat's id. By default the /sethome chat, else the admin.")] = None,
) -> None:
    """Send text or a file to Telegram. It is stored, and goes as soon as the relay runs."""
    stored = Site.open()
    chat = Chat(to) if to else Chat(*Switches(stored.database).of().get("home", [stored.roster.admin() or 0]))
    if not chat.id:
        raise RefusedError("There is no admin and no home chat yet. Give --to ID.")
    content = _clean(_read(file, LARGEST_FILE)) if file else None
    text = text or ("" if file else _read(Path("-"), LONGEST_TEXT).decode("utf-8-sig", "replace"))
    with stored.database.transaction():
        if text.strip():
            Letters(stored.database).add(chat, Letter(text))
        if file:
            Letters(stored.database).add(chat, Letter(name or file.name), file=content)
        stored.audit.record("sent from the host", HOST, chat=chat.id)
    print(f"Queued for chat {chat.id}.")


def _read(path: Path, largest: int) -> bytes:
    try:
        with sys.stdin.buffer if path.name == "-" else path.open("rb") as source:
            content = source.read(largest + 1)
    except OSError as error:
        raise RefusedError(f"Cannot read {path} ({error.strerror}).") from error
    if not content.strip() or len(content) > largest:
        raise RefusedError(f"There must be something to send, and at most {largest:,} bytes of it.")
    return content


def _clean(content: bytes) -> bytes:
    vault = rpc.Client(Home.from_environment().socket("vault", "catalogue"))
    return asyncio.run(Censor(Redactor(), vault).file(content))
