"""The record of every verdict, approval and action. An entry commits with the thing that it records.

It waits in the database only until `chain.py` seals it.
"""

import asyncio
import sys
import time
from typing import Any

import sqlalchemy as sql

from relay.redaction.redactor import Redactor

from .database import Database, metadata

audit = sql.Table(
    "audit",
    metadata,
    sql.Column("id", sql.Integer, primary_key=True),
    sql.Column("at", sql.Float, nullable=False),
    sql.Column("event", sql.Text, nullable=False),
    sql.Column("person", sql.BigInteger, nullable=False),
    sql.Column("details", sql.JSON, nullable=False),
    sqlite_autoincrement=True,
)
SEAL_AFTER_SECONDS, SEAL_AFTER_ENTRIES = 600, 5000
HOST = 0  # in place of a person: the relay itself, or someone at the host's shell


class Audit:
    def __init__(self, database: Database, redactor: Redactor) -> None:
        self._database, self._redactor = database, redactor

    def record(self, event: str, person: int, /, **details: Any) -> None:
        redact = self._redactor.redact
        clean = {name: redact(value) if isinstance(value, str) else value for name, value in details.items()}
        self._database.add(audit, at=time.time(), event=event, person=person, details=clean)

    async def keep_sealing(self) -> None:
        """In a process of its own, since masking personal data takes much memory and time."""
        while True:
            waiting: Any = self._database.run(sql.select(sql.func.count(), sql.func.min(audit.c.at))).one()
            count, oldest = waiting
            if count > SEAL_AFTER_ENTRIES or (count and oldest < time.time() - SEAL_AFTER_SECONDS):
                await (await asyncio.create_subprocess_exec(sys.executable, "-P", "-m", "relay.state.chain")).wait()
            await asyncio.sleep(60)
