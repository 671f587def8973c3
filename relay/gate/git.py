"""Tells git's fetches, which are made of POSTs, from anything else that is sent to the same path."""

import re
import zlib

from .body import Body

LARGEST = 1 << 20
LINE = re.compile(
    rb"(?:(?:want|have|shallow) [0-9a-f]{40,64}(?: [ -~]{0,300})?|done|peel|symrefs|unborn|thin-pack|ofs-delta"
    rb"|no-progress|include-tag|deepen-relative|command=(?:fetch|ls-refs)|(?:agent|object-format|session-id)=[!-~]{1,100}"
    rb"|(?:ref-prefix|want-ref|filter|deepen|deepen-since|deepen-not) [!-~]{1,250})\n?"
)


def only_fetches(service: str, encoding: str, body: Body) -> bool:
    """The empty probe that comes before a large push counts too."""
    content = body.start(LARGEST)
    if service == "git-receive-pack":
        return content == b"0000"
    try:
        if encoding == "gzip":
            content = (unzip := zlib.decompressobj(wbits=31)).decompress(content, LARGEST)
            if not unzip.eof or unzip.unused_data:
                return False
        return service == "git-upload-pack" and body.size <= LARGEST and _is_negotiation(content)
    except (zlib.error, ValueError):
        return False


def _is_negotiation(content: bytes) -> bool:
    position = 0
    while position < len(content):
        size = int(content[position : position + 4], 16)
        if size > 4 and not LINE.fullmatch(content, position + 4, position + size):
            return False
        position += max(size, 4)
    return position == len(content) > 0
