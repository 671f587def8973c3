"""`.env` in the current folder, as Compose reads it too. A variable that is already set wins."""

import io
import os
from pathlib import Path

from dotenv.parser import parse_stream

from sidecar.errors import SetupError

OURS = ("RELAY_", "TELEGRAM_", "ANTHROPIC_")


def load(path: Path = Path(".env")) -> None:
    if not path.is_file():
        return
    try:
        lines = list(parse_stream(io.StringIO(path.read_text("utf-8-sig"))))
    except (OSError, UnicodeError) as error:
        cause = error.strerror if isinstance(error, OSError) else "it is not saved as UTF-8"
        raise SetupError(f"Cannot read {path.resolve()}: {cause}.") from error
    for line in lines:
        if line.error or "\0" in line.original.string:
            raise SetupError(f"Line {line.original.line} of {path.resolve()} is not NAME=value, in UTF-8.")
    for name, value in {line.key: line.value for line in lines}.items():
        if name and value and name.startswith(OURS) and not os.environ.get(name):
            os.environ[name] = value
