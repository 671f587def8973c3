"""The vault's credentials: listed, added and removed. No socket of the vault's can read one back."""

from typing import Any

from pydantic import Field, SecretStr

from relay.manage.site import Site
from relay.manage.table import Given, reads, writes
from sidecar import rpc
from sidecar.scope import ADMIN


class New(Given):
    host: str = Field(description="A public host, or a preset.")
    secret: SecretStr
    kind: str = Field("bearer", description="bearer, api-key, basic or query.")
    label: str = Field("", description="The name of the header, the user or the parameter.")


class Held(Given):
    host: str
    owner: str = ADMIN


@reads
async def list_credentials(site: Site, _: Given) -> list[dict[str, Any]]:
    """List where each credential may go and who may use it, without its secret."""
    scopes = (await _vault(site, "catalogue").call("list"))["scopes"]
    parts = ("host", "owner", "shared", "tier", "paths", "methods")
    return [{part: each[part] for part in parts} for each in sorted(scopes, key=lambda each: each["host"])]


@reads
async def list_presets(site: Site, _: Given) -> list[str]:
    """List the services whose kind of credential the vault knows."""
    return list(await _vault(site, "manage").call("presets"))


@writes
async def add_credential(site: Site, given: New) -> str:
    """Store a credential of the admin's for a public host. It never replaces one."""
    hosts = await _vault(site, "manage").call("add", **dict(given) | {"secret": given.secret.get_secret_value()})
    return f"Stored, for {', '.join(hosts)}."


@writes
async def remove_credential(site: Site, given: Held) -> str:
    """Delete a person's credential."""
    await _vault(site, "manage").call("remove", **dict(given))
    return f"Removed the credential for {given.host}."


def _vault(site: Site, role: str) -> rpc.Client:
    return rpc.Client(site.home.socket("vault", role))
