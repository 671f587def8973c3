"""Nothing here dials: the resolver and the sockets are stubs."""

import socket
from ipaddress import IPv4Address, IPv6Address

import pytest
from aiohttp.abc import AbstractResolver
from hypothesis import given
from hypothesis import strategies as st
from yarl import URL

from sidecar import addresses
from sidecar.addresses import Endpoint
from sidecar.errors import RefusedError, UnreachableError
from sidecar.hosts import parse_url
from vault.dialler import Dialler

NOTHING = frozenset()


class Stub(AbstractResolver):
    def __init__(self, *answers):
        self.answers, self.dialled = list(answers), []

    async def resolve(self, host, port=0, family=socket.AF_INET):
        return [
            {"hostname": host, "host": each, "port": port, "family": 0, "proto": 0, "flags": 0}
            for each in self.answers.pop(0)
        ]

    async def close(self):
        pass

    def make_socket(self, info):
        self.dialled.append(info[4][0])
        raise OSError("a stub")

    async def get(self, url, listed):
        dialler = Dialler(self, self.make_socket)
        try:
            await dialler.request("GET", parse_url(url), listed, {})
        finally:
            await dialler.close()


def disguises(address):
    number = int(address)
    wrapped = [0xFFFF << 32 | number, 0xFFFF << 48 | number, 0x64FF9B << 96 | number, 0x2002 << 112 | number << 80]
    return [str(address), *(str(IPv6Address(each)) for each in (*wrapped, 0x2001 << 112 | number ^ 0xFFFFFFFF))]


async def test_only_the_address_that_was_checked_is_dialled():
    stub = Stub(["93.184.216.34"], ["10.0.0.1"])
    with pytest.raises(UnreachableError):
        await stub.get("https://rebinding.example", NOTHING)
    assert stub.dialled == ["93.184.216.34"] and len(stub.answers) == 1


async def test_one_private_answer_among_public_ones_refuses_all():
    with pytest.raises(RefusedError, match="private network"):
        await (stub := Stub(["93.184.216.34", "10.0.0.1"])).get("https://mixed.example", NOTHING)
    assert not stub.dialled


@pytest.mark.parametrize(
    "host",
    [
        "169.254.169.254",
        "169.254.169.254.",
        "2852039166",
        "0xa9fea9fe",
        "0251.0376.0251.0376",
        "169.254.43518",
        "①⑥⑨.②⑤④.①⑥⑨.②⑤④",
        "[::ffff:169.254.169.254]",
        "[::ffff:a9fe:a9fe]",
        "[64:ff9b::a9fe:a9fe]",
        "[fe80::1]",
        "[fe80::1%25eth0]",
        "[fd00:ec2::254]",
        "100.100.100.200",
        "168.63.129.16",
        "0.0.0.0",
        "[::]",
        "metadata.google.internal",
        "a@169.254.169.254",
    ],
)
@pytest.mark.parametrize(
    "listed",
    [None, frozenset({Endpoint("0.0.0.0/0", 80), Endpoint("::/0", 80), Endpoint("metadata.google.internal", 80)})],
)
async def test_link_local_and_metadata_addresses_are_never_dialled(host, listed):
    with pytest.raises(RefusedError):
        await (stub := Stub(["169.254.169.254"])).get(f"http://{host}/", listed)
    assert not stub.dialled


@given(st.ip_addresses(network="169.254.0.0/16"))
def test_no_disguise_gets_a_link_local_address_through(address):
    for text in disguises(address):
        with pytest.raises(RefusedError, match="No setting allows"):
            addresses.check("host", 80, text, None)


@given(st.sampled_from(["10.0.0.0/8", "127.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/11"]), st.data())
def test_a_private_address_passes_only_in_its_listed_range_and_port(network, data):
    listed = frozenset({Endpoint(network, 80)})
    for text in disguises(data.draw(st.ip_addresses(network=network))):
        addresses.check(text, 80, text, listed)
        for host, port, allowed in ((text, 81, listed), (text, 80, NOTHING), ("public.example", 80, listed)):
            with pytest.raises(RefusedError, match="private network"):
                addresses.check(host, port, text, allowed)


@pytest.mark.parametrize(
    ("typed", "place"),
    [
        ("NAS.lan", ("nas.lan", None)),
        ("http://nas.lan/", ("nas.lan", 80)),
        ("cafe:8080", ("cafe", 8080)),
        ("192.168.1.20:8123", ("192.168.1.20/32", 8123)),
        ("192.168.1.7/24", ("192.168.1.0/24", None)),
        ("10.0.0.0/8:22", ("10.0.0.0/8", 22)),
        ("[fd12::1]:443", ("fd12::1/128", 443)),
        ("fd12::/64", ("fd12::/64", None)),
    ],
)
def test_a_place_is_read_as_people_write_it(typed, place):
    assert addresses.parse_place(typed) == place


@pytest.mark.parametrize(
    "typed",
    [
        "169.254.169.254",
        "169.254.0.0/16",
        "fe80::/10",
        "0.0.0.0/0",
        "100.100.100.200",
        "8.8.8.8",
        "10.0.0.0/99",
        "10.1",
    ],
)
def test_what_is_not_private_cannot_be_listed(typed):
    with pytest.raises(RefusedError):
        addresses.parse_place(typed)


@given(st.text("ab.:/[]@%0129fx\\#? -é", max_size=20) | st.text(max_size=20))
def test_any_text_is_a_url_that_reads_back_the_same_or_a_plain_refusal(text):
    for parse in (addresses.parse_place, parse_url):
        try:
            parsed = parse(text)
        except RefusedError:
            continue
        if isinstance(parsed, URL):
            assert URL(str(parsed), encoded=True).raw_host == parsed.raw_host and str(parsed).isascii()


def test_a_public_address_passes():
    addresses.check("example.org", 443, str(IPv4Address("93.184.216.34")), NOTHING)
    assert addresses.dialable("example.org", "2606:2800:220:1::1").is_global
