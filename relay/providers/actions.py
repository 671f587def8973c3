"""A sidecar's declared actions as the agent's tools. A write is prepared, shown on a card, and only then signed."""

import json
import mimetypes
import re
import secrets
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import Any

from pydantic import PrivateAttr

from relay.actions.table import Action, Foreign, Outcome
from relay.agent.attachments import PREVIEW, plain_name
from relay.core import Core
from relay.identity import Chat, Turn
from relay.outbox.quoting import inline
from relay.policy.decide import Deed, Effect
from relay.policy.marks import conversation_of
from sidecar.contract import Call, digest_of, in_lines
from sidecar.errors import PlainError, RefusedError
from sidecar.tiers import Tier

from . import files
from .client import Client
from .schema import Attachment, Card, Declared, Reply, Schema, compact

LONGEST = 30_000


class Prepared(Foreign):
    _card: Card | None = PrivateAttr(None)
    _sealer: str = PrivateAttr("")


class Write(Action[Prepared]):
    def deed(self, given: Prepared, repeated: bool) -> Deed:
        card = given._card or Card(title="", text="", params={})  # below its tier it is not prepared
        digest = digest_of(card.params)
        shown: dict[str, Any] = {"target": card.title, "place": card.place, "detail": card.text, "digest": digest}
        return replace(super().deed(given, repeated), **shown, grantable=bool(card.place), sealer=given._sealer)


@dataclass
class ProviderActions:
    core: Core
    client: Client
    schema: Schema
    challenges: dict[tuple[int, str], tuple[Client, str]]  # by person and service

    def actions(self) -> list[Action[Any]]:
        return [self._action(service.id, each) for service in self.schema.services for each in service.actions]

    def _action(self, service: str, declared: Declared) -> Action[Prepared]:
        provider, writes = self.client.provider, declared.effect != Effect.READ
        transfers = declared.transfers and not provider.url
        # Only our own wallet's: another sidecar could word any card for the digest of a spend.
        spends = (provider.name, provider.url, declared.effect) == ("ton", "", Effect.GRAVE)

        def call(turn: Turn, params: dict[str, Any]) -> Call:
            self.core.marks.add(conversation_of(turn), f"{provider.name} {service}")
            return Call(str(turn.person.id), provider.name, service, declared.id, params)

        async def prepare(turn: Turn, given: Prepared) -> None:
            params, source = given.model_dump(), ""
            if transfers:
                params, source = await files.staged(self.core, self.client, turn, declared, params)
            reply = await self.client.prepare(call(turn, params)) if self.schema.prepares else None
            self._pass_on_challenge(turn, service, reply)
            given._card = (reply and reply.card) or Card(title="", text=in_lines(params), params=params)
            given._card.text += source
            given._sealer = given._card.params["sealer"] if spends else ""

        async def run(turn: Turn, given: Prepared) -> Outcome:
            send, params = (
                (self.client.write, given._card.params) if given._card else (self.client.read, given.model_dump())
            )
            with self.core.cards.seals.using(digest_of(params)) if spends else nullcontext("") as seal:
                reply = await send(call(turn, params | {"seal": seal} if seal else params), transfers)
            if not provider.url and files.is_download(reply.data):
                content = await files.encoded(self.client, reply.data)
                reply.attachments.append(Attachment(filename=reply.data["name"], inline=content))
            return await self._outcome(turn, service, reply)

        return (Write if writes else Action)(
            f"{provider.name}__{service}_{declared.id}",
            declared.description,
            Prepared,
            declared.effect,
            Tier.WRITE_LOCAL,
            run,
            marks=False,
            theirs=not spends,
            precheck=prepare if writes else None,
            schema=declared.input_schema if provider.url else compact(declared.input_schema),
            also_called=re.sub(
                r"\b[A-Z_]+\b", "", " ".join(str(declared.surfaces.get(each, "")) for each in ("command", "also"))
            ),
            offered=lambda turn: provider.serves(turn.person),
        )

    def _pass_on_challenge(self, turn: Turn, service: str, reply: Reply | None) -> None:
        if reply and reply.status == "challenge_pending" and (challenge := reply.challenge):
            self.challenges[turn.person.id, service.lower()] = self.client, challenge.id
            hint = challenge.hint and f" {inline(challenge.hint)}"
            chat = Chat(turn.sender) if turn.chat.is_account else turn.chat  # /otp works only with the bot
            self.core.outbox.send(chat, f"{service} wants a one-time code.{hint} Send `/otp {service} CODE`.")
            raise RefusedError("It needs a one-time code, and the user has been asked. Try again when they say so.")

    async def _outcome(self, turn: Turn, service: str, reply: Reply) -> Outcome:
        self._pass_on_challenge(turn, service, reply)
        text = reply.data if isinstance(reply.data, str) else json.dumps(reply.data, ensure_ascii=False)
        parts = [text[:LONGEST] + "\n[cut: ask for less]" * (len(text) > LONGEST)] * (reply.data is not None)
        for file in reply.attachments:
            name = plain_name(file.filename)
            path = f"attachments/{turn.id}-{secrets.token_hex(2)}-{name}"
            try:
                start = await self.core.sandboxes.store(turn, path, file.inline, PREVIEW)
                picture = (mimetypes.guess_type(name)[0] or "").startswith("image/")
                parts.append(f"[file, saved as {path}]\n{'A picture. send_file shows it.' if picture else start}")
            except PlainError as error:  # a write that has happened must not look refused
                parts.append(f"[the call succeeded, but its file {name} is lost: {error}]")
        return Outcome(self.core.redactor.redact("\n".join(parts)) or "Done.")
