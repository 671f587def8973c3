"""Subscriptions: the login that a provider's own CLI has stored, for that CLI alone to use from the sandbox."""

import base64
import contextlib
import json
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from sidecar.errors import RefusedError
from sidecar.scope import LOGIN

from .credential import Credential, Kind
from .keeper import Keeper

Json = dict[str, Any]
ACCOUNT = "the-login's-account"  # a placeholder, so that the account's id is sealed and masked with the tokens
NO_METHOD = "its own runtime"  # no request has this method, so the proxy socket refuses them all
MALFORMED = (ValueError, LookupError, TypeError, AttributeError, StopIteration, RecursionError)


@dataclass(frozen=True)
class Subscription:
    file: str  # where its CLI keeps the login
    read: Callable[[Json], Json]  # the credential's fields, from that file
    upstream: str
    routes: tuple[str, ...]
    token_url: str
    client_id: str
    refreshes_by_json: bool = True
    headers: dict[str, str] = field(default_factory=dict)  # which its CLI would send if it held the login itself


def _claude(stored: Json) -> Json:
    login = stored["claudeAiOauth"]
    return _tokens(login["refreshToken"], login["accessToken"], lambda: login["expiresAt"] / 1000)


def _codex(stored: Json) -> Json:
    login = stored["tokens"]
    tokens = _tokens(login["refresh_token"], login["access_token"], lambda: _claims(login["access_token"])["exp"])
    account = login.get("account_id") or _claims(login["id_token"])["https://api.openai.com/auth"]["chatgpt_account_id"]
    return tokens | {"placeholders": {ACCOUNT: _word(account)}}


def _grok(stored: Json) -> Json:
    client, login = next(each for each in stored.items() if each[0].startswith("https://auth.x.ai::"))
    until = login.get("expires_at")
    tokens = _tokens(login["refresh_token"], login["key"], lambda: datetime.fromisoformat(until).timestamp())
    return tokens | {"label": client.partition("::")[2]}


SUBSCRIPTIONS = {
    "claude": Subscription(
        "~/.claude/.credentials.json",
        _claude,
        "https://api.anthropic.com/v1",
        ("messages", "messages/count_tokens"),
        "https://platform.claude.com/v1/oauth/token",
        "9d1c250a-e61b-44d9-88ed-5944d1962f5e",
    ),
    "codex": Subscription(
        "~/.codex/auth.json",
        _codex,
        "https://chatgpt.com/backend-api/codex",
        ("responses",),
        "https://auth.openai.com/oauth/token",
        "app_EMoamEEZ73f0CkXaXp7hrann",
        headers={"ChatGPT-Account-Id": ACCOUNT},
    ),
    "grok": Subscription(
        "~/.grok/auth.json",
        _grok,
        "https://cli-chat-proxy.grok.com/v1",
        ("responses", "chat/completions"),
        "https://auth.x.ai/oauth2/token",
        "b1a00492-073a-47ea-816f-4c329264a828",
        refreshes_by_json=False,
        headers={"X-XAI-Token-Auth": "xai-grok-cli"},
    ),
}


def parse(name: str, text: str) -> Credential:
    usual = SUBSCRIPTIONS[name]
    scope: Json = {"host": name, "owner": LOGIN, "upstream": usual.upstream, "methods": [NO_METHOD]}
    if name == "claude" and re.fullmatch(r"sk-ant-oat[\w-]+", text, re.ASCII):  # from `claude setup-token`
        return Credential(**scope, kind=Kind.BEARER, secret=text)
    try:
        tokens: Json = {"label": usual.client_id} | usual.read(json.loads(text))
    except MALFORMED:
        raise RefusedError(
            f"That is no subscription's login. Sign in with `{name}` itself, and give the file {usual.file}."
        ) from None
    return Credential(**scope, **tokens, kind=Kind.OAUTH2, token_url=usual.token_url)


def held(keeper: Keeper, name: str, route: str) -> Credential:
    if not (login := keeper.credentials().get(f"{name} {LOGIN}")):
        raise RefusedError(f"The vault has no login for {name}. Run `relayctl runtimes login {name}`.")
    if route not in SUBSCRIPTIONS[name].routes:
        raise RefusedError(f"The login for {name} is only for {', '.join(SUBSCRIPTIONS[name].routes)}.")
    return login


def _tokens(refresh: str, access: str, expiry: Callable[[], float]) -> Json:
    """One whose end cannot be read is refreshed before its first use."""
    tokens: Json = {"secret": _word(refresh), "access_token": _word(access)}
    with contextlib.suppress(*MALFORMED):
        tokens["expires_at"] = float(expiry()) - 300
    return tokens


def _word(text: str) -> str:
    if not re.fullmatch(r"[!-~]+", text):
        raise ValueError("it could not stand in a header")
    return text


def _claims(token: str) -> Any:
    return json.loads(base64.urlsafe_b64decode(token.split(".")[1] + "=="))
