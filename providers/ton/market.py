"""Prices and lists from outside. They are somebody else's word, and may have any shape."""

import contextlib
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from ton_core import Address, AddressError

from sidecar.errors import RefusedError, UnreachableError
from sidecar.ton_message import raw

from . import assets
from .assets import Asset
from .chain import Chain


def require(chain: Chain) -> None:
    if chain.testnet:
        raise RefusedError("Testnet has no market: prices, pools and swaps need a wallet on mainnet (`relayctl ton`).")


@contextlib.contextmanager
def asking(chain: Chain, source: str) -> Iterator[None]:
    require(chain)
    try:
        yield
    except (LookupError, TypeError, ValueError, ArithmeticError, AttributeError, AddressError) as error:
        raise UnreachableError(f"{source} answered in a form that relayctl does not know.") from error


async def rates(chain: Chain, currencies: str, *wanted: Asset) -> list[dict[str, Any]]:
    """For each asset its `prices` and `diff_24h`, `diff_7d` and `diff_30d`, by currency. No price is 0."""
    found = await chain.tonapi("/rates", tokens=",".join(map(key, wanted)), currencies=currencies)
    return [found["rates"].get(key(each), {"prices": {}}) for each in wanted]


def key(asset: Asset) -> str:
    return raw(asset.master) if asset.master else "TON"


def listed(chain: Chain, address: str, decimals: object = None) -> Asset:
    return (
        assets.TON
        if (master := Address(address)) == assets.NATIVE
        else assets.claimed(chain, Address(master), decimals)
    )


def described(chain: Chain, asset: Asset, **claims: object) -> dict[str, Any]:
    """`claims` are what a token says of itself."""
    said = {f"claimed_{name}": str(text)[:80] for name, text in claims.items() if text and not asset.known}
    return {"asset": asset.name, "master": asset.master and chain.show(asset.master), "known": asset.known} | said


def figure(number: Any, digits: int = 8) -> str | None:
    """To so many significant digits, with no exponent."""
    if number is None:
        return None
    if not (value := Decimal(number)).is_finite() or abs(value.adjusted()) > 80:
        raise ValueError("not a figure")
    return f"{Decimal(f'{value:.{digits}g}').normalize():f}"
