"""Connecting one's own Google account from the chat. The vault does the exchange, so no token passes through here."""

from relay.commands import Request
from relay.core import Core
from sidecar import rpc
from sidecar.errors import RefusedError

CONNECT = "/providers connect google"
INVITATION = (
    "1. Open this link to allow {access}: [Google]({link})\n"
    "2. It ends on a page at 127.0.0.1 that does not load. Copy that page's address.\n"
    f"3. Send `{CONNECT} ADDRESS`.\n\n"
    f"To allow other things, name all that you want: `{CONNECT} gmail:write calendar:write drive contacts`."
)
NOT_REVOKED = "I have deleted the token, but Google did not confirm. Look at https://myaccount.google.com/connections"


class Accounts:
    def __init__(self, core: Core) -> None:
        self._core, self._vault = core, rpc.Client(core.home.socket("vault", "consent"))

    async def connect(self, request: Request, words: list[str]) -> str:
        actor = str(request.person.id)
        if not (landed := next((each for each in words if "?" in each), "")):
            begun = await self._vault.call(
                "begin", actor=actor, access=" ".join(words).lower().replace(",", " ").split()
            )
            return INVITATION.format(link=begun["link"], access=", ".join(begun["access"]))
        self._core.outbox.delete(request.chat, message=request.number)
        if not (allowed := ", ".join(await self._vault.call("finish", actor=actor, landed=landed))):
            raise RefusedError(f"You allowed nothing. Send `{CONNECT}`, and tick the boxes on Google's page.")
        self._core.audit.record("account connected", request.person.id, provider="google", allowed=allowed)
        return f"Google is connected, with {allowed}."

    async def disconnect(self, request: Request) -> str:
        revoked = await self._vault.call("disconnect", actor=str(request.person.id))
        self._core.audit.record("account disconnected", request.person.id, provider="google", revoked=revoked)
        return "Google is disconnected, and has revoked my access." if revoked else NOT_REVOKED

    async def describe(self, request: Request) -> str:
        if allowed := ", ".join(await self._vault.call("allowed", actor=str(request.person.id))):
            return f"Your Google account allows {allowed}. `/providers disconnect google` ends that."
        return f"Connect your Google account with `{CONNECT}`."
