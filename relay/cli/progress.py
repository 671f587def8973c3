"""Shows on a terminal that long work is going on. A pipe or a log gets none of it."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

CLEAR = "\r\x1b[K"


@contextmanager
def progress(label: str, total: float = 0) -> Iterator[Callable[[float], None]]:
    """`with progress("Backing up", size) as advance: advance(len(chunk))`. With no total it shows only the time.

    Print nothing inside it, since it owns the last line. It erases that line when it ends.
    """
    done, started, over = 0.0, time.monotonic(), threading.Event()

    def advance(amount: float) -> None:
        nonlocal done
        done += amount

    def draw() -> None:
        while not over.wait(0.25):
            share = f" {min(done / total, 1):.0%}" if total else ""
            print(
                f"{CLEAR}{label[:60]}...{share} {time.monotonic() - started:.0f} s", end="", file=sys.stderr, flush=True
            )
        print(CLEAR, end="", file=sys.stderr, flush=True)

    drawer = threading.Thread(target=draw if sys.stderr.isatty() else None, daemon=True)
    drawer.start()
    try:
        yield advance
    finally:
        over.set()
        drawer.join()
