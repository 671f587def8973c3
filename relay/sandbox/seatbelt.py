"""A sandbox on macOS, as a process under Seatbelt. It has not been tried on a Mac, so `check` proves it there first.

Seatbelt has no namespaces. A proxy port would be open to every program on the host, so there is none, and a
command has no network at all. A process can outlive its sandbox, so none gets a host folder.
"""

import asyncio
import contextlib
import logging
import os
import re
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import AsyncIterator
from pathlib import Path

import agent_runner
from agent_runner.channel import LARGEST_FRAME
from agent_runner.environment import SHELF_PREFIX
from sidecar import host, rpc
from sidecar.errors import RefusedError, SetupError
from sidecar.home import Home
from sidecar.tiers import Tier

from .bubblewrap import Bubblewrap, private_paths

log = logging.getLogger(__name__)

PROGRAM, RUNNER, USE_COMPOSE = "/usr/bin/sandbox-exec", Path(agent_runner.__file__).parent, "Use Compose."
SYSTEM = (
    *("/bin", "/sbin", "/usr/bin", "/usr/sbin", "/usr/lib", "/usr/libexec", "/usr/share"),
    *("/System/Library", "/System/Cryptexes", "/System/Volumes/Preboot/Cryptexes"),
    *("/Library/Developer/CommandLineTools", "/private/var/select", "/private/var/db/timezone"),
    *("/opt/homebrew/Cellar", "/opt/homebrew/opt", "/usr/local/Cellar", "/usr/local/opt"),
)
RULES = """(version 1)
(deny default)
(deny process-info*)
(allow process-fork process-exec)
(allow signal process-info* (target same-sandbox))
(allow sysctl-read (sysctl-name-prefix "hw.") (sysctl-name-prefix "kern.os") (sysctl-name "kern.version")
  (sysctl-name "kern.hostname") (sysctl-name "kern.argmax") (sysctl-name "kern.usrstack64"))
(allow file-read-metadata)
(allow file-read* (literal "/") (literal "/dev/urandom") (literal "/dev/random") (literal "/dev/zero"))
(allow file-read* file-write-data (literal "/dev/null") (subpath "/dev/fd"))
"""
PROOF = """import os, socket, sys
for forbidden in (lambda: os.listdir(sys.argv[1]), lambda: os.kill(os.getppid(), 0),
                  lambda: socket.socket().connect(("127.0.0.1", int(sys.argv[2])))):
    try: forbidden()
    except PermissionError: continue
    sys.exit("it does not confine")
"""


def profile(private: list[Path], readable: list[Path], writable: list[Path]) -> str:
    """A later rule wins."""
    base = Path(sys.base_prefix).resolve()
    programs = [*map(Path, SYSTEM), base / "lib", base / "bin", base / "Resources", base / "Python", RUNNER]
    rules = [
        ("allow file-read* file-map-executable", "subpath", programs),
        ("allow file-read*", "literal", [RUNNER.parent]),  # Python lists it to find the runner
        ("deny file-read-data file-read-xattr", "subpath", private),
        ("allow file-read* file-map-executable", "subpath", [*readable, *writable]),
        ("allow file-write*", "subpath", writable),
        ("deny file-write-unlink file-write-flags", "literal", writable),  # or it could become a link to elsewhere
    ]
    return RULES + "".join(f"({rule} ({how} {_quoted(path)}))\n" for rule, how, paths in rules for path in paths)


class Seatbelt(Bubblewrap):
    def __init__(self, home: Home) -> None:
        if not re.fullmatch(r"[\w./-]+", str(home.root)):  # it stands for /workspace in commands
            raise SetupError("On macOS, RELAY_HOME may hold only letters, digits and . / - _")
        self._home, self._python = home, Path(sys.executable).resolve()
        self.host = rpc.Local(host.operations(home))

    def check(self) -> None:
        with socket.create_server(("127.0.0.1", 0)) as ours:
            command = [*self._command([], []), "-c", PROOF, str(self._home.folder()), str(ours.getsockname()[1])]
            try:
                result = subprocess.run(command, env={}, cwd="/", capture_output=True, text=True)
            except OSError as error:
                raise SetupError(
                    f"There is no sandbox to run in ({PROGRAM}: {error.strerror}). {USE_COMPOSE}"
                ) from error
        if result.returncode:
            raise SetupError(f"Seatbelt cannot make a sandbox ({result.stderr.strip()}). {USE_COMPOSE}")

    @contextlib.asynccontextmanager
    async def start(self, workspace: str, tier: Tier, writable: frozenset[str]) -> AsyncIterator[rpc.Streams]:
        if tier == Tier.FULL_ACCESS and host.read(self._home).folders_of(workspace):
            raise RefusedError("On macOS, host folders need Compose. Take them off with `relayctl folders remove`.")
        folder = self._home.folder("workspaces", workspace)
        shelf = self._home.folder("workspaces", SHELF_PREFIX + workspace.removeprefix(SHELF_PREFIX))
        with tempfile.TemporaryDirectory(
            dir=self._home.folder("run", "scratch"), ignore_cleanup_errors=True
        ) as scratch:
            command = self._command([folder, shelf], [Path(scratch), *[folder] * (tier != Tier.READ_ONLY)])
            places = {"SANDBOX_WORKSPACE": str(folder), "SANDBOX_SHELF": str(shelf), "SANDBOX_SCRATCH": scratch}
            ours, theirs = socket.socketpair()
            with theirs:
                link = {"stdin": theirs, "stdout": theirs, "stderr": subprocess.DEVNULL, "start_new_session": True}
                process = subprocess.Popen([*command, "-m", "agent_runner"], env=places, cwd=RUNNER.parent, **link)  # type: ignore[call-overload]  # noqa: ASYNC220
            try:
                reader, writer = await asyncio.open_unix_connection(sock=ours, limit=LARGEST_FRAME)
                with contextlib.closing(writer):
                    yield reader, writer
            finally:
                try:  # once its link is closed, the runner ends the others
                    await asyncio.to_thread(process.wait, 1)
                except subprocess.TimeoutExpired:
                    os.killpg(process.pid, signal.SIGKILL)
                    await asyncio.to_thread(process.wait)

    async def keep_sidecar(self, name: str) -> None:
        log.error("On macOS the %s provider needs Compose. `relayctl providers remove %s` takes it off.", name, name)

    def _command(self, readable: list[Path], writable: list[Path]) -> list[str]:
        return [PROGRAM, "-p", profile(private_paths(self._home), readable, writable), str(self._python), "-S", "-s"]


def _quoted(path: Path) -> str:
    return '"' + str(path).replace("\\", "\\\\").replace('"', '\\"') + '"'
