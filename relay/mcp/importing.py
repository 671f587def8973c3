"""Reads the `mcpServers` JSON of other clients. Pure."""

import json
import re
from pathlib import PureWindowsPath
from typing import Any
from urllib.parse import urlsplit

from pydantic import AliasChoices, BaseModel, ConfigDict, Field, ValidationError

from agent_runner.environment import WORKSPACE
from sidecar.errors import RefusedError

from .hiding import REFERENCE, WEB, Hiding, looks_secret, origin
from .store import Server

HIDDEN_PATH = "/hidden-path"  # of a remote server whose real one holds a token
STRING = r'("(?:[^"\\]|\\.)*")'
COMMENT, LAST_COMMA = (re.compile(f"{STRING}|{each}", re.S) for each in (r"//[^\n]*|/\*.*?\*/", r",(?=\s*[}\]])"))
INSTALLERS = ("uvx", "uv", "npx")


class Entry(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    command: str = ""
    args: list[str] = []
    env: dict[str, str | bool | None] = {}
    url: str = Field(default="", validation_alias=AliasChoices("url", "serverUrl", "httpUrl"))
    headers: dict[str, str] = {}
    type: str = ""
    disabled: bool = False


def entries(content: bytes) -> dict[str, Entry]:
    """Editors allow comments and trailing commas. No error quotes the file, which holds secrets."""
    try:
        text = content.decode(json.detect_encoding(content))
        whole: Any = json.loads(LAST_COMMA.sub(r"\1", COMMENT.sub(r"\1", text)))
    except (ValueError, RecursionError) as error:
        where = f"line {error.lineno}: {error.msg}" if isinstance(error, json.JSONDecodeError) else "save it as UTF-8"
        raise RefusedError(f"That is not JSON ({where}).") from error
    match whole:
        case {"mcpServers": dict(found)} | {"servers": dict(found)} | {"mcp": {"servers": dict(found)}} if found:
            named = {name_for(name): _entry(name, each) for name, each in found.items()}
            if len(named) < len(found):
                raise RefusedError("Two servers have the same name in their first 20 letters and digits. Rename one.")
            return {name: each for name, each in named.items() if not each.disabled}
    raise RefusedError('It names no server. Write {"mcpServers": {"NAME": {"command": "...", "args": [...]}}}.')


def name_for(text: str) -> str:
    """It has no underscore, so no server's tools can pass for another's."""
    if not (name := re.sub(r"[^a-z0-9]+", "-", text.lower().rpartition("/")[2]).strip("-")[:20].rstrip("-")):
        raise RefusedError("A server's name needs a Latin letter or a digit.")
    return name


def server_from(name: str, entry: Entry, hiding: Hiding) -> Server:
    """Its secrets are left in `hiding`."""
    if bool(entry.command.strip()) == bool(entry.url):
        raise RefusedError("Give it either a command or a url.")
    return _remote(name, entry, hiding) if entry.url else _local(name, entry, hiding)


def _remote(name: str, entry: Entry, hiding: Hiding) -> Server:
    if not WEB.fullmatch(url := entry.url.strip()):
        raise RefusedError("Its url must start with https:// or http://.")
    host = origin(url)
    hiding.hosts, hiding.bindings = {host: " ".join(entry.headers)}, dict.fromkeys(hiding.bindings, str(host))
    secrets, parts = hiding.found.setdefault(host, {}), urlsplit(hiding.url(url))
    is_sse = entry.type.lower() == "sse" or (not entry.type and parts.path.rstrip("/").endswith("/sse"))
    if looks_secret(parts.path) and "url" not in hiding.plain:
        secrets[HIDDEN_PATH], parts = parts.path, parts._replace(path=HIDDEN_PATH)
    headers = {header: hiding.value(header, value) for header, value in entry.headers.items()}
    return Server(name, "sse" if is_sse else "http", [parts.geturl()], headers, bool(secrets))


def _local(name: str, entry: Entry, hiding: Hiding) -> Server:
    env = {key: str(value).lower() if isinstance(value, bool) else value or "" for key, value in entry.env.items()}
    known = {f"${{{key}}}": value for key, value in env.items()} | {"${workspaceFolder}": WORKSPACE}
    words = entry.command.split() if not entry.args else [entry.command, *entry.args]
    words = [REFERENCE.sub(lambda found: known.get(found[0], found[0]), each) for each in words]
    words = words[2:] if words[:2] == ["cmd", "/c"] and words[2:] else words
    if (program := PureWindowsPath(words[0]).stem) in ("docker", "podman"):
        raise RefusedError("A sandbox cannot run containers. Use the server's uvx or npx form, or its url.")
    hiding.hosts = {
        origin(url): f"{label} {text}"
        for label, text in (*zip(["", *words], words, strict=False), *env.items())
        if not text.startswith("git+")
        for url in re.findall(r"""https?://[^\s"',]+""", text)
    }
    command = hiding.arguments([program if program in INSTALLERS else words[0], *words[1:]])
    variables = {key: hiding.value(key, value) for key, value in env.items()}
    variables = {key: hiding.swept(value) for key, value in variables.items()}
    return Server(name, "stdio", [*map(hiding.swept, command)], variables, bool(hiding.found))


def _entry(name: str, given: object) -> Entry:
    try:
        return Entry.model_validate(
            {key: value for key, value in given.items() if value is not None} if isinstance(given, dict) else given
        )
    except ValidationError as error:
        fault = error.errors()[0]
        raise RefusedError(f"{'.'.join(map(str, (name, *fault['loc'][:2])))}: {fault['msg']}.") from error
