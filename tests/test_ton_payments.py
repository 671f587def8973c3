"""Checking an incoming payment."""

import asyncio
import shutil

import pytest
from ton_core import begin_cell

from providers.ton import store
from sidecar.errors import RefusedError, SetupError

from .rig.tvm import TON, USDT, comment
from .test_ton_actions import ALICE, BOB, uq


@pytest.fixture
def verify(wallet):
    async def verify(**params):
        return await wallet.call("ton_verify_payment", **{"amount": 2, "comment": "order 7"} | params)

    shutil.rmtree(wallet.home.folder("ton"))
    return verify


async def test_each_payment_is_verified_once_however_many_ask_at_once(wallet, verify):
    paid = [wallet.ton.send(ALICE, wallet.address, 2 * TON, comment("order 7"))[0].cell.hash.hex() for _ in range(2)]
    answers = await asyncio.gather(*(verify() for _ in range(6)))
    assert sorted(each["hash"] for each in answers if each["verified"]) == sorted(paid)
    assert all((each["amount"], each["from"]) == ("2 TON", uq(ALICE)) for each in answers if each["verified"])
    assert "already verified" in (await verify(amount=1))["reason"]


async def test_too_little_another_comment_another_sender_or_a_bounced_payment_does_not_count(wallet, verify):
    wallet.ton.send(ALICE, wallet.address, 2 * TON - 1, comment("order 7"))
    wallet.ton.send(ALICE, wallet.address, 2 * TON, comment("order 77"))
    wallet.ton.send(ALICE, wallet.address, 2 * TON, comment("order 7"), bounce=True)  # the wallet is not deployed
    assert wallet.ton.balance(ALICE) > TON
    assert "No payment of at least 2 TON" in (await verify())["reason"]
    await wallet.call("ton_send", to=uq(BOB), amount=2, comment="order 7")
    assert not (await verify())["verified"]
    wallet.ton.send(ALICE, wallet.address, 3 * TON, comment("order 7"), bounce=True)
    assert not (await verify(sender=uq(BOB)))["verified"]
    assert (await verify(sender=uq(ALICE)))["amount"] == "3 TON"


async def test_an_old_payment_counts_only_if_the_age_allows_and_is_found_behind_others(wallet, verify):
    wallet.reset(funds=0).ton.ahead = -3600
    wallet.ton.send(ALICE, wallet.address, 2 * TON, comment("order 7"))
    wallet.ton.ahead = 0
    for _ in range(101):
        wallet.ton.send(BOB, wallet.address, 1)
    assert not (await verify())["verified"]
    assert (await verify(max_age_minutes=120))["verified"]


async def test_a_jetton_counts_only_from_our_own_account_of_it(wallet, verify):
    ton = wallet.ton
    for master in (ton.jetton("USDT", 6, USDT), fake := ton.jetton("USDT", 6)):
        ton.mint(master, ALICE, 10**7)
    ton.send_jetton(fake, ALICE, wallet.address, 2 * 10**6, comment("order 7"), forward=2 * TON)
    notice = begin_cell().store_uint(0x7362D09C, 32).store_uint(0, 64).store_coins(2 * 10**6).store_address(ALICE)
    ton.send(ALICE, wallet.address, 1, notice.store_maybe_ref(comment("order 7")).end_cell())
    assert not (await verify(token="USDT"))["verified"]
    assert not (await verify())["verified"]
    ton.send_jetton(USDT, ALICE, wallet.address, 2 * 10**6, comment("order 7"), forward=1)
    assert (await verify(token="USDT")).items() >= {"verified": True, "amount": "2 USDT", "from": uq(ALICE)}.items()
    assert not (await verify(token="USDT"))["verified"]


def test_a_store_is_upgraded_whole_or_not_at_all_and_a_newer_one_is_left_alone(home):
    steps = ["CREATE TABLE notes (text)", "ALTER TABLE notes ADD at"]
    with store.transaction(home, "notes", steps[:1]) as db:
        db.execute("INSERT INTO notes VALUES ('kept')")
    with pytest.raises(ZeroDivisionError), store.transaction(home, "notes", steps) as db:
        db.execute("INSERT INTO notes VALUES ('undone', 1)").rowcount / 0
    with store.transaction(home, "notes", steps) as db:
        assert list(map(tuple, db.execute("SELECT * FROM notes"))) == [("kept", None)]
    with pytest.raises(SetupError, match="newer relayctl"), store.transaction(home, "notes", steps[:1]):
        pass


async def test_a_blank_comment_does_not_claim_a_payment_that_has_none(wallet, verify):
    wallet.ton.send(ALICE, wallet.address, 2 * TON)
    with pytest.raises(RefusedError, match="comment"):
        await verify(comment=" ")
