"""The relay's own calls to a model: only inference routes, with the owner's key.

A request names a provider, never an address: that comes from the table or from the owner.
An outside runtime's call may name a subscription in its place, as `login:NAME`.
"""

from aiohttp import web
from multidict import CIMultiDict
from yarl import URL

from sidecar import http, providers
from sidecar.errors import PlainError, RefusedError
from sidecar.providers import ANTHROPIC, PROVIDERS
from sidecar.scope import ADMIN, LOGIN
from sidecar.tiers import Tier

from . import logins, presets
from .credential import Credential
from .keeper import Keeper
from .proxy import Proxy

ROUTES = {"POST": ("messages", "messages/count_tokens", "responses", "chat/completions"), "GET": ("models",)}


def key_for(keeper: Keeper, name: str) -> Credential:
    if name == ANTHROPIC:
        return keeper.model_key()
    key = keeper.credentials().get(f"{providers.find(name).host} {ADMIN}")
    if key and (name in PROVIDERS or _is_own_server(key)):
        return key
    if name in PROVIDERS:
        raise RefusedError(f"The vault has nothing for the provider {name}. Run `relayctl vault add {name}`.")
    raise RefusedError(
        f"{name} is not one of the providers {', '.join(PROVIDERS)}. "
        f"To make it one, run `relayctl vault add {name} --upstream BASE_URL`."
    )


def _is_own_server(key: Credential) -> bool:
    return bool(key.upstream) and key.owner == ADMIN and not presets.matching(key.host)


class ModelCalls:
    def __init__(self, keeper: Keeper, proxy: Proxy) -> None:
        self._keeper, self._proxy = keeper, proxy

    async def forward(self, request: web.BaseRequest) -> web.StreamResponse:
        try:
            name, _, route = request.path.removeprefix("/").partition("/")
            if route not in ROUTES.get(request.method, ()):
                raise RefusedError("Only the model's inference routes pass.")
            if name.startswith(f"{LOGIN}:"):
                key, url = logins.held(self._keeper, name.removeprefix(f"{LOGIN}:"), route), URL.build(path=f"/{route}")
                headers = CIMultiDict(request.headers)
                headers.update(logins.SUBSCRIPTIONS[key.host].headers)
                request = request.clone(headers=headers)
            else:
                key, url = key_for(self._keeper, name), URL.build(path=f"{providers.find(name).path}/{route}")
            return await self._proxy.relay(request, url, key, Tier.FULL_ACCESS, await request.content.read())
        except PlainError as error:
            return http.refusal(error)

    def problems(self) -> list[str]:
        """Which provider the relay wants is not known here, so any will do."""
        hosts = {each.host for each in PROVIDERS.values()}
        if not any(each.host in hosts or _is_own_server(each) for each in self._keeper.credentials().values()):
            self._keeper.model_key()
        return []
