"""Compares the installed Hermes with the lists of its files. This text is run in a sandbox, so it imports nothing else.

Nothing of Hermes is imported. Its own list counts only because the caller compares that list's digest with our pin.
"""

import base64
import csv
import hashlib
import importlib.util
import json
import marshal
import os
import re
import sys
import warnings
from pathlib import Path

BY_THE_INSTALLER = re.compile(r"bin/[\w-]+|[^/]+\.dist-info/(INSTALLER|REQUESTED)")
BOOKKEEPING = re.compile(r"\.lock|[^/]+\.dist-info/RECORD")
PYC_HEADER = 16


def listed(record: str) -> dict[str, str]:
    """Each file's hash, by where it lies in the folder. Wheels, pip and uv each spell that differently."""
    rows = csv.reader(record.splitlines())
    return {re.sub(r"^(\.\./)+|^[^/]+\.data/data/", "", path): hashed for path, hashed, _ in rows if hashed}


def shipped(files: dict[str, str]) -> dict[str, str]:
    return {path: hashed for path, hashed in files.items() if not BY_THE_INSTALLER.fullmatch(path)}


def digest(files: dict[str, str]) -> str:
    return hashlib.sha256(json.dumps(files, sort_keys=True).encode()).hexdigest()


def hashes(folder: Path) -> dict[str, str]:
    paths = (path for path in folder.rglob("*") if path.is_symlink() or not path.is_dir())
    return {str(path.relative_to(folder)): _hash(path) for path in paths}


def faults(folder: Path, found: dict[str, str], own: dict[str, str]) -> list[str]:
    """Another package's list may not add to Hermes, stand in for a part of it, or run as Python starts."""
    theirs, expected = {_module(path) for path in shipped(own)} | {"sitecustomize"}, dict[str, str]()
    for record in folder.glob("*.dist-info/RECORD"):
        others = listed(record.read_text("utf-8")).items()
        expected |= {path: hashed for path, hashed in others if _module(path) not in theirs and path[-4:] != ".pth"}
    expected |= {path: hashed for path, hashed in own.items() if not path.startswith("bin/")}
    compiled = {importlib.util.cache_from_source(path): path for path in expected if path.endswith(".py")}
    changed = [path for path in expected.keys() & found.keys() if found[path] != expected[path]]
    changed += [pyc for pyc, path in compiled.items() if pyc in found and not _is_made_of(folder / pyc, folder / path)]
    added = [path for path in found.keys() - expected.keys() - compiled.keys() if not BOOKKEEPING.fullmatch(path)]
    kinds = {"changed": changed, "missing": list(expected.keys() - found.keys()), "added": added}
    return [f"{path} ({kind})" for kind, paths in kinds.items() for path in sorted(paths)]


def _is_made_of(compiled: Path, source: Path) -> bool:
    """Python runs the compiled file without reading the source."""
    try:
        code = compile(source.read_bytes(), source, "exec", dont_inherit=True)
        return bool(marshal.loads(compiled.read_bytes()[PYC_HEADER:]) == code)
    except (OSError, ValueError, EOFError, TypeError, SyntaxError):
        return False


def _module(path: str) -> str:
    return re.split(r"[/.]", path)[0]


def _hash(path: Path) -> str:
    if path.is_symlink() or not path.is_file() or not os.access(path, os.R_OK):
        return "no plain file"
    return "sha256=" + base64.urlsafe_b64encode(hashlib.sha256(path.read_bytes()).digest()).decode().rstrip("=")


def main(folder: Path, thorough: bool) -> None:
    warnings.simplefilter("ignore")
    found, records = hashes(folder), folder.glob("hermes_agent-*.dist-info/RECORD")
    own = listed("".join(each.read_text("utf-8") for each in records))
    wrong = faults(folder, found, own) if thorough else []
    report = {"folder": digest(found), "files": len(found), "wheel": digest(shipped(own)), "faults": wrong[:20]}
    print(json.dumps(report | {"packages": [each.name for each in folder.glob("*.dist-info")]}))


if __name__ == "__main__":
    main(Path(sys.argv[1]), "thorough" in sys.argv)
