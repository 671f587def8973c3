"""The bearer keys of REST and MCP. Only their hashes are stored, and each request reads them anew."""

import hashlib
import re
import secrets
from dataclasses import dataclass

from relay.policy.decide import Effect
from relay.state.database import Database
from sidecar.errors import CodedError, RefusedError

FACT = "account keys"


@dataclass(frozen=True)
class Key:
    name: str
    read_only: bool = False
    grave: bool = False

    def allows(self, effect: Effect) -> bool:
        return effect == Effect.READ or (not self.read_only and (self.grave or effect != Effect.GRAVE))

    def check(self, effect: Effect) -> None:
        if not self.allows(effect) and self.read_only:
            raise CodedError("read_only", "This key only reads. `relayctl account key add NAME` makes one that writes.")
        if not self.allows(effect):
            raise CodedError(
                "forbidden", "That is grave, and needs a key from `relayctl account key add NAME --grave`."
            )


class Keys:
    def __init__(self, database: Database) -> None:
        self._database = database

    def all(self) -> dict[str, Key]:
        return {digest: Key(**each) for digest, each in (self._database.fact(FACT) or {}).items()}

    def find(self, secret: str) -> Key | None:
        return self.all().get(_digest(secret))

    def add(self, key: Key) -> str:
        if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,39}", key.name):
            raise RefusedError("Name it in at most 40 letters, digits, - and _.")
        if key.read_only and key.grave:
            raise RefusedError("Give --read-only or --grave, not both.")
        with self._database.transaction():
            if key.name in [each.name for each in self.all().values()]:
                raise RefusedError(f"There is a key {key.name}. Remove it first, or choose another name.")
            self._store(self.all() | {_digest(secret := f"relayctl_{secrets.token_urlsafe(32)}"): key})
        return secret

    def remove(self, name: str) -> None:
        with self._database.transaction():
            if (kept := {digest: each for digest, each in self.all().items() if each.name != name}) == self.all():
                raise RefusedError(f"There is no key {name}. See `relayctl account key list`.")
            self._store(kept)

    def _store(self, keys: dict[str, Key]) -> None:
        self._database.set_fact(FACT, {digest: vars(each) for digest, each in keys.items()})


def _digest(secret: str) -> str:
    """A key is 256 random bits, so a slow hash would add nothing."""
    return hashlib.sha256(secret.encode()).hexdigest()
