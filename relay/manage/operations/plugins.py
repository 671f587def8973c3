"""Plugins. One is added in two steps: what it asks for is read, and then granted by its hash."""

from typing import Any

from pydantic import Field, SecretStr

from agent_runner.packing import Files
from relay.manage.site import Site
from relay.manage.table import Given, reads, writes
from relay.plugins import sources
from relay.plugins.manifest import CODE, Manifest
from relay.plugins.store import Plugin, Store
from relay.skills.bundle import check_files
from relay.state.audit import HOST


class Code(Given):
    code: SecretStr = Field(description="The text of a plugin.py. `relayctl plugin add` takes folders and archives.")
    grant: str = Field("", description="Its `digest`. Without it nothing is added, and the answer says what it asks.")


class Setting(Given):
    name: str
    setting: str
    value: SecretStr


class Change(Given):
    name: str
    scope: str = ""
    trusted: bool | None = None
    on: bool | None = None


class Removal(Given):
    name: str
    keep: bool = False


@reads
def list_plugins(site: Site, _: Given) -> list[dict[str, Any]]:
    """List the plugins that are installed."""
    return [_described(each) for each in _store(site).all().values()]


@writes
def add_plugin(site: Site, given: Code) -> str | dict[str, Any]:
    """Add or update a plugin, and grant what it asks for. A new version is never trusted."""
    added, old = proposed(site, files := _files(given))
    if given.grant != added.digest:
        told = f"Nothing is added yet. Read what {added.name} asks for."
        return _described(added) | {"message": told, "replaces": bool(old), "code": given.code.get_secret_value()}
    _store(site).add(added, files, HOST)
    return f"{'Updated' if old else 'Added'} for {added.scope}. The bot tells the admin when it has started it."


@writes
def change_plugin(site: Site, given: Change) -> str:
    """Change who gets a plugin, whether you trust it, or whether it is on."""
    store, off = _store(site), None if given.on is None else "" if given.on else "The admin switched it off."
    changes = {"scope": given.scope or None, "trusted": given.trusted, "off": off}
    if changes := {name: value for name, value in changes.items() if value is not None}:
        store.change(given.name, HOST, **changes)
    return f"Changed {store.get(given.name).name}."


@writes
def set_plugin_setting(site: Site, given: Setting) -> str:
    """Change one of the settings that a plugin declares."""
    _store(site).set(given.name, given.setting, given.value.get_secret_value(), HOST)
    return f"Changed {given.setting} of {given.name}."


@writes
def remove_plugin(site: Site, given: Removal) -> str:
    """Remove a plugin. With `keep`, the next one of its name gets its data and secrets."""
    removed = _store(site).get(given.name)
    _store(site).remove(given.name, HOST, given.keep)
    hosts = () if given.keep else sorted(set(removed.manifest.secrets.values()))
    heir = f"{'The next' if given.keep else 'No later'} plugin of that name gets its data and secrets."
    left = [f"To delete its secret: relayctl vault remove {host} --owner {removed.annex}" for host in hosts]
    return "\n".join([f"Removed {given.name}. {heir}", *left])


def proposed(site: Site, files: Files) -> tuple[Plugin, Plugin | None]:
    """As it would be stored, and the one that it would replace."""
    store, manifest = _store(site), Manifest.among(files)
    added = Plugin(manifest=manifest, digest=sources.digest(files), generation=store.generation(manifest.name))
    if old := store.all().get(manifest.name):
        added.scope, added.settings = old.scope, old.settings
    return added, old


def _store(site: Site) -> Store:
    return Store(site.database, site.audit)


def _files(given: Code) -> Files:
    check_files(files := {CODE: (given.code.get_secret_value().replace("\r\n", "\n").encode(errors="replace"), False)})
    return files


def _described(plugin: Plugin) -> dict[str, Any]:
    declared, manifest = plugin.declared, plugin.manifest
    return (
        {name: getattr(plugin, name) for name in ("name", "digest", "scope", "trusted", "off", "annex")}
        | {"description": manifest.description, "asks": manifest.asks(), "secrets": manifest.secrets}
        | {"settings": plugin.values, "started": bool(declared)}
        | {part: list(getattr(declared, part, ())) for part in ("tools", "commands", "hooks")}
    )
