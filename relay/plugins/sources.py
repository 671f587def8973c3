"""Gets a plugin's files, on the host: from a path, an archive, a git URL or a catalogue."""

import hashlib
import json
import tomllib
from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field

from agent_runner import packing
from agent_runner.packing import Files
from relay.outbox.quoting import visible
from relay.skills.bundle import check_files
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
            files = packing.obtain(self.source, CODE, self.commit)
        except (OSError, ValueError) as error:
            raise RefusedError(visible(f"Cannot read that plugin. {error}")) from error
        check_files(files)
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
