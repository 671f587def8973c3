"""Gets a plugin's files, on the host: from a path, an archive, a git URL or a catalogue."""

import hashlib
import json
import posixpath
import subprocess
import sys
import tempfile
import tomllib
from collections.abc import Iterable
from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field

from agent_runner import packing
from agent_runner.packing import Files
from relay.outbox.quoting import visible
from relay.skills.bundle import _is_plain
from sidecar.errors import RefusedError

from .manifest import CODE, checked


class Source(BaseModel):
    """One table of a catalogue."""

    model_config = ConfigDict(extra="forbid")

    source: str
    description: str = ""
    commit: str = Field(default="", pattern=r"^([0-9a-f]{40}|[0-9a-f]{64})?$")
    sha256: str = ""

    def read(self) -> Files:
        if self.commit and "://" not in self.source:
            raise RefusedError("Only a git URL can be pinned by `commit`. Pin a path by `sha256`.")
        try:
            files = _cloned(self.source, self.commit) if "://" in self.source else _gathered(self.source)
        except Exception as error:  # the archive modules raise a dozen kinds
            reason = str(error).replace(packing.MAIN, CODE).replace("skill", "plugin")
            raise RefusedError(visible(f"Cannot read that plugin. {reason}")) from error
        if odd := [path for path in files if not _is_plain(path)]:
            raise RefusedError(f"A plugin cannot hold a file called {odd[0]!a}. Rename it.")
        if self.sha256 and self.sha256 != digest(files):
            raise RefusedError(f"Its hash is {digest(files)}, not the one in the catalogue. Ask whoever keeps that.")
        return files


def catalogue(path: Path) -> dict[str, Source]:
    try:
        listed = checked(dict[str, Source], tomllib.loads(path.read_text("utf-8")), "The catalogue")
    except (OSError, ValueError) as error:
        raise RefusedError(f"Cannot read the catalogue, which is a TOML file. {error}") from error
    for each in listed.values():
        each.source = each.source if "://" in each.source else str(path.absolute().parent / each.source)
    return listed


def digest(files: Files) -> str:
    hashes = sorted((path, hashlib.sha256(content).hexdigest()) for path, (content, _) in files.items())
    return hashlib.sha256(json.dumps(hashes).encode()).hexdigest()


def _cloned(source: str, commit: str) -> Files:
    url, _, inside = source.partition("#")
    with tempfile.TemporaryDirectory() as clone:
        for step in (["init"], ["fetch", "--depth=1", "--", url, commit or "HEAD"], ["checkout", "FETCH_HEAD"]):
            if subprocess.run(["git", "-C", clone, step[0], "--quiet", *step[1:]]).returncode:
                raise ValueError("git could not fetch it. Give the repository's URL, then # and the plugin's path.")
        if not (path := Path(clone, inside.strip("/")).resolve()).is_relative_to(Path(clone).resolve()):
            raise ValueError("What follows # leads out of the repository.")
        return _gathered(str(path))


def _gathered(source: str) -> Files:
    if source != "-" and Path(source).is_dir():
        return _among(packing._walk(Path(source)))
    most = packing.LARGEST + 1
    content = sys.stdin.buffer.read(most) if source == "-" else packing._read(Path(source), most)
    if len(content) == most:
        raise ValueError(packing.TOO_LARGE)
    if content.startswith(b"PK"):
        return _among(packing._zipped(content))
    if content.startswith(b"\x1f\x8b") or content[257:262] == b"ustar":
        return _among(packing._tarred(content))
    return {CODE: (content, False)}


def _among(entries: Iterable[packing.Entry]) -> Files:
    """The skills' reader looks for its own main file, so the two names trade places on the way in and out."""
    files = packing._skill_among((_traded(path), mode, read) for path, mode, read in entries)
    return {_traded(path): file for path, file in files.items()}


def _traded(path: str) -> str:
    folder, name = posixpath.split(path)
    return posixpath.join(folder, {CODE: packing.MAIN, packing.MAIN: CODE}.get(name, name))
