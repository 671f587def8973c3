"""What the owner is shown with no model in between: `/wallet`, and a jetton before it is given a limit."""

import re
from typing import Any

from ton_core import Address

from sidecar.errors import PlainError, RefusedError
from sidecar.ton_amounts import TON_DECIMALS
from sidecar.ton_message import raw

from .assets import TON, folded, jetton_wallet, known
from .chain import Chain
from .outcomes import state_of


async def overview(chain: Chain) -> dict[str, Any]:
    balances = []
    try:
        balances.append(TON.show((await state_of(chain)).balance))
        held = (await chain.tonapi(f"/accounts/{raw(chain.address)}/jettons"))["balances"]
        units = {Address(each["jetton"]["address"]): int(each["balance"]) for each in held}
        for master, asset in known(chain).items():
            if (balance := units.pop(master, 0)) or raw(master) in chain.wallet["assets"]:
                balances.append(asset.show(balance))
        if others := sum(map(bool, units.values())):
            balances.append(f"Kinds of unknown token: {others}")
    except PlainError as error:
        balances.append(f"Cannot read the chain. {error}")
    return chain.wallet | {"balances": balances}


async def look_up(chain: Chain, master: Address, symbol: str) -> dict[str, Any]:
    """A known jetton keeps its decimals, whatever tonapi says now, and no other may take its symbol."""
    wallet, others = await jetton_wallet(chain, master), known(chain)
    if found := others.pop(master, None):
        claims = {"symbol": found.name, "decimals": found.decimals}
    else:
        claims = (await chain.tonapi(f"/jettons/{raw(master)}"))["metadata"]
    if not re.fullmatch(r"[12]?[0-9]", decimals := str(claims.get("decimals", TON_DECIMALS))):
        raise RefusedError(f"That jetton claims {decimals[:20]!a} decimals, and 29 is the most.")
    symbol, taken = symbol or str(claims.get("symbol", "")), {folded(each.name) for each in (TON, *others.values())}
    if not re.fullmatch(r"[!-~₮]{1,16}", symbol) or folded(symbol) in taken:
        raise RefusedError(f"The symbol {symbol[:40]!a} is taken, or not a plain short word. Give --symbol NAME.")
    return {"symbol": symbol, "decimals": int(decimals), "wallet": raw(wallet)}
