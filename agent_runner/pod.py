"""The two ends of a pod's link, and the proof that the pod has no network.

A node logs what a container prints, but not what a command started by `exec` prints. So the runner's container
prints nothing: it takes one connection from `link`, which the launcher starts in a second container. That one
shares the pod's network, and none of its processes or files.
"""

import contextlib
import json
import os
import socket
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

ADDRESS, CHUNK = "\0relayctl-link", 1 << 18
DIAL_SECONDS = 1.5  # long enough for a lost first packet to be sent again
POLICY_SECONDS, WATCH_SECONDS = 15, 10


def answers(target: str) -> bool:
    host, _, port = target.rpartition(":")
    with contextlib.suppress(OSError), socket.create_connection((host, int(port)), DIAL_SECONDS):
        return True
    return False


def reachable(targets: list[str], patience: float = 0) -> list[str]:
    """Those that still answer once a policy has had `patience` seconds to reach a new pod."""
    deadline = time.monotonic() + patience
    with ThreadPoolExecutor() as threads:
        while True:
            found = [each for each, answered in zip(targets, threads.map(answers, targets), strict=True) if answered]
            if not found or time.monotonic() >= deadline:
                return found
            time.sleep(0.2)


def runner() -> None:
    with socket.create_server(ADDRESS, family=socket.AF_UNIX) as listener:
        connection, _ = listener.accept()
    os.dup2(connection.fileno(), 0)
    for logged in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), logged)
    os.execv(sys.executable, [sys.executable, "-S", "-s", "-m", "agent_runner"])


def link(*targets: str) -> None:
    """Prints what it can reach as one line. If that is nothing, it joins its standard streams to the runner."""
    over, connection = threading.Event(), socket.socket(socket.AF_UNIX)

    def copy(read: Callable[[int], bytes], write: Callable[[bytes], object]) -> None:
        with contextlib.suppress(OSError):
            while data := read(CHUNK):
                write(data)
        over.set()

    def show(data: bytes) -> None:
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()

    found = reachable(list(targets), POLICY_SECONDS)
    while not found and connection.connect_ex(ADDRESS):
        time.sleep(0.05)
    print(json.dumps(found), flush=True)
    if found:
        os.read(0, 1)  # the launcher hangs up once it has read why
        return
    for ends in ((partial(os.read, 0), connection.sendall), (connection.recv, show)):
        threading.Thread(target=copy, args=ends, daemon=True).start()
    while not over.wait(WATCH_SECONDS):
        if found := reachable(list(targets)):
            connection.shutdown(socket.SHUT_RDWR)
            print(f"It gained a network, and reached {', '.join(found)}.", file=sys.stderr, flush=True)


if __name__ == "__main__":
    link(*sys.argv[1:]) if sys.argv[1:] else runner()
