"""The settings that choose who listens, speaks and draws. `Settings` includes them."""

from pydantic import BaseModel, field_validator

from sidecar.errors import RefusedError
from sidecar.hosts import parse_url

OPENAI = "https://api.openai.com/v1"


class SpeechSettings(BaseModel):
    # An address for each, because few services offer all three.
    transcription_url: str = OPENAI
    transcription_model: str = "gpt-transcribe"
    whisper_model: str = ""  # if set, transcription is local
    speech_url: str = OPENAI
    speech_model: str = "gpt-4o-mini-tts"
    speech_voice: str = "alloy"
    image_url: str = OPENAI
    image_model: str = "gpt-image-2.6-flare"

    @field_validator("transcription_url", "speech_url", "image_url")
    @classmethod
    def _base_url(cls, value: str) -> str:
        try:
            return str(parse_url(value))
        except RefusedError as error:
            raise ValueError(f"give the service's base URL, such as {OPENAI}") from error
