"""PDF, through poppler."""

import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

from ..environment import SYSTEM_PATH
from .limits import (
    DAMAGED,
    ENCRYPTED,
    Heading,
    UnreadableError,
)


def pdf(path: Path) -> Iterator[str]:
    if not (program := shutil.which("pdftotext", path=SYSTEM_PATH)):
        raise UnreadableError("is a PDF, and pdftotext is not installed. The owner can install poppler-utils.")

    def start(*options: str, errors: int) -> subprocess.Popen[str]:
        command = [program, "-layout", "-enc", "UTF-8", *options, str(path.absolute()), "-"]
        return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors, encoding="utf-8", errors="replace")

    page, headed = 1, 0
    with start(errors=subprocess.DEVNULL) as process:
        assert process.stdout
        for line in process.stdout:
            page += line.count("\f")
            if (text := line.replace("\f", "").rstrip()) and page != headed:
                yield Heading(f"[Page {(headed := page)}]")
            if page == headed:
                yield text
    if process.returncode:  # asked again for the cause, since warnings beside the text could fill a pipe
        complaint = start("-l", "1", errors=subprocess.PIPE).communicate()[1]
        raise UnreadableError(ENCRYPTED if "Incorrect password" in complaint else DAMAGED)
