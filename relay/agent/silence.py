"""The model says nothing by saying a marker, which nobody must ever see, whole or in part."""

import re

MARKER = "NO_REPLY"
MARKERS = (MARKER, "HEARTBEAT_OK")  # published checklists ask for the second
DRESSED = rf"[*_`\[(]{{0,3}}(?:{'|'.join(MARKERS)})[*_`\]).!]{{0,4}}"
AT_AN_END = re.compile(rf"\A{DRESSED}(?!\w)|(?<!\w){DRESSED}\Z")


def spoken(text: str) -> str:
    return AT_AN_END.sub("", text.strip()).strip()


def spoken_so_far(text: str) -> str:
    """Without a last word that may yet become a marker."""
    last = "".join(text[-30:].split()[-1:])
    if any(marker.startswith(last.lstrip("*_`[(")) for marker in MARKERS):
        text = text.rstrip().removesuffix(last)
    return spoken(text)
