"""The settings that choose models. `Settings` includes them."""

from pydantic import BaseModel, PositiveInt


class ModelSettings(BaseModel):
    model: str = "claude-sonnet-5-6"
    observer_model: str = "claude-haiku-4-5"
    max_reply_tokens: PositiveInt = 16_000
