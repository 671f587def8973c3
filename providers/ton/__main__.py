from typing import Any

from providers import host
from providers.context import Context
from sidecar import service
from sidecar.home import Home

from .actions import tables_for
from .overview import overview
from .spending import Spending


async def main(home: Home) -> None:
    spending = Spending(home)

    async def show(context: Context) -> Any:
        return await overview(await spending.chain(context))

    await host.keep(home, "ton", tables_for(spending), own={"settle": spending.settle, "overview": show})


if __name__ == "__main__":
    service.run("ton", main)
