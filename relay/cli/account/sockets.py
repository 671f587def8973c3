"""Calls to the relay and the sidecar, and files to and from the sidecar. All of it blocks."""

import contextlib
import json
import re
import shutil
import socket
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from sidecar.contract import UNKNOWN_OUTCOME
from sidecar.errors import CodedError
from sidecar.home import Home

SECONDS, CHUNK = 300, 1 << 18
DOWN = "The relay or its account sidecar is not running. See `relayctl providers doctor`, or `relayctl account login`."


def connect(service: str, role: str) -> socket.socket:
    (link := socket.socket(socket.AF_UNIX)).settimeout(SECONDS)
    if link.connect_ex(str(Home.from_environment().socket(service, role))):
        link.close()
        raise CodedError("not_running", DOWN)
    return link


def ask(service: str, role: str, name: str, /, writes: bool = False, **arguments: Any) -> Any:
    """The protocol of sidecar/rpc.py. A write that was sent and not answered may have happened."""
    with connect(service, role) as link, link.makefile("rb") as answers:
        try:
            link.sendall(json.dumps([name, arguments]).encode() + b"\n")
            reply = json.loads(answers.readline())
        except (OSError, ValueError) as error:
            message = (
                f"The {service} service broke off." + " It may have been done: look before you repeat it." * writes
            )
            raise CodedError(UNKNOWN_OUTCOME if writes else "broke_off", message) from error
    if "refused" in reply:
        raise CodedError(reply.get("code", "unavailable"), reply["refused"], **reply.get("details", {}))
    return reply["result"]


def upload(path: str, name: str) -> str:
    try:
        source = sys.stdin.buffer if path == "-" else Path(path).open("rb")  # noqa: SIM115
    except OSError as error:
        raise CodedError("invalid_argument", f"Cannot read {path} ({error.strerror}). Give --file PATH.") from error
    with source, _files("PUT", {"name": name or ("file" if path == "-" else Path(path).name)}, source) as answer:
        return str(answer.read().decode())


def download(handle: str, out: str, overwrite: bool) -> str:
    """Into a folder it goes under the sender's name, made harmless. A broken download leaves nothing."""
    if out == "-":
        with _files("GET", {"handle": handle}) as answer:
            _copy(answer, sys.stdout.buffer)
        return out
    if (path := Path(out)).is_dir():
        path /= re.sub(r"[^\w.-]", "_", handle.rpartition("/")[2]).lstrip(".-") or "file"
    check_free(path, overwrite)
    import tempfile

    try:
        with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
            with (draft := Path(scratch, "file")).open("wb") as file, _files("GET", {"handle": handle}) as answer:
                _copy(answer, file)
            check_free(path, overwrite)
            draft.replace(path)
    except OSError as error:
        raise CodedError("invalid_argument", f"Cannot write {path} ({error.strerror}).") from error
    return str(path)


def check_free(path: Path, overwrite: bool) -> None:
    if (path.is_symlink() or path.exists()) and not (overwrite and path.is_file()):
        raise CodedError("invalid_argument", f"{path} exists. Choose another --out, or add --overwrite for a file.")


def _copy(answer: Any, file: Any) -> None:
    shutil.copyfileobj(answer, file, CHUNK)
    if answer.length:
        raise CodedError("broke_off", "The sidecar broke off in the middle of the file.")


@contextlib.contextmanager
def _files(method: str, query: dict[str, str], body: Any = None) -> Iterator[Any]:
    import http.client

    with contextlib.closing(http.client.HTTPConnection("sidecar", blocksize=CHUNK)) as link:
        link.sock = connect("account", "serve")
        try:
            link.request(method, f"/v1/files?{urlencode(query, errors='replace')}", body)
            answer = link.getresponse()
        except (OSError, http.client.HTTPException) as error:
            raise CodedError("broke_off", "The sidecar broke off. A file may be at most 2 GiB.") from error
        if answer.status != 200:
            raise CodedError("invalid_argument", answer.read(500).decode(errors="replace"))
        yield answer
