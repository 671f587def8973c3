import time

import aiohttp
import pytest
from ton_core import Builder

from providers.context import Context
from providers.ton import assets, swaps
from providers.ton.chain import Chain
from providers.ton.dex import cells, stonfi
from sidecar.errors import RefusedError
from sidecar.ton_message import decode, encode

from .rig.dex import ROUTER, Markets, pool, vault
from .rig.tvm import TON, USDT, someone

BUY, THIEF = {"from_asset": "TON", "to_asset": "USDT", "amount": "10"}, someone("thief")
SELL = {"from_asset": "USDT", "to_asset": "TON", "amount": "10"}


@pytest.fixture
def markets(wallet):
    markets = Markets(wallet.ton)
    wallet.ton.mint(USDT, wallet.address, 10**9)
    wallet.allow(USDT)
    return markets


@pytest.mark.parametrize(
    ("action", "given", "pays", "least"),
    [
        ("stonfi_swap", BUY, "10 TON", "19.7406 USDT"),
        ("stonfi_swap", SELL | {"slippage_percent": "5"}, "10 USDT", "4.73575 TON"),
        ("dedust_swap", BUY, "10 TON", "19.748529 USDT"),
        ("dedust_swap", SELL, "10 USDT", "4.937378747 TON"),
    ],
)
async def test_a_card_shows_what_the_message_guarantees(wallet, markets, action, given, pays, least):
    text = (await wallet.card(action, **given)).text
    assert f"You pay: {pays}\n" in text
    assert f"You get at least: {least}\n" in text
    assert f"market price you would get: {'20 USDT' if given == BUY else '5 TON'}\nPaid to: this wallet" in text


@pytest.mark.parametrize(("action", "halfway"), [("stonfi_swap", False), ("dedust_swap", True)])
async def test_a_copy_of_a_known_symbol_shows_as_unknown(wallet, markets, action, halfway):
    text = (await wallet.card(action, **SELL | {"to_asset": markets.copy.to_str()})).text
    assert f"of unknown token {markets.copy.to_str()}" in text
    assert ("you get instead at least: 4.937378747 TON" in text) == halfway


async def test_an_approved_swap_reaches_the_router_with_its_terms(wallet, markets):
    assert (await wallet.call("stonfi_swap", **SELL))["state"] == "sent"
    assert wallet.ton.jetton_balance(USDT, ROUTER) == 10**7 + 1
    notice = wallet.ton.transactions[ROUTER][-1].in_msg
    assert (notice.info.value.grams, notice.body.refs[0].begin_parse().load_uint(32)) == (240_000_000, 0x6664DE2A)


async def test_the_router_takes_the_better_exchange_after_gas(wallet, markets):
    async def best():
        return (await wallet.call("dex_quote", **BUY))["quotes"][0]["dex"]

    assert await best() == "DeDust"  # 19.948 against 19.94
    markets.simulated = {"ask_units": "20000000"}
    assert "Swap on: STON.fi" in (await wallet.card("dex_swap", **BUY)).text
    markets.simulated |= {"gas_params": {"estimated_gas_consumption": "100000000"}}  # 0.1 USDT more
    assert await best() == "DeDust"


async def test_dedust_takes_a_direct_pool_only_if_it_gives_more(wallet, markets):
    async def route():
        return (await wallet.call("dedust_quote", **SELL | {"to_asset": markets.copy.to_str()}))["quotes"][0]["route"]

    markets.add_pool({USDT: 10**11, markets.copy: 49 * 10**5 * TON})
    assert await route() == "two pools, through TON"
    markets.add_pool({USDT: 10**11, markets.copy: 50 * 10**5 * TON}, kind=1)
    assert await route() == "one stable pool"


async def test_one_exchange_is_enough_and_with_none_both_say_why(wallet, markets):
    pools, markets.pools = markets.pools, {}
    found = await wallet.call("dex_quote", **BUY)
    assert ([each["dex"] for each in found["quotes"]], list(found["declined"])) == (["STON.fi"], ["DeDust"])
    markets.down("api.ston.fi/.*|tonapi.io/v2/rates")
    with pytest.raises(RefusedError, match=r"DeDust: No pool .* STON.fi: api.ston.fi answered 503"):
        await wallet.card("dex_swap", **BUY)
    markets.pools = pools
    text = (await wallet.card("dex_swap", **BUY)).text
    assert "Swap on: DeDust" in text
    assert "NOTHING has checked that this rate is fair" in text
    assert not (await wallet.call("dex_quote", **BUY))["checked_against_market_price"]


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        ({"router_address": THIEF.to_str()}, "not a STON.fi v2 router.*stonfi_routers.txt"),
        ({"ask_units": "2000000"}, "90% below tonapi's market price"),
        ({"ask_units": "1"}, "too small"),
        ({"price_impact": "0.2"}, "move the price by 20.0%"),
        ({"price_impact": "NaN"}, "a form that relayctl does not know"),
        ({"ask_units": "9" * 60}, "a form that relayctl does not know"),
        ({"router_address": "nowhere"}, "a form that relayctl does not know"),
    ],
)
async def test_a_bad_quote_gets_no_card(wallet, markets, answer, words):
    markets.simulated = answer
    with pytest.raises(RefusedError, match=words):
        await wallet.card("stonfi_swap", **BUY)


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"slippage_percent": "5.01"}, "less than or equal to 5"),
        ({"amount": "7000"}, "move the price by 6.5%"),
        ({"to_asset": "ton"}, "both TON"),
        (SELL | {"amount": "1000.000001"}, "holds only 1000 USDT"),
    ],
)
async def test_a_bad_order_is_refused(wallet, markets, given, words):
    with pytest.raises(RefusedError, match=words):
        await wallet.card("dedust_swap", **BUY | given)


async def test_testnet_has_no_market(wallet):
    wallet.reset(testnet=True)
    for action, given in (("dex_swap", BUY), ("ton_price", {}), ("stonfi_trending", {})):
        with pytest.raises(RefusedError, match="Testnet has no market"):
            await wallet.call(action, **given)


async def test_a_message_that_is_not_plainly_our_swap_is_refused(wallet, markets):
    ton, us, soon = wallet.ton, wallet.address, int(time.time()) + 600
    ton.mint(stonfi.PTON, THIEF, 1)
    ton.mint(USDT, THIEF, 1)
    intake, ours, steps = (
        ton.jetton_wallet(stonfi.PTON, ROUTER),
        ton.jetton_wallet(USDT, us),
        [(pool(0, None, USDT), 5)],
    )
    wanted = ton.jetton_wallet(USDT, ROUTER)
    forged = ton.place((real := ton.state(wanted)).code, real.data, someone("forged"))
    false_pool = markets.add_pool({None: 1, USDT: 1}, at=someone("false pool"))

    def ston(to=intake, wanted=wanted, least=5, paid=us, refund=us, until=soon):
        return to, cells.stonfi_ton_in(TON, refund, cells.stonfi_swap(wanted, least, paid, until))

    def dedust(to=vault(None), steps=steps, paid=us):  # noqa: B008
        return to, cells.dedust_swap(steps, paid, soon, TON)

    def jettons(to, swap, excess=us):
        return ours, cells.jetton_in(5, to, excess, 1, swap)

    referred = Builder().store_uint(soon, 32).store_address(us).store_address(THIEF).store_uint(0, 2).end_cell()
    cases = [
        (ston(paid=THIEF), "somebody else"),
        (ston(refund=THIEF), "somebody else"),
        (ston(to=ton.jetton_wallet(stonfi.PTON, THIEF)), "not a STON.fi v2 router"),
        (ston(to=wanted), "not where STON.fi takes TON"),
        (ston(wanted=forged), "master does not know it"),
        (ston(wanted=ton.jetton_wallet(USDT, THIEF)), "not the router's"),
        (ston(least=0), "no least amount"),
        (ston(until=soon - 700), "deadline"),
        (ston(until=2**60), "deadline"),
        (jettons(THIEF, cells.stonfi_swap(intake, 5, us, soon)), "not a STON.fi v2 router"),
        (jettons(ROUTER, Builder().store_uint(cells.STONFI_SWAP, 32).end_cell()), "not a well-formed swap"),
        (dedust(paid=THIEF), "somebody else"),
        ((vault(None), Builder().store_bits(dedust()[1].bits).store_ref(referred).end_cell()), "somebody else"),
        (dedust(to=THIEF), "not DeDust's vault"),
        (dedust(steps=[(false_pool, 5)]), "not a DeDust pool"),
        (dedust(steps=[*steps, (pool(0, None, markets.copy), 5)]), "not a DeDust pool"),
        (jettons(vault(None), cells.dedust_swap(steps, us, soon)), "not DeDust's vault"),
        (jettons(vault(USDT), cells.dedust_swap(steps, us, soon), THIEF), "somebody else"),
    ]
    connector = aiohttp.UnixConnector(str(wallet.home.socket("ton", "out")))
    async with aiohttp.ClientSession(connector=connector) as way_out:
        chain = Chain(wallet.home, Context("test", way_out), {"address": us.to_str(), "testnet": False, "assets": {}})

        async def lines(to, body):
            return await swaps.lines(chain, decode(encode(to, 2 * TON, body)), assets.TON)

        assert (await lines(*ston()))[1] == (await lines(*dedust()))[1] == "You get at least: 0.000005 USDT"
        assert await lines(THIEF, None) is None
        for message, words in cases:
            with pytest.raises(RefusedError, match=words):
                await lines(*message)
