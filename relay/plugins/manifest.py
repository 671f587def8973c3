"""What a plugin asks for. It is read as text: outside its sandbox, no plugin is ever imported or run."""

import re
import tomllib
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from agent_runner.packing import Files
from relay.outbox.quoting import inline
from sidecar.errors import RefusedError

CODE, TOML, TOOL_PREFIX = "plugin.py", "plugin.toml", "plugin_"
NAME = r"^[a-z][a-z0-9-]{0,19}$"
INLINE = re.compile(r"^# /// script\n((?:#(?: .*)?\n)+?)# ///$", re.MULTILINE)  # PEP 723
HOOKS = {
    "message": "Read every message, and change what the model gets of it.",
    "prompt": "Add to the model's instructions.",
    "before_tool": "Read every tool call, and refuse it.",
    "after_tool": "Read every tool's result, files and memories among them, and change it.",
    "reply": "Read every reply, and send a message after it.",
    "conversation_start": "Know when a conversation starts, and send a message then.",
    "conversation_end": "Know when a conversation ends, and send a message then.",
}

Shape = TypeVar("Shape")
Word = Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]{0,31}$")]
Hook = Annotated[str, Field(pattern=f"^({'|'.join(HOOKS)})$")]
Requirement = Annotated[str, Field(pattern=r"^\w[ -~]{0,200}$")]
Variable = Annotated[str, Field(pattern=r"^[A-Z][A-Z0-9_]{0,63}$")]
Host = Annotated[str, Field(pattern=r"^[a-z0-9.-]{1,253}(:\d{1,5})?$")]
Setting = bool | int | float | str


class Manifest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    name: str = Field(pattern=NAME)
    description: str = Field(pattern=r"^[^\n]{1,200}$")
    dependencies: list[Requirement] = []
    settings: dict[Word, Setting] = {}  # with their defaults
    secrets: dict[Variable, Host] = {}
    hooks: list[Hook] = []
    actions: list[Annotated[str, Field(pattern=r"^[\w-]{1,64}$")]] = []
    read_only: list[Word] = []  # the tools that need no card
    seconds: int = Field(30, ge=1, le=300)  # for a tool, a command or a button

    @classmethod
    def among(cls, files: Files) -> "Manifest":
        try:
            text = files.get(TOML, files[CODE])[0].decode("utf-8-sig").replace("\r\n", "\n")
            if TOML not in files:
                text = re.sub(r"(?m)^# ?", "", found[1]) if (found := INLINE.search(text)) else ""
            written = tomllib.loads(text)
            ours = {"dependencies": written.get("dependencies", [])} | written["tool"]["relayctl"]
        except ValueError as error:
            raise RefusedError(f"Its manifest is not TOML: {error}.") from error
        except (KeyError, TypeError) as error:
            raise RefusedError("It has no [tool.relayctl] manifest. `relayctl plugin new NAME` writes one.") from error
        manifest = checked(cls, ours, "Its manifest")
        if any(each.startswith(TOOL_PREFIX) for each in manifest.actions):  # two could wait for each other for ever
            raise RefusedError("A plugin cannot call a plugin's tool. Take that out of `actions`.")
        return manifest

    def asks(self) -> list[str]:
        """All that the owner grants. An update that adds a line needs their consent again."""
        return [
            f"Be described to the model as: {self.description}",
            *(f"Install {each} in its sandbox." for each in self.dependencies),
            *(f"Use the secret {name} at {host}." for name, host in self.secrets.items()),
            *(HOOKS[each] for each in self.hooks),
            *(f"Use the action {each} for whoever uses it, under their policy." for each in self.actions),
            *(f"Have its tool {each} run with no card." for each in self.read_only),
        ]


def checked(shape: type[Shape], value: Any, what: str) -> Shape:
    try:
        return TypeAdapter(shape).validate_python(value)
    except ValidationError as error:
        first = error.errors()[0]
        fault = ": ".join(filter(None, (".".join(map(str, first["loc"])), first["msg"])))
        raise RefusedError(f"{what} is wrong: {inline(fault)}") from error
