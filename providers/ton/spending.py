"""A spend's way: built, decoded for its card, signed by the vault, sent and settled. Its record is the vault's."""

import asyncio
import contextlib
import secrets
from collections.abc import Awaitable, Callable
from dataclasses import asdict
from typing import Any

from pydantic import create_model
from pydantic.json_schema import SkipJsonSchema

from providers.context import Context
from providers.table import Action, Card, Params
from sidecar import rpc
from sidecar.contract import digest_of
from sidecar.errors import PlainError, RefusedError
from sidecar.home import Home
from sidecar.ton_amounts import from_units
from sidecar.ton_message import decode, encode
from sidecar.ton_words import worded

from .cards import card
from .chain import Chain
from .outcomes import Json, broadcast, outcome_of, state_of

WAIT_SECONDS, LOOK_SECONDS = 60, 2
PINNED: dict[str, Any] = dict.fromkeys(("spend_id", "message", "sealer", "seal"), (SkipJsonSchema[str], ""))
PENDING = "It is signed, but not yet seen on chain. Do not repeat it: the owner will be told how it ends."


class Spending:
    def __init__(self, home: Home) -> None:
        self._home, self._vault = home, rpc.Client(home.socket("wallet", "wallet"))
        self._one_at_a_time = asyncio.Lock()

    async def chain(self, context: Context) -> Chain:
        return Chain(self._home, context, await self._vault.call("describe"))

    def action(self, build: Callable[[Chain, Any], Awaitable[Any]], params: type[Params], about: str) -> Action:
        async def prepare(context: Context, given: Params) -> Card:
            built = await build(chain := await self.chain(context), given)
            message = encode(built.to, built.value, built.body, built.bounce)
            await self._vault.call("check", message=message)  # now, so that no code is wasted
            if built.value >= (balance := (await state_of(chain)).balance):
                needed = f"That takes {from_units(built.value)} TON and a fee"
                raise RefusedError(f"{needed}, and the wallet holds {from_units(balance)}. /wallet has its address.")
            pinned = {
                "spend_id": secrets.token_hex(16),
                "message": message,
                "sealer": chain.wallet["sealer"],
                "seal": "",
            }
            title, text = await card(chain, decode(message))
            return Card(title, text, params=given.model_copy(update=pinned))

        return Action("grave", create_model(params.__name__, __base__=params, **PINNED), self._spend, prepare, about)

    async def settle(self, context: Context, digest: str) -> Json | None:
        """One look. A spend that is not signed yet is thereby called off."""
        if "outcome" in (spend := await self._vault.call("recall", digest=digest)):
            return dict(spend["outcome"])
        outcome = await outcome_of(await self.chain(context), spend["signed"])
        return outcome and dict(await self._vault.call("settle", digest=digest, outcome=outcome))

    async def _spend(self, context: Context, _: Params) -> Json:
        assert context.call
        digest = digest_of({name: each for name, each in context.call.params.items() if name != "seal"})
        async with self._one_at_a_time:
            for earlier in (chain := await self.chain(context)).wallet["unsettled"]:
                await self.settle(context, earlier)
            turn = {"seqno": (state := await state_of(chain)).seqno, "after_lt": state.last_lt}
            spend = await self._vault.call("sign", token=context.token, call=asdict(context.call), **turn)
            if not (outcome := await self._confirm(chain, digest, spend["signed"])):
                return {"state": "pending", "note": PENDING}
        if outcome["state"] != "sent":
            raise RefusedError(worded(outcome))
        return outcome

    async def _confirm(self, chain: Chain, digest: str, signed: Json) -> Json | None:
        """From here on the money may have moved, so no error may pass for a refusal."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(WAIT_SECONDS):
                await broadcast(chain, signed)
                while True:
                    with contextlib.suppress(PlainError):
                        if outcome := await self.settle(chain.context, digest):
                            return outcome
                    await asyncio.sleep(LOOK_SECONDS)
        return None
