"""TON sites are opened by `web_fetch`, through the vault."""

from typing import Any

from providers.ton.chain import Chain
from providers.ton.params import Nothing
from providers.ton.table import read
from sidecar import rpc


@read
async def ton_proxy_status(chain: Chain, _: Nothing) -> Any:
    """Whether the proxy through which web_fetch opens .ton sites is set, and answers."""
    return await rpc.Client(chain.home.socket("wallet", "wallet")).call("ton_proxy")
