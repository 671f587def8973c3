"""The relay's own calls to a model: only inference routes, with the owner's key."""

from aiohttp import web

from sidecar import http
from sidecar.errors import PlainError, RefusedError
from sidecar.tiers import Tier

from .keeper import Keeper
from .proxy import Proxy

ROUTES = ("/v1/messages", "/v1/messages/count_tokens")


class ModelCalls:
    def __init__(self, keeper: Keeper, proxy: Proxy) -> None:
        self._keeper, self._proxy = keeper, proxy

    async def forward(self, request: web.BaseRequest) -> web.StreamResponse:
        try:
            if request.method != "POST" or request.path not in ROUTES:
                raise RefusedError("Only the model's inference routes pass.")
            key, body = self._keeper.model_key(), await request.content.read()
            return await self._proxy.relay(request, request.rel_url, key, Tier.FULL_ACCESS, body)
        except PlainError as error:
            return http.refusal(error)

    def problems(self) -> list[str]:
        self._keeper.model_key()
        return []
