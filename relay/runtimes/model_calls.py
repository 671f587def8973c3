"""A runtime's calls to its model: plain inference only, checked against the caps before, and counted after.

The reply does not mark anything: as in our own loop, it holds nothing that the request did not.
"""

import contextlib
import json
from collections.abc import AsyncGenerator
from dataclasses import dataclass, replace

import aiohttp
from aiohttp import web

from relay.core import Core
from relay.gate import model_apis
from relay.gate.route import Outgoing
from relay.model.call import CHARACTERS_A_TOKEN, Target
from relay.model.client import MALFORMED, WIRES
from relay.model.reply import Reply, Tokens
from relay.sandbox.undo import Undo
from sidecar import http
from sidecar.errors import PlainError, RefusedError, UnreachableError
from sidecar.scope import LOGIN

from .lease import Lease

COUNT = "messages/count_tokens"
TOOL_CALLS = (b'"tool_use"', b'"tool_calls"', b'_call"')  # how each format starts one
LONGEST_LINE = 16 << 20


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
        content = outgoing.body.start(model_apis.LARGEST + 1)
        try:
            target = self._admit(lease, str(model_apis.checked(content).get("model")), counted=route != COUNT)
            payer = f"{LOGIN}:{choice.login}" if choice.login else target.provider
            async with self.vault.post(
                f"http://vault/{payer}/{route}", data=content, headers=outgoing.headers
            ) as reply:
                if http.REFUSAL_HEADER in reply.headers and reply.status != http.UNREACHABLE:
                    raise RefusedError(http.reason_in(await reply.text()))
                if reply.status == 401:
                    mend = f"runtimes login {choice.login}" if choice.login else f"vault add {target.provider}"
                    raise RefusedError(
                        f"{target.provider} refused its credential. The owner can run `relayctl {mend}`."
                    )
                billed = reply.ok and route != COUNT
                body = self._metered(lease, target, len(content), reply) if billed else _plain(reply)
                async with contextlib.aclosing(body):
                    return await http.pass_on(request, reply.status, http.end_to_end(reply.headers), body)
        except aiohttp.ClientError as error:
            raise UnreachableError("The vault service does not answer. `relayctl doctor` says why.") from error
        except PlainError as error:
            lease.end_with(error)
            raise

    def _admit(self, lease: Lease, model: str, counted: bool) -> Target:
        turn, target = lease.turn, lease.choice.target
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

    async def _metered(
        self, lease: Lease, target: Target, sent: int, answer: aiohttp.ClientResponse
    ) -> AsyncGenerator[bytes]:
        """By whole lines, so that the workspace is noted for `/undo` before the runtime sees a first tool call."""
        reply, received, rest = WIRES[target.format].reply(), 0, b""
        try:
            async for chunk in answer.content.iter_any():
                lines, newline, rest = (rest + chunk).rpartition(b"\n")
                received += len(chunk)
                if len(rest) > LONGEST_LINE:
                    raise aiohttp.ClientPayloadError
                if answer.content_type != "text/event-stream":
                    rest = lines + newline + rest
                elif newline:
                    _take(reply, lines)
                    yield await self._noted(lease, lines + newline)
            with contextlib.suppress(*MALFORMED):
                reply.take_whole(json.loads(rest))
            yield await self._noted(lease, rest)
        finally:  # one that was cut off is billed too
            tokens = reply.tokens if reply.tokens.input else Tokens(sent // CHARACTERS_A_TOKEN)
            if not reply.tokens.output or not reply.stop_reason:
                tokens.output = max(tokens.output, (len(reply.text) or received // 10) // CHARACTERS_A_TOKEN)
            self.core.models.spend(lease.turn.person, lease.turn.id, target, tokens)

    async def _noted(self, lease: Lease, part: bytes) -> bytes:
        if any(sign in part for sign in TOOL_CALLS) and not lease.turn.only_looks:
            async with lease.snapshot:
                await self.undo.before_a_change(lease.turn)
        return part


def _take(reply: Reply, lines: bytes) -> None:
    for line in lines.splitlines():
        if line.startswith(b"data:"):
            with contextlib.suppress(*MALFORMED):
                reply.take(json.loads(line[5:]))


async def _plain(answer: aiohttp.ClientResponse) -> AsyncGenerator[bytes]:
    async for chunk in answer.content.iter_any():
        yield chunk
