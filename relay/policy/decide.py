"""The one decision. It is pure: what it needs to know is handed to it."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Literal

from sidecar.tiers import Tier


class Effect(StrEnum):
    INSIDE = "inside"  # commands and files in the sandbox
    READ = "read"  # the user's own services, package mirrors, a known URL
    REACH = "reach"  # a request that the model composed, to any other public host
    KEEP = "keep"  # something that later conversations will take in
    ACT = "act"  # changes or sends something in the user's name
    GRAVE = "grave"  # moves money, deletes at a service, changes access


@dataclass(frozen=True)
class Deed:
    """Something that is about to be done, worded by the relay from its real parameters."""

    action: str
    effect: Effect
    target: str  # the command, the recipient or the URL
    place: str  # with `path`, what a grant would cover: the recipient, or the URL's origin
    path: str = ""
    tier: Tier = Tier.READ_ONLY  # the lowest that may do it
    detail: str = ""  # what would be sent
    digest: str = ""  # of the body, of which `detail` may hold only the start
    only_fetches: bool = False
    caution: str = ""  # a reason to ask whatever the effect
    theirs: bool = True  # else it is the admin's to approve
    grantable: bool = True  # else an approval must be of this very deed
    sealer: str = ""  # whose code must seal the digest, for the vault to check


@dataclass(frozen=True)
class Standing:
    tier: Tier
    mark: str = ""  # the first thing taken in that was not the user's own words
    granted: bool = False
    enrolled: bool = False  # whoever would approve has an authenticator


@dataclass(frozen=True)
class Decision:
    verdict: Literal["allow", "deny", "ask", "ask once", "ask with a code"]
    reason: str = ""


def decide(deed: Deed, standing: Standing) -> Decision:
    if not standing.tier.covers(deed.tier):
        return Decision("deny", f"It needs the tier {deed.tier}, not {standing.tier}. The admin can use /tier.")
    if deed.effect == Effect.GRAVE and not standing.enrolled:
        return Decision("deny", "It is grave, so its approver must have an authenticator: /auth setup.")
    if deed.effect == Effect.GRAVE:
        return Decision("ask with a code", f"It is grave, so it needs a code from your authenticator. {deed.caution}")
    if deed.caution:
        return Decision("ask once", deed.caution)
    if deed.effect in (Effect.INSIDE, Effect.READ) or standing.granted:
        return Decision("allow")
    ask: Literal["ask", "ask once"] = "ask" if deed.grantable else "ask once"
    if deed.effect == Effect.ACT:
        return Decision(ask, "It changes or sends something in your name.")
    if deed.effect == Effect.REACH and not deed.only_fetches:
        return Decision("ask", "It sends data to a host that is not one of your services.")
    if standing.mark:
        reason = f"The model chose this after taking in text that is not yours, from {standing.mark}."
        return Decision(ask, reason)
    return Decision("allow")
