"""Our swap messages against other people's, by cell hash."""

from decimal import Decimal
from fractions import Fraction
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from ton_core import Address, Cell, MessageAny, Slice

from providers.ton.assets import TON, Asset
from providers.ton.dex import cells, stonfi
from providers.ton.dex.order import Order

# From ston-fi/sdk (MIT) at ac55bb07, packages/sdk/src/contracts/dex/v2_1/router/BaseRouterV2_1.test.ts:
# the first case of each getSwap...TxParams. The hashes are those of its snapshots.
USER = Address("UQAQnxLqlX2B6w4jQzzzPWA8eyWZVZBz6Y0D_8noARLOaEAn")
ROUTER = Address("kQALh-JBBIKK7gr0o4AVf9JZnEsFndqO0qTCyT-D-yBsWk0v")
RED = Address("kQDLvsZol3juZyOAVG8tWsJntOxeEZWEaWCbbSjYakQpuYN5")
BLUE = Address("kQB_TOJSB7q3-Jm1O8s0jKFtqLElZDPjATs5uJGsujcjznq3")
PTON_WALLET = "EQBbJjnahBMGbMUJwhAXLn8BiigcGXMJhSC0l7DBhdYABqox"
STONFI = {  # the two masters, the wallet that is sent to and the one that is asked, the value, and the body
    "jetton to jetton": (
        (RED, BLUE),
        ("EQBB_eiDQ9YJ_7UiNsrVvhTKt2O0oKjKe76eVQ7QPS-oYPsi", "EQAIBnMGyR4vXuaF3OzR80LIZ2Z_pe3z-_t_q6Blu2HKLeaY"),
        300_000_000,
        "6deb1a96645595f817d5544106ff6fc18c8e1a063da6c681d13099908c7dc955",
    ),
    "jetton to TON": (
        (RED, None),
        ("EQAvBlP_FK6SQQRtkoLsO8U-Ycvmdxrrdopx_xxaTumvs26X", PTON_WALLET),
        300_000_000,
        "34b1f7c224aa8d3acbe63a19d2d269cecabe7be251268974b468afd4069ac128",
    ),
    "TON to jetton": (
        (None, BLUE),
        (PTON_WALLET, "EQBw6tuHsnMXTz92pz820zdTZmRYUN-grIrGLWVMadGes4-9"),
        810_000_000,
        "3486e3b6688453f433b2bba442e7a24d2a538598955db0676a295623158bf299",
    ),
}
# From tonkeeper/tongo (MIT) at 62e2b89f, abi/jetton_test.go. It is the payload alone: the jetton transfer
# around it is the one that the vectors above hold.
DEDUST_JETTON_IN = (
    "b5ee9c72010102010034000153e3a0d482801c2bfd75b91e3b5a9402036fdb733e5dc096f4c773a328dd33586324e0cdb4bd2307b6a740"
    "0100090000000002"
)
# The example message of ton-blockchain/txtracer's EmulatePage.tsx: TON in, through four pools.
DEDUST_TON_IN = (
    "b5ee9c720102060100012b0001ad6800a82a7aa43e8441299d2a937e4499ea5424a64e57d050479cfefea07ebb0bcb870036b854e9d362"
    "52ef0c9d206633589b93d77d29a6b4be95b3a03f09912d5c23481406d5ba88a800000000000000000200000002c0010267ea06185d0000"
    "0000000000005019d971e2a80059887087414684712ee07949af76475d6cbeb6a0a4c3388182937881124a56fa0c020501458006782fd7"
    "2576f540683e048bc16f3715020eb4dba5fbe912e76da73ac8dc8453c0c0030145800361564f6ee70b7227610014e70f0f5b7081752659"
    "58fbda002cf6dce0483afb60c0040045801c6119e5968d83b7a74656e33f13965ecedfa7df20bb4527934b02221a6821be0040004b0000"
    "0000800a82a7aa43e8441299d2a937e4499ea5424a64e57d050479cfefea07ebb0bcb861"
)


@pytest.mark.parametrize(("masters", "wallets", "value", "digest"), STONFI.values(), ids=STONFI)
async def test_a_stonfi_swap_equals_its_sdks(masters, wallets, value, digest):
    offered, wanted = masters
    known = {(offered or stonfi.PTON, USER if offered else ROUTER): 0, (wanted or stonfi.PTON, ROUTER): 1}

    async def get(master, _, owner, gives):
        return [Address(wallets[known[master, owner]])]

    order = Order(Asset(offered, "", 9), Asset(wanted, "", 9), 500_000_000, Decimal(1))
    built = await stonfi.build(SimpleNamespace(address=USER, get=get), order, ROUTER, 200_000_000, 900)
    assert (built.to, built.value, built.body.hash.hex()) == (Address(wallets[0]), value, digest)


def test_a_dedust_swap_of_jettons_equals_tongos():
    pool = Address("0:e15febadc8f1dad4a0101b7edb99f2ee04b7a63b9d1946e99ac31927066da5e9")
    assert cells.dedust_swap([(pool, 505_511)], None, 0).hash == Cell.one_from_boc(DEDUST_JETTON_IN).hash


def test_a_dedust_swap_of_ton_through_several_pools_equals_txtracers():
    pools = [
        "EQAsxDhDoKNCOJdwPKTXuyOutl9bUFJhnEDBSbxAiSUrfUuG",
        "EQAzwX65K7eqA0HwJF4LebioEHWm3S_fSJc7bTnWRuQintDx",
        "EQAbCrJ7dzhbkTsIAKc4eHrbhAupMsrH3tABZ7bnAkHX29wH",
        "EQDjCM8stGwdvToytxn4nLL2dv0--QXaKTyaWBEQ00EN8K6E",
    ]
    theirs = MessageAny.deserialize(Slice.one_from_boc(DEDUST_TON_IN))
    ours = cells.dedust_swap([(Address(each), 0) for each in pools], theirs.info.src, 0, 6_938_893_866)
    assert ours.hash == theirs.body.hash


def test_the_v1_router_which_would_keep_a_v2_swap_is_not_pinned():
    assert Address("EQB3ncyBUTjZUA5EnFKR5_EnOMI9V1tTEAAPaiU71gc4TiUt") not in stonfi.ROUTERS


@given(st.integers(0, 2**120), st.decimals(0, 5, places=2))
def test_the_least_amount_is_the_quote_less_the_slippage_to_the_unit(expected, slippage):
    assert 0 <= expected * (1 - Fraction(slippage) / 100) - Order(TON, TON, 1, slippage).least(expected) < 1
