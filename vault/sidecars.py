"""What the vault does for provider sidecars: it signs their approval tokens, and is their one way out."""

from typing import Any

from aiohttp import web
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from yarl import URL

from sidecar import approvals, contract, http
from sidecar.errors import PlainError, RefusedError
from sidecar.hosts import host_of
from sidecar.sealed import SealedStore
from sidecar.tiers import Tier

from .keeper import Keeper
from .proxy import Proxy

KEY = "/approval-key"


class Sidecars:
    def __init__(self, keeper: Keeper, proxy: Proxy) -> None:
        self._keeper, self._proxy = keeper, proxy

    def approve(self, **call: Any) -> str:
        return approvals.sign(approval_key(self._keeper.store), contract.Call(**call))

    def public_key(self) -> str:
        return approvals.public_text(approval_key(self._keeper.store))

    async def forward(self, provider: str, request: web.BaseRequest) -> web.StreamResponse:
        """Each sidecar has a socket of its own, and that is how `provider` is known."""
        owner = contract.owner(provider, contract.SHARED.get(provider) or request.headers.get(http.OWNER_HEADER, ""))
        held = {each.host: each for each in self._keeper.credentials().values() if each.owner == owner}
        if http.URL_HEADER not in request.headers:
            accounts = {host: each.label for host, each in held.items()}
            return web.json_response({"key": self.public_key(), "accounts": accounts})
        try:
            url = URL(request.headers[http.URL_HEADER], encoded=True)
            if url.scheme != "https" or not (host := contract.HOSTS[provider].get(host_of(url))):
                raise RefusedError(f"The {provider} sidecar reaches only {', '.join(contract.HOSTS[provider])}.")
            if not (credential := held.get(host)) and provider not in contract.SHARED:
                raise RefusedError(f"No account at {host} is connected. /providers says how to connect one.")
            if credential and (reason := credential.excludes(request.method, url.raw_path)):
                raise RefusedError(reason)
            return await self._proxy.relay(request, url, credential, Tier.READ_ONLY, await request.content.read())
        except PlainError as error:
            return http.refusal(error)


def approval_key(store: SealedStore) -> Ed25519PrivateKey:
    return approvals.key_in(store, KEY)
