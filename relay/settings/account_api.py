"""The settings of the Telegram account's REST and MCP server. `Settings` includes them."""

from pydantic import BaseModel, Field


class AccountApiSettings(BaseModel):
    account_port: int | None = Field(None, ge=1, le=65535)
