from providers import host
from sidecar import service
from sidecar.home import Home

from .actions import tables_for


async def main(home: Home) -> None:
    await host.keep(home, "ton", tables_for(home))


if __name__ == "__main__":
    service.run("ton", main)
