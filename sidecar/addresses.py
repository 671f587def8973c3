"""Which addresses the vault will dial: public ones, and private ones that the owner has listed."""

import re
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from yarl import URL

from .errors import RefusedError
from .hosts import parse_url
from .tiers import Tier

Address = IPv4Address | IPv6Address

# Cloud metadata services that stand outside the link-local ranges.
METADATA = [
    ip_network(each)
    for each in ("100.100.100.200/32", "168.63.129.16/32", "192.0.0.192/32", "fd00:ec2::/32", "fd20:ce::254/128")
]
# IPv6 ranges whose last 32 bits are an IPv4 address: mapped, translated, compatible and NAT64.
WRAPPERS = [
    ip_network(each) for each in ("::ffff:0:0/96", "::ffff:0:0:0/96", "::/96", "64:ff9b::/96", "64:ff9b:1::/48")
]
PRIVATE = [
    ip_network(each)
    for each in ("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10", "127.0.0.0/8", "fc00::/7", "::1/128")
]
# Nobody outside can register these, so nobody outside can point one at the home network.
LOCAL_NAME = re.compile(r"[^.]+|.+\.(?:lan|local|home|internal|localdomain|localhost|home\.arpa)")


@dataclass(frozen=True)
class Endpoint:
    place: str  # a name, or a range in CIDR form
    port: int
    tier: str = Tier.FULL_ACCESS

    def covers(self, host: str, port: int, address: Address | None = None) -> bool:
        """`address` is what a name resolved to. Before that is known, any local name may be in a range."""
        if "/" not in self.place:
            return (host, port) == (self.place, self.port)
        if not (found := literal(host)) and not LOCAL_NAME.fullmatch(host):
            return False
        return port == self.port and (not (found := found or address) or found in ip_network(self.place))


def parse_place(text: str) -> tuple[str, int | None]:
    """A name, an address, a range or a URL, and its port if it has one."""
    ranged = re.fullmatch(r"\[?([\da-fA-F.:]+(?:/\d+)?)\]?", text) or re.fullmatch(r"\[?(.+/\d+)\]?:(\d+)", text)
    try:
        network = ip_network(ranged[1] if ranged else "", strict=False)
        port = int(ranged[2]) if ranged and ranged.lastindex == 2 else None
    except ValueError:
        url = parse_url(text)
        if url.path != "/":
            raise RefusedError("Write it as nas.lan:8080, 192.168.1.20:80 or 192.168.1.0/24, with no path.") from None
        host, port = url.raw_host or "", url.port if "://" in text else URL(f"//{text}").explicit_port
        if not looks_numeric(host):
            return host, port
        network = ip_network(dialable(host, host))
    if network.num_addresses == 1:
        dialable(text, str(network.network_address))
    if not any(network.network_address in each and network.broadcast_address in each for each in PRIVATE):
        raise RefusedError(f"{network} is not within a private range. Link-local ones can never be listed.")
    return str(network), port


def looks_numeric(host: str) -> bool:
    return ":" in host or host.replace(".", "").isdigit()


def literal(host: str) -> Address | None:
    """An IPv6 address that stands for an IPv4 one comes back as that."""
    try:
        address = ip_address(host)
    except ValueError:
        return None
    if isinstance(address, IPv4Address) or address.is_loopback:
        return address
    if any(address in wrapper for wrapper in WRAPPERS):
        return IPv4Address(int(address) & 0xFFFF_FFFF)
    return address.sixtofour or (address.teredo[1] if address.teredo else address)


def dialable(host: str, text: str) -> Address:
    """The address `text`, which `host` stands for, unless nothing may ever dial it."""
    if not (address := literal(text)):
        raise RefusedError(f"{host} is an odd way to write an address. Write it as four numbers.")
    never = address.is_link_local or address.is_multicast or address.is_unspecified
    if never or any(address in network for network in METADATA):
        raise RefusedError(f"{host} is a link-local, metadata or multicast address. No setting allows those.")
    return address


def check(host: str, port: int, text: str, listed: frozenset[Endpoint] | None) -> None:
    """Refuses to reach `host` at the address `text`, or returns. With no list, the owner named this very host."""
    address = dialable(host, text)
    public = address.is_global and not (isinstance(address, IPv6Address) and address.is_site_local)
    if not (public or listed is None or any(each.covers(host, port, address) for each in listed)):
        raise RefusedError(
            f"{host} is on a private network, and is not listed for your tier. "
            f"The owner can list it: `relayctl network add {host} --port {port}`."
        )
