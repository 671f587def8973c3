"""Fills a shelf. These run only in a sandbox of their own, whose workspace is the shelf.

A folder's stamp is removed before the folder changes, and written once the folder is on the disk. So after a power
cut, whatever has a stamp is whole.
"""

import binascii
import os
from pathlib import Path

STAMPS, INCOMING = Path(".stamps"), Path(".incoming")


def take_stock(wanted: dict[str, str]) -> str:
    """Removes what is not wanted, and names what is missing or out of date."""
    STAMPS.mkdir(exist_ok=True)
    for stamp in list(STAMPS.iterdir()):
        if stamp.read_text() != wanted.get(stamp.name) or not Path(stamp.name).is_dir():
            stamp.unlink()
    _flush(STAMPS)
    for folder in list(Path().iterdir()):
        if folder != STAMPS and folder.name not in wanted:
            _remove(folder)
    _flush(Path())
    return "\n".join(name for name in wanted if not (STAMPS / name).exists())


def shelve(name: str, stamp: str, files: dict[str, tuple[str, bool]]) -> str:
    os.umask(0o022)  # a sandbox with host folders runs as their owner
    new = INCOMING / "new"
    new.mkdir(parents=True)
    for path, (encoded, executable) in files.items():
        (new / path).parent.mkdir(parents=True, exist_ok=True)
        (new / path).write_bytes(binascii.a2b_base64(encoded))
        (new / path).chmod(0o755 if executable else 0o644)
    for each in (*new.rglob("*"), new):
        _flush(each)
    if Path(name).exists():
        Path(name).rename(INCOMING / "old")
    new.rename(name)
    _remove(INCOMING)
    _flush(Path())
    (STAMPS / name).write_text(stamp)
    return ""


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _remove(folder: Path) -> None:
    import shutil  # slow to import, and every sandbox loads this module

    shutil.rmtree(folder)
