"""`send_file`. The sandbox reads the file, so no link in a workspace can lead the relay anywhere."""

import binascii
from pathlib import PurePosixPath
from typing import Any, Literal

from relay.identity import Turn
from relay.outbox.letters import LARGEST_FILE
from relay.outbox.outbox import Outbox
from relay.policy.decide import Effect
from relay.sandbox.pool import Sandboxes
from sidecar.errors import RefusedError
from sidecar.tiers import Tier

from .table import Action, Outcome, Parameters


class SendFile(Parameters):
    path: str
    show_as: Literal["document", "photo", "voice"] = "document"


async def exported(sandboxes: Sandboxes, turn: Turn, path: str) -> tuple[str, bytes]:
    """A file's name and content, not yet censored."""
    result = await sandboxes.call(turn, "export", {"path": path, "largest": LARGEST_FILE}, output=LARGEST_FILE * 3 // 2)
    if result.code != 0:
        raise RefusedError(result.text[:1000])
    try:
        content = binascii.a2b_base64(result.text.partition("\n")[0])
    except ValueError as error:
        raise RefusedError("The sandbox did not hand the file over whole.") from error
    if not content:
        raise RefusedError("The file is empty, and Telegram takes no empty file.")
    return PurePosixPath(path).name, content


def actions(sandboxes: Sandboxes, outbox: Outbox) -> list[Action[Any]]:
    async def send(turn: Turn, given: SendFile) -> Outcome:
        name, content = await exported(sandboxes, turn, given.path)
        changed = await outbox.send_file(turn.chat, name, content, given.show_as)
        return Outcome("Sent, with a secret in it cut out." if changed else "Sent.")

    return [Action("send_file", "Send the user a file.", SendFile, Effect.INSIDE, Tier.READ_ONLY, send, core=True)]
