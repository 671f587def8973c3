"""Turns words into parameters, by their JSON Schema. The sidecar checks the values."""

import contextlib
import difflib
import json
import os
import re
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from sidecar.errors import CodedError

from .commands import GLOBAL, SECRETS, Command, Json, option

FLAG = re.compile(r"--?[A-Za-z][\w-]*(=.*)?", re.DOTALL | re.ASCII)  # so -100123 and "- milk" are none
SHORT = {"-a": "account", "-n": "dry_run", "-y": "yes", "--force": "yes", "-h": "help"}
UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}
SOURCES = {"env": ("string", "the variable of this name"), "file": ("string", "this file")}


def wrong(message: str) -> CodedError:
    return CodedError("invalid_argument", message)


def dashed(name: str) -> str:
    return "--" + name.replace("_", "-")


def forms(schema: Json, root: Json) -> list[Json]:
    """What a value may be, but for null."""
    if "$ref" in schema:
        return forms(root["$defs"][schema["$ref"].rpartition("/")[2]], root)
    if choices := schema.get("anyOf") or schema.get("oneOf"):
        return [form for each in choices for form in forms(each, root)]
    return [] if schema.get("type") == "null" else [schema]


def flags_of(command: Command) -> Json:
    flags = command.params | command.extras
    for name in SECRETS:
        if secret := flags.pop(name, None):
            for source, (kind, place) in (SOURCES | {"stdin": ("boolean", "a line of standard input")}).items():
                flags[f"{name}_{source}"] = option(kind, f"{secret.get('description', name)}, from {place}")
    return flags


def take(words: list[str], flags: Json, root: Json, into: Json) -> None:
    """Moves the first flag, with its value, from `words` to `into`."""
    flag, equals, text = words.pop(0).partition("=")
    name = name if (name := flag[2:].replace("-", "_")) in flags else SHORT.get(flag, name)
    if negated := name not in flags and name.startswith("no_") and name[3:] in flags:
        name = name[3:]
    if name in SECRETS:
        raise wrong(f"Other programs can read a command's words. Use {flag}-env, {flag}-file or {flag}-stdin.")
    kinds = [each.get("type") for each in forms(flags.get(name, {}), root)]
    if name not in flags or (negated and (equals or kinds != ["boolean"])):
        close = difflib.get_close_matches(name, flags, 1)
        raise wrong(f"There is no {flag}. " + (f"Did you mean {dashed(close[0])}?" if close else "See --help."))
    if kinds == ["boolean"] and not equals:
        into[name] = not negated
    elif equals or words:
        put(into, name, text if equals else words.pop(0), flags[name], root)
    else:
        raise wrong(f"{flag} needs a value.")


def put(into: Json, name: str, text: str, schema: Json, root: Json) -> None:
    if name == "since" and re.fullmatch(r"[0-9]+[smhdw]", text):  # nothing was said since two hours from now
        text = f"-{text}"
    try:
        found = value(text, schema, root)
    except (ValueError, OverflowError, OSError, RecursionError) as error:
        raise wrong(f"{dashed(name)} takes {described(schema, root)}, not {text[:40]!r}.") from error
    into[name] = into[name] + found if isinstance(found, list) and isinstance(into.get(name), list) else found


def value(text: str, schema: Json, root: Json) -> Any:
    kinds = {each.get("type"): each for each in forms(schema, root)}
    if "integer" in kinds and re.fullmatch(r"-?[0-9]{1,20}", text):
        return int(text)
    if "array" in kinds:
        with contextlib.suppress(ValueError):
            if isinstance(whole := json.loads(text), list):
                return whole
        items = kinds["array"].get("items", {})
        numbers = any(each.get("type") == "integer" for each in forms(items, root))
        return [value(each, items, root) for each in (text.split(",") if numbers else [text])]
    if any(each.get("format") == "date-time" for each in forms(schema, root)) and text.lower() != "online":
        return moment(text).isoformat()
    if "string" in kinds or None in kinds:
        return text
    if "integer" in kinds:
        raise ValueError(text)
    return json.loads(text, parse_constant=int)  # which refuses NaN


def moment(text: str) -> datetime:
    if later := re.fullmatch(r"([+-]?[0-9]+)([smhdw])", text):
        return datetime.now(UTC).replace(microsecond=0) + timedelta(seconds=int(later[1]) * UNITS[later[2]])
    if re.fullmatch(r"[0-9]{9,}", text):
        return datetime.fromtimestamp(int(text), UTC)
    return datetime.fromisoformat(text).astimezone()


def described(schema: Json, root: Json) -> str:
    def one(form: Json) -> str:
        if form.get("type") == "array":
            return f"{described(form.get('items', {}), root)}..."
        names = {"string": "TEXT", "integer": "INTEGER", "number": "NUMBER", "boolean": "true|false", "object": "JSON"}
        kind = "TIME" if form.get("format") == "date-time" else names.get(form.get("type", ""), "TEXT")
        return "|".join(map(str, form.get("enum", [form.get("const", kind)])))

    return "|".join(map(one, forms(schema, root)))


def parse(command: Command, words: list[str], chosen: Json) -> Json:
    """Returns the action's parameters, and puts the CLI's own flags into `chosen`, also those after a wrong one."""
    flags, root = GLOBAL | flags_of(command), command.schema
    given: Json = {}
    loose: list[str] = []
    faults = []
    while words:
        if words[0] == "--":
            loose, words = loose + words[1:], []
        elif FLAG.fullmatch(words[0]):
            try:
                take(words, flags, root, given)
            except CodedError as error:
                faults.append(error)
        else:
            loose.append(words.pop(0))
    chosen |= {name: given.pop(name) for name in (GLOBAL | command.extras).keys() - command.params if name in given}
    if chosen.get("help"):
        return given
    if faults:
        raise faults[0]
    names = [each for each in command.positions if each not in given and each not in SECRETS]
    for place, name in enumerate(names, 1):
        schema = command.schema["properties"][name]
        many = any(each.get("type") == "array" for each in forms(schema, root))
        for _ in range(min(len(loose), max(1, len(loose) - len(names) + place) if many else 1)):
            put(given, name, loose.pop(0), schema, root)
    if loose:
        raise wrong(f"{len(loose)} too many words. Quote a text with spaces. Usage: {command.usage}")
    given |= {name: secret for name in SECRETS if (secret := read_source(name, given))}
    if missing := [each for each in root.get("required", ()) if each not in given]:
        shown = [each.upper() if each in command.positions else dashed(each) for each in missing]
        raise wrong(f"Give {' and '.join(shown)}. Usage: {command.usage}")
    return given


def read_source(name: str, given: Json) -> str:
    variable, file, piped = (given.pop(f"{name}_{each}", None) for each in ("env", "file", "stdin"))
    try:
        text = os.environ.get(variable, "") if variable else Path(file).read_text("utf-8-sig") if file else ""
    except (OSError, ValueError) as error:
        raise wrong(f"Cannot read the file of {dashed(name)}-file as text.") from error
    if not (text := (sys.stdin.readline() if piped else text).rstrip("\r\n")) and (variable or file or piped):
        raise wrong(f"The source of {dashed(name)} is empty or not set.")
    return text
