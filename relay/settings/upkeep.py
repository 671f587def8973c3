"""How much is kept."""

from pydantic import BaseModel, NonNegativeInt


class UpkeepSettings(BaseModel):
    history_megabytes: NonNegativeInt = 5000  # 0 keeps every conversation
