"""How every service starts, logs and stops."""

import asyncio
import contextlib
import logging
import os
import signal
import sys
import threading
from collections.abc import Callable, Coroutine
from typing import Any

import uvloop

from .errors import EXIT_SETUP, SetupError
from .home import Home

STOP_SECONDS = 2


def run(name: str, main: Callable[[Home], Coroutine[Any, Any, None]]) -> None:
    async def until_signalled() -> None:
        task = asyncio.create_task(main(Home.from_environment()))
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, _stop, task)
        with contextlib.suppress(asyncio.CancelledError):
            await task

    os.umask(0o077)
    logging.basicConfig(format=f"%(asctime)s {name}: %(message)s", datefmt="%Y-%m-%d %H:%M:%S")
    logging.getLogger(name).setLevel(logging.INFO)
    try:
        uvloop.run(until_signalled())
    except* SetupError as errors:
        logging.getLogger(name).error("%s", errors.exceptions[0])
        sys.exit(EXIT_SETUP)


def _stop(task: asyncio.Task[None]) -> None:
    """Whatever has not ended in time is cut off. That loses nothing, since every service survives a power cut."""
    task.cancel()
    (timer := threading.Timer(STOP_SECONDS, os._exit, [0])).daemon = True
    timer.start()
