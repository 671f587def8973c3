"""What has changed in the workspace since a snapshot, as a patch."""

import difflib
import re
from collections.abc import Iterator
from pathlib import Path

from .snapshots import LARGEST_FILE, NOTE, Entry, read_note, same, walk

GITS_OWN = re.compile(r"(?:^|/)\.git/(?!config$|hooks/(?!.*\.sample$))")  # but for what git would run
PACKAGES = "a folder of packages or caches, which is not looked into"


def changes(store: str) -> str:
    if not (note := read_note(Path(store, NOTE))):
        raise ValueError("The files were not noted beforehand, so their changes are unknown.")
    then, now = note["entries"], dict(walk("."))
    changed = [path for path in sorted(then | now) if not same(then.get(path), now.get(path))]
    shown = (path for path in changed if not GITS_OWN.search(path))
    return "".join(line for path in shown for line in _change(path, store, then.get(path), now.get(path)))


def _change(path: str, store: str, then: Entry | None, now: Entry | None) -> Iterator[str]:
    """What a patch cannot hold gets a line of its own."""
    was, becomes = _nature(then), _nature(now)
    if PACKAGES in (was, becomes):
        yield f"Changed {path}: {PACKAGES}\n"
    elif was != becomes:
        yield f"Changed {path}: {f'now {becomes}' if becomes else f'no longer {was}'}\n"
    files = [each if each and each["kind"] == "file" else None for each in (then, now)]
    if any(files):
        yield from _diff(path, store, *files)


def _nature(entry: Entry | None) -> str:
    match entry:
        case {"kind": "link", "target": target}:
            return f"a link to {target}"
        case {"kind": "opaque"}:
            return PACKAGES
        case {"kind": "file", "mode": mode} if mode & 0o111:
            return "executable"
    return ""


def _diff(path: str, store: str, then: Entry | None, now: Entry | None) -> Iterator[str]:
    try:
        old, new = _lines(then, Path(store, (then or {}).get("copy", ""))), _lines(now, Path(path))
    except (OSError, ValueError):
        yield f"Binary files a/{path} and b/{path} differ\n"
        return
    for line in difflib.unified_diff(
        old, new, f"a/{path}" if then else "/dev/null", f"b/{path}" if now else "/dev/null"
    ):
        yield line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n"


def _lines(entry: Entry | None, file: Path) -> list[str]:
    if entry and (entry["size"] > LARGEST_FILE // 10 or b"\0" in (content := file.read_bytes())):
        raise ValueError("not a text of modest size")
    return [line.decode() for line in content.splitlines(keepends=True)] if entry else []
