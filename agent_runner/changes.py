"""What has changed in the workspace since a snapshot, as a patch."""

import difflib
import shutil
from collections.abc import Iterator
from pathlib import Path

from .snapshots import LARGEST_FILE, NOTE, Entry, read_note, same, walk


def changes(store: str) -> str:
    """The snapshot is used up."""
    if not (note := read_note(Path(store, NOTE))):
        raise ValueError("The files were not noted beforehand, so their changes are unknown.")
    then, now = (
        {path: each for path, each in found if each["kind"] == "file"} for found in (note["entries"].items(), walk("."))
    )
    changed = [path for path in sorted(then | now) if not same(then.get(path), now.get(path))]
    shown = (path for path in changed if ".git" not in Path(path).parts)
    patch = "".join(line for path in shown for line in _diff(path, store, then.get(path), now.get(path)))
    shutil.rmtree(store)
    return patch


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
