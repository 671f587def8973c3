"""A native upgrade. Its record is on the disk before each step, so one that is cut short can go on, or back.

The code changes under this process, so whatever depends on the version runs in a new one.
"""

import asyncio
import json
import subprocess
import sys
import time
from dataclasses import asdict, dataclass

from sidecar import health
from sidecar.errors import PlainError, RefusedError
from sidecar.files import replace_file
from sidecar.home import Home

from . import code, running
from .running import RELAYCTL, run

HEALTH_SECONDS, STEADY_LOOKS = 120, 10
BEGUN, BACKED_UP, DONE, GOING_BACK = "begun", "backed up", "done", "going back"


@dataclass
class Record:
    former: str
    target: str
    was_running: bool
    unit: list[str]
    step: str = BEGUN


class Upgrade:
    def __init__(self, home: Home) -> None:
        self.home, self.code = home, code.installed()
        self._path, self.backup = home.root / "upkeep/upgrade.json", home.root / "upkeep/before-upgrade.relaybackup"
        self.last = Record(**json.loads(self._path.read_bytes())) if self._path.exists() else None

    def plan(self, version: str, source: str) -> Record | None:
        if self.last and self.last.step == GOING_BACK:
            raise RefusedError("A rollback was cut short. Finish it with `relayctl rollback`.")
        if self.last and self.last.step != DONE:
            return self.last
        if not (target := self.code.find(version, source)):
            return None
        return Record(self.code.current(), target, running.is_running(self.home), running.unit(self.home))

    def forward(self, record: Record, passphrase: str) -> None:
        if record.step == BACKED_UP:  # going back must be possible
            run(*RELAYCTL, "restore", self.backup, "--check", given=passphrase, name="Opening the backup")
        self._reach(record, record.step)
        try:
            running.stop(self.home, record.unit)
            if record.step == BEGUN:
                print("Backing up.")
                run(*RELAYCTL, "backup", "--to", self.backup, "--overwrite", given=passphrase, name="The backup")
                self.code.keep()
                self._reach(record, BACKED_UP)
            print(f"Installing {record.target}.")
            self.code.install(record.target)
            print("Migrating.")
            run(sys.executable, "-P", "-m", "relay.upkeep.check", name="The new version")
            self._start(record)
        except PlainError as error:
            print(f"{error}\nGoing back to {record.former}.")
            self.back(record, passphrase)
            raise RefusedError("The upgrade failed. The code and the data are as they were before it.") from error
        self._reach(record, DONE)

    def back(self, record: Record, passphrase: str) -> None:
        if record.step != BEGUN:
            self._reach(record, GOING_BACK)
            running.stop(self.home, record.unit)
            self.code.go_back(record.former)
            print(run(*RELAYCTL, "restore", self.backup, "--replace", given=passphrase, name="The restore"))
        self._path.unlink()
        self._start(record)

    def _reach(self, record: Record, step: str) -> None:
        record.step = step
        self.home.folder("upkeep")
        replace_file(self._path, json.dumps(asdict(record)).encode())

    def _start(self, record: Record) -> None:
        if record.was_running and not running.is_running(self.home):
            asyncio.run(self._await_health(running.start(self.home, record.unit)))

    async def _await_health(self, process: subprocess.Popen[bytes] | None) -> None:
        """It must stay well for a while: a service answers before it has finished starting."""
        deadline, well = time.monotonic() + HEALTH_SECONDS, 0
        while well < STEADY_LOOKS:
            await asyncio.sleep(0.5)
            found = [each for name in ("relay", "vault", "totp") for each in await health.problems_of(self.home, name)]
            well = 0 if found else well + 1
            if found and (time.monotonic() > deadline or (process and process.poll() is not None)):
                raise RefusedError(f"It did not turn healthy. {found[0]}")
