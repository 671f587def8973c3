"""The stored credentials and private endpoints, as of this moment."""

import os
from collections.abc import Callable
from dataclasses import asdict, fields, replace
from typing import Any

from yarl import URL

from sidecar.addresses import Endpoint
from sidecar.errors import RefusedError, SetupError
from sidecar.first_run import NEW_STORE
from sidecar.home import Home
from sidecar.hosts import host_of, parse_url
from sidecar.placeholders import ANNEX, placeholder
from sidecar.scope import ADMIN, Scope
from sidecar.scrubber import Scrubber
from sidecar.sealed import Entries, SealedStore
from sidecar.tiers import Tier

from . import presets
from .credential import MODEL_HOST, Credential, Kind, model_credential

ENDPOINTS = "/endpoints"  # no host has such a name
WALLET = "/wallet"


class Keeper:
    def __init__(self, store: SealedStore, model_key: Credential | None = None, model_url: str = "") -> None:
        self.store, self._model_key, self._model_url = store, model_key, model_url
        self._entries: Entries | None = None
        self._credentials: dict[str, Credential] = {}
        self._secrets: list[str] = []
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
        return cls(SealedStore(home, "vault", NEW_STORE), model_key, url)

    def credentials(self) -> dict[str, Credential]:
        if (entries := self.store.entries()) is not self._entries:
            self._credentials = {name: Credential(**entry) for name, entry in entries.items() if name[0] != "/"}
            held = [*self._credentials.values(), self._model_key]
            secrets = [secret for each in held if each for secret in each.secrets]
            if wallet := entries.get(WALLET):
                secrets += [wallet["key"], *(gap.join(wallet["words"]) for gap in (" ", "\n", ", ", ","))]
            # A request that is under way may still echo a token that has just been replaced.
            self._scrubber, self._secrets = Scrubber([*secrets, *self._secrets]), secrets
            self._entries = entries
        return self._credentials

    def scrubber(self) -> Scrubber:
        self.credentials()
        return self._scrubber

    def endpoints(self) -> list[Endpoint]:
        return [Endpoint(**each) for each in self.store.entries().get(ENDPOINTS, [])]

    def endpoints_for(self, tier: Tier | None) -> frozenset[Endpoint]:
        return frozenset(each for each in self.endpoints() if tier and tier.covers(Tier(each.tier)))

    def model_key(self) -> Credential:
        """A key that was added to the vault wins over the environment's."""
        if key := self.credentials().get(f"{MODEL_HOST} {ADMIN}", self._model_key):
            return replace(key, upstream=key.upstream or self._model_url)
        raise RefusedError(
            f"There is no model key. Put ANTHROPIC_API_KEY in .env, or run `relayctl vault add {MODEL_HOST}`."
        )

    def get(self, host: str, owner: str) -> Credential:
        if (host, owner) == (MODEL_HOST, ADMIN):
            return self.model_key()
        if credential := self.credentials().get(f"{host} {owner}"):
            return credential
        raise RefusedError(f"The vault has no credential of {owner} for {host}. See `relayctl vault list`.")

    def add(self, credential: Credential) -> None:
        with self.store.edit() as entries:
            entries[credential.name] = asdict(credential)

    def bound(self, annex: str, url: URL, secrets: dict[str, str]) -> Credential:
        """What an annex has for that host, with these secrets, by variable, added. It is not yet stored."""
        if not ANNEX.fullmatch(annex):
            raise RefusedError("Name an MCP server as mcp-NAME, or a plugin as plugin-NAME, in lower case.")
        host, plain = host_of(url), str(url.origin()) * (url.scheme == "http")
        grave = [path for each in presets.matching(host) if each["host"] == host for path in each.get("grave", [])]
        new = Credential(host=host, owner=annex, kind=Kind.PLACEHOLDER, secret="", upstream=plain, grave=grave)
        held = self.credentials().get(new.name, new)
        added = {placeholder(annex, variable): secret for variable, secret in secrets.items()}
        return replace(held, placeholders=held.placeholders | added)

    def renew(self, old: Credential, new: Credential) -> None:
        """Stores new tokens, unless the owner has replaced or removed the credential meanwhile."""
        with self.store.edit() as entries:
            if (entry := entries.get(old.name)) and (entry["secret"], entry["access_token"]) == (
                old.secret,
                old.access_token,
            ):
                entry.update(secret=new.secret, access_token=new.access_token, expires_at=new.expires_at)

    def remove(self, host: str, owner: str) -> bool:
        with self.store.edit() as entries:
            return entries.pop(f"{host} {owner}", None) is not None

    def forget(self, person: str) -> int:
        """All that a person owns, at any provider too, and their share in what others own."""
        with self.store.edit() as entries:
            theirs = [name for name in entries if " " in name and name.split(" ")[-1].split(":")[-1] == person]
            for name, entry in list(entries.items()):
                if name in theirs:
                    del entries[name]
                elif name[0] != "/":
                    entry["shared"] = [each for each in entry.get("shared", []) if each != person]
        return len(theirs)

    def change_endpoints(self, change: Callable[[list[Endpoint]], list[Endpoint]]) -> None:
        with self.store.edit() as entries:
            entries[ENDPOINTS] = [asdict(each) for each in change(self.endpoints())]

    def catalogue(self) -> dict[str, list[dict[str, Any]]]:
        """What the gate needs in order to decide. A scope holds no secret."""
        held = {each.name: each for each in (self._model_key, *self.credentials().values()) if each}
        scopes = [{part.name: getattr(each, part.name) for part in fields(Scope)} for each in held.values()]
        return {"scopes": scopes, "endpoints": [vars(each) for each in self.endpoints()]}

    def mask(self, text: str, unfinished: bool = False) -> str:
        return self.scrubber().redact(text, unfinished)
