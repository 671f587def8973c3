"""Real Whisper. The first run downloads it, and keeps it under .tools/."""

import asyncio
import io
import re
import shutil
import wave
from pathlib import Path

import psutil
import pytest

from relay.settings import Settings
from relay.speech.speech import Speech
from sidecar.errors import RefusedError

from ..rig.voice import recording, video_note, voice_note

HOME = Path(__file__).parents[2] / ".tools/whisper"
WORDS = "What is the weather like in London today?"
pytestmark = pytest.mark.timeout(120)


@pytest.fixture(autouse=True)
def kept_between_runs(monkeypatch):
    monkeypatch.setenv("RELAY_HOME", str(HOME))


async def transcribe(audio, model="openai/whisper-tiny"):
    """With no way out, so no service can have answered."""
    return await Speech(None, Settings(whisper_model=model)).transcribe(None, audio, "note.oga")


def silence(seconds, rate):
    with wave.open(output := io.BytesIO(), "wb") as file:
        file.setparams((1, 1, rate, 0, "NONE", ""))
        file.writeframes(b"\x80" * seconds * rate)
    return output.getvalue()


def listeners():
    children = psutil.Process().children()
    return [each for each in children if each.status() != "zombie" and "relay.speech.listener" in each.cmdline()]


@pytest.mark.parametrize("record", [voice_note, video_note, lambda words: recording(words, "mp3", "libmp3lame")])
async def test_whisper_hears_the_words_and_leaves_no_process(record):
    assert re.findall(r"\w+", (await transcribe(record(WORDS))).lower()) == re.findall(r"\w+", WORDS.lower())
    assert not listeners()


async def test_silence_is_no_words_and_finding_it_leaves_no_telemetry():
    assert await transcribe(silence(3, 16_000)) == ""
    assert not list(HOME.rglob("deviceid"))


async def test_a_damaged_or_endless_recording_is_refused_with_the_cause():
    with pytest.raises(RefusedError, match="damaged"):
        await transcribe(b"OggS" + bytes(500))
    with pytest.raises(RefusedError, match="over 30 minutes"):
        await transcribe(silence(31 * 60, 8000))


async def test_a_folder_without_a_model_names_the_setting(tmp_path):
    with pytest.raises(RefusedError, match=r"cannot be loaded.*RELAY_WHISPER_MODEL"):
        await transcribe(voice_note(WORDS), str(tmp_path))


async def test_stopping_the_turn_stops_whisper():
    work = asyncio.create_task(transcribe(voice_note(WORDS)))
    await asyncio.sleep(0.3)
    assert listeners()
    work.cancel()
    await asyncio.wait([work])
    assert not listeners()


async def test_a_voice_note_in_telegram_reaches_the_model_as_words(world):
    await transcribe(voice_note(WORDS))
    shutil.copytree(HOME / "relay/whisper", world.home / "relay/whisper")
    await world.start(whisper_model="openai/whisper-tiny")
    await world.exchange(world.new_user(), None, "Noted.", voice=world.telegram.attach(voice_note(WORDS)))
    assert all("weather like in london" in request.lower() for request in world.model.seen[-2:])
