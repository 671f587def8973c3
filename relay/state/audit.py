"""The record of every verdict, approval and action. An entry commits with the thing that it records."""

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
HOST = 0  # in place of a person: the relay itself, or someone at the host's shell


class Audit:
    def __init__(self, database: Database, redactor: Redactor) -> None:
        self._database, self._redactor = database, redactor

    def record(self, event: str, person: int, /, **details: Any) -> None:
        redact = self._redactor.redact
        clean = {name: redact(value) if isinstance(value, str) else value for name, value in details.items()}
        self._database.add(audit, at=time.time(), event=event, person=person, details=clean)
