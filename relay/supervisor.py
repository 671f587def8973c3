"""What `relayctl run` becomes: the parent of the three services, as Compose is elsewhere.

Each gets only its own variables, and starts again if it crashes. This process stays small: it imports
nothing but the standard library.
"""

import contextlib
import ctypes
import fcntl
import os
import signal
import subprocess
import sys
import time

from sidecar.errors import EXIT_SETUP
from sidecar.home import Home

SHARED = ("PATH", "HOME", "LANG", "LC_", "TZ", "TMPDIR", "PYTHON", "SSL_CERT_", "DBUS_SESSION_", "XDG_", "RELAY_HOME")
OWN = {
    "relay": ("RELAY_", "TELEGRAM_", "DOCKER_", "DBUS_SYSTEM_", "HF_HUB_", "HF_ENDPOINT"),
    "vault": ("RELAY_VAULT_", "ANTHROPIC_"),
    "totp": ("RELAY_TOTP_",),
}
NOT_THE_RELAYS = ("RELAY_VAULT_KEY", "RELAY_TOTP_KEY")
PR_SET_PDEATHSIG, STEADY_SECONDS, PAUSE_SECONDS, STOP_SECONDS = 1, 10, 2, 2.2


def environment_of(service: str) -> dict[str, str]:
    withheld = NOT_THE_RELAYS if service == "relay" else ()
    own = SHARED + OWN[service]
    return {name: value for name, value in os.environ.items() if name.startswith(own) and name not in withheld}


def start(service: str) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [sys.executable, "-P", "-m", service],
        env=environment_of(service),
        stdin=subprocess.DEVNULL,
        process_group=0,  # Ctrl-C reaches only us, and we stop them in order
        preexec_fn=lambda: sys.platform == "linux" and ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL),
    )


def supervise(running: dict[str, subprocess.Popen[bytes]]) -> int:
    last_crash = -float(STEADY_SECONDS)
    while True:
        ended, status = os.wait()
        for service, process in running.items():
            if process.pid == ended:
                process.returncode = os.waitstatus_to_exitcode(status)
            if process.poll() == EXIT_SETUP:
                return EXIT_SETUP
            if process.returncode is not None:
                print(f"The {service} service stopped ({process.returncode}). Starting it again.", file=sys.stderr)
                time.sleep(PAUSE_SECONDS if time.monotonic() - last_crash < STEADY_SECONDS else 0)
                running[service], last_crash = start(service), time.monotonic()


def stop(processes: list[subprocess.Popen[bytes]]) -> None:
    deadline = time.monotonic() + STOP_SECONDS
    for process in processes:
        process.terminate()
    for process in processes:
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(deadline - time.monotonic())
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)  # and its helpers, such as the one that seals the audit log
        process.wait()


def main() -> int:
    lock = os.open(Home.from_environment().folder() / "running.lock", os.O_CREAT | os.O_RDWR, 0o600)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        print("relayctl is already running in this RELAY_HOME. Stop that copy first.", file=sys.stderr)
        return EXIT_SETUP
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    running = {service: start(service) for service in OWN}
    try:
        return supervise(running)
    except KeyboardInterrupt:
        return 0
    finally:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.SIG_IGN)
        stop([running.pop("relay")])  # first, or its turns would fail for want of the vault, and not resume
        stop(list(running.values()))


if __name__ == "__main__":
    sys.exit(main())
