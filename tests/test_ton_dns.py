"""TON DNS, through the sidecar and the vault, on the byte code of the real collection and item."""

import pytest
from ton_core import ChangeDNSRecordBody, DNSCategory, DNSRecordDNSNextResolver, DNSRecordWallet

from sidecar.errors import RefusedError

from .rig.tvm import DNS, TON, comment, someone
from .test_ton_actions import ALICE, BOB, uq

WON = 7200  # seconds since the start of an auction that is over


def point(ton, item, owner, category, record):
    ton.send(owner, item, TON // 10, ChangeDNSRecordBody(category, record).serialize())


async def test_an_auction_is_opened_outbid_and_led_again(wallet):
    (ton := wallet.ton).dns_collection()
    free = await wallet.call("dns_check", domain="Kingfisher.TON")
    assert (free["domain"], free["status"], free["least_bid"]) == ("kingfisher.ton", "available", "5")
    for name, amount, words in (("dns_start_auction", "4.9", "least bid .* is 5 TON"), ("dns_bid", 9, "start_auction")):
        with pytest.raises(RefusedError, match=words):
            await wallet.card(name, domain="kingfisher", amount=amount)
    card = await wallet.card("dns_start_auction", domain="kingfisher", amount=5)
    assert (card.title, card.text.splitlines()[0]) == ("Open an auction for kingfisher.ton", "Opening bid: 5 TON")
    await wallet.approve("dns_start_auction", card)
    assert (await wallet.call("dns_check", domain="kingfisher"))["bidder"] == uq(wallet.address)

    ton.send(BOB, item := ton.domain("kingfisher"), 20 * TON)
    assert ton.balance(wallet.address) > 99 * TON  # the first bid has come back
    for name, words in (("dns_bid", "least bid .* is 21 TON"), ("dns_start_auction", "in auction. Use bid")):
        with pytest.raises(RefusedError, match=words):
            await wallet.card(name, domain="kingfisher", amount="20.999999999")
    card = await wallet.card("dns_bid", domain="kingfisher", amount=21)
    assert card.title == "Bid on kingfisher.ton"
    assert card.text.startswith(f"Bid: 21 TON\nHighest so far: 20 TON\nTo: {item.to_str()}")
    await wallet.approve("dns_bid", card)
    bidder, bid, _ = ton.get(item, "get_auction_info")
    assert (bidder.load_address(), bid) == (wallet.address, 21 * TON)


@pytest.mark.parametrize("length", [*range(4, 13), 126])
async def test_the_least_opening_bid_is_the_contracts_own(wallet, length):
    wallet.ton.dns_collection()
    least = int((await wallet.call("dns_check", domain=(name := "a" * length)))["least_bid"]) * TON
    assert wallet.ton.send(BOB, DNS, least - 1, comment(name), True)[0].description.aborted
    assert not wallet.ton.send(BOB, DNS, least, comment(name), True)[0].description.aborted
    assert (await wallet.call("dns_check", domain=name))["status"] == "in auction"


async def test_a_bid_that_is_overtaken_while_its_card_waits_comes_back(wallet):
    item = wallet.ton.auction("kingfisher", BOB, 10 * TON)
    [running] = (await wallet.call("dns_auctions"))["auctions"]
    assert running["domain"] == "kingfisher.ton"
    card = await wallet.card("dns_bid", domain="kingfisher", amount=11)
    wallet.ton.send(ALICE, item, 50 * TON)
    with pytest.raises(RefusedError, match=r"bounced|back"):
        await wallet.approve("dns_bid", card)
    assert wallet.ton.balance(wallet.address) > 99 * TON


async def test_a_name_that_was_just_won_is_linked_given_a_site_unlinked_and_given_away(wallet):
    item = wallet.ton.auction("kingfisher", wallet.address, ago=WON)
    assert (await wallet.call("dns_check", domain="kingfisher"))["owner"] == uq(wallet.address)
    assert "(this wallet)" in (await wallet.card("dns_link", domain="kingfisher")).text
    card = await wallet.card("dns_link", domain="kingfisher", wallet_address=uq(ALICE))
    assert card.title == "Link kingfisher.ton"
    assert f"{uq(ALICE)} (NOT this wallet)" in card.text
    await wallet.approve("dns_link", card)
    card = await wallet.card("dns_set_site", domain="kingfisher", adnl_address="AB" * 32)
    assert f"ADNL address: {'ab' * 32}" in card.text
    await wallet.approve("dns_set_site", card)
    pointed = {"domain": "kingfisher.ton", "wallet": uq(ALICE), "site": "ab" * 32}
    assert await wallet.call("dns_resolve", domain="kingfisher.ton") == pointed
    card = await wallet.card("dns_unlink", domain="kingfisher")
    assert card.title == "Unlink the wallet of kingfisher.ton"
    await wallet.approve("dns_unlink", card)
    assert await wallet.call("dns_resolve", domain="kingfisher") == pointed | {"wallet": None}

    card = await wallet.card("nft_send", nft_address=item.to_str(), to=uq(BOB))
    assert card.title == "Give away kingfisher.ton"
    await wallet.approve("nft_send", card)
    assert wallet.ton.nft_owner(item) == BOB
    for name, more, words in (("dns_link", {}, "does not own"), ("dns_bid", {"amount": 50}, "is owned")):
        with pytest.raises(RefusedError, match=words):
            await wallet.card(name, domain="kingfisher", **more)


async def test_a_card_shows_a_name_only_if_it_resolves_to_the_recipient(wallet):
    item = wallet.ton.auction("kingfisher", BOB, ago=WON)
    point(wallet.ton, item, BOB, DNSCategory.WALLET, DNSRecordWallet(ALICE))
    card = await wallet.card("ton_send", to="Kingfisher.ton", amount=1)
    assert f"To: {uq(ALICE)}\nkingfisher.ton points there" in card.text
    point(wallet.ton, item, BOB, DNSCategory.WALLET, DNSRecordWallet(BOB))  # while the card waits
    await wallet.approve("ton_send", card)
    assert wallet.ton.balance(ALICE) == TON
    # The stand-in's indexer suggests every name for every address.
    assert ".ton" not in (await wallet.card("ton_send", to=uq(ALICE), amount=1)).text


async def test_a_copy_of_a_names_contract_does_not_pass_for_its_auction(wallet):
    real = wallet.ton.state(wallet.ton.auction("kingfisher", BOB))
    copy = wallet.ton.place(real.code, real.data, someone("copy"))
    assert (await wallet.card("ton_send", to=copy.to_str(), amount=1)).title == "Send 1 TON"


async def test_a_subdomain_follows_its_resolver_but_not_round_and_round(wallet):
    item = wallet.ton.auction("kingfisher", BOB, ago=WON)
    point(wallet.ton, item, BOB, DNSCategory.WALLET, DNSRecordWallet(ALICE))
    point(wallet.ton, item, BOB, DNSCategory.DNS_NEXT_RESOLVER, DNSRecordDNSNextResolver(DNS))
    assert (await wallet.call("dns_resolve", domain="kingfisher." * 2 + "ton"))["wallet"] == uq(ALICE)
    assert (await wallet.call("dns_resolve", domain="kingfisher." * 5 + "ton"))["wallet"] is None


@pytest.mark.parametrize("name", ["abc", "-bird", "bird/../x", "b\u0456rd", "a" * 127])
async def test_what_cannot_be_a_name_is_refused_unasked(wallet, name):
    for action in ("dns_check", "dns_resolve"):
        with pytest.raises(RefusedError, match="4 to 126"):
            await wallet.call(action, domain=name)
    assert not wallet.ton.seen


async def test_a_bid_that_could_not_come_back_gets_no_card(wallet):
    for to in (wallet.ton.auction("kingfisher", BOB, 10 * TON), DNS):
        with pytest.raises(RefusedError, match="lost if it is refused"):
            await wallet.card("ton_send", to=uq(to), amount=11, comment="woodpecker")
