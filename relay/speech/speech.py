"""Listens, speaks and draws, for every tier. What comes back is the caller's own input in another form: no mark."""

import base64
import contextlib
import json

import aiohttp

from relay.gate.way_out import WayOut
from relay.identity import Turn
from relay.settings import Settings
from sidecar.errors import RefusedError
from sidecar.hosts import parse_url

from .formats import format_of
from .service import Service
from .whisper import Whisper

LARGEST_AUDIO, LONGEST_SPEECH, LONGEST_PROMPT = 25 * 10**6, 4096, 32_000  # OpenAI's limits
PNG = b"\x89PNG\r\n\x1a\n"
OR_LOCALLY = " With no key, install `relayctl[whisper]` and set RELAY_WHISPER_MODEL=openai/whisper-small."


class Speech:
    def __init__(self, way_out: WayOut, settings: Settings) -> None:
        self._settings = settings
        self._whisper = Whisper(settings.whisper_model) if settings.whisper_model else None
        transcriptions = parse_url(settings.transcription_url) / "audio/transcriptions"
        self._listener = Service(way_out, "transcription", transcriptions, OR_LOCALLY)
        self._speaker = Service(way_out, "speech", parse_url(settings.speech_url) / "audio/speech")
        self._painter = Service(way_out, "image", parse_url(settings.image_url) / "images/generations")

    async def transcribe(self, turn: Turn, audio: bytes, name: str) -> str:
        """Empty if nothing was said. `name` is only for errors."""
        if len(audio) > LARGEST_AUDIO:
            raise RefusedError(f"{name} is over {LARGEST_AUDIO // 10**6} MB. Send it in parts.")
        kind = format_of(audio, name)
        if self._whisper:
            return await self._whisper.transcribe(audio, kind)
        form = aiohttp.FormData({"model": self._settings.transcription_model, "response_format": "json"})
        form.add_field("file", audio, filename=f"audio.{kind.ending}", content_type=kind.content_type)
        answer = await self._listener.post(turn, form())
        with contextlib.suppress(ValueError, LookupError, TypeError):
            if isinstance(text := json.loads(answer)["text"], str):
                return text.strip()
        raise self._listener.gave_no("transcript")

    async def speak(self, turn: Turn, text: str) -> bytes:
        """Ogg/Opus, which Telegram plays as a voice note."""
        _check_length("A text to speak", text, LONGEST_SPEECH)
        order = {"model": self._settings.speech_model, "voice": self._settings.speech_voice, "input": text}
        audio = await self._speaker.post(turn, aiohttp.JsonPayload(order | {"response_format": "opus"}))
        if not (audio.startswith(b"OggS") and b"OpusHead" in audio[:64]):
            raise self._speaker.gave_no("Ogg/Opus audio")
        return audio

    async def draw(self, turn: Turn, prompt: str) -> bytes:
        """A PNG."""
        _check_length("A picture's description", prompt, LONGEST_PROMPT)
        model = self._settings.image_model
        # OpenAI's models refuse `response_format`, and without it most others answer with a link.
        encoding = {"output_format": "png"} if "gpt-image" in model else {"response_format": "b64_json"}
        answer = await self._painter.post(turn, aiohttp.JsonPayload({"model": model, "prompt": prompt} | encoding))
        with contextlib.suppress(ValueError, LookupError, TypeError):
            if (picture := base64.b64decode(json.loads(answer)["data"][0]["b64_json"])).startswith(PNG):
                return picture
        raise self._painter.gave_no("PNG picture")


def _check_length(what: str, text: str, longest: int) -> None:
    if not text.strip():
        raise RefusedError(f"{what} cannot be empty.")
    if len(text) > longest:
        raise RefusedError(f"{what} can have {longest:,} characters, and this has {len(text):,}. Shorten or split it.")
