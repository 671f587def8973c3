"""The bearer keys of the account's API and the management API. Only hashes are stored, and read for each request."""

import hashlib
import re
import secrets
from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

from relay.policy.decide import Effect
from relay.state.database import Database
from sidecar.errors import CodedError, RefusedError


class Named(Protocol):
    @property
    def name(self) -> str: ...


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


Kind = TypeVar("Kind", bound=Named)


class KeyRing(Generic[Kind]):
    def __init__(self, database: Database, command: str, kind: Callable[..., Kind]) -> None:
        """`relayctl COMMAND key` manages them."""
        self._database, self._command, self._kind = database, command, kind

    def all(self) -> dict[str, Kind]:
        stored = self._database.fact(f"{self._command} keys") or {}
        return {digest: self._kind(**each) for digest, each in stored.items()}

    def find(self, secret: str) -> Kind | None:
        return self.all().get(_digest(secret))

    def add(self, key: Kind) -> str:
        if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,39}", key.name):
            raise RefusedError("Name it in at most 40 letters, digits, - and _.")
        with self._database.transaction():
            if key.name in [each.name for each in self.all().values()]:
                raise RefusedError(f"There is a key {key.name}. Remove it first, or choose another name.")
            self._store(self.all() | {_digest(secret := f"relayctl_{secrets.token_urlsafe(32)}"): key})
        return secret

    def remove(self, name: str) -> None:
        with self._database.transaction():
            if (kept := {digest: each for digest, each in self.all().items() if each.name != name}) == self.all():
                raise RefusedError(f"There is no key {name}. See `relayctl {self._command} key list`.")
            self._store(kept)

    def _store(self, keys: dict[str, Kind]) -> None:
        self._database.set_fact(f"{self._command} keys", {digest: vars(each) for digest, each in keys.items()})


class Keys(KeyRing[Key]):
    def __init__(self, database: Database) -> None:
        super().__init__(database, "account", Key)

    def add(self, key: Key) -> str:
        if key.read_only and key.grave:
            raise RefusedError("Give --read-only or --grave, not both.")
        return super().add(key)


def _digest(secret: str) -> str:
    """A key is 256 random bits, so a slow hash would add nothing."""
    return hashlib.sha256(secret.encode()).hexdigest()
