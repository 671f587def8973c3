"""One snapshot of the workspace, kept inside it. Only what has changed since the last one is copied."""

import contextlib
import json
import os
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .environment import JOBS, RUNTIME_STATE

STORE, NOTE, OLD_NOTE = Path(".undo"), "note.json", "old.json"
UNSEEN = {STORE.name, JOBS, RUNTIME_STATE}
# Too large to copy, and made again by installing. They are noted as a whole.
OPAQUE = {".cache", ".local", ".npm", ".venv", "venv", "node_modules", "__pycache__"}
LARGEST_FILE, LARGEST_TOTAL, MOST_LISTED = 10 * 10**6, 50 * 10**6, 10
Entry = dict[str, Any]


def snapshot(turn: int, topic: int, store: str = STORE.name) -> str:
    """A turn that is resumed keeps its first one."""
    folder = Path(store)
    if read_note(folder / NOTE).get("turn") == turn:
        return ""
    with contextlib.suppress(FileNotFoundError):
        (folder / NOTE).replace(folder / OLD_NOTE)  # so that a snapshot that fails leaves none, and not an older one
    old, entries, room = read_note(folder / OLD_NOTE).get("entries", {}), dict(walk(".")), LARGEST_TOTAL
    folder.mkdir(parents=True, exist_ok=True)
    (folder / ".gitignore").write_text("*\n")
    files = sorted((entry["size"], path) for path, entry in entries.items() if entry["kind"] == "file")
    for number, (size, path) in enumerate(files):
        if size <= LARGEST_FILE and (room := room - size) >= 0:
            kept = old[path].get("copy") if same(old.get(path), entries[path]) else None
            with contextlib.suppress(PermissionError):
                entries[path]["copy"] = (
                    kept if kept and (folder / kept).exists() else _keep(path, folder / f"{turn}-{number}")
                )
    wanted = {".gitignore", *(entry.get("copy") for entry in entries.values())}
    for file in folder.iterdir():
        if file.name not in wanted:
            file.unlink()
    (folder / NOTE).write_text(json.dumps({"turn": turn, "topic": topic, "entries": entries}))
    return ""


def restore(topic: int) -> str:
    """Returns the turn's number, then what was done."""
    import shutil

    if not (note := read_note(STORE / NOTE)):
        raise ValueError("There is no earlier state to go back to.")
    if note["topic"] != topic:
        raise ValueError("The last changes were made in another topic. Send /undo there.")
    then, now = note["entries"], dict(walk("."))
    _fetch_moved(then, now)
    changed = [path for path, entry in then.items() if not same(entry, now.get(path))]
    lost = [path for path in changed if then[path]["kind"] in ("file", "opaque") and "copy" not in then[path]]
    added = [path for path in now if path not in then and Path(path).parts[0] != "attachments"]
    # What is lost may live on in something new, as in an archive, so then nothing new is removed.
    kept, added = (added, []) if any(then[path]["kind"] == "file" for path in lost) else ([], added)
    back = [path for path in changed if path not in lost]
    for path in sorted([*added, *back], reverse=True):
        if now.get(path, {}).get("kind") in ("folder", "opaque"):
            shutil.rmtree(path)
        elif path in now:
            Path(path).unlink()
    for path in sorted(back):
        _put_back(Path(path), then[path])
    (STORE / NOTE).replace(STORE / OLD_NOTE)
    lists = {"Put back": back, "Removed": added, "Could not be put back, as no copy is kept of large things": lost}
    lists["New, and kept in case it holds them"] = kept
    lines = [f"{name}: {_some(paths)}" for name, paths in lists.items() if paths]
    return "\n".join([str(note["turn"]), *(lines or ["No file had changed."])])


def _fetch_moved(then: dict[str, Entry], now: dict[str, Entry]) -> None:
    """A file that was only moved or renamed is its own copy."""
    places = {_identity(entry): path for path, entry in now.items() if entry["kind"] == "file"}
    for path, entry in then.items():
        uncopied = entry["kind"] == "file" and "copy" not in entry and not same(entry, now.get(path))
        if uncopied and (found := places.pop(_identity(entry), None)):
            entry["copy"] = f"moved-{entry['inode']}"
            Path(found).replace(STORE / entry["copy"])
            del now[found]


def _identity(entry: Entry) -> tuple[int, int, int]:
    return entry["inode"], entry["size"], entry["modified"]


def walk(folder: str) -> Iterator[tuple[str, Entry]]:
    with contextlib.suppress(PermissionError):
        for each in list(os.scandir(folder)):
            path, found = each.path.removeprefix("./"), each.stat(follow_symlinks=False)
            if each.is_symlink():
                yield path, {"kind": "link", "target": str(Path(path).readlink())}
            elif each.is_dir() and each.name in OPAQUE:
                yield path, {"kind": "opaque", "changed": found.st_mtime_ns}
            elif each.is_dir() and path not in UNSEEN:
                yield path, {"kind": "folder"}
                yield from walk(path)
            elif each.is_file():
                times = {"inode": found.st_ino, "changed": found.st_ctime_ns, "modified": found.st_mtime_ns}
                yield path, {"kind": "file", "size": found.st_size, "mode": stat.S_IMODE(found.st_mode), **times}


def same(one: Entry | None, other: Entry | None) -> bool:
    return bool(one and other and one | {"copy": ""} == other | {"copy": ""})


def _keep(path: str, copy: Path) -> str:
    copy.write_bytes(Path(path).read_bytes())
    return copy.name


def _put_back(path: Path, entry: Entry) -> None:
    if entry["kind"] == "folder":
        path.mkdir()
    elif entry["kind"] == "link":
        path.symlink_to(entry["target"])
    else:
        (STORE / entry["copy"]).replace(path)
        path.chmod(entry["mode"])
        os.utime(path, ns=(entry["modified"], entry["modified"]))


def read_note(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (FileNotFoundError, ValueError):
        return {}


def _some(paths: list[str]) -> str:
    return ", ".join(sorted(paths)[:MOST_LISTED]) + f" and {len(paths) - MOST_LISTED} more" * (len(paths) > MOST_LISTED)
