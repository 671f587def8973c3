"""One spelling for a host, so that the policy and the vault always mean the same one."""

import re
import string
from urllib.parse import quote

from yarl import URL

from .errors import RefusedError

HOST = re.compile(r"[a-z0-9_-]+(\.[a-z0-9_-]+)*|[0-9a-f:.]*:[0-9a-f:.]*")


def parse_url(text: str) -> URL:
    """An HTTP or HTTPS address. Without a scheme it is HTTPS."""
    text = text.strip()
    try:
        url = URL(text if re.match(r"[\w+.-]+://", text) else f"https://{text}")
        host = (url.raw_host or "").removesuffix(".")
        if (
            url.scheme in ("http", "https")
            and HOST.fullmatch(host)
            and url.host
            and url.port
            and "@" not in url.raw_authority
        ):
            # The query stays as it was spelt, since a signature may cover it.
            query = quote(text.partition("#")[0].partition("?")[2], safe=string.punctuation, errors="replace")
            return URL(
                str(url.with_host(host).with_fragment(None).with_query(None)) + (query and f"?{query}"), encoded=True
            )
    except ValueError:
        pass
    raise RefusedError("That is not a host or an HTTP address. Write it as api.example.org, with no user name.")


def host_of(url: URL) -> str:
    """Lower case, in punycode, with the port unless it is the scheme's own."""
    return url.host_port_subcomponent or ""
