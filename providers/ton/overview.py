"""What the owner is shown with no model in between: `/wallet`, and a jetton before it is given a limit."""

from typing import Any

from ton_core import Address

from sidecar.errors import PlainError, RefusedError
from sidecar.ton_amounts import from_units
from sidecar.ton_message import raw

from .chain import Chain
from .outcomes import state_of

MOST_DECIMALS = 30


async def overview(chain: Chain) -> dict[str, Any]:
    balances, assets = [], chain.wallet["assets"]
    try:
        balances.append(f"{from_units((await state_of(chain)).balance)} TON")
        held = (await chain.tonapi(f"/accounts/{raw(chain.address)}/jettons"))["balances"]
        units = {raw(Address(each["jetton"]["address"])): int(each["balance"]) for each in held}
        balances += [
            f"{from_units(units.pop(key, 0), each['decimals'])} {each['symbol']}" for key, each in assets.items()
        ]
        if others := sum(map(bool, units.values())):
            balances.append(f"Other jettons, with no limit: {others}")
    except PlainError as error:
        balances.append(f"Cannot read the chain. {error}")
    return chain.wallet | {"balances": balances}


async def look_up(chain: Chain, master: Address) -> dict[str, Any]:
    try:
        claims = (await chain.tonapi(f"/jettons/{raw(master)}"))["metadata"]
        wallet = (await chain.client.run_get_method(master, "get_wallet_address", [chain.address]))[0]
        found = {"symbol": str(claims.get("symbol", "")), "decimals": int(claims["decimals"]), "wallet": raw(wallet)}
    except Exception as error:  # tonutils raises kinds of its own
        raise RefusedError(f"Found no jetton's master at that address. {error}") from error
    if found["decimals"] not in range(MOST_DECIMALS + 1):
        raise RefusedError(f"That jetton claims {found['decimals']} decimals, and {MOST_DECIMALS} is the most.")
    return found
