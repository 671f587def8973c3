"""What the owner is shown with no model in between: `/wallet`, and a jetton before it is given a limit."""

import re
from typing import Any

from ton_core import Address

from sidecar.errors import PlainError, RefusedError
from sidecar.ton_amounts import TON_DECIMALS, from_units
from sidecar.ton_message import raw

from .assets import jetton_wallet
from .chain import Chain
from .outcomes import state_of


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
    wallet = await jetton_wallet(chain, master)
    claims = (await chain.tonapi(f"/jettons/{raw(master)}"))["metadata"]
    if not re.fullmatch(r"[12]?[0-9]", decimals := str(claims.get("decimals", TON_DECIMALS))):
        raise RefusedError(f"That jetton claims {decimals[:20]!a} decimals, and 29 is the most.")
    return {"symbol": str(claims.get("symbol", "")), "decimals": int(decimals), "wallet": raw(wallet)}
