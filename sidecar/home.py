"""The layout of `RELAY_HOME`. Under Compose each service mounts only its own parts of it."""

import os
import sys
from dataclasses import dataclass
from pathlib import Path

from .errors import SetupError

SOCKET_PATH_LIMIT = 107 if sys.platform == "linux" else 103


@dataclass(frozen=True)
class Home:
    root: Path

    @classmethod
    def from_environment(cls) -> "Home":
        return cls(Path(os.environ.get("RELAY_HOME") or "~/.relayctl").expanduser().resolve())

    def folder(self, *parts: str) -> Path:
        """A folder that only this user can enter, made on first use."""
        path = self.root.joinpath(*parts)
        try:
            if parts:
                self.folder(*parts[:-1])
            path.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise SetupError(
                f"Cannot make {path} ({error.strerror}). Set RELAY_HOME to a folder that you can write."
            ) from error
        return path

    def socket(self, service: str, role: str) -> Path:
        path = self.root / "run" / service / f"{role}.sock"
        if len(bytes(path)) > SOCKET_PATH_LIMIT:
            raise SetupError(f"{path} is too long for a Unix socket. Set RELAY_HOME to a shorter path.")
        return path
