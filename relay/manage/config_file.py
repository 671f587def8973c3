"""Where each setting's value comes from, and changing one of them in `config.toml`.

Only the one key is touched, and only with what the caller gave. So nothing from the environment reaches the file.
"""

import fcntl
import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Literal, TypedDict

import tomlkit
from pydantic import ValidationError
from pydantic_settings import BaseSettings, EnvSettingsSource, PydanticBaseSettingsSource
from tomlkit.items import Comment, Table, Whitespace

from relay.redaction.redactor import Redactor
from relay.settings import Settings, config_path, nearest, written
from sidecar.errors import CodedError, SetupError
from sidecar.files import replace_file
from sidecar.home import Home

LONGEST_VALUE = 20_000
SECRET_NAME = re.compile(r"(?i)(_|^)(token|key|secret|password|passphrase)$")
NO_SECRETS = "config.toml never holds a secret. Give it to `relayctl vault add`, or put it in the environment."


class Entry(TypedDict):
    name: str
    variable: str
    value: Any
    default: Any
    source: Literal["default", "file", "environment"]


class _Given(Settings):
    """Reads no variable, since one would hide a wrong value in the file until the day that it is removed."""

    @classmethod
    def settings_customise_sources(
        cls, settings_cls: type[BaseSettings], init_settings: PydanticBaseSettingsSource, *_: Any, **__: Any
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return (init_settings,)


def entries(home: Home) -> list[Entry]:
    """What a start would use now, as JSON, with anything that looks like a secret cut out."""
    values, defaults = Settings.load(home).model_dump(mode="json"), _Given.model_validate({}).model_dump(mode="json")
    in_file, in_environment = written(home), EnvSettingsSource(Settings)()
    return [
        Entry(
            name=name,
            variable=f"RELAY_{name.upper()}",
            value=_redacted(values[name]),
            default=defaults[name],
            source="environment" if name in in_environment else "file" if name in in_file else "default",
        )
        for name in sorted(values)
    ]


def as_text(value: Any) -> str:
    """An entry's value, in a form that `set_value` takes."""
    return value if isinstance(value, str) else "" if value is None else json.dumps(value, ensure_ascii=False)


def find(typed: str) -> str:
    """A setting's name, also from `max-steps` or `RELAY_MAX_STEPS`."""
    name = typed[:100].strip().lower().replace("-", "_").removeprefix("relay_")
    if name in Settings.model_fields:
        return name
    if SECRET_NAME.search(name) and not nearest(name, 0.9):
        raise CodedError("invalid_argument", NO_SECRETS)
    hint = f"Did you mean `{meant}`?" if (meant := nearest(name, 0.6)) else "`relayctl config list` shows them all."
    raise CodedError("not_found", f"`{_redacted(typed[:100])}` is not a setting. {hint}")


def set_value(home: Home, typed: str, text: str) -> str:
    """Takes the value as its variable would hold it, or as JSON. Returns what to tell the owner."""
    name, text = find(typed), text.strip()
    if len(text) > LONGEST_VALUE or re.search("[\ud800-\udfff]", text):
        raise CodedError("invalid_argument", f"A value is UTF-8 text of at most {LONGEST_VALUE:,} characters.")
    if not text:
        return unset(home, name)
    if _redacted(text) != text:
        raise CodedError("invalid_argument", f"That value looks like a secret. {NO_SECRETS}")
    default = getattr(_Given.model_validate({}), name)
    with _editing(home) as document:
        try:
            value = json.loads(text) if text[0] in "[{" and not isinstance(default, str) else text
            tomlkit.item(value)
        except (ValueError, RecursionError):  # the setting's own check words the refusal
            value = text
        parsed = getattr(_checked(document, name, {name: value}), name)
        if isinstance(parsed, int | float):
            value = int(parsed) if isinstance(parsed, float) and parsed.is_integer() and parsed < 1e15 else parsed
        if name in document or parsed != default:
            _put(document, name, value)
    return f"{name} is now {as_text(value)}. {_effect(name)}"


def unset(home: Home, typed: str) -> str:
    """Also removes a key that is no setting, which would stop a start."""
    with _editing(home) as document:
        name = typed if typed in document else find(typed)
        if name not in document:
            return f"{name} is not in config.toml. {_overridden(name)}".strip()
        _checked(document, name, {})
        del document[name]
    return f"Removed {name} from config.toml. {_effect(name)}"


def _put(document: tomlkit.TOMLDocument, name: str, value: Any) -> None:
    """tomlkit would put a new key between the first table and the comment that heads it."""
    kinds = [type(item) for _, item in document.body]
    if name in document or isinstance(value, dict) or Table not in kinds:
        document[name] = value
        return
    at = kinds.index(Table)
    for kind in (Comment, Whitespace):
        while at and kinds[at - 1] is kind:
            at -= 1
    document.body.insert(at, (tomlkit.key(name), tomlkit.item(value)))


def _checked(document: tomlkit.TOMLDocument, name: str, change: dict[str, Any]) -> Settings:
    """Other wrong settings are left out, so that they can be mended one at a time."""
    others = {key: value for key, value in (document.unwrap() | EnvSettingsSource(Settings)()).items() if key != name}
    while True:
        try:
            return _Given(**{key: value for key, value in others.items() if key in Settings.model_fields} | change)
        except ValidationError as error:
            fault = error.errors()[0]
            if not fault["loc"] or others.pop(str(fault["loc"][0]), None) is None:
                where = ".".join(map(str, fault["loc"])) or name
                cause = fault["msg"].removeprefix("Value error, ").rstrip(".")
                raise CodedError("invalid_argument", f"{where}: {cause}. Nothing was changed.") from error


@contextmanager
def _editing(home: Home) -> Iterator[tomlkit.TOMLDocument]:
    folder = os.open(home.folder(), os.O_RDONLY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)  # the dashboard and the shell may both be at it
        written(home)  # words the error, if it is no TOML
        path = config_path(home).resolve()
        before = path.read_bytes().decode("utf-8-sig") if path.exists() else ""
        document = tomlkit.parse(plain := before.replace("\r\n", "\n"))
        yield document
        if (after := document.as_string()) != plain:
            replace_file(path, after.replace("\n", "\r\n" if "\r\n" in before else "\n").encode())
    except OSError as error:
        raise SetupError(f"Cannot write {config_path(home)}: {error.strerror}.") from error
    finally:
        os.close(folder)


def _effect(name: str) -> str:
    return _overridden(name) or "It takes effect when the relay next starts."


def _overridden(name: str) -> str:
    if name not in EnvSettingsSource(Settings)():
        return ""
    return f"But RELAY_{name.upper()} overrides the file. Remove it from .env or the environment, and restart."


def _redacted(value: Any) -> Any:
    held = [secret for name, secret in os.environ.items() if SECRET_NAME.search(name) and len(secret) >= 8]
    return Redactor(held).redact_all(value, named=True)
