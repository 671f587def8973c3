"""How long `relayctl` takes to answer: `python -m benchmarks.cli`. It fails if `--help` takes over 150 ms."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from relay.state.database import Database
from sidecar.home import Home
from tests.rig.world import RELAYCTL

RUNS, LIMIT_MS = 11, 150
COMMANDS = ("--help", "--version", "config get model", "vault list", "people list", "cron list", "usage")


def median_ms(command, scratch):
    """The first run compiles the byte code, as an install does."""
    env = os.environ | {"RELAY_HOME": scratch, "PYTHONPYCACHEPREFIX": f"{scratch}/code", "PYTHONDONTWRITEBYTECODE": ""}
    times = []
    for _ in range(RUNS + 1):
        started = time.perf_counter()
        subprocess.run(command, env=env, cwd=scratch, check=True, stdout=subprocess.DEVNULL)
        times.append(1000 * (time.perf_counter() - started))
    return statistics.median(times[1:])


with tempfile.TemporaryDirectory() as scratch:
    Database(Home(Path(scratch))).set_fact("bot", {"id": 1, "username": "bot"})
    print(f"python -c pass: {median_ms([sys.executable, '-c', 'pass'], scratch):.0f} ms")
    found = {words: median_ms([RELAYCTL, *words.split()], scratch) for words in COMMANDS}
print("\n".join(f"relayctl {words}: {ms:.0f} ms" for words, ms in found.items()))
sys.exit(found["--help"] > LIMIT_MS)
