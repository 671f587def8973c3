"""What stands in for namespaces under macOS's Seatbelt."""

import contextlib
import os
import re
import signal
import sys
from typing import Any

from .environment import SHELF, WORKSPACE

NO_NETWORK = "\n[On macOS a command has no network, and $TMPDIR stands for /tmp. Under Compose it has both.]"
USUAL = re.compile(r"(?<![\w./-])/(workspace|skills)(?![\w.-])")


def refuse_if_unconfined() -> None:
    """A signal to every process must reach only this sandbox's."""
    with contextlib.suppress(PermissionError):
        if os.getpid() != 1:
            os.kill(os.getppid(), 0)
            sys.exit("This is no sandbox.")


def translated(arguments: dict[str, Any]) -> dict[str, Any]:
    def real(text: str) -> str:
        return USUAL.sub(lambda found: WORKSPACE if found[1] == "workspace" else SHELF, text)

    return {
        name: real(value) if name in ("path", "command") and isinstance(value, str) else value
        for name, value in arguments.items()
    }


def end_all() -> None:
    with contextlib.suppress(OSError):
        os.kill(-1, signal.SIGKILL)
