"""`/auth`: enrolling an authenticator, and asking for its code again after a while."""

import io
import re
import time
from collections.abc import Callable

import segno
from yarl import URL

from relay.commands import Command, Request
from relay.identity import Person
from relay.outbox.outbox import Outbox
from relay.state.audit import Audit
from sidecar import rpc
from sidecar.errors import RefusedError

from .roster import Roster

QR_SECONDS = 120
USAGE = "/auth setup|verify|skip|logout|disable"


def looks_like_code(text: str) -> bool:
    return bool(re.fullmatch(r"\s*\d{3}[ -]?\d{3}\s*", text, re.ASCII))


class SecondFactor:
    def __init__(self, totp: rpc.Client, roster: Roster, outbox: Outbox, audit: Audit) -> None:
        self.on_verified: Callable[[int], None] = lambda sender: None
        self._totp, self._roster, self._outbox, self._audit = totp, roster, outbox, audit

    async def state(self, person: Person) -> dict[str, bool]:
        return dict(await self._totp.call("state", user=person.id))

    async def is_due(self, person: Person, sender: int) -> bool:
        return not self._roster.is_verified(sender) and (await self.state(person))["enrolled"]

    async def expects_code(self, person: Person, sender: int) -> bool:
        return (await self.state(person))["awaited"] or await self.is_due(person, sender)

    async def check(self, person: Person, code: str) -> bool:
        """Refuses a bad code. Returns whether a good one completed an enrolment."""
        enrolled = bool(await self._try("verify", person, code=code))
        self._audit.record("auth enrolled" if enrolled else "auth verified", person.id)
        return enrolled

    async def may_seal(self, person: Person, sealer: str) -> None:
        await self._totp.call("may_seal", user=person.id, sealer=sealer)

    async def seal(self, person: Person, code: str, digest: str) -> str:
        seal = str(await self._try("seal", person, code=code, digest=digest))
        self._audit.record("auth verified", person.id, sealed=digest)
        return seal

    async def _try(self, operation: str, person: Person, **given: str) -> object:
        try:
            return await self._totp.call(operation, user=person.id, **given)
        except RefusedError as error:
            self._audit.record("auth refused", person.id, reason=str(error))
            raise

    def commands(self) -> list[Command]:
        summary = "Guard this chat with an authenticator app."
        return [Command(USAGE, summary, self._auth, topic="security", needs_verification=False)]

    async def _auth(self, request: Request) -> str:
        words = ["verify", *request.words] if looks_like_code(" ".join(request.words)) else request.words
        verb, code = "".join(words[:1]).lower(), "".join(words[1:]).replace("-", "")
        if verb in ("verify", "disable") and not looks_like_code(code):
            raise RefusedError(f"Add the six digits from your authenticator app: /auth {verb} 123456")
        match verb:
            case "setup":
                return await self._setup(request, code)
            case "verify":
                return await self._verify(request, code)
            case "skip":
                await self._totp.call("cancel", user=request.person.id)
                self._outbox.delete(request.chat, _tag(request))
                return f"Set-up skipped. {await self._describe(request)}"
            case "logout":
                self._roster.sign_out(request.person.id)
                return await self._describe(request)
            case "disable":
                await self._totp.call("disable", user=request.person.id, code=code)
                self._audit.record("auth disabled", request.person.id)
                self.on_verified(request.sender)
                return await self._describe(request)
        return f"{await self._describe(request)}\n{USAGE}"

    async def _setup(self, request: Request, code: str) -> str:
        uri, png = await self._totp.call("begin", user=request.person.id, code=code), io.BytesIO()
        segno.make(uri).save(png, kind="png", scale=8)
        caption = (
            f"Scan this with an authenticator app, or enter the key `{URL(uri).query['secret']}`. "
            "Then send the six digits that it shows. This picture goes in two minutes. /auth skip cancels."
        )
        await self._outbox.flash(request.chat, png.getvalue(), caption, _tag(request), QR_SECONDS)
        return ""

    async def _verify(self, request: Request, code: str) -> str:
        if enrolled := await self.check(request.person, code):
            self._outbox.delete(request.chat, _tag(request))
            self._roster.sign_out(request.person.id)
        self._roster.note(request.sender, verified_at=time.time())
        self.on_verified(request.sender)
        return "Your authenticator is set up." if enrolled else "Verified."

    async def _describe(self, request: Request) -> str:
        if not (await self.state(request.person))["enrolled"]:
            return "No authenticator guards this chat. /auth setup adds one."
        if self._roster.is_verified(request.sender):
            return "An authenticator guards this chat, and you are verified."
        return "An authenticator guards this chat. Your next message will need a code."


def _tag(request: Request) -> str:
    return f"qr:{request.sender}"
