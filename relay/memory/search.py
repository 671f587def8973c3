"""Finds entries of memory."""

from collections.abc import Sequence

from relay.settings import Settings
from relay.state.database import Database
from sidecar.home import Home


class Search:
    def __init__(self, home: Home, database: Database, settings: Settings) -> None:
        self._database = database

    async def find(
        self, scopes: Sequence[str], query: str, limit: int, marked: bool = True, hurried: bool = False
    ) -> list[int]:
        """Entries' ids, best first."""
        raise NotImplementedError

    async def catch_up(self) -> None:
        """Embeds what has no vector yet."""

    async def close(self) -> None:
        """Ends the embedding process."""
