"""The settings of the dashboard and the management API. `Settings` includes them."""

from pydantic import BaseModel, Field


class WebSettings(BaseModel):
    dashboard_port: int = Field(8790, ge=1, le=65535)
    api_port: int = Field(8791, ge=1, le=65535)
    api_requests_per_minute: int = Field(120, ge=1, le=100_000)
