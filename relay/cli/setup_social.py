"""`relayctl providers setup x|bluesky|moltbook`. Under Compose, ./relayctl runs this half in the vault's container."""

import asyncio
import re
from collections.abc import Callable, Coroutine
from dataclasses import replace
from typing import Annotated, Any

import typer
from yarl import URL

from relay.manage.site import Site
from relay.providers.registry import Provider, Registry
from relay.state.audit import HOST
from sidecar import contract
from sidecar.errors import RefusedError
from sidecar.hosts import parse_url
from sidecar.tiers import Tier
from vault.credential import Credential, Kind

from .prompts import read_secret, read_secrets
from .vault import open_keeper

setup = typer.Typer()
Half = Annotated[bool, typer.Option("--half", hidden=True)]
Remove = Annotated[bool, typer.Option("--remove", help="Delete the stored account instead.")]
OWNER = contract.owner("social", contract.PERSONA)
X, BLUESKY, MOLTBOOK = "api.x.com", "bsky.social", "www.moltbook.com"
# No route here returns a token or changes the account.
BLUESKY_ROUTES = (
    "app.bsky.actor.getProfiles",
    "app.bsky.feed.getPosts",
    "app.bsky.feed.getPostThread",
    "app.bsky.feed.getTimeline",
    "app.bsky.notification.listNotifications",
    "com.atproto.repo.createRecord",
)


@setup.command()
def x(remove: Remove = False, half: Half = False) -> None:
    """Connect the persona's X account, by an app's four OAuth 1.0a keys: asked for, or one a line on standard input."""

    async def connect() -> Credential:
        key, key_secret, token, secret = read_secrets("API key", "API key secret", "Access token", "Its secret")
        if not all((key, key_secret, token, secret)):
            raise RefusedError("Give four lines: the API key, its secret, the access token and its secret.")
        held = _credential(X, Kind.OAUTH1, secret, client_key=key, client_secret=key_secret, access_token=token)
        handle, account = await _identity(held, "/2/users/me", "data", "username")
        own = [f"/2/users/{account}/{route}" for route in ("mentions", "timelines/reverse_chronological")]
        return replace(held, label=f"{handle} {account}", paths=["/2/tweets", *own])

    _settle(X, connect, remove, half)


@setup.command()
def bluesky(
    handle: Annotated[str, typer.Argument(help="Such as name.bsky.social.")] = "",
    pds: Annotated[str, typer.Option(help="The account's server, if it is not Bluesky's own.")] = "",
    remove: Remove = False,
    half: Half = False,
) -> None:
    """Connect the persona's Bluesky account, by an app password: asked for, or on standard input."""

    async def connect() -> Credential:
        from vault import atproto
        from vault.dialler import Dialler

        if not (name := handle.strip().removeprefix("@")):
            raise RefusedError("Name the account: relayctl providers setup bluesky NAME.bsky.social")
        if not re.fullmatch(r"\w{4}(-\w{4}){3}", password := read_secret("App password")):
            raise RefusedError("That is not an app password. Make one at https://bsky.app/settings/app-passwords.")
        upstream, paths = pds and str(parse_url(pds).origin()), [f"/xrpc/{each}" for each in BLUESKY_ROUTES]
        held = _credential(BLUESKY, Kind.ATPROTO, password, client_secret=password, label=name, upstream=upstream)
        dialler = Dialler()
        try:
            return replace(await atproto.signed_in(dialler, held), paths=paths)
        finally:
            await dialler.close()

    _settle(BLUESKY, connect, remove, half)


@setup.command()
def moltbook(remove: Remove = False, half: Half = False) -> None:
    """Connect the persona's Moltbook account, by its API key: asked for, or on standard input."""

    async def connect() -> Credential:
        held = _credential(MOLTBOOK, Kind.BEARER, read_secret("API key"))
        label = " ".join(await _identity(held, "/api/v1/agents/me", "agent", "name"))
        paths = [f"/api/v1/{each}" for each in ("feed", "notifications", "posts", "verify")]
        return replace(held, label=label, paths=paths)

    _settle(MOLTBOOK, connect, remove, half)


def _credential(host: str, kind: Kind, secret: str, **more: Any) -> Credential:
    return Credential(host=host, owner=OWNER, kind=kind, secret=secret, methods=["GET", "POST"], **more)


async def _identity(held: Credential, path: str, part: str, name: str) -> tuple[str, str]:
    """The account's handle and id. Asked once, since X charges for it."""
    import aiohttp

    from vault.proxy import Proxy

    url = URL(f"https://{held.host}{path}")
    async with Proxy(open_keeper()) as proxy, await proxy.send("GET", url, held, Tier.READ_ONLY, {}, None) as reply:
        try:
            account = (await reply.json())[part]
            return account[name], account["id"]
        except (aiohttp.ClientError, ValueError, LookupError, TypeError):
            check = "your plan and credits" if reply.status in (402, 403) and held.host == X else "what you gave"
            raise RefusedError(
                f"{held.host} named no account (HTTP {reply.status}). Check {check}. Nothing was stored."
            ) from None


def _settle(host: str, connect: Callable[[], Coroutine[Any, Any, Credential]], remove: bool, half: bool) -> None:
    if remove:
        print("Removed." if open_keeper().remove(host, OWNER) else f"No account at {host} was connected.")
        return
    open_keeper().add(credential := asyncio.run(connect()))
    print(f"The persona is {credential.label.rpartition(' ')[0]} at {host}.")
    if half:
        return
    try:
        stored = Site.open()
    except RefusedError:
        print("Once the relay has run, add the provider: relayctl providers add social")
        return
    Registry(stored.database).set("social", Provider("social", social=True))
    stored.audit.record("provider added", HOST, provider="social")
