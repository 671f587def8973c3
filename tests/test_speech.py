"""`Speech` through a real vault, against a stand-in service."""

import asyncio
import contextlib
import sys

import pytest
from aiohttp import web
from pydantic import ValidationError

from relay.gate.services import Services
from relay.gate.way_out import WayOut, connect
from relay.identity import Chat, Person, Turn
from relay.policy.marks import Marks, conversation_of
from relay.redaction.redactor import Redactor
from relay.settings import Settings
from relay.speech.speech import Speech
from relay.state.audit import Audit
from relay.state.database import Database
from sidecar import rpc
from sidecar.errors import RefusedError, UnreachableError
from sidecar.home import Home
from sidecar.tiers import Tier

from .rig.speech_service import KEY, PICTURE, SpeechService, error
from .rig.voice import recording, video_note, voice_note
from .rig.world import eventually, open_world, serving

TURN = Turn(1, Chat(7), Person(7, Tier.READ_ONLY), 1)


@pytest.fixture(scope="module")
async def provider():
    provider = SpeechService()
    async with serving(provider.app) as provider.url:
        yield provider


@pytest.fixture(scope="module")
async def way_out(provider):
    async with open_world() as world, contextlib.AsyncExitStack() as stack:
        await world.cli("vault", "add", "openai", "--upstream", provider.url, stdin=KEY)
        await world.cli("vault", "add", provider.url, stdin=KEY)
        await world.cli("vault", "add", "stale.test", "--upstream", provider.url, stdin="an-old-key-0123456789")
        await world.cli("vault", "add", "theirs.test", "--upstream", provider.url, "--owner", 8, stdin=KEY)
        vault = await asyncio.create_subprocess_exec(sys.executable, "-m", "vault", env=world.env)
        stack.push_async_callback(vault.wait)
        stack.callback(vault.kill)
        home = Home(world.home)
        await eventually(home.socket("vault", "proxy").exists)
        database = stack.enter_context(contextlib.closing(Database(home)))
        services = Services(rpc.Client(home.socket("vault", "catalogue")))
        session = await stack.enter_async_context(connect(home))
        yield WayOut(session, services, None, None, Marks(database), None, Audit(database, Redactor([])))


@pytest.fixture
def speech(way_out):
    return Speech(way_out, Settings())


async def test_the_lowest_tier_is_heard_answered_and_drawn_for_with_no_mark(speech, provider, way_out):
    assert await speech.transcribe(TURN, note := voice_note("Hello"), "file_1.oga") == provider.transcript
    assert (await speech.speak(TURN, "Grüß Gott")).startswith(b"OggS")
    assert await speech.draw(TURN, "a red fox") == PICTURE
    assert (provider.heard[-1], provider.spoken[-1], provider.drawn[-1]) == (note, "Grüß Gott", "a red fox")
    assert not way_out.marks.sources(conversation_of(TURN))


@pytest.mark.parametrize(
    "kind", ["mp3 libmp3lame", "wav pcm_s16le", "flac flac", "ipod aac", "webm libopus", "video note"]
)
async def test_a_recording_is_named_by_its_content(speech, provider, kind):
    audio = video_note("Hello") if kind == "video note" else recording("Hello", *kind.split())
    assert await speech.transcribe(TURN, audio, 'wrong"\r\n.bin') == provider.transcript


async def test_a_service_of_ones_own_is_asked_for_the_picture_itself(way_out, provider):
    speech = Speech(way_out, Settings(image_url=f"{provider.url}/v1/", image_model="flux"))
    assert await speech.draw(TURN, "a fox") == PICTURE


@pytest.mark.parametrize("host", ["none.test", "theirs.test"])
async def test_without_the_admins_key_the_error_says_how_to_get_one(way_out, host):
    speech = Speech(way_out, Settings(transcription_url=f"https://{host}/v1"))
    with pytest.raises(RefusedError, match=rf"vault add {host}`.*RELAY_TRANSCRIPTION_URL.*relayctl\[whisper\]"):
        await speech.transcribe(TURN, voice_note("Hello"), "note.oga")


async def test_a_refused_key_is_not_quoted(way_out):
    with pytest.raises(RefusedError, match=r"HTTP 401.*relayctl vault list") as refusal:
        await Speech(way_out, Settings(speech_url="stale.test/v1")).speak(TURN, "Hello")
    assert "an-old" not in str(refusal.value)


async def test_the_services_own_reason_is_passed_on(speech, provider):
    provider.next_replies += [error(400, "Rejected by the safety system."), web.Response(status=503, text="<html>")]
    with pytest.raises(RefusedError, match="HTTP 400: Rejected by the safety system"):
        await speech.draw(TURN, "a fox")
    with pytest.raises(UnreachableError, match=r"HTTP 503\. Try again"):
        await speech.draw(TURN, "a fox")


@pytest.mark.parametrize("body", ["<html>", "[]", '{"text": null, "data": [{"b64_json": "AAAA"}]}'])
async def test_an_answer_of_the_wrong_kind_names_the_settings(speech, provider, body):
    provider.next_replies += [web.Response(text=body) for _ in range(3)]
    with pytest.raises(RefusedError, match=r"no transcript.*RELAY_TRANSCRIPTION_MODEL"):
        await speech.transcribe(TURN, voice_note("Hello"), "note.oga")
    with pytest.raises(RefusedError, match=r"no Ogg/Opus.*RELAY_SPEECH_MODEL"):
        await speech.speak(TURN, "Hello")
    with pytest.raises(RefusedError, match=r"no PNG.*RELAY_IMAGE_MODEL"):
        await speech.draw(TURN, "a fox")


async def test_what_no_service_would_take_is_refused_before_it_is_sent():
    speech = Speech(None, Settings())
    for attempt, cause in [
        (speech.transcribe(TURN, b"plain text", "song.mp3"), "song.mp3 is not in a format"),
        (speech.transcribe(TURN, b"OggS" + bytes(25 * 10**6), "long.ogg"), "over 25 MB"),
        (speech.speak(TURN, "a" * 4097), "4,096 characters"),
        (speech.draw(TURN, " "), "cannot be empty"),
    ]:
        with pytest.raises(RefusedError, match=cause):
            await attempt


async def test_a_local_model_without_the_extra_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "faster_whisper", None)
    with pytest.raises(RefusedError, match=r"install `relayctl\[whisper\]`"):
        await Speech(None, Settings(whisper_model="openai/whisper-tiny")).transcribe(TURN, b"OggS", "note.oga")


def test_an_address_that_is_none_is_refused_at_the_start():
    with pytest.raises(ValidationError, match="base URL"):
        Settings(speech_url="ftp://speech.test")
