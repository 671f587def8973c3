"""The stored credentials, as of this moment."""

import os
from dataclasses import asdict, replace
from typing import Any

from sidecar.errors import RefusedError, SetupError
from sidecar.home import Home
from sidecar.hosts import parse_url
from sidecar.scrubber import Scrubber
from sidecar.sealed import Entries, SealedStore

from .credential import ADMIN, MODEL_HOST, Credential, model_credential


class Keeper:
    def __init__(self, store: SealedStore, model_key: Credential | None = None, model_url: str = "") -> None:
        self._store, self._model_key, self._model_url = store, model_key, model_url
        self._entries: Entries | None = None
        self._credentials: dict[str, Credential] = {}
        self._scrubber = Scrubber([])

    @classmethod
    def open(cls, home: Home) -> "Keeper":
        key, url = (os.environ.get(name, "").strip() for name in ("ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL"))
        try:
            if url:
                parse_url(url)
            model_key = model_credential(key) if key else None
        except RefusedError as error:
            raise SetupError(f"Check ANTHROPIC_API_KEY and ANTHROPIC_BASE_URL in .env. {error}") from error
        return cls(SealedStore(home, "vault"), model_key, url)

    def credentials(self) -> dict[str, Credential]:
        if (entries := self._store.entries()) is not self._entries:
            self._credentials = {name: Credential(**entry) for name, entry in entries.items()}
            held = [*self._credentials.values(), self._model_key]
            self._scrubber = Scrubber([secret for each in held if each for secret in each.secrets])
            self._entries = entries
        return self._credentials

    def scrubber(self) -> Scrubber:
        self.credentials()
        return self._scrubber

    def for_sandbox(self, host: str, owner: str) -> Credential:
        if host != MODEL_HOST and (credential := self.credentials().get(f"{host} {owner}")):
            return credential
        raise RefusedError(f"The vault has no credential for {host}. Add one: `relayctl vault add {host}`.")

    def model_key(self) -> Credential:
        """A key that was added to the vault wins over the environment's."""
        if key := self.credentials().get(f"{MODEL_HOST} {ADMIN}", self._model_key):
            return replace(key, upstream=key.upstream or self._model_url)
        raise RefusedError(
            f"There is no model key. Put ANTHROPIC_API_KEY in .env, or run `relayctl vault add {MODEL_HOST}`."
        )

    def get(self, host: str, owner: str) -> Credential:
        if credential := self.credentials().get(f"{host} {owner}"):
            return credential
        raise RefusedError(f"The vault has no credential of {owner} for {host}. See `relayctl vault list`.")

    def add(self, credential: Credential) -> None:
        with self._store.edit() as entries:
            entries[credential.name] = asdict(credential)

    def remove(self, host: str, owner: str) -> None:
        with self._store.edit() as entries:
            del entries[self.get(host, owner).name]

    def catalogue(self) -> list[dict[str, Any]]:
        """What a sandbox might be given. The model key is not among it."""
        return [
            {"host": each.host, "owner": each.owner, "shared": each.shared}
            for each in self.credentials().values()
            if each.host != MODEL_HOST
        ]

    def mask(self, text: str, unfinished: bool = False) -> str:
        return self.scrubber().redact(text, unfinished)

    def problems(self) -> list[str]:
        self.model_key()
        return []
