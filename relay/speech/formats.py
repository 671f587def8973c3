"""Tells a recording's format by its first bytes. Services go by a file's ending, and Telegram's `.oga` is not one."""

import re
from typing import NamedTuple

from sidecar.errors import RefusedError


class Format(NamedTuple):
    ending: str  # also FFmpeg's name for it
    content_type: str
    start: bytes


FORMATS = (
    Format("ogg", "audio/ogg", rb"OggS"),
    Format("m4a", "audio/mp4", rb"....ftypM4[AB]"),
    Format("mp4", "video/mp4", rb"....ftyp"),
    Format("mp3", "audio/mpeg", rb"ID3|\xff[\xe2\xe3\xf2\xf3\xfa\xfb]"),
    Format("wav", "audio/wav", rb"RIFF....WAVE"),
    Format("flac", "audio/flac", rb"fLaC"),
    Format("webm", "audio/webm", rb"\x1a\x45\xdf\xa3"),
)


def format_of(audio: bytes, name: str) -> Format:
    for each in FORMATS:
        if re.match(each.start, audio, re.DOTALL):
            return each
    endings = ", ".join(each.ending for each in FORMATS)
    raise RefusedError(f"{name} is not in a format that can be transcribed. Send it as one of {endings}.")
