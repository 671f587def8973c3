"""What the relay, the vault and the provider sidecars agree on."""

ACTOR_HEADER, TOKEN_HEADER = "X-Actor-User-Id", "X-Approval-Token"
UNKNOWN_OUTCOME = "outcome_unknown"  # an error's code: the write may have happened
PERSONA = "persona"  # the actor for all that is social
# For each sidecar of ours, the hosts that it may reach, and for each the host that its credential is stored under.
HOSTS = {
    "google": dict.fromkeys(("gmail.googleapis.com", "people.googleapis.com", "www.googleapis.com"), "googleapis.com"),
    "social": {host: host for host in ("api.x.com", "bsky.social", "www.moltbook.com")},
}


def owner(provider: str, actor: str) -> str:
    """Of a credential in the vault. It names no person, so no request through the gate gets it."""
    return f"{provider}:{actor}"
