"""The file tools. They check no paths: the sandbox's mounts decide what can be read or written."""

import binascii
import contextlib
import fnmatch
import os
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from . import documents

LARGEST_EDIT, LONGEST_LINE = 16 << 20, 2000
SKIPPED = {".git", ".undo", ".runtimes", ".venv", ".cache", ".local", ".npm", "node_modules", "__pycache__"}


def read(path: str, offset: int, lines: int, limit: int) -> str:
    target = Path(path).expanduser()
    if target.is_dir():
        names = sorted(each.name + "/" * each.is_dir() for each in target.iterdir())
        return _within(limit, names, "Use search with a glob.") or "(an empty folder)"
    shown: list[str] = []
    for number, line in _numbered_lines(target, limit // 5):
        if number >= offset:
            entry = f"{number}\t{line}"
            limit -= len(entry.encode()) + 1
            if len(shown) == lines or limit < 0:
                return "\n".join([*shown, f"[more follows: read on with offset={number}]"])
            shown.append(entry)
    return "\n".join(shown) or ("(an empty file)" if offset == 1 else f"(the file ends before line {offset})")


def search(pattern: str, path: str, glob: str, limit: int) -> str:
    try:
        wanted = re.compile(pattern)
    except re.error as error:
        raise ValueError(f"The pattern is not a regular expression: {error}") from error

    def hits() -> Iterator[str]:
        for file in _files(Path(path).expanduser(), glob):
            if not pattern:
                yield str(file)
                continue
            with contextlib.suppress(OSError, ValueError):
                for number, line in _numbered_lines(file, LARGEST_EDIT):
                    if found := wanted.search(line):
                        start = max(0, found.start() - LONGEST_LINE // 2)
                        yield f"{file}:{number}:{line[start : start + LONGEST_LINE]}"

    return _within(limit, hits(), "Narrow the search.") or "(no match)"


def write(path: str, content: str) -> str:
    target = Path(path).expanduser()
    target.parent.mkdir(parents=True, exist_ok=True)
    replace(target, content.encode())
    return f"Wrote {len(content.encode())} bytes to {path}."


def edit(path: str, old: str, new: str, all_matches: bool) -> str:
    target = _regular(Path(path).expanduser())
    if target.stat().st_size > LARGEST_EDIT:
        raise ValueError(f"{path} is over {LARGEST_EDIT >> 20} MiB. Change it with bash.")
    content, before, after = target.read_bytes(), old.encode(), new.encode()
    if content.count(b"\r\n") == content.count(b"\n") > 0:  # `read` shows no carriage returns
        before, after = (re.sub(rb"\r?\n", b"\r\n", each) for each in (before, after))
    count = content.count(before)
    if count == 0:
        raise ValueError(f"The old text is not in {path}. Read the file and copy it exactly.")
    if count > 1 and not all_matches:
        raise ValueError(f"The old text stands {count} times in {path}. Give more of it, or set all_matches.")
    replace(target, content.replace(before, after))
    return f"Replaced {count} in {path}."


def export(path: str, largest: int) -> str:
    with _regular(Path(path).expanduser()).open("rb") as file:
        if len(content := file.read(largest + 1)) > largest:
            raise ValueError(f"{path} is over {largest // 10**6} MB. Compress or split it.")
    return binascii.b2a_base64(content).decode()


def store(path: str, encoded: str, limit: int) -> str:
    """Saves an attachment, and returns the start of its text, or why it has none."""
    Path(path).parent.mkdir(exist_ok=True)
    replace(Path(path), binascii.a2b_base64(encoded))
    try:
        return read(path, 1, limit, limit)
    except ValueError as error:
        return str(error)


TOOLS: dict[str, Callable[..., str]] = {each.__name__: each for each in (read, search, write, edit, export, store)}


def _regular(path: Path) -> Path:
    if path.exists() and not path.is_file():
        raise ValueError(f"{path} is not a regular file.")
    return path


def _numbered_lines(path: Path, longest: int) -> Iterator[tuple[int, str]]:
    if (document := documents.text_of(_regular(path))) is not None:
        yield from enumerate((line[:longest] for line in document), 1)
        return
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        for number, line in enumerate(iter(lambda: file.readline(longest), ""), 1):
            if "\0" in line:
                raise ValueError(f"{path} is not UTF-8 text. Look at it with bash.")
            rest, cut = line, 0
            while not rest.endswith("\n") and (rest := file.readline(1 << 20)):
                cut += len(rest.removesuffix("\n"))
            yield number, line.removesuffix("\n") + (f" [{cut} more characters]" if cut else "")


def _files(root: Path, glob: str) -> Iterator[Path]:
    root.stat()
    if not root.is_dir():
        yield root
    for folder, folders, names in os.walk(root):
        folders[:] = sorted(set(folders) - SKIPPED)
        for file in (Path(folder, name) for name in sorted(names)):
            if fnmatch.fnmatch(f"/{file}", "*/" + glob.replace("**/", "*")):
                yield file


def _within(limit: int, lines: Iterable[str], advice: str) -> str:
    shown: list[str] = []
    for line in lines:
        if (limit := limit - len(line.encode(errors="replace")) - 1) < 0:
            return "\n".join([*shown, f"[more follows. {advice}]"])
        shown.append(line)
    return "\n".join(shown)


def replace(path: Path, content: bytes) -> None:
    """A full disk or a power cut leaves the old content."""
    target = _regular(path.resolve())
    draft = target.with_name(f".relay-{os.urandom(4).hex()}")
    try:
        with draft.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            draft.chmod(target.stat().st_mode)
        draft.replace(target)
    except OSError as error:
        with contextlib.suppress(OSError):
            draft.unlink()
        raise OSError(error.errno, error.strerror, str(path)) from error
