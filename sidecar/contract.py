"""What the relay, the vault and the provider sidecars agree on."""

import hashlib
import json
from dataclasses import dataclass
from typing import Any

ACTOR_HEADER, TOKEN_HEADER = "X-Actor-User-Id", "X-Approval-Token"
UNKNOWN_OUTCOME = "outcome_unknown"  # an error's code: the write may have happened
PERSONA = "persona"  # the actor for all that is social
TON_HOSTS = ("toncenter.com", "testnet.toncenter.com", "tonapi.io", "testnet.tonapi.io", "api.ston.fi", "api.dedust.io")
# For each sidecar of ours, the hosts that it may reach, and for each the host that its credential is stored under.
HOSTS = {
    "google": dict.fromkeys(("gmail.googleapis.com", "people.googleapis.com", "www.googleapis.com"), "googleapis.com"),
    "social": {host: host for host in ("api.x.com", "bsky.social", "www.moltbook.com")},
    "account": {},  # it speaks MTProto, through a socket of its own
    "ton": {host: host for host in TON_HOSTS},
}
SHARED = {"ton": "wallet"}  # its hosts need no key, and one that is stored for this actor serves everybody


@dataclass(frozen=True)
class Call:
    actor: str
    provider: str
    service: str
    action: str
    params: dict[str, Any]

    def claims(self) -> dict[str, Any]:
        named = {"actorUserId": self.actor, "service": self.service, "action": self.action, "subjectUserId": None}
        canonical = json.dumps(
            named | {"params": self.params}, sort_keys=True, separators=(",", ":"), ensure_ascii=False
        )
        digest = hashlib.sha256(canonical.encode(errors="backslashreplace")).hexdigest()
        return named | {"providerId": self.provider, "paramsHash": f"sha256:{digest}"}


def digest_of(params: dict[str, Any]) -> str:
    """What a card's approval covers."""
    return hashlib.sha256(json.dumps(params, sort_keys=True).encode()).hexdigest()


def owner(provider: str, actor: str) -> str:
    """Of a credential in the vault. It names no person, so no request through the gate gets it."""
    return f"{provider}:{actor}"


def in_lines(params: dict[str, Any]) -> str:
    """A value's own lines are indented, so that none can pass for another parameter."""
    shown = {
        name: each if isinstance(each, str) else json.dumps(each, ensure_ascii=False) for name, each in params.items()
    }
    return "\n".join(f"{name}: {value}".replace("\n", "\n    ") for name, value in shown.items())
