"""The settings of schedules and background jobs. `Settings` includes them."""

import re
from datetime import time
from typing import Annotated, Any

from pydantic import BaseModel, Field, PositiveFloat, field_validator
from pydantic_settings import NoDecode


class JobSettings(BaseModel):
    heartbeat_minutes: float = Field(60, gt=0, le=100_000)
    quiet_hours: Annotated[tuple[time, time], NoDecode] = (time(22), time(8))
    job_minutes: PositiveFloat = 360
    hook_port: int | None = Field(None, ge=1, le=65535)

    @field_validator("quiet_hours", mode="before")
    @classmethod
    def _span(cls, value: Any) -> Any:
        if not isinstance(value, str):
            return value
        if value.strip().lower() in ("off", "none"):
            return time(), time()
        if not (found := re.fullmatch(r"(\d\d?)(?::(\d\d))?[-–](\d\d?)(?::(\d\d))?", "".join(value.split()))):
            raise ValueError("give two times of day, such as 22:00-08:00, or off")
        hour, minute, end_hour, end_minute = map(int, found.groups("0"))
        return time(hour, minute), time(0 if end_hour == 24 else end_hour, end_minute)
