"""The two ways in which the code is installed natively. Each step may be done twice."""

import importlib.metadata
import re
import shutil
import sys
from pathlib import Path

from sidecar.errors import RefusedError

from .running import run

ROOT, PREFIX = Path(__file__).resolve().parents[2], Path(sys.prefix)


class Checkout:
    """A release is a tag."""

    def current(self) -> str:
        return self._git("branch", "--show-current") or self._git("rev-parse", "HEAD")

    def find(self, version: str, source: str) -> str:
        """Returns what to install, or nothing if this is as new."""
        if source:
            raise RefusedError("This is a git checkout, which is upgraded to its own tags. Leave --from out.")
        if self._git("status", "--porcelain", "--untracked-files=no"):
            raise RefusedError(f"{ROOT} has changes of yours. Commit or stash them first.")
        if self._git("remote"):
            self._git("fetch", "--tags", "--quiet")
        tag = _choose({tag[1:]: tag for tag in self._git("tag", "--list", "v[0-9]*").split()}, version)
        return tag if self._git("rev-list", "-1", f"HEAD..{tag}") else ""

    def keep(self) -> None:
        """Git has it."""

    def install(self, target: str) -> None:
        self._git("checkout", "--quiet", target, "--")
        if PREFIX.resolve() == ROOT / ".venv":
            run("uv", "sync", "--quiet", "--frozen", "--inexact", "--no-dev", "--project", ROOT)

    def go_back(self, former: str) -> None:
        self.install(former)

    def _git(self, *words: str) -> str:
        return run("git", "-C", ROOT, *words)


class Wheel:
    """The whole environment is kept beside itself, as hard links, so going back needs no network."""

    kept = PREFIX.with_name(f".{PREFIX.name}.previous")

    def current(self) -> str:
        return importlib.metadata.version("relayctl")

    def find(self, version: str, source: str) -> str:
        if sys.prefix == sys.base_prefix:
            raise RefusedError("This relayctl is not in a virtual environment. Install it with `uv tool install`.")
        if not source:  # no index is asked for the name: whoever holds it there would get every key
            raise RefusedError("Name the new release with --from: its wheel, as a file or an https URL, or a folder.")
        remote, path = source.startswith("https://"), Path(source).resolve()
        wheels = [source] if remote else map(str, path.iterdir() if path.is_dir() else [path] * path.exists())
        named = {found[1]: each for each in wheels if (found := re.search(r"/relayctl-([^-/]+)-[^/]+\.whl$", each))}
        wheel = _choose(named, version)
        newer = any(each == wheel and _order(number) > _order(self.current()) for number, each in named.items())
        return wheel if newer else ""

    def keep(self) -> None:
        shutil.rmtree(self.kept, ignore_errors=True)
        run("cp", "-al", PREFIX, self.kept)

    def install(self, target: str) -> None:
        if shutil.which("uv"):
            run("uv", "pip", "install", "--python", sys.executable, "--reinstall-package", "relayctl", target)
        else:
            run(sys.executable, "-m", "pip", "install", target, name="pip")

    def go_back(self, former: str) -> None:
        if self.kept.exists():
            shutil.rmtree(failed := PREFIX.with_name(f".{PREFIX.name}.failed"), ignore_errors=True)
            PREFIX.rename(failed)
            self.kept.rename(PREFIX)
            shutil.rmtree(failed)


def installed() -> Checkout | Wheel:
    return Checkout() if (ROOT / ".git").exists() else Wheel()


def _choose(releases: dict[str, str], version: str) -> str:
    """A pre-release is taken only by name."""
    finals = [each for each in releases if re.fullmatch(r"[\d.]+", each)]
    if (chosen := version.removeprefix("v") or max(finals, key=_order, default="")) not in releases:
        there = ", ".join(sorted(releases, key=_order)[-10:]) or "none"
        raise RefusedError(f"There is no release {version or 'to upgrade to'}. Those found: {there}.")
    return releases[chosen]


def _order(version: str) -> tuple[list[int], bool, str]:
    suffix = version.lstrip("0123456789.")
    return [int(each) for each in re.findall(r"\d+", version.removesuffix(suffix))], not suffix, suffix
