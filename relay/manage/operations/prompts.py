"""The owner's prompt files and profiles. Only these names can be written, and nothing else in `agent`."""

import hashlib
import os
from pathlib import Path
from typing import Any

from pydantic import SecretStr

from relay.character.character import LARGEST, PROFILE_NAME, Character, parse_profile
from relay.manage.site import Site
from relay.manage.table import Given, reads, writes
from relay.state.switches import Switches
from sidecar.errors import CodedError, RefusedError
from sidecar.files import replace_file

USES = {
    "SOUL.md": "Who the agent is, and how it speaks.",
    "STRATEGY.md": "How it goes about work.",
    "SECURITY.md": "What it should refuse. This is advice to a model: the policy is what holds.",
    "BOOT.md": "What /boot sends in your name.",
    "HEARTBEAT.md": "The heartbeat's checklist.",
}


class Named(Given):
    name: str


class Written(Named):
    text: SecretStr
    version: str = ""


@reads
def list_prompts(site: Site, _: Given) -> list[dict[str, Any]]:
    """List the prompt files and the profiles, with their text."""
    profiles = [f"profiles/{each}.md" for each in _character(site).profile_names()]
    return [read_prompt(site, Named(name=name)) for name in (*USES, *profiles)]


@reads
def read_prompt(site: Site, given: Named) -> dict[str, Any]:
    """Read one, such as SOUL.md or profiles/work.md. `locked` says why it cannot be saved."""
    path, name, text, fault, use = _path(site, given.name), given.name, "", "", USES.get(given.name, "")
    try:
        text = _character(site).read(name)
        use = use or parse_profile(path.stem, text).description
    except RefusedError as error:
        fault = str(error)
    standing = {"exists": path.exists(), "fault": fault, "locked": _locked(path) or fault * (not text)}
    return {"name": name, "use": use, "text": text, "version": _version(text)} | standing


@writes
def save_prompt(site: Site, given: Written) -> str:
    """Write one. With the `version` that was read, it is refused if the file has changed since."""
    path, text = _path(site, given.name), given.text.get_secret_value().replace("\r\n", "\n").strip()
    if len(content := f"{text}\n".encode(errors="replace")) > LARGEST or "\0" in text:
        raise RefusedError(f"A prompt is text of at most {LARGEST // 1000} kB. Shorten it.")
    if given.name not in USES:
        parse_profile(path.stem, text)
    if given.version and given.version != _version(_character(site).read(given.name)):
        raise CodedError("conflict", f"{given.name} has changed since you opened it. Open it again.")
    if locked := _locked(path):
        raise RefusedError(locked)
    try:  # under Compose the owner may be another user than the relay, and must still be able to read it
        if not path.parent.exists():
            path.parent.mkdir()
            path.parent.chmod(0o755)
        mode = path.stat().st_mode if path.exists() else 0o644
        replace_file(path, content)
        path.chmod(mode)
    except OSError as error:
        raise RefusedError(f"Cannot write agent/{given.name}: {error.strerror}.") from error
    return f"Saved {given.name}. It holds from the next message."


@writes
def remove_prompt(site: Site, given: Named) -> str:
    """Delete one. A profile's memory stays."""
    if locked := _locked(path := _path(site, given.name)):
        raise RefusedError(locked)
    path.unlink(missing_ok=True)
    return f"Deleted {given.name}." + " A chat that used it needs /profile reset." * (given.name not in USES)


def _character(site: Site) -> Character:
    return Character(site.home, Switches(site.database))


def _path(site: Site, name: str) -> Path:
    if name in USES or (name == f"profiles/{(stem := Path(name).stem)}.md" and PROFILE_NAME.fullmatch(stem)):
        return _character(site).folder / name
    raise RefusedError(f"Name one of {', '.join(USES)}, or profiles/NAME.md with up to 32 letters, digits or dashes.")


def _locked(path: Path) -> str:
    folder = path.parent if path.parent.exists() else path.parent.parent
    if path.is_symlink():
        return f"{path.name} is a link. Edit the file that it leads to, on the host."
    if os.statvfs(folder).f_flag & os.ST_RDONLY:
        return "The agent folder is mounted read-only. Edit it on the host, or mount it for writing."
    if not os.access(folder, os.W_OK):
        mend = f"setfacl -R -m u:{os.getuid()}:rwX agent"
        return f"The relay runs as user {os.getuid()}, who may not write in the agent folder. On the host: `{mend}`."
    return ""


def _version(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
