"""How every service starts, logs and stops."""

import asyncio
import contextlib
import logging
import os
import signal
import sys
from collections.abc import Callable, Coroutine
from typing import Any

import uvloop

from .errors import EXIT_SETUP, SetupError
from .home import Home


def run(name: str, main: Callable[[Home], Coroutine[Any, Any, None]]) -> None:
    async def until_signalled() -> None:
        task = asyncio.create_task(main(Home.from_environment()))
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, task.cancel)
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
