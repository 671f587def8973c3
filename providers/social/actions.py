"""The actions that every network has."""

from typing import Any

from pydantic import Field

from providers.context import Context
from providers.table import Card, Params, Table

from .network import Json, Network


class Page(Params):
    limit: int = Field(20, ge=1, le=100)


class Text(Params):
    text: str = Field(max_length=50_000)


class Named(Params):
    id: str = Field(max_length=600, description="A post's id, as another action gave it.")


class Reply(Named, Text):
    pass


def table_of(kind: type[Network]) -> Table:
    table = Table(kind.service)

    async def card(_: Context, given: Any) -> Card:
        kind.check(given.text)
        title = f"a reply to {kind.checked(given.id)}" if isinstance(given, Reply) else "a public post"
        return Card(f"{title} on {kind.name}", given.text)

    @table.action()
    async def me(context: Context, given: Params) -> Json:
        """The persona's handle, and the longest post allowed."""
        return {"handle": (await kind.open(context)).handle, "limit": kind.limit}

    @table.action()
    async def notifications(context: Context, given: Page) -> Json:
        """Mentions, replies and quotes, newest first."""
        return _newest(await (await kind.open(context)).notifications(given.limit), given.limit)

    @table.action()
    async def timeline(context: Context, given: Page) -> Json:
        """The home timeline, newest first."""
        return _newest(await (await kind.open(context)).timeline(given.limit), given.limit)

    @table.action()
    async def thread(context: Context, given: Named) -> Json:
        """A post, after those that it answers."""
        return {"posts": await (await kind.open(context)).thread(kind.checked(given.id))}

    @table.action()
    async def measure(context: Context, given: Text) -> Json:
        """How long a text is, as this network counts."""
        return {"length": kind.length(given.text), "limit": kind.limit}

    @table.action("action", card)
    async def post(context: Context, given: Text) -> Json:
        """Publish a post."""
        kind.check(given.text)
        return await (await kind.open(context)).publish(given.text, "")

    @table.action("action", card)
    async def reply(context: Context, given: Reply) -> Json:
        """Publish a reply to a post."""
        kind.check(given.text)
        return await (await kind.open(context)).publish(given.text, kind.checked(given.id))

    kind.extend(table)
    return table


def _newest(posts: list[Json], limit: int) -> Json:
    once = {each["id"]: each for each in posts}.values()
    return {"posts": sorted(once, key=lambda each: each["at"], reverse=True)[:limit]}
