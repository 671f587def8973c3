"""`relayctl plugin`. The running relay sees a change within a second."""

import re
import sys
from pathlib import Path
from typing import Annotated

import typer
from pydantic import SecretStr

from relay.manage.operations import plugins
from relay.manage.site import Site
from relay.manage.table import Given
from relay.outbox.markdown import render
from relay.plugins import sources
from relay.plugins.manifest import NAME
from relay.plugins.store import Store
from relay.state.audit import HOST
from sidecar.errors import RefusedError

from .report import AsJson, fields
from .skills import show, show_json

plugin = typer.Typer(help="Write, add and remove plugins.")
Catalogue = Annotated[Path | None, typer.Option(help="A TOML file that lists plugins by name.")]
Scope = Annotated[str, typer.Option(help="Who gets it: admin (at first), listed, all, or ids such as 12,34.")]
TRUST = "Its own words do not mark a conversation. This holds for one version."
TEMPLATE = '''\
# /// script
# dependencies = []
#
# [tool.relayctl]
# name = "{name}"
# description = "Greets people."
# read_only = ["greet"]
# settings = {{ greeting = "Hello" }}
# ///
from relayctl import Context, command, tool


@tool
def greet(ctx: Context, name: str) -> str:
    """Greet someone by name."""
    return f"{{ctx.settings['greeting']}}, {{name}}!"


@command
def {command}(ctx: Context, text: str) -> str:
    """Say hello."""
    return greet(ctx, text or "world")
'''


@plugin.command()
def new(name: str) -> None:
    """Write a small plugin to NAME.py, to start from."""
    if not re.fullmatch(NAME, name):
        raise RefusedError("A plugin's name is small letters, digits and hyphens, 20 at most.")
    text = TEMPLATE.format(name=name, command=name.replace("-", "_"))
    try:
        with Path(f"{name}.py").open("x") as file:
            file.write(text)
    except OSError as error:
        raise RefusedError(f"Cannot write {name}.py: {error.strerror}. Choose another name or folder.") from error
    print(f"Wrote {name}.py. To try it: relayctl plugin add {name}.py")


@plugin.command()
def add(
    source: str,
    catalogue: Catalogue = None,
    scope: Scope = "",
    trust: Annotated[bool, typer.Option("--trust", help=TRUST)] = False,
    yes: Annotated[bool, typer.Option("--yes", help="Grant what it asks for.")] = False,
) -> None:
    """Add or update a plugin: a file, a folder, a zip, a tar, standard input (-), a git URL[#PATH], or a name in
    a catalogue."""
    listed = sources.catalogue(catalogue) if catalogue else {source: sources.Source(source=source)}
    if source not in listed:
        raise RefusedError(f"The catalogue has no {source}. See `relayctl plugin list --catalogue {catalogue}`.")
    added, old = plugins.proposed(Site.open(), files := listed[source].read())
    store, manifest = _store(), added.manifest
    if catalogue and manifest.name != source:
        raise RefusedError(f"The catalogue's {source} calls itself {manifest.name}. Ask whoever keeps the catalogue.")
    added.scope, added.trusted = scope or added.scope, trust
    show(f"{added.name}, with the hash {added.digest}")
    if old:
        print(
            "It replaces the plugin of that name, and gets its data and secrets. If it should not, remove that first."
        )
    if asks := [each for each in manifest.asks() if not old or each not in old.manifest.asks()]:
        show("\n  - ".join(["This update also asks to:" if old else "It asks to:", *asks]))
        if not (yes or (sys.stdin.isatty() and typer.confirm("Grant that?"))):
            raise RefusedError("Nothing was added. To grant that, answer y, or give --yes.")
    store.add(added, files, HOST)
    print(f"{'Updated' if old else 'Added'} for {added.scope}. The bot tells the admin when it has started it.")
    if old and old.trusted and not trust:
        print("This version is not trusted, as the last one was. Give --trust for that.")
    for name, host in manifest.secrets.items():
        print(f"To store its secret: relayctl vault add {host} --for {added.annex} --variable {name}")


@plugin.command("list")
def list_(catalogue: Catalogue = None, as_json: AsJson = False) -> None:
    """List the plugins that are installed, or those in a catalogue."""
    if catalogue:
        rows = [
            {"name": name} | fields(each, "description source") for name, each in sources.catalogue(catalogue).items()
        ]
        shown = list(map("{name}: {description}\n{source}".format_map, rows))
    else:
        rows = plugins.list_plugins(Site.open(), Given())
        shown = [f"{render(each.summary()).text}\nHash: {each.digest}" for each in _store().all().values()]
    if as_json:
        show_json(rows)
        return
    show("\n\n".join(shown) or "There are no plugins yet. See `relayctl plugin add --help`.")


@plugin.command("set")
def set_(
    name: str,
    settings: Annotated[list[str] | None, typer.Argument(metavar="[SETTING=VALUE]...")] = None,
    scope: Scope = "",
    trust: Annotated[bool | None, typer.Option(help=TRUST)] = None,
) -> None:
    """Change a plugin's settings, who gets it, or whether you trust it."""
    with (site := Site.open()).database.transaction():
        for key, _, value in (each.partition("=") for each in settings or ()):
            plugins.set_plugin_setting(site, plugins.Setting(name=name, setting=key, value=SecretStr(value)))
        plugins.change_plugin(site, plugins.Change(name=name, scope=scope, trusted=trust))
    show(render(_store().get(name).summary()).text)


@plugin.command()
def remove(
    name: str,
    keep: Annotated[
        bool, typer.Option("--keep", help="The next plugin of this name gets its data and secrets.")
    ] = False,
) -> None:
    """Remove a plugin."""
    print(plugins.remove_plugin(Site.open(), plugins.Removal(name=name, keep=keep)))


def _store() -> Store:
    stored = Site.open()
    return Store(stored.database, stored.audit)
