"""Finds the command."""

from relay.cli.main import run_typer

MANAGEMENT = ("key", "mcp", "skill", "webhook", "rule", "events", "user-mode")


def main(words: list[str]) -> None:
    run_typer("account", [each.replace("-", "_") for each in MANAGEMENT if each in words[:1]], words)
