"""`.env` in the current folder, as Compose reads it too. A variable that is already set wins."""

import io
import os
import re
import time
from pathlib import Path

from sidecar.errors import SetupError

OURS = ("RELAY_", "TELEGRAM_", "ANTHROPIC_")
# What Compose reads in another way, as written after the `=`. The two must not start with different keys.
UNCLEAR = {
    r"[ \t]+#": "has only a comment after the =, which Compose takes for the value. Remove the comment",
    r"\s*[^\s'\"](?:(?! #).)*\t#": "has a tab before its comment, which Compose takes for more value. Use a space",
    r"\s*'[^']*\\\\": "has two backslashes in single quotes, which Compose does not join. Use double quotes",
}
EXPANDED = "has a $, which Compose would expand. Write the value out, in single quotes"


def load(path: Path = Path(".env")) -> None:
    for name, value in (_read(path) if path.is_file() else {}).items():
        try:
            if value and not os.environ.get(name):
                os.environ[name] = value
        except UnicodeError as error:
            raise SetupError(f"{name} in {path.resolve()} is not text of this locale. Set LC_ALL=C.UTF-8.") from error
    time.tzset()


def _read(path: Path) -> dict[str, str]:
    from dotenv.parser import parse_stream

    try:
        lines, found = list(parse_stream(io.StringIO(path.read_text("utf-8-sig")))), {}
    except (OSError, UnicodeError) as error:
        cause = error.strerror if isinstance(error, OSError) else "it is not saved as UTF-8"
        raise SetupError(f"Cannot read {path.resolve()}: {cause}.") from error
    for name, value, (text, number), broken in lines:
        number += text.count("\n") - text.lstrip().count("\n")  # the blank lines before it count as its own
        if broken or "\0" in text:
            raise SetupError(f"Line {number} of {path.resolve()} is not NAME=value, in UTF-8.")
        if name and value is not None and (name.upper().startswith(OURS) or name == "TZ"):
            if fault := _fault(name, value, text.partition("=")[2]):
                raise SetupError(f"Line {number} of {path.resolve()}: {name} {fault}.")
            found[name] = value
    return found


def _fault(name: str, value: str, typed: str) -> str:
    if name != name.upper():
        return f"would be ignored. Write it as {name.upper()}"
    if re.search(r"\$[A-Za-z_{$]", value) and not typed.lstrip().startswith("'"):
        return EXPANDED
    return next((fault for pattern, fault in UNCLEAR.items() if re.match(pattern, typed)), "")
