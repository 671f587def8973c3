"""Single-use codes that let someone in: the claim, invites and links. Only their digests are stored."""

import hashlib
import math
import re
import secrets
import time
from dataclasses import dataclass
from typing import Literal

import sqlalchemy as sql

from relay.state.database import PER_BOT, Database, metadata
from sidecar.errors import RefusedError

Kind = Literal["claim", "invite", "link", "recover"]
ALPHABET = "ABCDEFGHJKMNPQRSTVWXYZ23456789"  # nothing that looks like something else
LENGTH, TRIES, LOCK_SECONDS = 12, 5, 900
MINUTES: dict[Kind, int] = {"claim": 30, "invite": 24 * 60, "link": 10, "recover": 30}
OF_THE_OWNER = ("claim", "recover")

codes = sql.Table(
    "codes",
    metadata,
    sql.Column("digest", sql.Text, primary_key=True),
    sql.Column("kind", sql.Text, nullable=False),
    sql.Column("grants", sql.Text, nullable=False),  # an invite's tier, or the person to link to
    sql.Column("expires_at", sql.Float, nullable=False),
    sql.Column("misses", sql.Integer, nullable=False),
    info=PER_BOT,
)
wrong_codes = sql.Table(
    "wrong_codes",
    metadata,
    sql.Column("sender", sql.BigInteger, nullable=False, index=True),
    sql.Column("at", sql.Float, nullable=False, index=True),
)


@dataclass(frozen=True)
class Code:
    kind: Kind
    grants: str = ""


def random_word(length: int) -> str:
    return "".join(secrets.choice(ALPHABET) for _ in range(length))


def bare(typed: str) -> str:
    """A code as people type it: any case, with or without its dashes."""
    return re.sub(r"[\W_]", "", typed).upper()


class Codes:
    def __init__(self, database: Database) -> None:
        self._database = database

    def issue(self, kind: Kind, grants: str = "") -> str:
        word, now = random_word(LENGTH), time.time()
        with self._database.transaction():
            self._database.run(codes.delete().where(codes.c.expires_at < now))
            if kind in OF_THE_OWNER:
                self.withdraw(Code(kind))
            expires_at = now + 60 * MINUTES[kind]
            self._database.add(codes, digest=_digest(word), kind=kind, grants=grants, expires_at=expires_at, misses=0)
        return "-".join(re.findall("....", word))

    def withdraw(self, code: Code) -> None:
        self._database.run(codes.delete().where(codes.c.kind == code.kind, codes.c.grants == code.grants))

    def redeem(self, typed: str) -> Code | None:
        usable = (codes.c.digest == _digest(bare(typed)), codes.c.expires_at > time.time(), codes.c.misses < TRIES)
        row = self._database.run(codes.delete().where(*usable).returning(codes)).first()
        return Code(row.kind, row.grants) if row else None

    def refuse_if_locked(self, sender: int) -> None:
        self._database.run(wrong_codes.delete().where(wrong_codes.c.at < time.time() - LOCK_SECONDS))
        times = self._database.run(sql.select(wrong_codes.c.at).where(wrong_codes.c.sender == sender)).scalars().all()
        if len(times) >= TRIES:
            minutes = math.ceil((min(times) + LOCK_SECONDS - time.time()) / 60)
            raise RefusedError(f"Too many wrong codes. Try again in {minutes} min, with a new code.")

    def count_miss(self, sender: int) -> None:
        """Anyone's miss counts against the claim code, so more accounts buy no more guesses at it."""
        self._database.add(wrong_codes, sender=sender, at=time.time())
        self._database.run(codes.update().where(codes.c.kind.in_(OF_THE_OWNER)).values(misses=codes.c.misses + 1))


def _digest(word: str) -> str:
    return hashlib.sha256(word.encode()).hexdigest()
