"""Reads a skill's files from a folder, a zip, a tar or a lone SKILL.md. No link is followed out of the skill.

What comes from a chat is opened here, in the sandbox, so that the relay's process parses no archive.
"""

import binascii
import io
import json
import os
import posixpath
import stat
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path

MAIN, MOST_FILES, LARGEST, MOST_ENTRIES = "SKILL.md", 500, 10**7, 20_000
LITTER = {".git", ".DS_Store", "__MACOSX", "__pycache__", "node_modules", ".venv", ".undo", "Thumbs.db"}
TOO_LARGE = f"A skill may have {MOST_FILES} files and {LARGEST // 10**6} MB at most. Leave some out."

Files = dict[str, tuple[bytes, bool]]  # by path: the content, and whether it is executable
Entry = tuple[str, int, Callable[[int], bytes]]  # path, mode, and a reader of so many bytes (of a link, its target)


def pack(path: str) -> str:
    """The closing newline parts it from anything that the warden adds."""
    return json.dumps(encoded(gather(Path(path).expanduser()))) + "\n"


def encoded(files: Files) -> dict[str, tuple[str, bool]]:
    return {path: (binascii.b2a_base64(content).decode(), runs) for path, (content, runs) in files.items()}


def gather(path: Path) -> Files:
    if path.is_dir():
        return _skill_among(_walk(path))
    if path.exists() and not path.is_file():
        raise ValueError(f"{path} is neither a folder nor a regular file.")
    return unpack(_read(path, 5 * LARGEST + 1))


def unpack(content: bytes) -> Files:
    if len(content) > 5 * LARGEST:
        raise ValueError(TOO_LARGE)
    try:
        if content.startswith(b"PK"):
            return _skill_among(_zipped(content))
        if content.startswith(b"\x1f\x8b") or content[257:262] == b"ustar":
            return _skill_among(_tarred(content))
    except ValueError:
        raise
    except Exception as error:  # the archive modules raise a dozen kinds
        raise ValueError(f"The archive cannot be read ({error}). Pack it again, with no password.") from error
    return {MAIN: (content, False)}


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


def _skill_among(entries: Iterable[Entry]) -> Files:
    found = {}
    for count, (path, mode, read) in enumerate(entries):
        if count == MOST_ENTRIES:
            raise ValueError(TOO_LARGE)
        if path.startswith("/") or ".." in path.split("/"):
            raise ValueError(f"{path!r} lies outside the skill's folder. Pack it again without that.")
        if not LITTER & set(path.split("/")) and not posixpath.basename(path).startswith("._"):
            found[posixpath.normpath(path)] = mode, read
    main = _main_among(found)
    root = main[: -len(MAIN)]
    files, room = {}, LARGEST
    for path in (each for each in found if each.startswith(root)):
        mode, read = found[path]
        if stat.S_ISLNK(mode):
            target = posixpath.normpath(posixpath.join(posixpath.dirname(path), os.fsdecode(read(4096))))
            mode, read = found[target] if target in found and target.startswith(root) else (0, read)
        if not stat.S_ISREG(mode):
            raise ValueError(f"{path!r} is neither a file nor a link to a file in the skill. Put a copy in its place.")
        content = read(room + 1)
        files[MAIN if path == main else path.removeprefix(root)] = content, bool(mode & stat.S_IXUSR)
        if (room := room - len(content)) < 0 or len(files) > MOST_FILES:
            raise ValueError(TOO_LARGE)
    return files


def _main_among(paths: Iterable[str]) -> str:
    mains = sorted((path for path in paths if posixpath.basename(path).lower() == MAIN.lower()), key=len)
    if not mains:
        raise ValueError(f"There is no {MAIN} in it. A skill is a folder with that file.")
    if not all(path.startswith(mains[0][: -len(MAIN)]) for path in mains):
        folders = ", ".join(sorted(map(posixpath.dirname, mains))[:30])
        raise ValueError(f"It holds {len(mains)} skills. Import one folder at a time: {folders}")
    if sum(path.lower() == mains[0].lower() for path in mains) > 1:
        raise ValueError(f"It has {MAIN} in two spellings. Keep one.")
    return mains[0]


def _read(path: Path, size: int) -> bytes:
    with path.open("rb") as file:
        return file.read(size)


def _read_link(path: Path, _: int) -> bytes:
    return bytes(path.readlink())
