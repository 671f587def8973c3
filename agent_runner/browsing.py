"""What the owner does to a workspace from the dashboard. Like the file tools, these check no paths."""

import binascii
import json
import os
import shutil
from pathlib import Path

from .files import replace


def entries(path: str, most: int) -> str:
    """Folders first. The closing newline parts it from anything that the warden adds."""
    found = sorted(os.scandir(path), key=lambda each: (not each.is_dir(), each.name.casefold()))[:most]
    names = [os.fsencode(each.name).decode(errors="replace") for each in found]
    stats = [each.stat(follow_symlinks=False) for each in found]
    rows = zip(names, found, stats, strict=True)
    return json.dumps([[name, each.is_dir(), stat.st_size, stat.st_mtime] for name, each, stat in rows]) + "\n"


def put(path: str, encoded: str, overwrite: bool) -> str:
    if not overwrite and os.path.lexists(path):
        raise ValueError(f"{path} exists. Choose another name, or say that it is to be replaced.")
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    replace(Path(path), binascii.a2b_base64(encoded))
    return ""


def delete(path: str) -> str:
    (shutil.rmtree if Path(path).is_dir() and not Path(path).is_symlink() else os.unlink)(path)
    return ""
