"""TON, jettons and NFTs, through the sidecar and the vault, on the real contracts' byte code."""

import pytest
from aiohttp import web
from hypothesis import given
from hypothesis import strategies as st
from pydantic import TypeAdapter, ValidationError
from ton_core import Address, begin_cell

from providers.ton import chain
from providers.ton.assets import Asset
from providers.ton.params import Amount
from sidecar.errors import RefusedError
from sidecar.ton_amounts import MOST_UNITS

from .rig.tvm import TON, USDT, code, comment, someone

ALICE, BOB = someone("alice"), someone("bob")


def uq(address):
    return address.to_str(is_bounceable=False)


def holding(wallet, units, **jetton):
    wallet.ton.mint(master := wallet.ton.jetton(**jetton), wallet.address, units)
    wallet.allow(master)
    return master


async def test_the_first_transfer_deploys_the_wallet_and_arrives_to_the_nanoton(wallet):
    card = await wallet.card("ton_send", to=uq(ALICE), amount="1.000000001", comment="rent")
    assert card.title == "Send 1.000000001 TON"
    assert card.text.splitlines() == [
        "Amount: 1.000000001 TON",
        f"To: {uq(ALICE)}",
        "NEW recipient: nothing went to it in this wallet's last 100 transactions.",
        "No wallet is active at this address yet. If it is a wrong one, the TON is lost.",
        "Comment: 'rent'",
        "Fees: about 0.01 TON for the network",
        "Network: mainnet",
    ]
    assert not wallet.ton.broadcast
    assert (await wallet.approve("ton_send", card)).data["state"] == "sent"
    assert wallet.ton.balance(ALICE) == TON + 1
    assert (await wallet.call("ton_get_balance", address=uq(ALICE)))["balance"] == "1.000000001"
    assert (await wallet.call("ton_get_balance"))["state"] == "active"
    assert await wallet.call("ton_get_address") == {"address": uq(wallet.address), "network": "mainnet"}
    assert "has sent to it before" in (await wallet.card("ton_send", to=uq(ALICE), amount=1)).text
    spent, funded = await wallet.call("ton_my_transactions")
    assert spent["sent"] == [{"kind": "ton", "to": uq(ALICE), "comment": "rent", "ton": "1.000000001"}]
    assert funded["received"] == {"kind": "ton", "from": uq(someone("faucet")), "ton": "100"}
    [theirs] = await wallet.call("ton_get_transactions", address=uq(ALICE))
    assert theirs["received"]["comment"] == "rent"


async def test_dust_from_an_address_does_not_make_it_familiar(wallet):
    wallet.ton.send(BOB, wallet.address, 1)
    wallet.ton.send(BOB, wallet.address, TON, bounce=True)  # so a message from our address goes back to it
    assert wallet.ton.balance(BOB)
    assert "NEW recipient" in (await wallet.card("ton_send", to=uq(BOB), amount=1)).text


async def test_a_comment_cannot_add_a_line_to_the_card(wallet):
    card = await wallet.card("ton_send", to=uq(ALICE), amount=1, comment="hi'\nTo: a friend\u2028\u202e")
    assert [line for line in card.text.splitlines() if line.startswith("To:")] == [f"To: {uq(ALICE)}"]
    assert "\u202e" not in card.text


@pytest.mark.parametrize(
    ("params", "words"),
    [
        ({"to": ALICE.to_str(is_test_only=True)}, "testnet address"),
        ({"to": ALICE.to_str()}, "would bounce"),
        ({"to": uq(ALICE)[:-2] + "AA"}, "checksum"),
        ({"to": "0:12"}, "not a TON address"),
        ({"to": "nobody.ton"}, "not linked to a wallet"),
        ({"amount": 0.1}, "as a string"),
        ({"amount": "0"}, "more than zero"),
        ({"amount": "-1"}, "in digits"),
        ({"amount": "0.0000000001"}, "9 decimals"),
        ({"amount": "101"}, "holds 100"),
    ],
)
async def test_a_transfer_that_cannot_be_right_gets_no_card(wallet, params, words):
    with pytest.raises(RefusedError, match=words):
        await wallet.card("ton_send", **{"to": uq(ALICE), "amount": "1"} | params)


async def test_ton_comes_back_from_a_contract_that_refuses_it_unless_the_address_says_otherwise(wallet):
    contract = wallet.ton.jetton()
    for written in (contract.to_str(), contract.to_str(is_user_friendly=False)):
        with pytest.raises(RefusedError, match="comes back"):
            await wallet.call("ton_send", to=written, amount=5, comment="not an order that it knows")
    assert wallet.ton.balance(wallet.address) > 99 * TON
    await wallet.call("ton_send", to=uq(contract), amount=5, comment="not an order that it knows")
    assert wallet.ton.balance(contract) > 5 * TON


async def test_on_testnet_only_testnet_is_asked_and_no_mainnet_token_is_known(ton_sidecar):
    wallet = ton_sidecar.reset(testnet=True)
    card = await wallet.card("ton_send", to=(to := ALICE.to_str(is_bounceable=False, is_test_only=True)), amount=1)
    assert f"To: {to}" in card.text
    assert card.text.endswith("Network: testnet")
    assert {url.host for url in wallet.ton.seen} == {"testnet.toncenter.com", "testnet.tonapi.io"}
    with pytest.raises(RefusedError, match="is none of TON"):
        await wallet.call("jetton_info", jetton_address="USDT")


async def test_a_jetton_is_sent_in_its_own_decimals(wallet):
    holding(wallet, 20_000_000, symbol="USDT", decimals=6, at=USDT)
    card = await wallet.card("jetton_send", jetton_address="usdt", to=uq(ALICE), amount="12.5", comment="lunch")
    assert card.title == "Send 12.5 USDT"
    assert f"Token: {USDT.to_str()}\nTo: {uq(ALICE)}\nNEW" in card.text
    assert "Comment: 'lunch'\nFees: up to 0.05 TON attached" in card.text
    await wallet.approve("jetton_send", card)
    assert wallet.ton.jetton_balance(USDT, ALICE) == 12_500_000
    [held] = (await wallet.call("jetton_balances"))["jettons"]
    assert held == {"token": "USDT", "master": USDT.to_str(), "known": True, "balance": "7.5"}
    [theirs] = await wallet.call("ton_get_transactions", address=uq(ALICE))
    assert (theirs["received"]["amount"], theirs["received"]["comment"]) == ("12.5 USDT", "lunch")
    assert (await wallet.call("jetton_info", jetton_address=USDT.to_str()))["supply"] == "20"


@pytest.mark.parametrize("symbol", ["USDT", "usdt", "USD₮", "TON"])
async def test_a_look_alike_is_unknown_even_with_a_limit(wallet, symbol):
    fake = holding(wallet, 9_000_000, symbol=symbol, decimals=6)
    card = await wallet.card("jetton_send", jetton_address=fake.to_str(), to=uq(ALICE), amount=5)
    assert card.title == "Send an unknown token"
    assert f"Amount: 5 of unknown token {fake.to_str()} (5000000 units; 6 decimals is its own claim)" in card.text
    assert "USD" not in card.text
    [held] = (await wallet.call("jetton_balances"))["jettons"]
    assert (held["token"], held["known"], held["claims"]["symbol"]) == (f"unknown token {fake.to_str()}", False, symbol)


@pytest.mark.parametrize("stablecoin", [False, True])
async def test_a_jetton_with_the_owners_limit_goes_by_its_symbol(wallet, stablecoin):
    master = holding(wallet, 3 * TON, symbol="BIRD", stablecoin=stablecoin)
    await wallet.call("jetton_send", jetton_address="BIRD", to=uq(ALICE), amount=3)
    assert wallet.ton.jetton_balance(master, ALICE) == 3 * TON


async def test_a_jetton_account_whose_code_is_a_library_as_usdts_is_can_be_read(wallet):
    master = holding(wallet, TON)
    data = begin_cell().store_coins(TON).store_address(wallet.address).store_address(master)
    data.store_ref(code("JettonWalletStablecoin"))  # which get_wallet_data returns
    wallet.ton.place(code("JettonWalletStandard"), data.end_cell(), wallet.ton.jetton_wallet(master, wallet.address))
    assert (await wallet.card("jetton_send", jetton_address="TEST", to=uq(ALICE), amount=1)).title == "Send 1 TEST"


async def test_a_jetton_is_not_sent_where_it_would_be_lost_or_beyond_the_balance(wallet):
    master = holding(wallet, TON)
    for to, amount, words in (
        (ALICE, 2, "holds only 1 TEST"),
        (master, 1, "own contract"),
        (wallet.ton.jetton_wallet(master, wallet.address), 1, "a jetton's account"),
        (Address((-1, bytes(32))), 1, "masterchain"),
    ):
        with pytest.raises(RefusedError, match=words):
            await wallet.card("jetton_send", jetton_address="TEST", to=to.to_str(), amount=amount)


async def test_a_contract_that_names_usdt_as_its_master_is_not_shown_as_usdt(wallet):
    holding(wallet, 10**6, symbol="USDT", decimals=6, at=USDT)
    liar = holding(wallet, 10**9, symbol="LIAR")
    data = begin_cell().store_coins(10**9).store_address(wallet.address).store_address(USDT)
    data.store_ref(real := code("JettonWalletStandard"))
    wallet.ton.place(real, data.end_cell(), wallet.ton.jetton_wallet(liar, wallet.address))
    with pytest.raises(RefusedError, match="not this wallet's account of the jetton that it names"):
        await wallet.card("jetton_send", jetton_address="LIAR", to=uq(ALICE), amount=1)


async def test_an_nft_is_listed_and_changes_hands_once(wallet):
    item = wallet.ton.mint_nft(collection := wallet.ton.nft_collection(), wallet.address)
    [listed] = await wallet.call("nft_list")
    assert (listed["address"], listed["claims"]["name"]) == (item.to_str(), "Wren")
    card = await wallet.card("nft_send", nft_address=item.to_str(), to=uq(ALICE))
    assert card.text.startswith(f"NFT: {item.to_str()}\nCollection: {collection.to_str()}\nTo: {uq(ALICE)}\nNEW")
    await wallet.approve("nft_send", card)
    assert wallet.ton.nft_owner(item) == ALICE
    assert (await wallet.call("nft_info", nft_address=item.to_str()))["owner"] == uq(ALICE)
    assert await wallet.call("nft_list") == []
    with pytest.raises(RefusedError, match="does not own"):
        await wallet.card("nft_send", nft_address=item.to_str(), to=uq(BOB))


async def test_an_nft_that_its_collection_does_not_confirm_is_shown_without_it(wallet):
    real = wallet.ton.state(wallet.ton.mint_nft(wallet.ton.nft_collection(), wallet.address))
    copy = wallet.ton.place(real.code, real.data, someone("copy"))
    card = await wallet.card("nft_send", nft_address=copy.to_str(), to=uq(ALICE))
    assert "Collection: none confirms it" in card.text


async def test_a_parameter_is_checked_before_it_enters_a_url(wallet):
    for name, field in (("nft_info", "nft_address"), ("jetton_info", "jetton_address"), ("nft_list", "address")):
        with pytest.raises(RefusedError, match=r"not a TON address|is none of"):
            await wallet.call(name, **{field: "../status?x=1"})
    assert not wallet.ton.seen


async def test_a_failure_of_the_chains_api_is_put_into_words(wallet):
    with pytest.raises(RefusedError, match=r"No contract at .* answers get_nft_data"):
        await wallet.card("nft_send", nft_address=BOB.to_str(), to=uq(ALICE))
    wallet.ton.routes["toncenter.com/.*"] = lambda _: web.Response(status=503, text="maintenance")
    with pytest.raises(RefusedError, match=r"toncenter\.com answered 503: maintenance"):
        await wallet.call("ton_get_balance")
    wallet.ton.routes["toncenter.com/.*"] = lambda _: ["not", "its", "shape"]
    with pytest.raises(RefusedError, match="could not be read"):
        await wallet.call("ton_get_balance")


async def test_history_survives_a_broken_notification_and_does_not_believe_a_false_one(wallet):
    start = begin_cell().store_uint(0x7362D09C, 32).store_uint(0, 64)
    wallet.ton.send(BOB, wallet.address, 1, start.end_cell())
    start.store_coins(10**9).store_address(BOB).store_maybe_ref(comment("paid"))
    wallet.ton.send(BOB, wallet.address, 1, start.end_cell())
    false, broken = await wallet.call("ton_my_transactions", limit=2)
    assert false["received"]["amount"].startswith("unconfirmed")
    assert broken["received"]["kind"] == "call"


@given(st.integers(1, MOST_UNITS), st.integers(0, 30))
def test_an_amount_comes_back_from_its_text_to_the_last_unit(units, decimals):
    asset = Asset(None, "X", decimals)
    whole, _, fraction = (text := asset.amount(units)).partition(".")
    assert int(whole + fraction.ljust(decimals, "0")) == units
    assert asset.units(TypeAdapter(Amount).validate_python(text)) == units


@given(st.integers(1, 10**24), st.floats() | st.booleans())
def test_a_json_integer_is_exact_and_a_float_is_never_taken(whole, inexact):
    assert Asset(None, "X", 9).units(TypeAdapter(Amount).validate_json(str(whole))) == whole * 10**9
    with pytest.raises(ValidationError):
        TypeAdapter(Amount).validate_python(inexact)


async def test_a_bounce_is_reported_as_failed(wallet):
    ton = wallet.ton
    ton.place(ton.state(ton.jetton()).code, begin_cell().end_cell(), at=ALICE)
    with pytest.raises(RefusedError, match="receiver refused it"):
        await wallet.call("ton_send", to=ALICE.to_str(), amount=1, comment="hello")


async def test_a_recipient_whose_history_cannot_be_read_does_not_hold_the_wallet_up(wallet):
    ton, master = wallet.ton, holding(wallet, 5 * TON)
    card = await wallet.card("jetton_send", jetton_address=master.to_str(), to=uq(ALICE), amount=1)

    def history(request):
        if Address(request.query["address"]) == wallet.address:
            return {"ok": True, "result": ton.getTransactions(**request.query)}
        ton.ahead = 60
        return web.Response(status=500)

    ton.routes["toncenter.com/api/v2/getTransactions"] = history
    assert (await wallet.approve("jetton_send", card)).data["arrival"] == "not seen"


async def test_a_spend_is_sent_once_a_lagging_history_has_caught_up(wallet):
    card, lagging = await wallet.card("ton_send", to=uq(ALICE), amount=1), "toncenter.com/api/v2/getTransactions"
    wallet.ton.routes[lagging] = lambda _: wallet.ton.routes.pop(lagging) and {"ok": True, "result": []}
    assert (await wallet.approve("ton_send", card)).data["state"] == "sent"
    assert lagging not in wallet.ton.routes


async def test_a_rate_limit_is_waited_out_but_not_for_ever(wallet, monkeypatch):
    monkeypatch.setattr(chain, "PAUSES", (0, 0))
    answers = [{"nft_items": []}, *(web.Response(status=429) for _ in range(5))]
    wallet.ton.routes[r"tonapi.io/v2/accounts/.*/nfts"] = lambda _: answers.pop()
    with pytest.raises(RefusedError, match="answered 429"):
        await wallet.call("nft_list")
    assert await wallet.call("nft_list") == answers == []
