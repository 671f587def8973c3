"""What a credential may be used for. The gate reads this to decide, and the vault to check again."""

import re
from dataclasses import dataclass, field
from urllib.parse import unquote

from .errors import RefusedError
from .tiers import Tier

ADMIN = "admin"  # whoever has claimed the bot, which may happen after the credential is added
LOGIN = "login"  # the owner of a subscription's login: no person, so no request through the gate gets it


@dataclass(frozen=True, kw_only=True)
class Scope:
    host: str
    owner: str = ADMIN
    shared: list[str] = field(default_factory=list)
    upstream: str = ""  # where the host really is, if not at https://host
    paths: list[str] = field(default_factory=list)  # prefixes; none means all, as for methods
    methods: list[str] = field(default_factory=list)
    tier: str = Tier.WRITE_LOCAL  # the lowest
    grave: list[str] = field(default_factory=list)  # paths at which a write is; `*` is one segment, `**` the rest

    def excludes(self, method: str, path: str) -> str:
        """Why this request may not have the credential, if it may not."""
        if self.methods and method.replace("HEAD", "GET") not in self.methods:
            limit = ", ".join(self.methods)
        elif self.paths and not any(is_under(path, prefix) for prefix in self.paths):
            limit = ", ".join(self.paths)
        else:
            return ""
        return f"The credential for {self.host} is only for {limit}. The owner sets that with `relayctl vault add`."

    def is_grave(self, method: str, path: str) -> bool:
        """No spelling of a grave path may slip by."""
        loose = "".join(f"/{segment}" for segment in segments(path))
        patterns = (
            re.escape(each.lower()).replace(r"/\*\*", "(?:/.*)?").replace(r"\*", "[^/]*") for each in self.grave
        )
        return method == "DELETE" or any(re.fullmatch(rf"{each}(?:\.\w+)?", loose, re.DOTALL) for each in patterns)


def is_under(path: str, prefix: str) -> bool:
    """By whole segments: /repos/me covers neither /repos/meh nor /repos/me/..%2Fother."""
    refuse_climbing(path)
    return f"{path}/".startswith(prefix.rstrip("/") + "/")


def refuse_climbing(path: str) -> None:
    if ".." in segments(path):
        raise RefusedError("The path holds a disguised `..`, which servers read in different ways. Write it plainly.")


def segments(path: str) -> list[str]:
    """As loosely as any server might read them."""
    found = (each.partition(";")[0].strip() for each in re.split(r"[/\\]", unquote(unquote(path)).lower()))
    return [each for each in found if each not in ("", ".")]
