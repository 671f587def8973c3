"""A sandbox as a bubblewrap process: no network, no capabilities, and of the host only its programs."""

import asyncio
import contextlib
import os
import shutil
import socket
import subprocess
import sys
from collections.abc import AsyncIterator
from pathlib import Path

import agent_runner
from agent_runner.channel import LARGEST_FRAME
from agent_runner.environment import HOST_FOLDERS, RUNTIMES, SHELF, SHELF_PREFIX, WORKSPACE
from sidecar import host, rpc
from sidecar.errors import SetupError
from sidecar.home import Home
from sidecar.rpc import Streams
from sidecar.tiers import Tier

CONFINEMENT = (
    "--unshare-all --unshare-user --disable-userns --uid 1000 --gid 1000 --cap-drop ALL --die-with-parent "
    "--new-session --clearenv --as-pid-1 --hostname sandbox --proc /proc --dev /dev "
    f"--size {256 << 20} --tmpfs /tmp --size {64 << 20} --tmpfs /dev/shm --remount-ro /dev"
).split()
SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc/alternatives", "/etc/ld.so.cache")
OWN_ETC = Path(__file__).with_name("etc")
RUNNER, RESTART_SECONDS = "/run/relay", 1
SIDECARS_OWN = {
    "account": ("run/mtproto", "account"),
    "ton": ("run/wallet", "ton"),
}  # folders of the home, besides its sockets
HOW_TO_GET = "Install bubblewrap 0.8 or later (`apt install bubblewrap`) with user namespaces on, or use Compose."


class Bubblewrap:
    starts_at_once = True

    def __init__(self, home: Home) -> None:
        if not (program := shutil.which("bwrap")):
            raise SetupError(f"There is no sandbox to run in. {HOW_TO_GET}")
        self._home, self._python = home, Path(sys.executable).resolve()
        self.host: rpc.Client | rpc.Local = rpc.Local(host.operations(home))
        self._confined = [program, *CONFINEMENT, *self._mounts()]

    def check(self) -> None:
        result = subprocess.run([*self._confined, "/bin/true"], env={}, capture_output=True, text=True)
        if result.returncode:
            raise SetupError(f"bubblewrap cannot make a sandbox ({result.stderr.strip()}). {HOW_TO_GET}")

    @contextlib.asynccontextmanager
    async def start(self, workspace: str, tier: Tier, writable: frozenset[str]) -> AsyncIterator[Streams]:
        folder = self._home.folder("workspaces", workspace)
        bind = "--ro-bind" if tier == Tier.READ_ONLY else "--bind"
        command = [*self._confined, bind, str(folder), WORKSPACE]
        if not workspace.startswith(SHELF_PREFIX):
            command += ["--ro-bind", str(self._home.folder("workspaces", SHELF_PREFIX + workspace)), SHELF]
        if (runtimes := self._home.root / "runtimes").is_dir():
            command += ["--ro-bind", str(runtimes.resolve()), RUNTIMES]
        for each in host.read(self._home).folders_of(workspace) if tier == Tier.FULL_ACCESS else ():
            host.refuse_if_private(path := Path(each.path).resolve(), own_paths(self._home))
            bind = "--bind-try" if each.name in writable and not each.read_only else "--ro-bind-try"
            command += [bind, str(path), f"{HOST_FOLDERS}/{each.name}"]
        command += ["--remount-ro", "/", "--chdir", RUNNER, str(self._python), "-S", "-s", "-m", "agent_runner"]
        ours, theirs = socket.socketpair()
        with theirs:
            process = _spawn(command, theirs.fileno())
        try:
            reader, writer = await asyncio.open_unix_connection(sock=ours, limit=LARGEST_FRAME)
            with contextlib.closing(writer):
                yield reader, writer
        finally:
            process.kill()  # its child is the sandbox's process 1, which takes every other with it
            await asyncio.to_thread(process.wait)

    async def keep_sidecar(self, name: str) -> None:
        """A provider of ours. It sees our packages and its own sockets, and starts again if it ends."""
        root = Path(agent_runner.__file__).parents[1]
        packages = [Path(sys.prefix), Path(sys.base_prefix, "bin"), root / "providers", root / "sidecar"]
        command = [self._confined[0], *CONFINEMENT, *self._mounts(*packages)]
        for folder in (f"run/{name}", *SIDECARS_OWN.get(name, ())):
            command += ["--bind", str(self._home.folder(*folder.split("/"))), f"/data/{folder}"]
        command += [
            "--remount-ro",
            "/",
            "--setenv",
            "RELAY_HOME",
            "/data",
            "--chdir",
            str(root),
            sys.executable,
            "-m",
            f"providers.{name}",
        ]
        while True:
            with contextlib.suppress(OSError):  # out of memory or processes: `/providers` shows that it is down
                await _run(command)
            await asyncio.sleep(RESTART_SECONDS)

    def _mounts(self, *more: Path) -> list[str]:
        shown = [Path(each) for each in SYSTEM if os.path.lexists(each)]
        base = Path(sys.base_prefix).resolve()
        shown += [path for path in (self._python, base / "lib", *more) if not path.is_relative_to("/usr")]
        mounts = ["--ro-bind", str(Path(agent_runner.__file__).parent), f"{RUNNER}/agent_runner"]
        for path in shown:
            mounts += ["--symlink", str(path.readlink())] if path.is_symlink() else ["--ro-bind", str(path)]
            mounts.append(str(path))
        for file in OWN_ETC.iterdir():
            mounts += ["--ro-bind", str(file), f"/etc/{file.name}"]
        for private in private_paths(self._home):  # it might lie among the programs, such as under /usr/local
            if any(private.is_relative_to(path) for path in shown):
                mounts += ["--tmpfs", str(private)] if private.is_dir() else ["--ro-bind", os.devnull, str(private)]
        return mounts


def own_paths(home: Home) -> list[Path]:
    """What no host folder may overlap: our state and keys, and the code that we run."""
    code = (sys.prefix, sys.base_prefix, Path(agent_runner.__file__).parents[1])
    return [*private_paths(home), *(Path(each).resolve() for each in code)]


def private_paths(home: Home) -> list[Path]:
    named = [os.environ.get(f"RELAY_{service}_KEY_FILE") for service in ("VAULT", "TOTP")]
    paths = [home.folder(), Path(".env"), *(Path(each).expanduser() for each in named if each)]
    return [path.resolve() for path in paths if path.exists()]


async def _run(command: list[str]) -> None:
    """Until it ends, or this is cancelled."""
    loop, ended = asyncio.get_running_loop(), asyncio.Event()
    with contextlib.ExitStack() as stack:
        process = stack.enter_context(subprocess.Popen(command, stdin=subprocess.DEVNULL, env={}))  # noqa: ASYNC220
        stack.callback(process.kill)
        stack.callback(os.close, handle := os.pidfd_open(process.pid))
        loop.add_reader(handle, ended.set)
        stack.callback(loop.remove_reader, handle)
        await ended.wait()


def _spawn(command: list[str], link: int) -> subprocess.Popen[bytes]:
    """The event loop's own way would fork the whole relay first, which takes several times as long."""
    return subprocess.Popen(command, stdin=link, stdout=link, stderr=subprocess.DEVNULL, env={})
