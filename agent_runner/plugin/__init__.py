"""What a plugin imports, under the name `relayctl`. It runs in the plugin's sandbox, so it is no safeguard."""

import os
import sqlite3
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from .storage import Store

__all__ = [
    "ActionError", "Article", "Button", "Context", "Reply", "Store",
    "button", "command", "hook", "inline", "migrations", "tool",
]  # fmt: skip

Handler = TypeVar("Handler", bound=Callable[..., Any])
HANDLERS: defaultdict[str, dict[str, Callable[..., Any]]] = defaultdict(dict)  # by kind and name
MIGRATIONS: list[str] = []


class ActionError(Exception):
    """The relay refused an action, or it failed."""


@dataclass(frozen=True)
class Context:
    """Every handler's first argument. What it writes to `db` and `store` is committed when the handler returns."""

    user: int
    chat: int
    conversation: int
    settings: Mapping[str, Any]
    db: sqlite3.Connection
    store: Store
    _ask: Callable[[dict[str, Any]], dict[str, Any]]

    def secret(self, name: str) -> str:
        """A placeholder. In a request to the host that the manifest names, the vault puts the secret in its place."""
        return os.environ[name]

    def act(self, action: str, /, **arguments: Any) -> str:
        """Runs one of the relay's actions that the manifest asks for. It may wait for a card."""
        outcome = self._ask({"action": action, "arguments": arguments})
        if outcome["failed"]:
            raise ActionError(outcome["text"])
        return str(outcome["text"])


@dataclass(frozen=True)
class Button:
    label: str
    handler: Callable[[Context, str], Any]  # a `@button`
    value: str = ""


@dataclass(frozen=True)
class Reply:
    text: str
    buttons: Sequence[Sequence[Button]] = ()  # in rows


@dataclass(frozen=True)
class Article:
    title: str
    text: str


def tool(handler: Handler) -> Handler:
    """For the model. Its description is the docstring, and its schema comes from the type hints."""
    return _register("tool", handler)


def command(handler: Handler) -> Handler:
    """`(ctx, text) -> str | Reply | None`, for the chat command with the function's name."""
    return _register("command", handler)


def button(handler: Handler) -> Handler:
    """`(ctx, value) -> str | Reply | None`, for a tap on a `Button` that names it."""
    return _register("button", handler)


def inline(handler: Handler) -> Handler:
    """`(ctx, query) -> list[Article]`, for what is typed after the bot's name in any chat."""
    return _register("inline", handler, "inline")


def hook(handler: Handler) -> Handler:
    """For the hook with the function's name, which the manifest must ask for."""
    return _register("hook", handler)


def migrations(*scripts: str) -> None:
    """SQL scripts, each run once and in order. A new version of the plugin adds to the end."""
    MIGRATIONS.extend(scripts)


def _register(kind: str, handler: Handler, name: str = "") -> Handler:
    HANDLERS[kind][name or handler.__name__] = handler
    return handler
