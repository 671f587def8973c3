"""Which addresses the vault will dial."""

from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from sidecar.errors import RefusedError

Address = IPv4Address | IPv6Address

# Cloud metadata services that stand outside the link-local ranges.
METADATA = [
    ip_network(each)
    for each in (
        "100.100.100.200/32",
        "168.63.129.16/32",
        "192.0.0.192/32",
        "fd00:ec2::/32",
        "fd20:ce::254/128",
    )
]
# IPv6 ranges whose last 32 bits are an IPv4 address: mapped, translated, compatible and NAT64.
WRAPPERS = [
    ip_network(each) for each in ("::ffff:0:0/96", "::ffff:0:0:0/96", "::/96", "64:ff9b::/96", "64:ff9b:1::/48")
]


def unwrap(address: Address) -> Address:
    """The IPv4 address that an IPv6 one stands for, if it does."""
    if isinstance(address, IPv4Address) or address.is_loopback:
        return address
    if any(address in wrapper for wrapper in WRAPPERS):
        return IPv4Address(int(address) & 0xFFFF_FFFF)
    return address.sixtofour or (address.teredo[1] if address.teredo else address)


def check(host: str, text: str, private_allowed: bool) -> None:
    """Refuses to reach `host` at the address `text`, or returns."""
    try:
        address = unwrap(ip_address(text))
    except ValueError as error:
        raise RefusedError(f"{host} is an odd way to write an address. Write it as four numbers.") from error
    never = address.is_link_local or address.is_multicast or address.is_unspecified
    if never or any(address in network for network in METADATA):
        raise RefusedError(f"{host} is a link-local, metadata or multicast address. No setting allows those.")
    if not (private_allowed or is_public(address)):
        raise RefusedError(
            f"{host} is on a private network. The owner can allow it with a credential: "
            f"`relayctl vault add NAME --upstream URL`."
        )


def is_public(address: Address) -> bool:
    return address.is_global and not (isinstance(address, IPv6Address) and address.is_site_local)
