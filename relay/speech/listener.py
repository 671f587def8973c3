"""Transcribes the recording on its standard input, and prints one JSON object. The relay never loads this.

Holds: nothing.
Hostile input: the recording.
Never: lets FFmpeg guess a format, since some are playlists that name other files and addresses.
"""

import io
import json
import os
import sys
from pathlib import Path

import av
import numpy as np
from faster_whisper import WhisperModel
from numpy.typing import NDArray

from sidecar.errors import PlainError, RefusedError

from .weights import prepared

RATE, LONGEST_MINUTES = 16_000, 30


def decode(audio: bytes, ending: str) -> NDArray[np.float32]:
    """faster-whisper's own decoder guesses the format, and has no limit: 20 MB of Opus can be hours."""
    resampler, samples = av.AudioResampler("flt", "mono", RATE), bytearray()
    try:
        with av.open(io.BytesIO(audio), "r", format=ending) as recording:
            if not recording.streams.audio:
                raise RefusedError("The recording has no sound track.")
            for frame in recording.decode(audio=0):
                samples += b"".join(each.to_ndarray().tobytes() for each in resampler.resample(frame))
                if len(samples) > LONGEST_MINUTES * 60 * RATE * np.float32().itemsize:
                    raise RefusedError(f"The recording is over {LONGEST_MINUTES} minutes long. Send it in parts.")
    except (av.FFmpegError, ValueError) as error:
        raise RefusedError("The recording is damaged. Send it again.") from error
    return np.frombuffer(samples, np.float32)


def transcribe(model: str, folder: str, ending: str) -> str:
    samples = decode(sys.stdin.buffer.read(), ending)
    whisper = WhisperModel(str(prepared(model, Path(folder))), device="cpu", compute_type="int8")
    segments, _ = whisper.transcribe(samples, vad_filter=True)  # given silence, Whisper makes words up
    return "".join(segment.text for segment in segments).strip()


if __name__ == "__main__":
    os.nice(10)
    try:
        print(json.dumps({"text": transcribe(*sys.argv[1:])}))
    except PlainError as error:
        print(json.dumps({"refused": str(error)}))
