"""Who may see and do what, and the devices that are logged in."""

import json
from typing import Any, Literal

from pydantic import Field
from telethon import functions, types, utils

from providers.account import views
from providers.account.client import Account
from providers.account.params import BigId, Given, Paged, Peer
from providers.account.results import DONE, fields
from providers.account.table import action
from providers.account.views import Json
from sidecar.errors import CodedError

Audience = Literal["everybody", "contacts", "close_friends", "nobody"]
AUDIENCES = {
    "everybody": types.InputPrivacyValueAllowAll,
    "contacts": types.InputPrivacyValueAllowContacts,
    "close_friends": types.InputPrivacyValueAllowCloseFriends,
    "nobody": types.InputPrivacyValueDisallowAll,
}


class Setting(Given):
    key: Literal[
        "status_timestamp", "phone_number", "added_by_phone", "profile_photo", "about", "birthday", "forwards",
        "phone_call", "chat_invite", "voice_messages", "saved_music", "star_gifts_auto_save", "no_paid_messages",
    ] = Field(description="status_timestamp is last seen, about is the bio")  # fmt: skip

    def for_telegram(self) -> Any:
        return getattr(types, f"InputPrivacyKey{self.key.title().replace('_', '')}")()


@action("read", "privacy get KEY", tlgr="privacy.get")
async def get_privacy(account: Account, given: Setting) -> Json:
    """Show a privacy setting, such as who sees the last seen time or the phone number."""
    return fields(await account(functions.account.GetPrivacyRequest(given.for_telegram())), "rules")


class Rules(Setting):
    audience: Audience
    allow: list[Peer] = Field([], max_length=100, description="Users who always may")
    disallow: list[Peer] = Field([], max_length=100, description="Users who never may")


async def _replaced(account: Account, given: Rules) -> str:
    return f"It replaces these rules, with their exceptions: {json.dumps(await get_privacy(account, given))}"


@action("grave", "privacy set KEY AUDIENCE", tlgr="privacy.set", settle=_replaced)
async def set_privacy(account: Account, given: Rules) -> Json:
    """Replace a privacy setting and its exceptions."""
    exceptions = (
        (types.InputPrivacyValueDisallowUsers, given.disallow),
        (types.InputPrivacyValueAllowUsers, given.allow),
    )
    rules = [
        kind([utils.get_input_user(await account.peer(each)) for each in users]) for kind, users in exceptions if users
    ]
    request = functions.account.SetPrivacyRequest(given.for_telegram(), [*rules, AUDIENCES[given.audience]()])
    return fields(await account(request), "rules")


async def _devices(account: Account) -> list[Json]:
    shown = "current unconfirmed device_model platform app_name ip country date_created date_active"
    found = await account(functions.account.GetAuthorizationsRequest())
    return [{"id": str(each.hash)} | fields(each, shown) for each in found.authorizations]


@action("read", "session list", tlgr="account.session.list")
async def get_sessions(account: Account, given: Paged) -> Json:
    """List the devices and sessions that are logged in to the account."""
    return views.sliced(given, await _devices(account))


class Device(Given):
    session_id: BigId


async def _device(account: Account, given: Device) -> str:
    for each in await _devices(account):
        if each["id"] == given.session_id and not each.get("current"):
            return f"It logs out {json.dumps(each, ensure_ascii=False)}"
    raise CodedError("not_found", f"No other device has the id {given.session_id}. `logout` ends this one.")


@action("grave", "session terminate SESSION_ID", tlgr="account.session.terminate", settle=_device)
async def end_session(account: Account, given: Device) -> Json:
    """Log another device out: terminate its session."""
    await account(functions.account.ResetAuthorizationRequest(int(given.session_id)))
    return DONE
