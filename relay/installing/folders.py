"""A runtime's folder of packages: what it should hold, what it holds, and filling it."""

import fcntl
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path

from sidecar.errors import RefusedError, UnreachableError
from sidecar.files import move_file

PINS = Path(__file__).with_name("pins")
HERMES_DIGEST = PINS.with_name("hermes.sha256")  # of the names and hashes of the files in its wheel
PACKAGES = {"claude": "claude-agent-sdk", "codex": "openai-codex", "hermes": "hermes-agent"}
ONLY_AS_PINNED = ("--quiet", "--no-deps", "--require-hashes", "--only-binary", ":all:")


def pinned(name: str) -> dict[str, str]:
    return dict(re.findall(r"^([\w-]+)==(\S+)", (PINS / f"{name}.txt").read_text(), re.MULTILINE))


def versions(entries: Iterable[str]) -> dict[str, str]:
    """The packages among the names in a folder."""
    found = (re.fullmatch(r"(.+)-(.+)\.dist-info", each) for each in entries)
    return {re.sub(r"[_.]+", "-", each[1].lower()): each[2] for each in found if each}


def is_current(folder: Path) -> bool:
    """What was compiled for another Python would not load."""
    compiled = any(folder.glob(f"__pycache__/*.{sys.implementation.cache_tag}.pyc"))
    return compiled and versions(each.name for each in folder.iterdir()) == pinned(folder.name)


def install(folder: Path) -> None:
    """The folder appears whole or not at all, and an install that fails leaves the old one."""
    if sys.version_info >= (3, 14):
        raise RefusedError("The runtimes are pinned for Python 3.11 to 3.13. Run relayctl on one, or use Compose.")
    draft = folder.with_name(f".{folder.name}.new")
    with folder.with_name(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        shutil.rmtree(draft, ignore_errors=True)
        try:
            _fill(draft, PINS / f"{folder.name}.txt")
            os.sync()
            remove(folder)
            move_file(draft, folder)
        finally:
            shutil.rmtree(draft, ignore_errors=True)


def remove(folder: Path) -> bool:
    old = folder.with_name(f".{folder.name}.old")
    shutil.rmtree(old, ignore_errors=True)
    if there := folder.exists():
        move_file(folder, old)
        shutil.rmtree(old, ignore_errors=True)
    return there


def _fill(folder: Path, pins: Path) -> None:
    """Byte-compiled now, since the sandbox sees it read-only and would compile it at every start."""
    what = [*ONLY_AS_PINNED, "--target", str(folder), "--requirement", str(pins)]
    if uv := shutil.which("uv"):
        options = ["--compile-bytecode", "--link-mode", "copy", "--python", sys.executable]
        _run(uv, "pip", "install", *options, *what)
    else:
        with tempfile.TemporaryDirectory() as borrowed:  # our own environment may have no pip
            _run(sys.executable, "-m", "venv", borrowed)
            _run(f"{borrowed}/bin/python", "-m", "pip", "install", *what)


def _run(*command: str) -> None:
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace")
    if done.returncode:
        raise UnreachableError(f"Nothing was installed. Mend this, and try again:\n{done.stdout.strip()[-800:]}")
