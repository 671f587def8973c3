"""`relayctl config`: the settings, and where each comes from."""

from typing import Annotated

import typer

from relay.manage import config_file
from relay.settings import Settings, config_path, misspelt_variables
from sidecar.errors import SetupError
from sidecar.home import Home

from .report import AsJson, report

config = typer.Typer(help="Show, change and check the settings. A RELAY_ variable overrides config.toml.")
Name = Annotated[str, typer.Argument(help="A setting, such as daily_dollars.")]


@config.command("list")
def list_(
    changed: Annotated[bool, typer.Option("--changed", help="Leave out the defaults.")] = False, as_json: AsJson = False
) -> None:
    """Show every setting, where it comes from, and its value."""
    rows = [each for each in config_file.entries(Home.from_environment()) if not changed or each["source"] != "default"]
    width = max((len(each["name"]) for each in rows), default=0)
    lines = (
        f"{each['name']:<{width}}  {each['source']:<11}  {_short(config_file.as_text(each['value']))}" for each in rows
    )
    report(as_json, rows, map(str.rstrip, lines), "Every setting has its default.")


@config.command()
def get(name: Name, as_json: AsJson = False) -> None:
    """Print one setting's value."""
    name = config_file.find(name)
    entry = next(each for each in config_file.entries(Home.from_environment()) if each["name"] == name)
    report(as_json, entry, [config_file.as_text(entry["value"])])


@config.command("set", context_settings={"ignore_unknown_options": True})  # so that -1 is a value
def set_(name: Name, value: str) -> None:
    """Check a value, and write it to config.toml. Your comments stay."""
    print(config_file.set_value(Home.from_environment(), name, value))


@config.command()
def unset(name: Name) -> None:
    """Remove a setting from config.toml."""
    print(config_file.unset(Home.from_environment(), name))


@config.command()
def check(as_json: AsJson = False) -> None:
    """Say whether the relay would start with these settings."""
    home, problems = Home.from_environment(), misspelt_variables()
    try:
        Settings.load(home)
    except SetupError as error:
        problems.insert(0, str(error))
    data = {"ok": not problems, "file": config_path(home), "problems": problems}
    report(as_json, data, problems, f"The settings are valid ({config_path(home)}, .env and the environment).")
    raise typer.Exit(1 if problems else 0)


def _short(text: str) -> str:
    return text if len(text) <= 70 else f"{text[:67]}..."
