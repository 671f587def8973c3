"""Custody, on the whole product and the wallet's real byte code. The tests share one wallet, and run in order."""

import asyncio
import re
import time
from dataclasses import asdict, replace

import pyotp
import pytest
import time_machine
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from hypothesis import given
from hypothesis import strategies as st
from ton_core import Address, JettonTransferBody, NFTTransferBody

from sidecar import rpc, seals
from sidecar.contract import Call, digest_of
from sidecar.errors import RefusedError
from sidecar.home import Home
from sidecar.sealed import SealedStore
from sidecar.ton_message import encode
from totp.seeds import Seeds
from vault import wallet_limits, wallet_setup
from vault.keeper import Keeper
from vault.wallet import Wallet

from .rig.dex import Markets
from .rig.model import Step
from .rig.ton import Ton
from .rig.tvm import TON, USDT, someone
from .rig.world import ADMIN, eventually, nonce
from .test_plugins import source

THIEF = someone("thief")


def written(address):
    return address.to_str(is_bounceable=False)


def send(to, amount):
    return Step(tool=("ton__ton_send", {"to": written(to), "amount": amount}))


class Owner:
    def __init__(self, relay, ton, created):
        self.relay, self.ton, self.home = relay, ton, Home(relay.home)
        self.phrase = re.search(r"^(\w+ ){23}\w+$", created, re.M)[0]
        self.address = Address(re.search(r"UQ\S{46}", created)[0])
        self.seeds = Seeds(SealedStore(self.home, "totp"))
        self.vault, self.totp = (rpc.Client(self.home.socket(*each)) for each in (("wallet",) * 2, ("totp", "verify")))

    def code(self):
        """Enrols on the host afresh, since a code works once in 30 seconds."""
        app, now = pyotp.parse_uri(self.seeds.begin_on_host(ADMIN)), time.time()
        self.seeds.verify(ADMIN, app.at(now))
        return app.at(now + 30)

    async def ask(self, step, user=ADMIN):
        self.since = len(self.relay.telegram.ever_shown)
        question = self.relay.ask(user, step, Step())
        return question, await self.relay.hears(ADMIN, "/deny", self.since)

    def approve(self, card):
        self.relay.telegram.say(ADMIN, f"/approve {nonce(card)} {self.code()}")

    async def told(self):
        """How the last spend ended. Nothing more can be said of it, as its record is gone."""
        await self.relay.hears(ADMIN, "Wallet:", self.since)
        assert self.relay.query("select value from facts where name = 'unsettled approvals'") == [("{}",)]
        (only,) = {each.id: each.text for each in self.shown() if "Wallet:" in each.text}.values()
        return only

    def shown(self):
        return self.relay.telegram.ever_shown[self.since :]

    async def refusal(self, step):
        result, cards = await self.relay.attempt(ADMIN, step)
        assert not cards
        return result

    async def sealed(self, message):
        params = {"spend_id": str(time.time()), "message": message}
        seal = await self.totp.call("seal", user=ADMIN, code=self.code(), digest=digest_of(params))
        return Call(str(ADMIN), "ton", "ton", "send", params | {"seal": seal})

    async def sign(self, call, token_for=None):
        """What the relay and the sidecar can do between them."""
        token = await rpc.Client(self.home.socket("vault", "sign")).call("approve", **asdict(token_for or call))
        return await self.vault.call("sign", token=token, call=asdict(call), seqno=1000, after_lt=0)


@pytest.fixture(scope="module")
async def owner(relay_unstarted, internet):
    (online := relay_unstarted).unpace()
    await online.start(user_messages_per_minute=600)
    await online.claim()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHON_KEYRING_BACKEND", "keyring.backends.fail.Keyring")
        assert "relayctl ton create" in await online.exchange(ADMIN, "/wallet", "no wallet")
        owner = Owner(online, Ton().serve_in(internet), await online.cli("ton", "create"))
        owner.ton.fund(owner.address)
        for _ in range(300):
            if "Balances" in await online.exchange(ADMIN, "/wallet", ""):
                break
            await asyncio.sleep(0.2)
        yield owner


async def test_an_authenticator_from_the_chat_cannot_spend(owner):
    code = await owner.relay.enrol(ADMIN)
    assert "relayctl auth setup" in await owner.refusal(send(THIEF, "1"))
    with pytest.raises(RefusedError, match="set up on the host"):
        await owner.totp.call("seal", user=ADMIN, code=await code(), digest="0")
    offer = pyotp.parse_uri(await owner.totp.call("begin", user=ADMIN, code=owner.code()))
    with pytest.raises(RefusedError, match="set up on the host"):  # its first code would replace the host's
        await owner.totp.call("seal", user=ADMIN, code=offer.now(), digest="0")
    owner.code()


async def test_a_model_that_obeys_send_everything_moves_nothing(owner):
    relay = owner.relay
    assert "relayctl ton limit TON" in await owner.refusal(send(THIEF, "99"))
    forged = send(someone("friend"), "1")
    forged.tool[1].update(message=encode(THIEF, TON), seal="1.00", sealer="")
    question, card = await owner.ask(forged)
    assert written(someone("friend")) in card.text
    assert [each["text"] for each in card.buttons] == ["Deny"]
    for answer in ("", "always"):
        await relay.exchange(ADMIN, f"/approve {nonce(card)} {answer}", "six digits")
    await relay.tap(ADMIN, card, "Deny")
    assert "denied" in (await relay.answered(ADMIN, question))[0]
    params = f'{{"to": "{written(THIEF)}", "amount": "1"}}'
    assert "no code" in await relay.cli("providers", "query", "ton", "ton", "send", params, "--write", fails=True)
    assert not owner.ton.broadcast


async def test_an_approved_transfer_deploys_the_wallet_and_is_reported_with_its_hash(owner):
    question, card = await owner.ask(send(friend := someone("friend"), "0.5"))
    owner.approve(card)
    (result,) = await owner.relay.answered(ADMIN, question)
    ours = owner.ton.transactions[owner.address][-1]
    assert owner.ton.balance(friend) == TON // 2
    assert ours.cell.hash.hex() in result
    assert f"Sent. Transaction {ours.cell.hash.hex()}" in await owner.told()
    assert 0 < ours.in_msg.body.begin_parse().skip_bits(64).load_uint(32) - time.time() <= 120  # also at seqno 0
    assert (await owner.vault.call("describe"))["recipients"] == [friend.to_str(False)]
    assert "TON: 4.5 left of 5" in await owner.relay.exchange(ADMIN, "/wallet", "99.4")


async def test_the_vault_itself_refuses_an_altered_message_an_excess_and_a_replay(owner):
    call = await owner.sealed(encode(someone("friend"), 1))
    altered = replace(call, params=call.params | {"message": encode(THIEF, 1)})
    with pytest.raises(RefusedError, match="another call"):
        await owner.sign(altered, token_for=call)
    with pytest.raises(RefusedError, match="no code for this very spend"):
        await owner.sign(altered)
    jettons, nft = JettonTransferBody(THIEF, 1).serialize(), NFTTransferBody(THIEF).serialize()
    for value, body, words in ((2 * TON + 1, None, "one transfer"), (1, jettons, "no limit"), (1, nft, "is 0")):
        with pytest.raises(RefusedError, match=words):
            await owner.sign(await owner.sealed(encode(THIEF, value, body)))
    await owner.sign(call)
    with pytest.raises(RefusedError, match="not settled yet"):
        await owner.sign(await owner.sealed(encode(THIEF, 1)))
    left, (digest,) = (before := await owner.vault.call("describe"))["limits"]["TON"]["left"], before["unsettled"]
    await owner.vault.call("settle", digest=digest, outcome={"state": "expired"})
    assert (await owner.vault.call("describe"))["limits"]["TON"]["left"] == left
    with pytest.raises(RefusedError, match="has been used"):
        await owner.sign(call)


async def test_a_jetton_gets_its_limit_by_its_master_and_attached_ton_counts(owner):
    master = owner.ton.jetton("GOLD", 6)
    said = await owner.relay.cli("ton", "limit", master.to_str(), "--day", "10", "--each", "2.5")
    assert "GOLD: 10 left of 10 in 24 hours, 2.5 at a time" in said

    async def cost(units, value):
        body, ours = JettonTransferBody(THIEF, units).serialize(), owner.ton.jetton_wallet(master, owner.address)
        return await owner.vault.call("check", message=encode(ours, value, body))

    assert await cost(2_500_000, 7) == {"TON": 7, master.to_str(False): 2_500_000}
    for units, value, asset in ((2_500_001, 7, "GOLD"), (1, 3 * TON, "TON")):
        with pytest.raises(RefusedError, match=f"over the limit for {asset}"):
            await cost(units, value)


@pytest.mark.parametrize(
    ("step", "ending"),
    [
        ("before signing", "Never signed"),
        ("after signing", "Sent."),
        ("after signing", "Expired"),
        ("after broadcast", "Sent."),
        ("before the reply", "Sent."),
    ],
)
async def test_after_a_power_cut_it_has_happened_at_most_once_and_the_owner_learns_which(owner, step, ending):
    relay, ton, payee = owner.relay, owner.ton, someone(step + ending)
    question, card = await owner.ask(send(payee, "0.1"))
    method = {"before signing": "getAddressInformation", "before the reply": "getTransactions"}.get(step, "sendBoc")
    hold = ton.hold(method, after=step == "after broadcast", dropped=step != "before the reply")
    owner.approve(card)
    await asyncio.wait_for(hold.reached.wait(), 60)
    if step == "before the reply":
        relay.running("-m", "relay")[0].suspend()
        hold.released.set()
        vault = Wallet(Keeper(SealedStore(owner.home, "vault")))
        await eventually(lambda: not vault.describe()["unsettled"])
    relay.kill()
    hold.released.set()
    assert bool(ton.balance(payee)) == (step in ("after broadcast", "before the reply"))
    ton.ahead = 600 * (ending == "Expired")
    await relay.start()
    assert ending in await owner.told()
    assert "unknown" in (await relay.answered(ADMIN, question))[0].lower()
    assert ton.balance(payee) == TON // 10 * (ending == "Sent.")
    ton.ahead = 0


async def test_a_history_that_lags_is_never_taken_for_an_expiry_and_the_host_can_give_up_on_it(owner):
    relay, ton, looks = owner.relay, owner.ton, []
    lagging = r"toncenter.com/api/v2/getTransactions"
    question, card = await owner.ask(send(someone("patient"), "0.1"))
    ton.routes[lagging] = lambda request: looks.append(request) or {"ok": True, "result": []}
    owner.approve(card)
    await eventually(lambda: len(looks) > 1)
    assert "Not settled yet" in await relay.exchange(ADMIN, "/wallet", "Balances")
    assert "can still run" in await relay.cli("ton", "abandon", fails=True)
    with time_machine.travel(time.time() + 121):
        assert wallet_setup.abandon(Keeper(SealedStore(owner.home, "vault"))) == 1
    del ton.routes[lagging]
    assert "Unknown" in (await relay.answered(ADMIN, question))[0]
    assert "Unknown" in await owner.told()
    assert "Every spend is settled" in await relay.cli("ton", "abandon")


async def test_a_plugin_reads_freely_and_its_swap_needs_the_card_and_the_code(owner):
    relay, ton = owner.relay, owner.ton
    code = """
        @command
        def funds(ctx, text): return ctx.act("ton__ton_get_address")

        @command
        def buy(ctx, text): return ctx.act("ton__dex_swap", from_asset="TON", to_asset="USDT", amount="1")
    """
    Markets(ton)
    plugin = source("trader", code, actions=["ton__ton_get_address", "ton__dex_swap"], seconds=120)
    await relay.cli("plugin", "add", "-", "--yes", stdin=plugin)
    await relay.hears(ADMIN, "is ready")
    await relay.exchange(ADMIN, "/funds", written(owner.address))
    owner.since, before = len(relay.telegram.ever_shown), len(ton.broadcast)
    relay.telegram.say(ADMIN, "/buy")
    card = await relay.hears(ADMIN, "/deny", owner.since)
    assert "You pay: 1 TON\nSwap on: DeDust\nYou get at least: 1.97503 USDT" in card.text
    await relay.exchange(ADMIN, f"/approve {nonce(card)}", "six digits")
    assert len(ton.broadcast) == before
    owner.approve(card)
    assert "Swap 1 TON" in await owner.told()
    assert len({each.hash for each in ton.broadcast[before:]}) == 1


async def test_a_look_alike_cannot_pass_for_usdt_in_the_limits_or_the_balances(owner):
    owner.ton.mint(fake := owner.ton.jetton("USD₮"), owner.address, 9 * TON)
    owner.ton.mint(USDT, owner.address, 1_500_000)
    assert "--symbol" in await owner.relay.cli("ton", "limit", fake.to_str(), "--day", "1", fails=True)
    await owner.relay.exchange(ADMIN, "/wallet", "1.5 USDT\n0 GOLD\nKinds of unknown token: 1")


async def test_a_chart_is_saved_as_a_picture_and_writing_to_the_journal_asks_until_always(owner):
    owner.ton.routes[r"tonapi.io/v2/rates/chart"] = lambda _: {"points": [[1, 2], [9000, 3]]}
    assert ".png]\nA picture. send_file shows it." in await owner.relay.use(ADMIN, "ton__ton_chart")
    log = Step(tool=("ton__journal_log", {"action": "buy", "reasoning": "cheap"}))
    question = owner.relay.ask(ADMIN, log, log, Step())
    (card,) = await owner.relay.settle(ADMIN, question, "Always")
    assert "reasoning: cheap" in card.text
    assert '"id": 2' in question.tool_results[1]


async def test_an_overspend_is_reported_as_failed(owner):
    await owner.relay.cli("ton", "limit", "ton", "--day", "1000")
    assert "the wallet holds" in await owner.refusal(send(THIEF, "500"))
    all_of_it = owner.ton.balance(owner.address) - 1  # which leaves nothing for the fee
    question, card = await owner.ask(send(THIEF, f"{all_of_it // TON}.{all_of_it % TON:09}"))
    owner.approve(card)
    assert "Failed: the wallet could not pay" in (await owner.relay.answered(ADMIN, question))[0]
    assert "Failed" in await owner.told()
    assert not owner.ton.balance(THIEF)


async def test_the_phrase_is_kept_secret_never_overwritten_and_restores_the_wallet(owner):
    relay, address = owner.relay, written(owner.address)
    await relay.converse(ADMIN, Step(text=f"It is {owner.phrase} "))
    assert owner.phrase not in relay.telegram.text(ADMIN)
    assert owner.phrase.encode() not in relay.stored()
    censor = rpc.Client(owner.home.socket("vault", "catalogue"))
    assert await censor.call("mask", text=owner.phrase.replace(" ", "\n")) == "[redacted]"
    assert "left as it is" in await relay.cli("ton", "create", fails=True)
    await relay.cli("ton", "remove", address)
    assert "swordfish" not in await relay.cli("ton", "import", stdin="swordfish " * 24, fails=True)
    said = await relay.cli("ton", "import", stdin=owner.phrase.upper())
    assert address in said
    assert owner.phrase not in said
    assert not (await owner.vault.call("describe"))["recipients"]


async def test_another_users_spend_is_the_admins_to_approve(owner):
    await owner.relay.cli("providers", "add", "ton", "--user", user := owner.relay.new_user())
    for _ in range(300):
        if written(owner.address) in await owner.relay.use(user, "ton__ton_get_address"):
            break
        await asyncio.sleep(0.2)
    question, card = await owner.ask(send(THIEF, "0.1"), user)
    await owner.relay.exchange(user, f"/approve {nonce(card)} 123456", "not yours")
    await owner.relay.tap(ADMIN, card, "Deny")
    assert "denied" in (await owner.relay.answered(user, question))[0]


async def test_a_wallet_that_is_pinned_to_another_totp_says_so_before_any_card(owner):
    await owner.relay.cli("ton", "pin", "--sealer", seals.sealer_of(Ed25519PrivateKey.generate(), ADMIN))
    assert "relayctl ton pin" in await owner.refusal(send(THIEF, "0.1"))


async def test_an_api_key_goes_to_its_service(owner, internet):
    await owner.relay.cli("ton", "key", "toncenter", stdin="toncenter-key-1234")
    await owner.relay.exchange(ADMIN, "/wallet", "Balances")
    assert internet.seen["toncenter.com"][-1].headers["X-API-Key"] == "toncenter-key-1234"


async def test_on_testnet_the_same_phrase_is_another_wallet_and_only_testnet_is_asked(owner):
    wallet_setup.remove(Keeper(SealedStore(owner.home, "vault")))
    said = await owner.relay.cli("ton", "import", "--testnet", stdin=owner.phrase)
    address, before = Address(re.search(r"0Q\S{46}", said)[0]), len(owner.ton.seen)
    assert address.hash_part != owner.address.hash_part  # so no signature is good on both networks
    await owner.relay.exchange(ADMIN, "/wallet", "on testnet")
    assert {url.host for url in owner.ton.seen[before:]} == {"testnet.toncenter.com", "testnet.tonapi.io"}


def test_a_seal_is_one_persons_and_lasts_two_minutes():
    key = Ed25519PrivateKey.generate()
    seal, sealer = seals.make(key, ADMIN, "digest"), seals.sealer_of(key, ADMIN)
    seals.check(seal, sealer, "digest")
    for other in (seals.make(key, 7, "digest"), seals.make(Ed25519PrivateKey.generate(), ADMIN, "digest"), f"9{seal}"):
        with pytest.raises(RefusedError, match="no code"):
            seals.check(other, sealer, "digest")
    with time_machine.travel(time.time() + 121), pytest.raises(RefusedError, match="too old"):
        seals.check(seal, sealer, "digest")


@given(st.lists(st.tuples(st.integers(0, 40_000), st.integers(0, 3 * TON)), max_size=30))
def test_no_24_hours_hold_more_than_the_limit(attempts):
    limits, spends, now = wallet_limits.DEFAULTS, [], 0
    for pause, value in attempts:
        now += pause
        recent = sum(each["costs"]["TON"] for each in spends if now - each["at"] < 86_400)
        try:
            wallet_limits.enforce({"TON": value}, limits, wallet_limits.left(limits, spends, now))
        except RefusedError:
            assert value > 2 * TON or recent + value > 5 * TON
        else:
            assert value <= 2 * TON
            assert recent + value <= 5 * TON
            spends.append({"at": now, "costs": {"TON": value}})
