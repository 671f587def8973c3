"""`relayctl network`: the private endpoints that the vault will dial."""

import socket
from typing import Annotated

import typer

from sidecar import addresses
from sidecar.addresses import Endpoint
from sidecar.errors import RefusedError, UnreachableError
from sidecar.tiers import Tier

from .report import AsJson, fields, report
from .vault import open_keeper

network = typer.Typer(help="Let the agent reach services on your own network.")
Place = Annotated[str, typer.Argument(help="Such as nas.lan:8080, 192.168.1.20 or 192.168.1.0/24.")]
Ports = Annotated[list[int] | None, typer.Option("--port", min=1, max=65535, help="Repeatable.")]
WEB_PORTS = [80, 443]


@network.command()
def add(
    place: Place, ports: Ports = None, tier: Annotated[str, typer.Option(help="The lowest tier.")] = Tier.FULL_ACCESS
) -> None:
    """List a host or a range. Without a port, that is for 80 and 443."""
    name, ports = _parse(place, ports)
    added = [Endpoint(name, port, Tier.parse(tier)) for port in ports or WEB_PORTS]
    open_keeper().change_endpoints(lambda listed: _without(listed, name, ports or WEB_PORTS) + added)
    print("\n".join(map(_describe, added)))


@network.command("list")
def list_(as_json: AsJson = False) -> None:
    """Show what is listed."""
    listed = open_keeper().endpoints()
    rows = [fields(each, "place port tier") for each in listed]
    report(as_json, rows, map(_describe, listed), "Nothing is listed, so no private address is dialled.")


@network.command()
def remove(place: Place, ports: Ports = None) -> None:
    """Take a host or a range off the list. Without a port, that is for all its ports."""
    keeper, (name, ports) = open_keeper(), _parse(place, ports)
    if _without(keeper.endpoints(), name, ports) == keeper.endpoints():
        raise RefusedError("That is not listed. See `relayctl network list`.")
    keeper.change_endpoints(lambda listed: _without(listed, name, ports))
    print("Removed.")


@network.command()
def test(place: Place, ports: Ports = None) -> None:
    """Check a host as the vault would, and connect if it may."""
    name, ports = _parse(place, ports)
    host, port = name.removesuffix("/32").removesuffix("/128"), (ports or WEB_PORTS)[0]
    if "/" in host:
        raise RefusedError("Give one host in that range.")
    try:
        found = [str(each[4][0]) for each in socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)]
        for address in found:
            addresses.check(host, port, address, open_keeper().endpoints_for(Tier.FULL_ACCESS))
        socket.create_connection((found[0], port), timeout=5).close()
    except OSError as error:
        raise UnreachableError(f"No answer from {host} on port {port} ({error}).") from error
    print(f"{host} is allowed, and answers at {found[0]} on port {port}.")


def _parse(place: str, ports: list[int] | None) -> tuple[str, list[int]]:
    name, port = addresses.parse_place(place.strip())
    if port is not None and not 0 < port < 65536:
        raise RefusedError("A port is a number from 1 to 65535.")
    return name, sorted({*filter(None, [port]), *(ports or ())})


def _without(listed: list[Endpoint], name: str, ports: list[int]) -> list[Endpoint]:
    return [each for each in listed if each.place != name or (ports and each.port not in ports)]


def _describe(endpoint: Endpoint) -> str:
    return f"{endpoint.place} port {endpoint.port}, from the tier {endpoint.tier}"
