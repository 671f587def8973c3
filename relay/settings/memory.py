"""The settings of memory. `Settings` includes them."""

from pydantic import BaseModel, PositiveFloat, field_validator

from sidecar.errors import RefusedError
from sidecar.hosts import parse_url


class MemorySettings(BaseModel):
    embedding_model: str = "Xenova/all-MiniLM-L6-v2"  # or a folder, a model of the service below, or "off"
    embedding_url: str = ""
    quiet_minutes: PositiveFloat = 10  # how long a chat must rest before it is reflected on
    reflection: bool = True

    @field_validator("embedding_url")
    @classmethod
    def _service_url(cls, value: str) -> str:
        try:
            return value and str(parse_url(value))
        except RefusedError as error:
            raise ValueError("give the service's base URL, such as https://api.openai.com/v1") from error
