"""Reads a skill's or a plugin's files from a folder, a zip, a tar, git or a lone file. No link is followed out.

What comes from a chat is opened here, in the sandbox, so that the relay's process parses no archive.
"""

import binascii
import io
import json
import os
import posixpath
import stat
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path

MAIN, MOST_FILES, LARGEST, MOST_ENTRIES = "SKILL.md", 500, 10**7, 20_000
LITTER = {".git", ".DS_Store", "__MACOSX", "__pycache__", "node_modules", ".venv", ".undo", "Thumbs.db"}
NOUNS = {MAIN: "skill", "plugin.py": "plugin"}  # by main file
TOO_LARGE = f"It may have {MOST_FILES} files and {LARGEST // 10**6} MB at most. Leave some out."

Files = dict[str, tuple[bytes, bool]]  # by path: the content, and whether it is executable
Entry = tuple[str, int, Callable[[int], bytes]]  # path, mode, and a reader of so many bytes (of a link, its target)


def pack(path: str) -> str:
    """The closing newline parts it from anything that the warden adds."""
    return json.dumps(encoded(gather(Path(path).expanduser()))) + "\n"


def encoded(files: Files) -> dict[str, tuple[str, bool]]:
    return {path: (binascii.b2a_base64(content).decode(), runs) for path, (content, runs) in files.items()}


def obtain(source: str, main: str = MAIN, commit: str = "") -> Files:
    """For the owner, on the host: a path, standard input (-), or a git URL[#PATH]."""
    import tempfile

    if source == "-":
        return unpack(sys.stdin.buffer.read(5 * LARGEST + 1), main)
    if "://" not in source:
        return gather(Path(source), main)
    url, _, inside = source.partition("#")
    with tempfile.TemporaryDirectory() as clone:
        for step in (["init"], ["fetch", "--depth=1", "--", url, commit or "HEAD"], ["checkout", "FETCH_HEAD"]):
            noise = "--progress" if step[0] == "fetch" and sys.stderr.isatty() else "--quiet"
            if subprocess.run(["git", "-C", clone, step[0], noise, *step[1:]]).returncode:
                raise ValueError(f"git could not fetch it. Give its URL, then # and the {NOUNS[main]}'s path.")
        if not (path := Path(os.path.realpath(Path(clone, inside.strip("/"))))).is_relative_to(Path(clone).resolve()):
            raise ValueError(f"{inside} leads out of the repository. Name a path in it.")
        return gather(path, main)


def gather(path: Path, main: str = MAIN) -> Files:
    if path.is_dir():
        return _among(_walk(path), main)
    if path.exists() and not path.is_file():
        raise ValueError(f"{path} is neither a folder nor a regular file.")
    return unpack(_read(path, 5 * LARGEST + 1), main)


def unpack(content: bytes, main: str = MAIN) -> Files:
    if len(content) > 5 * LARGEST:
        raise ValueError(TOO_LARGE)
    try:
        if content.startswith(b"PK"):
            return _among(_zipped(content), main)
        if content.startswith(b"\x1f\x8b") or content[257:262] == b"ustar":
            return _among(_tarred(content), main)
    except ValueError:
        raise
    except Exception as error:  # the archive modules raise a dozen kinds
        raise ValueError(f"The archive cannot be read ({error}). Pack it again, with no password.") from error
    return {main: (content, False)}


def _walk(folder: Path, prefix: str = "") -> Iterator[Entry]:
    for each in folder.iterdir():
        if stat.S_ISDIR(mode := each.lstat().st_mode):
            yield from () if each.name in LITTER else _walk(each, f"{prefix}{each.name}/")
        else:
            yield prefix + each.name, mode, partial(_read_link if stat.S_ISLNK(mode) else _read, each)


def _zipped(content: bytes) -> Iterator[Entry]:
    import zipfile

    def read(member: zipfile.ZipInfo, size: int) -> bytes:
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):  # the rest unpack without a limit
            raise ValueError("The zip has an unusual compression. Pack it again with deflate.")
        return archive.open(member).read(size)

    archive = zipfile.ZipFile(io.BytesIO(content))
    for member in archive.infolist():
        if not (path := member.filename.replace("\\", "/")).endswith("/"):
            mode = member.external_attr >> 16
            yield path, mode if stat.S_IFMT(mode) else mode | stat.S_IFREG, partial(read, member)


def _tarred(content: bytes) -> Iterator[Entry]:
    import gzip
    import tarfile

    def read(member: tarfile.TarInfo, size: int) -> bytes:
        file = None if member.issym() else archive.extractfile(member)
        return file.read(size) if file else member.linkname.encode()

    if content.startswith(b"\x1f\x8b"):
        content = gzip.GzipFile(fileobj=io.BytesIO(content)).read(5 * LARGEST + 1)
        if len(content) > 5 * LARGEST:
            raise ValueError(TOO_LARGE)
    archive = tarfile.TarFile(fileobj=io.BytesIO(content))
    for member in islice(archive, 2 * MOST_ENTRIES):
        if not member.isdir():
            kind = stat.S_IFLNK if member.issym() else stat.S_IFREG * (member.isreg() or member.islnk())
            yield member.name, kind | member.mode & 0o777, partial(read, member)


def _among(entries: Iterable[Entry], main: str) -> Files:
    found = {}
    for count, (path, mode, read) in enumerate(entries):
        if count == MOST_ENTRIES:
            raise ValueError(TOO_LARGE)
        if path.startswith("/") or ".." in path.split("/"):
            raise ValueError(f"{path!r} lies outside the {NOUNS[main]}'s folder. Pack it again without that.")
        if not LITTER & set(path.split("/")) and not posixpath.basename(path).startswith("._"):
            found[posixpath.normpath(path)] = mode, read
    top = _main_among(found, main)
    root = top[: -len(main)]
    files, room = {}, LARGEST
    for path in (each for each in found if each.startswith(root)):
        mode, read = found[path]
        if stat.S_ISLNK(mode):
            target = posixpath.normpath(posixpath.join(posixpath.dirname(path), os.fsdecode(read(4096))))
            mode, read = found[target] if target in found and target.startswith(root) else (0, read)
        if not stat.S_ISREG(mode):
            raise ValueError(
                f"{path!r} is neither a file nor a link to a file in the {NOUNS[main]}. Put a copy in its place."
            )
        content = read(room + 1)
        files[main if path == top else path.removeprefix(root)] = content, bool(mode & stat.S_IXUSR)
        if (room := room - len(content)) < 0 or len(files) > MOST_FILES:
            raise ValueError(TOO_LARGE)
    return files


def _main_among(paths: Iterable[str], main: str) -> str:
    mains = sorted((path for path in paths if posixpath.basename(path).lower() == main.lower()), key=len)
    if not mains:
        raise ValueError(f"There is no {main} in it. A {NOUNS[main]} is a folder with that file.")
    if not all(path.startswith(mains[0][: -len(main)]) for path in mains):
        folders = ", ".join(sorted(map(posixpath.dirname, mains))[:30])
        raise ValueError(f"It holds {len(mains)} {NOUNS[main]}s. Import one folder at a time: {folders}")
    if sum(path.lower() == mains[0].lower() for path in mains) > 1:
        raise ValueError(f"It has {main} in two spellings. Keep one.")
    return mains[0]


def _read(path: Path, size: int) -> bytes:
    with path.open("rb") as file:
        return file.read(size)


def _read_link(path: Path, _: int) -> bytes:
    return bytes(path.readlink())
