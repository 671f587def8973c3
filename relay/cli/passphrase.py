"""A backup's passphrase: from a file, the environment, the terminal or standard input."""

import os
import sys
import unicodedata
from pathlib import Path
from typing import Annotated

import typer

from sidecar.errors import RefusedError

from .prompts import read_secret

VARIABLE, SHORTEST = "RELAYCTL_PASSPHRASE", 12  # not RELAY_: no service is given it
PassphraseFile = Annotated[
    Path | None, typer.Option(exists=True, dir_okay=False, help=f"Otherwise {VARIABLE}, or it is asked for.")
]


def read_passphrase(file: Path | None, new: bool = False) -> str:
    given = os.environ.pop(VARIABLE, "").strip()
    if file:
        given = file.read_text("utf-8-sig", "surrogateescape").strip()
    elif not given:
        given = read_secret("The backup's passphrase")
        if new and sys.stdin.isatty() and given != read_secret("Once more"):
            raise RefusedError("The two passphrases differ.")
    if new and len(given) < SHORTEST:
        raise RefusedError(f"A backup holds every secret, so its passphrase needs at least {SHORTEST} characters.")
    return unicodedata.normalize("NFC", given)
