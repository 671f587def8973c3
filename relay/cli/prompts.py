"""A secret comes from the terminal or from standard input, never from an argument, which `ps` would show."""

import getpass
import sys

from sidecar.errors import RefusedError

LONGEST_SECRET = 16_384


def read_secret(prompt: str) -> str:
    try:
        if sys.stdin.isatty():
            return getpass.getpass(f"{prompt}: ").strip()
        raw = sys.stdin.buffer.read(LONGEST_SECRET + 1)
        if len(raw) > LONGEST_SECRET:
            raise RefusedError(f"A secret may be {LONGEST_SECRET} bytes at most.")
        return raw.decode("utf-8-sig").strip()
    except UnicodeError as error:
        raise RefusedError("The secret is not UTF-8 text.") from error


def read_secrets(*prompts: str) -> list[str]:
    """On standard input, one to a line. Those left out are empty."""
    if sys.stdin.isatty():
        return [read_secret(prompt) for prompt in prompts]
    lines = [line.strip() for line in read_secret("").splitlines()]
    if len(lines) > len(prompts):
        raise RefusedError(f"Give {len(prompts)} lines at most: {'; '.join(prompts)}.")
    return lines + [""] * (len(prompts) - len(lines))
