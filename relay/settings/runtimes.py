"""The outside runtimes: agents that bring their own loop, and speak ACP. `Settings` includes them."""

import json
import re
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator
from pydantic_settings import NoDecode

from sidecar.providers import Format

OWN_LOOP = "builtin"
PROVIDER_OF = {"claude": "anthropic", "codex": "openai", "grok": "xai"}


class Runtime(BaseModel):
    model_config = ConfigDict(extra="forbid")

    command: list[str] = Field(min_length=1)
    env: dict[str, str] = {}  # in these and in the command, {model_url} and {model} are filled in
    formats: list[Format] = ["chat"]
    model: str = ""  # for when the chat's own model speaks none of those formats
    login: Literal["", "claude", "codex", "grok"] = ""  # the subscription that this one runtime may use


BUILT_IN = {
    "claude": Runtime(
        command=["agent_runner.adapters.claude"], formats=["messages"], model="claude-sonnet-5-6", login="claude"
    ),
    "codex": Runtime(
        command=["agent_runner.adapters.codex"], formats=["responses"], model="openai/gpt-5.5", login="codex"
    ),
    "hermes": Runtime(command=["agent_runner.adapters.hermes"], formats=["chat", "messages", "responses"]),
}


class RuntimeSettings(BaseModel):
    runtime: str = OWN_LOOP
    runtimes: Annotated[dict[str, Runtime], NoDecode] = BUILT_IN

    @field_validator("runtimes", mode="before")
    @classmethod
    def _beside_ours(cls, value: Any) -> Any:
        """An entry under one of our names changes only what it gives."""
        try:
            given = json.loads(value) if isinstance(value, str) else value
            ours = {name: each.model_dump() for name, each in BUILT_IN.items()}
            merged = ours | {name: ours.get(name, {}) | dict(each) for name, each in given.items()}
        except (ValueError, TypeError, AttributeError) as error:
            raise ValueError('give JSON, such as {"mine": {"command": ["my-agent", "--acp"]}}') from error
        if OWN_LOOP in merged or not all(re.fullmatch(r"[a-z][a-z0-9-]{0,30}", name) for name in merged):
            raise ValueError(f"name each runtime in lower-case letters, digits and dashes, and not {OWN_LOOP}")
        return merged

    @model_validator(mode="after")
    def _known(self) -> Self:
        if self.runtime not in (names := [OWN_LOOP, *self.runtimes]):
            raise ValueError(f"RELAY_RUNTIME must be one of {', '.join(names)}")
        for name, each in self.runtimes.items():
            if each.login in BUILT_IN and (name, each.command) != (each.login, BUILT_IN[each.login].command):
                raise ValueError(f"RELAY_RUNTIMES: only {each.login}'s own program may use its login, not {name}")
        return self
