"""Any MTProto method by name, but for those that would hand over the account or go around the guard."""

import difflib
import json
import re
from typing import Any

from pydantic import Field

from providers.account import cards, guard, views
from providers.account.client import Account
from providers.account.params import Given
from providers.account.results import exact
from providers.account.schema import METHODS, Builder
from providers.account.table import action
from providers.account.views import Json
from sidecar.errors import CodedError

LARGEST = 16_000
REFUSED = {
    "it logs in, or changes who can": (
        r"^auth\.|Passkey|Password|Email|(Change|Confirm|Verify)Phone|SignInCodes|DeleteAccount|SetAccountTTL"
        r"|(Accept|Change)Authorization|AuthorizationForm|SecureValue|EditChatCreator"
    ),
    "it hands out a login, a token or the account's messages": (
        r"UrlAuth|WebView|Takeout|egisterDevice|ConnectedBot|BotConnection|BusinessConnection|AttachMenu$|^bots\."
        r"|^help\.Get(App)?Config$|Withdrawal|AdsAccountUrl|^smsjobs\.|RtmpUrl"
    ),
    "it belongs to the connection, or wraps another method": r"^(functions|updates)\.|ReceivedQueue",
    "the guard cannot see what it reaches": r"^ephemeral\.|Encrypt|HistoryImport|ImportedMedia|InlineBotMessage",
    "its count of matches could spell a login code. Use the search actions": (
        r"^messages\.(Search(Global|SentMedia)?$|GetSearch)|GetAdminLog"
    ),
    "its card could not show the price. Use the gift actions, or a Telegram app": (
        r"Send(Stars|Payment)Form|(Fulfill|Change)StarsSubscription|SuggestedPostApproval|ResolveStarGiftOffer"
    ),
}
NAMES = {name.lower(): name for name in METHODS}


class Call(Given):
    method: str = Field(max_length=100, description="Such as messages.getOnlines")
    params: dict[str, Any] = Field(
        {}, description='An object is {"_": "TypeName", ...}, a peer an id or @username, bytes base64, a time ISO 8601'
    )


def refusal(name: str) -> str | None:
    return next((why for why, pattern in REFUSED.items() if re.search(pattern, name)), None)


async def _request(account: Account, given: Call) -> tuple[Any, list[Any]]:
    """Also pins the peers in `given`, and returns them."""
    if not (name := NAMES.get(said := given.method.lower())):
        near = ", ".join(NAMES[each] for each in difflib.get_close_matches(said, NAMES))
        raise CodedError(
            "invalid_argument", f"There is no method {given.method!r}." + f" Near it: {near}." * bool(near)
        )
    if why := refusal(name):
        raise CodedError("forbidden", f"{name} is never called, and no setting changes that: {why}.")
    if len(text := json.dumps(given.params, ensure_ascii=False)) > LARGEST:
        raise CodedError("invalid_argument", f"The parameters are over {LARGEST} characters.")
    given.method, given.params, builder = name, json.loads(text), Builder(account)
    request = await builder.build(METHODS[name], given.params, name)
    try:
        bytes(request)
    except AssertionError as error:  # how Telethon says that two fields go together
        raise CodedError("invalid_argument", f"{name}: {error}.") from error
    return request, builder.peers


async def _peers(account: Account, given: Call) -> str:
    request, peers = await _request(account, given)
    await account.guard.check(request)
    return "\n".join(dict.fromkeys(map(cards.label, peers)))


@action("grave", "invoke METHOD PARAMS", settle=_peers)
async def invoke(account: Account, given: Call) -> Json:
    """Call any raw MTProto API method by name, for what no other action does."""
    request, _ = await _request(account, given)
    if guard.joins(request) or re.search(r"Create(Chat|Channel)|InviteTo|AddChatUser|ImportContacts", given.method):
        await account.pace.take("join")
    return {"result": exact(views.plain(await account(request), whole=True))}
