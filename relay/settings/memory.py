"""The settings of memory. `Settings` includes them."""

from pydantic import BaseModel, PositiveFloat


class MemorySettings(BaseModel):
    embedding_model: str = "Xenova/all-MiniLM-L6-v2"
    embedding_url: str = ""
    quiet_minutes: PositiveFloat = 10  # how long a chat must rest before it is reflected on
    reflection: bool = True
