"""The settings that choose models and cap their cost. `Settings` includes them."""

import json
import re
from typing import Annotated, Any

from pydantic import (
    BaseModel,
    ConfigDict,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    ValidationInfo,
    field_validator,
)
from pydantic_settings import NoDecode

from sidecar import providers
from sidecar.errors import RefusedError
from sidecar.providers import ANTHROPIC, Format

SMALL_CLAUDE = "claude-haiku-4-5"


def split(name: str) -> tuple[str, str]:
    """PROVIDER/MODEL. A name with no slash is one of Anthropic's."""
    provider, _, model = (name if "/" in name else f"{ANTHROPIC}/{name}").partition("/")
    if not (re.fullmatch(r"[a-z0-9][a-z0-9_.-]*", provider.lower()) and re.fullmatch(r"[^\s`]{1,200}", model)):
        raise RefusedError("Name a model as PROVIDER/MODEL, such as groq/openai/gpt-oss-120b.")
    providers.find(provider.lower())
    return provider.lower(), model


def _checked(name: str) -> str:
    try:
        split(name)
    except RefusedError as error:
        raise ValueError(str(error)) from error
    return name


class Instance(BaseModel):
    """A model with settings of its own. What is left out comes from its provider and the catalogue."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    model: str
    format: Format | None = None
    max_reply_tokens: PositiveInt | None = None
    context_tokens: PositiveInt | None = None
    vision: bool | None = None
    effort: str = ""
    timeout_seconds: PositiveFloat = 180
    price: tuple[NonNegativeFloat, NonNegativeFloat] | None = None  # dollars for a million tokens in, and out
    extra: dict[str, Any] = {}  # more fields for each request

    _check = field_validator("model")(_checked)

    @property
    def provider(self) -> str:
        return split(self.model)[0]


class ModelSettings(BaseModel):
    model: str = "claude-sonnet-5-6"
    utility_model: str = ""
    observer_model: str = ""
    fallback_models: Annotated[tuple[str, ...], NoDecode] = ()
    models: Annotated[dict[str, Instance], NoDecode] = {}
    max_reply_tokens: PositiveInt = 16_000

    daily_dollars: NonNegativeFloat = 20
    monthly_dollars: NonNegativeFloat = 200
    user_daily_dollars: NonNegativeFloat = 5
    user_monthly_dollars: NonNegativeFloat = 50

    @property
    def utility(self) -> str:
        """Unless the owner says so, no message goes to a second provider."""
        return self.utility_model or (SMALL_CLAUDE if self.instance(self.model).provider == ANTHROPIC else self.model)

    @property
    def observer(self) -> str:
        return self.observer_model or self.utility

    def instance(self, name: str) -> Instance:
        return self.models.get(name) or Instance(model=name)

    @field_validator("model", "utility_model", "observer_model")
    @classmethod
    def _check_name(cls, name: str, info: ValidationInfo) -> str:
        return _checked(name) if name or info.field_name == "model" else name

    @field_validator("fallback_models", mode="before")
    @classmethod
    def _split_names(cls, value: Any) -> Any:
        names = value.replace(",", " ").split() if isinstance(value, str) else value
        return [_checked(str(name)) for name in names] if isinstance(names, list | tuple) else names

    @field_validator("models", mode="before")
    @classmethod
    def _decode(cls, value: Any) -> Any:
        try:
            return json.loads(value) if isinstance(value, str) else value
        except ValueError as error:
            raise ValueError('give JSON, such as {"fast": {"model": "groq/openai/gpt-oss-120b"}}') from error

    @field_validator("models")
    @classmethod
    def _check_labels(cls, models: dict[str, Instance]) -> dict[str, Instance]:
        if not all(re.fullmatch(r"[\w.-]{1,40}", name, re.ASCII) for name in models):
            raise ValueError("name each instance with at most 40 letters, digits, dots or dashes")
        return models
