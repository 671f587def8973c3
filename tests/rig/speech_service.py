"""A stand-in for OpenAI's speech and picture routes. It refuses what the `openai` package documents as refused."""

import base64
import io

import av
from aiohttp import web

from .voice import voice_note

KEY = "speech-service-key-0123456789"
PICTURE = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)
ENDINGS = ("flac", "mp3", "mp4", "mpeg", "mpga", "m4a", "ogg", "wav", "webm")
VOICES = ("alloy", "ash", "ballad", "coral", "echo", "fable", "onyx", "nova", "sage", "shimmer", "verse")


def error(status, message):
    return web.json_response({"error": {"message": message, "type": "invalid_request_error"}}, status=status)


class SpeechService:
    """Serve `app`, then: `relayctl vault add openai --upstream URL`, with `KEY` as the secret."""

    def __init__(self):
        self.url = ""
        self.transcript = "What is the weather like today?"
        self.heard, self.spoken, self.drawn = [], [], []  # recordings, texts and prompts
        self.next_replies = []  # each in place of one answer
        self.app = web.Application(client_max_size=25 << 20, middlewares=[self._guard])
        self.app.router.add_post("/v1/audio/transcriptions", self._transcribe)
        self.app.router.add_post("/v1/audio/speech", self._speak)
        self.app.router.add_post("/v1/images/generations", self._draw)

    @web.middleware
    async def _guard(self, request, handler):
        if (given := request.headers.get("Authorization", "")) != f"Bearer {KEY}":
            return error(401, f"Incorrect API key provided: {given[7:15]}***.")
        wanted = "multipart/form-data" if request.path.endswith("transcriptions") else "application/json"
        if request.content_type != wanted:
            return error(415, f"Send {wanted}.")
        try:
            return self.next_replies.pop(0) if self.next_replies else await handler(request)
        except (AssertionError, KeyError, av.FFmpegError) as fault:
            return error(400, f"Invalid request: {fault}")

    async def _transcribe(self, request):
        form = await request.post()
        assert form["model"] and set(form) <= {"file", "model", "response_format", "language", "prompt"}, "fields"
        assert form.get("response_format", "json") == "json", "response_format"
        with form["file"].file as file:
            audio, ending = file.read(), form["file"].filename.rpartition(".")[2]
        assert ending in ENDINGS, f"unsupported file format {ending}"
        with av.open(io.BytesIO(audio)) as recording:
            assert ending in recording.format.name and list(recording.decode(audio=0)), "the file is not as named"
        self.heard.append(audio)
        return web.json_response({"text": self.transcript})

    async def _speak(self, request):
        order = await request.json()
        assert order["model"] and set(order) <= {"model", "input", "voice", "response_format", "speed"}, "fields"
        assert order["voice"] in VOICES, "unknown voice"
        assert 0 < len(order["input"]) <= 4096 and order["response_format"] == "opus", "input or response_format"
        self.spoken.append(order["input"])
        return web.Response(body=voice_note(order["input"]), content_type="audio/opus")

    async def _draw(self, request):
        order = await request.json()
        own = order["model"].startswith("gpt-image")
        assert set(order) <= {"model", "prompt", "n", "size", "output_format" if own else "response_format"}, "fields"
        assert 0 < len(order["prompt"]) <= 32_000, "prompt"
        self.drawn.append(order["prompt"])
        inline = own or order.get("response_format") == "b64_json"
        picture = {"b64_json": base64.b64encode(PICTURE).decode()} if inline else {"url": f"{self.url}/picture.png"}
        return web.json_response({"created": 0, "data": [picture]})
