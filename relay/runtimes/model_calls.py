"""A runtime's calls to its model: plain inference only, checked against the caps before, and counted after.

The reply does not mark anything: as in our own loop, it holds nothing that the request did not.
"""

from collections.abc import AsyncIterator
from dataclasses import dataclass, replace

import aiohttp
from aiohttp import web

from relay.core import Core
from relay.gate import model_apis
from relay.gate.route import Outgoing
from relay.identity import Turn
from relay.model.call import Target
from relay.model.client import WIRES
from relay.model.reply import Json
from relay.sandbox.undo import Undo
from sidecar import http
from sidecar.errors import PlainError, RefusedError, UnreachableError
from sidecar.scope import LOGIN

from .bill import Bill
from .lease import Lease

COUNT = "messages/count_tokens"
TOOL_CALLS = (b'"tool_use"', b'"tool_calls"', b'_call"')  # how each format starts one
LONGEST_LINE = 16 << 20
UNPRICED: dict[str, list[object]] = {
    "n": [1],
    "background": [False],
    "models": [],
    "speed": ["standard"],
    "service_tier": ["auto", "default"],
}


@dataclass
class ModelCalls:
    core: Core
    vault: aiohttp.ClientSession
    undo: Undo

    async def forward(
        self, lease: Lease, route: str, outgoing: Outgoing, request: web.BaseRequest
    ) -> web.StreamResponse:
        choice = lease.choice
        if outgoing.method != "POST" or route not in (WIRES[choice.target.format].route, COUNT):
            return web.json_response({"error": {"message": "Only inference passes."}}, status=404)
        try:
            async with lease.calling:
                content = outgoing.body.start(model_apis.LARGEST + 1)
                bill = Bill(
                    self._admit(lease, model_apis.checked(content), route != COUNT), len(content), route != COUNT
                )
                try:
                    return await self._pass(lease, bill, route, outgoing, content, request)
                finally:  # one that was cut off is billed too
                    if bill.due:
                        self.core.models.spend(lease.turn.person, lease.turn.id, bill.target, bill.tokens())
        except aiohttp.ClientError as error:
            raise UnreachableError("The vault service does not answer. `relayctl doctor` says why.") from error
        except PlainError as error:
            lease.end_with(error)
            raise

    async def _pass(
        self, lease: Lease, bill: Bill, route: str, outgoing: Outgoing, content: bytes, request: web.BaseRequest
    ) -> web.StreamResponse:
        login, provider = lease.choice.login, bill.target.provider
        url = f"http://vault/{f'{LOGIN}:{login}' if login else provider}/{route}"
        async with self.vault.post(url, data=content, headers=outgoing.headers) as reply:
            bill.due &= reply.ok
            if http.REFUSAL_HEADER in reply.headers and reply.status != http.UNREACHABLE:
                raise RefusedError(http.reason_in(await reply.text()))
            if reply.status == 401:
                mend = f"runtimes login {login}" if login else f"vault add {provider}"
                raise RefusedError(f"{provider} refused its credential. The owner can run `relayctl {mend}`.")
            return await http.pass_on(
                request, reply.status, http.end_to_end(reply.headers), self._read(lease, bill, reply)
            )

    def _admit(self, lease: Lease, asked: Json, counted: bool) -> Target:
        turn, target, model = lease.turn, lease.choice.target, str(asked.get("model"))
        for name in (name for name, usual in UNPRICED.items() if asked.get(name) not in (None, *usual)):
            raise RefusedError(f"{lease.choice.name} asked for `{name}`, whose cost cannot be counted.")
        if model != target.model:
            if not turn.person.admin:
                raise RefusedError(f"{lease.choice.name} may call only {target.name}. /model chooses another.")
            target = replace(self.core.models.named(f"{target.provider}/{model}"), format=target.format)
        if lease.choice.login:
            target = replace(target, listing=target.listing.at(0, 0))
        if lease.model_calls > (steps := turn.switches.get("steps", self.core.settings.max_steps)):
            raise RefusedError(f"I stopped it after {steps} steps (`RELAY_MAX_STEPS`, or /loop). Ask me to go on.")
        lease.model_calls += counted
        self.core.models.admit(turn.person, target)
        return target

    async def _read(self, lease: Lease, bill: Bill, answer: aiohttp.ClientResponse) -> AsyncIterator[bytes]:
        """By whole lines, so that the workspace is noted for `/undo` before the runtime sees a first tool call."""
        streams, rest = answer.content_type == "text/event-stream", bytearray()
        async for chunk in answer.content.iter_any():
            rest += chunk
            if len(rest) > LONGEST_LINE:
                raise aiohttp.ClientPayloadError
            if streams and b"\n" in chunk:
                lines, _, rest = rest.rpartition(b"\n")
                bill.take_lines(lines)
                yield await self._noted(lease.turn, bytes(lines) + b"\n")
        bill.take_whole(rest)
        yield await self._noted(lease.turn, bytes(rest))

    async def _noted(self, turn: Turn, part: bytes) -> bytes:
        if any(sign in part for sign in TOOL_CALLS) and not turn.only_looks:
            await self.undo.before_a_change(turn)
        return part
