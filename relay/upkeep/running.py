"""The copy that runs natively in a home: finding it, stopping it and starting it again."""

import contextlib
import fcntl
import os
import re
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from sidecar.errors import RefusedError
from sidecar.home import Home

RELAYCTL = [sys.executable, "-P", "-c", "from relay.cli.main import main; main()"]
STOP_SECONDS = 30


@contextlib.contextmanager
def alone(home: Home, lock: str = "running.lock", problem: str = "") -> Iterator[None]:
    """By default, keeps the relay from starting."""
    with (home.folder() / lock).open("a") as file:
        if os.geteuid() == 0:
            os.fchown(file.fileno(), home.root.stat().st_uid, -1)
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError as error:
            raise RefusedError(problem or f"relayctl is running in {home.root}. Stop it, or add --stop.") from error
        yield


def is_running(home: Home) -> bool:
    with contextlib.suppress(RefusedError), alone(home):
        return False
    return True


def supervisor(home: Home) -> Path | None:
    """Its folder in /proc, where there is one."""
    lock = str(home.root / "running.lock")
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            is_one = b"\0relay.supervisor\0" in (process / "cmdline").read_bytes()
            if is_one and any(os.path.realpath(each) == lock for each in (process / "fd").iterdir()):
                return process
    return None


def borrow_variables(home: Home) -> None:
    """The running copy may have been given keys and settings that this shell lacks."""
    if process := supervisor(home):
        for name, _, value in (
            each.partition("=") for each in os.fsdecode((process / "environ").read_bytes()).split("\0")
        ):
            if name.startswith(("RELAY_", "TELEGRAM_", "ANTHROPIC_")) and name != "RELAY_HOME":
                os.environ[name] = value


def unit(home: Home) -> list[str]:
    """What `systemctl` needs in order to name it, if systemd runs it."""
    groups = (process / "cgroup").read_text() if (process := supervisor(home)) else ""
    found = re.search(r"/(relayctl[^/\n]*\.service)$", groups, re.MULTILINE)
    return [*["--user"] * ("/user@" in groups), found[1]] if found else []


def stop(home: Home, unit: list[str]) -> None:
    if unit:
        run("systemctl", "stop", *unit)
    elif process := supervisor(home):
        os.kill(int(process.name), signal.SIGTERM)
    deadline = time.monotonic() + STOP_SECONDS
    while is_running(home):
        if time.monotonic() > deadline:
            raise RefusedError(f"relayctl is still running in {home.root}. Stop it yourself, and repeat this.")
        time.sleep(0.1)


def start(home: Home, unit: list[str]) -> subprocess.Popen[bytes] | None:
    if unit:
        run("systemctl", "start", *unit)
        return None
    with (home.folder("upkeep") / "relayctl.log").open("wb") as log:
        print(f"Starting relayctl in the background. Its log is {log.name}.")
        command = [*RELAYCTL, "run"]
        return subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True)


def run(*command: str | Path, given: str = "", name: str = "") -> str:
    try:
        result = subprocess.run(command, input=given, capture_output=True, text=True)
    except OSError as error:
        raise RefusedError(f"Cannot run {command[0]} ({error.strerror}). Install it.") from error
    if result.returncode:
        said = "\n".join((result.stderr or result.stdout).strip().splitlines()[-3:])
        raise RefusedError(f"{name or Path(command[0]).name} failed: {said}")
    return result.stdout.strip()
