"""The owner's prompt files. Each is read afresh when it has changed, so an edit needs no restart."""

import functools
import re
from pathlib import Path

from relay import front_matter
from relay.identity import Chat, Profile
from relay.state.switches import Switches
from sidecar.errors import RefusedError
from sidecar.home import Home

PROMPTS = ("SOUL.md", "STRATEGY.md", "SECURITY.md")
LARGEST = 20_000
PROFILE_NAME = re.compile(r"[\w-]{1,32}")
PROFILE_FIELDS = ("name", "description", "model", "runtime", "skills")


class Character:
    def __init__(self, home: Home, switches: Switches) -> None:
        self.folder, self._switches = home.folder("agent"), switches

    def read(self, name: str) -> str:
        """Empty if there is no such file."""
        path = self.folder / name
        try:
            found = path.stat()
            if found.st_size > LARGEST:
                raise RefusedError(f"agent/{name} is over {LARGEST // 1000} kB. The owner must shorten it.")
            return _text(path, found.st_mtime_ns, found.st_size)
        except FileNotFoundError:
            return ""
        except (OSError, ValueError) as error:
            raise RefusedError(
                f"Cannot read agent/{name}: {error}. It must be UTF-8, and readable by the relay."
            ) from error

    def prompts(self, profile: Profile) -> list[str]:
        return list(filter(None, [*map(self.read, PROMPTS), profile.prompt]))

    def profile_names(self) -> list[str]:
        return sorted(each.stem for each in self.folder.glob("profiles/*.md") if PROFILE_NAME.fullmatch(each.stem))

    def chosen(self, chat: Chat) -> str:
        """The profile's name. The usual one has none."""
        return "" if chat.is_guest else str(self._switches.of(chat.id).get(f"profile {chat.topic}", ""))

    def choose(self, chat: Chat, name: str) -> None:
        self._switches.set(f"profile {chat.topic}", name, chat.id)

    def profile(self, name: str) -> Profile:
        """One that cannot be read is an error: going on without it would mix two memories."""
        if not name:
            return Profile()
        if name not in self.profile_names():
            raise RefusedError(f"There is no agent/profiles/{name}.md. See `/profile list`, or `/profile reset`.")
        text = self.read(f"profiles/{name}.md")
        try:
            return parse_profile(name, text)
        except RefusedError as error:
            raise RefusedError(f"agent/profiles/{name}.md: {error}") from error


@functools.lru_cache(32)
def _text(path: Path, *version: int) -> str:
    if "\0" in (text := path.read_text("utf-8-sig")):
        raise ValueError("it holds a null byte")
    return text.strip()


@functools.lru_cache(32)
def parse_profile(name: str, text: str) -> Profile:
    written, body = front_matter.split(text)
    fields = {key.lower(): value for key, value in written.items()}
    for key in fields.keys() - PROFILE_FIELDS:
        raise RefusedError(f"`{key}` is not one of its fields: {', '.join(PROFILE_FIELDS[1:])}.")
    skills = frozenset(re.findall(r"[\w-]+", str(fields["skills"]).lower())) if "skills" in fields else None
    description, model, runtime = (str(fields.get(each, "")) for each in ("description", "model", "runtime"))
    return Profile(name, description, body.strip(), model, runtime.lower(), skills)
