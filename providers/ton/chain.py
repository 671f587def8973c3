"""What an action works with: the wallet as the vault describes it, and the chain's APIs through the vault."""

import asyncio
import json
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Any

from ton_core import Address, NetworkGlobalID
from tonutils.clients import ToncenterClient
from yarl import URL

from providers.context import Context
from sidecar.errors import CodedError, RefusedError, UnreachableError
from sidecar.home import Home

PAUSES = (1.1, 1.1, 2.2, 4.4)  # without a key, toncenter and tonapi each take one request a second


@dataclass
class Chain:
    home: Home
    context: Context
    wallet: dict[str, Any]  # address, testnet, and the owner's assets

    @cached_property
    def address(self) -> Address:
        return Address(self.wallet["address"])

    @property
    def testnet(self) -> bool:
        return bool(self.wallet["testnet"])

    @cached_property
    def client(self) -> ToncenterClient:
        """For tonutils' contracts and get-methods."""

        async def send(method: str, path: str, *, params: Any = None, json_data: Any = None) -> Any:
            return await self.ask(method, self._url("toncenter.com", f"/api/v2{path}", params or {}), json_data)

        client = ToncenterClient(NetworkGlobalID.TESTNET if self.testnet else NetworkGlobalID.MAINNET)
        client.provider.send_http_request = send  # type: ignore[method-assign]
        return client

    async def tonapi(self, path: str, **query: str | int) -> Any:
        return await self.ask("GET", self._url("tonapi.io", f"/v2{path}", query))

    async def ask(self, method: str, url: URL, body: Any = None) -> Any:
        """A number with a point comes back as a `Decimal`."""
        for pause in (*PAUSES, 0):
            if (answer := await self.context.request(method, url, json=body)).status != 429:
                break
            await asyncio.sleep(pause)
        words = f"{url.host} answered {answer.status}: {answer.content[:200].decode(errors='replace')}"
        if answer.status == 429 or answer.status >= 500:
            raise UnreachableError(words)
        if answer.status >= 300:
            raise CodedError("not_found", words) if answer.status == 404 else RefusedError(words)
        try:
            return json.loads(answer.content, parse_float=Decimal)
        except ValueError as error:
            raise UnreachableError(words) from error

    def _url(self, host: str, path: str, query: dict[str, Any]) -> URL:
        return URL.build(scheme="https", host="testnet." * self.testnet + host, path=path, query=query)
