"""`relayctl ton`. Under Compose, ./relayctl asks totp for the `--sealer`, and adds the provider in the relay."""

import asyncio
from typing import Annotated, Any, Literal

import typer

from sidecar import contract
from sidecar.errors import RefusedError
from sidecar.home import Home
from sidecar.sealed import SealedStore
from sidecar.ton_amounts import from_units, to_units
from sidecar.ton_words import limit_lines, worded
from totp.seeds import Seeds
from vault.credential import Credential, Kind
from vault.wallet import Wallet
from vault.wallet_limits import DEFAULTS

from .prompts import read_secret
from .report import AsJson, report
from .vault import open_keeper

ton = typer.Typer(help="A TON wallet that spends only with your code, and within your limits.")
Testnet = Annotated[bool, typer.Option("--testnet", help="Use the test network.")]
Sealer = Annotated[str, typer.Option(hidden=True)]


@ton.command()
def create(testnet: Testnet = False, sealer: Sealer = "") -> None:
    """Make a wallet, and show its phrase this once."""
    _install(None, testnet, sealer)


@ton.command("import")
def import_wallet(testnet: Testnet = False, sealer: Sealer = "") -> None:
    """Take a W5R1 wallet by its phrase. It is asked for, or on standard input."""
    _install(read_secret("The wallet's words"), testnet, sealer)


@ton.command()
def address() -> None:
    """Print the address at which it receives."""
    print(Wallet(open_keeper()).describe()["address"])


@ton.command()
def status(as_json: AsJson = False) -> None:
    """Show the wallet, its approver, and what is left of each limit."""
    wallet = Wallet(open_keeper()).describe()
    approver, unsettled = wallet["sealer"].partition(":")[0], len(wallet["unsettled"])
    limits = [
        {"asset": asset, "symbol": each["symbol"]}
        | {name: from_units(each[name], each["decimals"]) for name in ("each", "day", "left")}
        for asset, each in wallet["limits"].items()
    ]
    lines = [
        f"{wallet['address']} on {'testnet' if wallet['testnet'] else 'mainnet'}",
        f"A spend needs a code of user {approver}, enrolled by `relayctl auth setup`.",
        *limit_lines(wallet["limits"]),
        *["A spend is not settled yet."] * unsettled,
    ]
    data = {"address": wallet["address"], "testnet": wallet["testnet"], "approver": int(approver)}
    report(as_json, data | {"limits": limits, "unsettled": unsettled}, lines)


@ton.command()
def limit(
    asset: Annotated[str, typer.Argument(help="TON, NFT (domains too), DNS (record changes), or a jetton's master.")],
    day: Annotated[str, typer.Option(help="The most in any 24 hours. For NFT and DNS, a count. 0 forbids it.")],
    each: Annotated[str, typer.Option(help="The most in one transfer. As for the day, if left out.")] = "",
    symbol: Annotated[str, typer.Option(help="What cards call the jetton, if not by its own symbol.")] = "",
) -> None:
    """Set how much of an asset may be spent. One with no limit cannot be."""
    from vault import wallet_setup

    wallet = Wallet(keeper := open_keeper()).describe()
    if not (found := DEFAULTS.get(key := asset.upper())):
        key, found = asyncio.run(_jetton(wallet, asset, symbol))
    most = {"each": to_units(each or day, found["decimals"]), "day": to_units(day, found["decimals"])}
    if most["each"] > most["day"]:
        raise RefusedError("--each cannot be more than --day.")
    wallet_setup.set_limit(keeper, key, found | most)
    print(*limit_lines({key: Wallet(keeper).describe()["limits"][key]}))
    if "wallet" in found:
        print(f"It is counted with {found['decimals']} decimals.")


@ton.command()
def key(service: Literal["toncenter", "tonapi"]) -> None:
    """Store an API key, which lifts that service's rate limit. It is asked for, or on standard input."""
    host = "testnet." * Wallet(keeper := open_keeper()).describe()["testnet"]
    host += "toncenter.com" if service == "toncenter" else "tonapi.io"
    kind, label = (Kind.API_KEY, "X-API-Key") if service == "toncenter" else (Kind.BEARER, "")
    owner = contract.owner("ton", contract.SHARED["ton"])
    keeper.add(Credential(host=host, owner=owner, kind=kind, label=label, secret=read_secret("API key")))
    print(f"Stored, for {host}.")


@ton.command()
def pin(sealer: Sealer = "") -> None:
    """Let the present admin's codes approve spends. For when the admin has changed, or totp's data was lost."""
    from vault import wallet_setup

    wallet_setup.pin(open_keeper(), sealer or _sealer())
    status()


@ton.command()
def abandon() -> None:
    """Stop waiting for a spend that never settles, so that the next can be signed. It may have happened."""
    from vault import wallet_setup

    gave_up = wallet_setup.abandon(open_keeper())
    print(worded(wallet_setup.UNKNOWN) if gave_up else "Every spend is settled.")


@ton.command()
def remove(address: Annotated[str, typer.Argument(help="The wallet's address, to confirm.")]) -> None:
    """Delete the wallet's key. Without its phrase, whatever it holds is lost for good."""
    from vault import wallet_setup

    if address != Wallet(keeper := open_keeper()).describe()["address"]:
        raise RefusedError("That is not this wallet's address. `relayctl ton address` prints it.")
    wallet_setup.remove(keeper)
    print("Removed. `relayctl providers remove ton` takes its tools away too.")


@ton.command("sealer", hidden=True)
def print_sealer() -> None:
    print(_sealer())


def _sealer() -> str:
    from .people import admin_id

    return Seeds(SealedStore(Home.from_environment(), "totp")).sealer(admin_id())


def _install(phrase: str | None, testnet: bool, sealer: str) -> None:
    from relay.manage.site import Site
    from relay.providers.registry import Provider, Registry
    from relay.state.audit import HOST
    from vault import wallet_setup

    words = wallet_setup.install(open_keeper(), phrase, testnet, sealer or _sealer())
    if phrase is None:
        print(f"Write these words down. They are the wallet, and are never shown again:\n\n{' '.join(words)}\n")
    status()
    if not sealer and "ton" not in (registry := Registry((stored := Site.open()).database)).all():
        registry.set("ton", Provider("ton"))
        stored.audit.record("provider added", HOST, provider="ton")


async def _jetton(wallet: dict[str, Any], named: str, symbol: str) -> tuple[str, dict[str, Any]]:
    import aiohttp
    from ton_core import Address

    from providers.context import Context
    from providers.ton.chain import Chain
    from providers.ton.overview import look_up
    from sidecar.ton_message import raw

    try:
        master, home = Address(named), Home.from_environment()
    except Exception as error:  # the parser raises many kinds
        raise RefusedError(
            "Name TON, NFT, DNS, or a jetton by its master's address: anyone can take a symbol."
        ) from error
    async with aiohttp.ClientSession(connector=aiohttp.UnixConnector(str(home.socket("ton", "out")))) as vault:
        return raw(master), await look_up(Chain(home, Context("host", vault), wallet), master, symbol)
