"""Files between the agent and the account's sidecar. A model names a path or a URL, never a staged file."""

import base64
import json
import mimetypes
from functools import partial

import aiohttp
from yarl import URL

from relay.actions.send_file import exported
from relay.actions.web_fetch import follow
from relay.core import Core
from relay.identity import Turn
from sidecar.errors import RefusedError
from sidecar.hosts import parse_url

from .client import TRANSFER_SECONDS, Client
from .schema import Declared, Json

LARGEST_WHOLE = 30 << 20  # of a file that is held in memory


def wanted(declared: Declared, params: Json) -> tuple[str, str, int]:
    """The path, the URL and the size limit. They are used before the sidecar can check them."""
    if "file_url" not in declared.properties:
        return "", "", 0
    path, url, limit = params.get("file", ""), params.get("file_url", ""), declared.properties["max_bytes"]
    if not (isinstance(path, str) and isinstance(url, str)) or (path and url):
        raise RefusedError("Give either `file` or `file_url`, as text.")
    if not (isinstance(largest := params.get("max_bytes", limit["default"]), int) and 0 < largest <= limit["maximum"]):
        raise RefusedError(f"`max_bytes` is a number from 1 to {limit['maximum']}.")
    return path, url, largest


async def stage_reply(client: Client, largest: int, url: URL, reply: aiohttp.ClientResponse) -> tuple[str, list[str]]:
    if reply.status != 200:
        raise RefusedError(f"{url.host} said HTTP {reply.status}, and gave no file.")
    name = url.name if "." in url.name else f"{url.name or 'file'}{_ending(reply.content_type)}"
    return await client.stage(name, reply.content.iter_any(), largest), []


async def staged(core: Core, client: Client, turn: Turn, declared: Declared, params: Json) -> tuple[Json, str]:
    """The parameters with a handle for the file, and a line for the card that says where it came from."""
    path, url, largest = wanted(declared, params)
    if path:
        name, content = await exported(core.sandboxes, turn, path)
        clean = await core.censor.file(content)
        handle = await client.stage(await core.censor.text(name), clean, largest)
        source = f"the workspace: {json.dumps(path, ensure_ascii=False)}" + ", with a secret cut out" * (
            clean != content
        )
    elif url:
        source = str(address := parse_url(url))
        handle = await follow(core.way_out, turn, address, partial(stage_reply, client, largest), TRANSFER_SECONDS)
    else:
        return params, ""
    return params | {"file": handle, "file_url": ""}, f"\nThe file is from {source}"


def is_download(data: object) -> bool:
    return isinstance(data, dict) and str(data.get("download")).startswith("staged:")


async def encoded(client: Client, data: Json) -> str:
    """A download, in base64. Its handle is taken out of `data`."""
    if data["size"] > LARGEST_WHOLE:
        raise RefusedError(f"The file is over {LARGEST_WHOLE >> 20} MiB. `relayctl account` or REST can download it.")
    return base64.b64encode(b"".join([each async for each in client.download(data.pop("download"))])).decode()


def _ending(content_type: str) -> str:
    """Telegram tells a photo or a video by its name."""
    return mimetypes.guess_extension(content_type) or ""
