"""Recordings as Telegram's apps make them, spoken by espeak-ng."""

import io
import subprocess

import av


def voice_note(words: str) -> bytes:
    return recording(words, "ogg", "libopus")


def video_note(words: str) -> bytes:
    return recording(words, "mp4", "aac", picture=True)


def recording(words, container, codec, picture=False):
    command = ["espeak-ng", "-v", "en-us", "-s", "140", "--stdout"]
    wave = subprocess.run(command, input=words.encode(), capture_output=True, check=True).stdout
    with av.open(io.BytesIO(wave)) as source, av.open(output := io.BytesIO(), "w", format=container) as target:
        video = target.add_stream("mpeg4", rate=1, width=64, height=64) if picture else None
        sound = target.add_stream(codec, rate=48_000, layout="mono")
        if video:
            target.mux([*video.encode(av.VideoFrame(64, 64)), *video.encode(None)])
        for frame in [*source.decode(audio=0), None]:
            target.mux(sound.encode(frame))
    return output.getvalue()
