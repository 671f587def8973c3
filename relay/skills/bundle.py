"""One skill's files, checked. They may come from a hijacked sandbox, so nothing that was checked there counts."""

import hashlib
import io
import json
import re
from dataclasses import dataclass
from pathlib import PurePosixPath

from agent_runner.packing import LARGEST, MAIN, MOST_FILES, TOO_LARGE, Files
from relay import front_matter
from relay.outbox.quoting import inline, visible
from sidecar.errors import RefusedError

LONGEST_NAME, LONGEST_DESCRIPTION, LONGEST_PATH, LARGEST_MAIN = 64, 1024, 240, 200_000
HASH_DIGITS = 40  # as many as fit in a button
HASH = re.compile(rf"[0-9a-f]{{{HASH_DIGITS},}}")


@dataclass(frozen=True)
class Head:
    name: str
    description: str
    body: str

    @classmethod
    def parse(cls, content: bytes, folder: str = "") -> "Head":
        """A skill in the owner's folder is named by that."""
        try:
            written, body = front_matter.split(_text(content))
            if not written:
                raise RefusedError("It must open with `name:` and `description:` between two `---` lines.")
            fields = {key.lower(): value for key, value in written.items() if isinstance(value, str)}
            name = _name(folder or fields.get("name", ""))
            if not (description := " ".join(fields.get("description", "").split())):
                raise RefusedError("Its front matter needs `description:`, a text that says when to use the skill.")
        except RefusedError as error:
            raise RefusedError(f"{MAIN}: {error}") from error
        # A YAML escape can spell a hidden character, which no scan of the file would find.
        return cls(name, visible(description)[:LONGEST_DESCRIPTION], body.strip())


@dataclass(frozen=True)
class Bundle:
    head: Head
    files: Files
    digest: str

    @classmethod
    def of(cls, files: Files, folder: str = "") -> "Bundle":
        check_files(files)
        if MAIN not in files:
            raise RefusedError(f"There is no {MAIN} in it.")
        # A zip made on Windows has no modes.
        files = {path: (content, runs or content[:2] == b"#!") for path, (content, runs) in sorted(files.items())}
        manifest = [(path, hashlib.sha256(content).hexdigest(), runs) for path, (content, runs) in files.items()]
        return cls(Head.parse(files[MAIN][0], folder), files, hashlib.sha256(json.dumps(manifest).encode()).hexdigest())


def check_files(files: Files) -> None:
    """A skill's or a plugin's: they must fit on a shelf, under names that read as what they are."""
    if len(files) > MOST_FILES or sum(len(content) for content, _ in files.values()) > LARGEST:
        raise RefusedError(TOO_LARGE)
    for path in files:
        if not _is_plain(path) or any(str(parent) in files for parent in PurePosixPath(path).parents):
            raise RefusedError(f"It cannot hold a file called {inline(path)}. Rename it.")


def _text(content: bytes) -> str:
    if len(content) > LARGEST_MAIN:
        raise RefusedError(f"It is over {LARGEST_MAIN // 1000} kB. Move the details into files beside it.")
    try:
        return io.TextIOWrapper(io.BytesIO(content), "utf-8-sig").read()
    except UnicodeError as error:
        raise RefusedError("It is not UTF-8 text. Save it as that.") from error


def _name(written: str) -> str:
    name = re.sub(r"[\s_:.-]+", "-", written.strip().lower())
    if not re.fullmatch(r"\w+(-\w+)*", name) or len(name) > LONGEST_NAME or not _is_plain(name) or HASH.fullmatch(name):
        raise RefusedError(f"It needs a `name:` of letters, digits and hyphens, {LONGEST_NAME} at most.")
    return name


def _is_plain(path: str) -> bool:
    seen = path.isprintable() and visible(path) == path
    return seen and len(path.encode()) <= LONGEST_PATH and not {"", ".", ".."} & set(path.split("/"))
