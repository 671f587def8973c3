"""What an action works with: the wallet as the vault describes it, and the chain's APIs through the vault."""

import asyncio
import json
import re
from collections.abc import Awaitable
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Any, TypeVar

from ton_core import Address, AddressError, Cell, NetworkGlobalID, Transaction
from tonutils.clients import ToncenterClient
from tonutils.exceptions import RunGetMethodError
from tonutils.types import ContractInfo
from yarl import URL

from providers.context import Context
from sidecar.errors import CodedError, PlainError, RefusedError, UnreachableError
from sidecar.home import Home

PAUSES = (1.1, 1.1, 2.2, 4.4)  # without a key, toncenter and tonapi each take one request a second
ADDRESS = re.compile(r"(0|-1):[0-9a-fA-F]{64}|[EUk0][Qf][A-Za-z0-9_+/-]{46}")
Result = TypeVar("Result")


class NoSuchContractError(RefusedError):
    """Nothing is deployed at an address, or not the kind of contract that was asked."""


@dataclass(frozen=True)
class Message:
    """All that a spend decides. Its card is decoded from this, and from nothing else."""

    to: Address
    value: int  # nanotons
    body: Cell | None = None
    bounce: bool = True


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

    def parse(self, text: str) -> Address:
        """The result keeps the text's `is_bounceable`."""
        try:
            address = Address(text) if ADDRESS.fullmatch(text) else None
        except AddressError as error:
            raise RefusedError(f"{text} has a typing error: its checksum is wrong. Copy it again.") from error
        if address is None or address.wc not in (0, -1):
            raise RefusedError(f"{text[:70]!r} is not a TON address, which has 48 characters and starts with UQ or EQ.")
        if address.is_test_only and not self.testnet:
            raise RefusedError(f"{text} is a testnet address, and this wallet is on mainnet.")
        return address

    def show(self, address: Address, bounceable: bool = True) -> str:
        """By custom a contract is written as bounceable (EQ), and a person's wallet as not (UQ)."""
        return address.to_str(is_bounceable=bounceable, is_test_only=self.testnet)

    async def info(self, address: Address) -> ContractInfo:
        return await _worded(self.client.get_info(address))

    async def transactions(self, address: Address, limit: int, after_lt: int = 0) -> list[Transaction]:
        """The newest comes first."""
        return await _worded(self.client.get_transactions(address, limit, to_lt=after_lt))

    async def get(self, address: Address, method: str, *stack: Any, gives: tuple[type, ...] = ()) -> list[Any]:
        """Runs a get-method. Any contract can answer anything, so `gives` names the types that must come first."""
        found = await _worded(self.client.run_get_method(address, method, list(stack)))
        if len(found) < len(gives) or not all(map(isinstance, found, gives)):
            raise NoSuchContractError(f"{self.show(address)} is not of the right kind: its {method} answers wrongly.")
        return found

    async def tonapi(self, path: str, **query: str | int) -> Any:
        if not re.fullmatch(r"(/[\w:-][\w:.-]*)+", path, re.ASCII):
            raise RefusedError(f"{path[:100]!r} holds something that is not an address or a name.")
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


async def _worded(call: Awaitable[Result]) -> Result:
    try:
        return await call
    except RunGetMethodError as error:
        words = f"No contract at {error.address} answers {error.method_name} (exit code {error.exit_code})."
        raise NoSuchContractError(f"{words} Check the address.") from error
    except PlainError:
        raise
    except Exception as error:  # tonutils and its parsers raise many kinds
        raise UnreachableError(f"toncenter's answer could not be read: {str(error)[:200]}") from error
