"""The settings of the public persona. `Settings` includes them."""

from pydantic import BaseModel, Field, NonNegativeInt


class SocialSettings(BaseModel):
    social_minutes: float = Field(60, gt=0, le=100_000)
    social_daily_replies: NonNegativeInt = 10
    social_author_replies: NonNegativeInt = 3
