"""The four tiers, lowest first."""

from enum import StrEnum

from .errors import RefusedError


class Tier(StrEnum):
    READ_ONLY = "READ_ONLY"
    SOCIAL = "SOCIAL"
    WRITE_LOCAL = "WRITE_LOCAL"
    FULL_ACCESS = "FULL_ACCESS"

    @classmethod
    def parse(cls, text: str) -> "Tier":
        name = text.strip().upper().replace("-", "_")
        if name not in cls.__members__:
            raise RefusedError(f"That is not a tier. The tiers are {', '.join(cls)}.")
        return cls(name)

    def covers(self, other: "Tier") -> bool:
        return list(Tier).index(self) >= list(Tier).index(other)
