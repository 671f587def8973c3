"""The one decision. It is pure: what it needs to know is handed to it."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Literal

from relay.identity import Tier


class Effect(StrEnum):
    INSIDE = "inside"  # commands and files in the sandbox
    READ = "read"  # from the user's own services
    REACH = "reach"  # a request that the model composed, to any other public host
    ACT = "act"  # changes or sends something, with the user's credential


@dataclass(frozen=True)
class Deed:
    """Something that is about to be done, worded by the relay from its real parameters."""

    action: str
    effect: Effect
    target: str  # one line: the command, the path or the URL
    tier: Tier = Tier.READ_ONLY  # the lowest that may do it
    detail: str = ""  # what would be sent
    digest: str = ""  # of all of it, where `detail` is only the start
    only_fetches: bool = False
    caution: str = ""  # a reason to ask whatever the effect


@dataclass(frozen=True)
class Standing:
    tier: Tier
    mark: str = ""  # the first thing taken in that was not the user's own words


@dataclass(frozen=True)
class Decision:
    verdict: Literal["allow", "ask", "deny"]
    reason: str = ""


def decide(deed: Deed, standing: Standing) -> Decision:
    if not standing.tier.covers(deed.tier):
        return Decision("deny", f"It needs the tier {deed.tier}, not {standing.tier}. The admin can use /tier.")
    if deed.caution:
        return Decision("ask", deed.caution)
    match deed.effect:
        case Effect.INSIDE | Effect.READ:
            return Decision("allow")
        case Effect.REACH if not deed.only_fetches:
            return Decision("ask", "It sends data to a host that is not one of your services.")
        case Effect.REACH if standing.mark:
            return Decision("ask", f"The model chose this address after taking in {standing.mark}.")
        case Effect.REACH:
            return Decision("allow")
        case Effect.ACT:
            return Decision("ask", "It changes or sends something in your name.")
