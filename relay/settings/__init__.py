"""The settings: `config.toml` in the home folder, overridden by `RELAY_*` variables. Never a secret."""

import difflib
import os
import re
import tomllib
from datetime import time
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt, ValidationError, field_validator, model_validator
from pydantic_settings import BaseSettings, NoDecode, PydanticBaseSettingsSource, SettingsConfigDict

from sidecar.errors import RefusedError, SetupError
from sidecar.home import Home
from sidecar.tiers import Tier

from .account_api import AccountApiSettings
from .jobs import JobSettings
from .memory import MemorySettings
from .models import ModelSettings
from .runtimes import RuntimeSettings
from .social import SocialSettings
from .speech import SpeechSettings
from .upkeep import UpkeepSettings
from .web import WebSettings

NOT_SETTINGS = ("home", "claim_secret", "vault_key", "vault_key_file", "totp_key", "totp_key_file")


class Settings(
    ModelSettings,
    SpeechSettings,
    MemorySettings,
    JobSettings,
    RuntimeSettings,
    SocialSettings,
    UpkeepSettings,
    AccountApiSettings,
    WebSettings,
    BaseSettings,
):
    model_config = SettingsConfigDict(env_prefix="RELAY_", env_ignore_empty=True, allow_inf_nan=False)

    allowed_users: Annotated[frozenset[PositiveInt], NoDecode] = frozenset()
    default_tier: Tier = Tier.READ_ONLY
    reverify_minutes: PositiveFloat = 720

    profile: Literal["strict", "simple", "test"] = "strict"
    enable_test_profile: bool = False
    approve_full_access: bool = False
    approval_minutes: PositiveFloat = 30
    observer_timeout_seconds: PositiveFloat = 10
    user_messages_per_minute: PositiveInt = 30
    tier_messages_per_minute: Annotated[dict[Tier, PositiveInt], NoDecode] = {}
    total_messages_per_minute: PositiveInt = 600

    reset_idle_minutes: PositiveFloat | None = None
    reset_daily_at: time | None = None
    webhook_url: str = Field("", pattern=r"^(https://\S+)?$")
    webhook_port: int = Field(8794, ge=1, le=65535)
    max_steps: PositiveInt = 100

    sandbox: Literal["bubblewrap", "docker", "kubernetes"] = "bubblewrap"
    max_sandboxes: PositiveInt = 16
    sandbox_idle_seconds: PositiveFloat = 300
    workspace_megabytes: PositiveInt = 500
    command_timeout_seconds: PositiveFloat = 300
    command_output_bytes: int = Field(30_000, ge=1000, le=1_000_000)

    @property
    def in_containers(self) -> bool:
        """Each service has a container of its own, and the launcher starts the sandboxes."""
        return self.sandbox in ("docker", "kubernetes")

    @property
    def services(self) -> list[str]:
        return ["relay", "vault", "totp", *(["launcher"] if self.in_containers else [])]

    @classmethod
    def load(cls, home: Home) -> Self:
        path, given = config_path(home), written(home)
        for name in given.keys() - cls.model_fields.keys():
            meant = nearest(name, 0.6)
            raise SetupError(f"{path}: `{name}` is not a setting." + (meant and f" Did you mean `{meant}`?"))
        try:
            return cls(**given)
        except ValidationError as error:
            fault = error.errors()[0]
            cause = fault["msg"].removeprefix("Value error, ").rstrip(".")
            for name in map(str, fault["loc"][:1]):
                variable, key = f"RELAY_{name.upper()}", ".".join(map(str, fault["loc"]))
                cause = f"{variable if os.environ.get(variable) else f'{path}: {key}'}: {cause}"
            raise SetupError(f"{cause}.") from error

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return env_settings, init_settings

    @field_validator("allowed_users", mode="before")
    @classmethod
    def _split_ids(cls, value: Any) -> Any:
        ids = re.findall(r"[^\s,;\[\]]+", str(value)) if isinstance(value, str | int) else value
        if isinstance(ids, list) and not all(str(each).isdecimal() for each in ids):
            raise ValueError("give numeric Telegram ids, separated by commas. A user name can change hands")
        return ids

    @field_validator("default_tier", mode="before")
    @classmethod
    def _never_full_access(cls, value: Any) -> Tier:
        if (tier := _tier(value)) == Tier.FULL_ACCESS:
            raise ValueError("FULL_ACCESS cannot be the default. Give it by name: `relayctl people tier`")
        return tier

    @field_validator("tier_messages_per_minute", mode="before")
    @classmethod
    def _split_limits(cls, value: Any) -> Any:
        if isinstance(value, str):
            value = dict(pair.partition("=")[::2] for pair in value.split(",") if pair.strip())
        return {_tier(tier): limit for tier, limit in value.items()} if isinstance(value, dict) else value

    @model_validator(mode="after")
    def _test_only_on_purpose(self) -> Self:
        if self.profile == "test" and not (self.enable_test_profile and "RELAY_ENABLE_TEST_PROFILE" in os.environ):
            raise ValueError("The test profile turns screening off. It needs RELAY_ENABLE_TEST_PROFILE=1")
        return self


def config_path(home: Home) -> Path:
    return home.root / "config.toml"


def written(home: Home) -> dict[str, Any]:
    path = config_path(home)
    try:
        return tomllib.loads(path.read_text("utf-8-sig")) if path.exists() else {}
    except (OSError, ValueError) as error:
        raise SetupError(f"Cannot read {path}: {error}. It must be TOML, saved as UTF-8.") from error


def misspelt_variables() -> list[str]:
    """Only near misses: other programs have `RELAY_` variables too."""
    names = {name[6:].lower(): name for name in os.environ if name.startswith("RELAY_")}
    return [
        f"{variable} is not a setting. Did you mean RELAY_{meant.upper()}?"
        for name, variable in names.items()
        if (meant := nearest(name, 0.85)) not in ("", name) and name not in NOT_SETTINGS
    ]


def nearest(name: str, likeness: float) -> str:
    return "".join(difflib.get_close_matches(name.lower(), Settings.model_fields, 1, likeness))


def _tier(value: object) -> Tier:
    try:
        return Tier.parse(str(value))
    except RefusedError as error:
        raise ValueError(str(error)) from error
