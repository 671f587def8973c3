"""A journal of trades, for each actor. It holds what the model says happened, and checks none of it on chain."""

import json
import time
from collections import Counter
from datetime import UTC, datetime
from decimal import Decimal
from typing import Annotated, Any, Literal

from pydantic import Field

from providers.table import Params
from providers.ton.chain import Chain
from providers.ton.params import Amount, Short
from providers.ton.store import transaction
from providers.ton.table import read, write
from sidecar.errors import RefusedError

MOST_ENTRIES = 5000
SCHEMA = ["CREATE TABLE entries (id INTEGER PRIMARY KEY AUTOINCREMENT, actor TEXT NOT NULL, at INTEGER, entry TEXT)"]
Kind = Literal["trade", "gift", "middleman", "kol"]
Outcome = Literal["pending", "profit", "loss", "neutral", "cancelled"]
# Few enough digits that a full journal adds up exactly in a Decimal's 28.
Quantity = Annotated[Amount, Field(pattern=r"^[0-9]{1,15}(\.[0-9]{1,9})?$")]
Signed = Annotated[Amount, Field(pattern=r"^-?[0-9]{1,15}(\.[0-9]{1,9})?$")]
Entry = dict[str, Any]


class Result(Params):
    outcome: Outcome | None = Field(None, description="Follows from the profit, if there is one")
    proceeds_ton: Quantity | None = Field(
        None, description="What closing it brought, from which the profit is computed"
    )
    pnl_ton: Signed | None = Field(None, description="Or the profit itself, negative for a loss")
    tx_hash: Short | None = None


class Log(Result):
    type: Kind = "trade"
    action: Short = Field(description="Such as buy, sell or swap")
    reasoning: str = Field(max_length=1000)
    asset_from: Short | None = None
    asset_to: Short | None = None
    amount_from: Quantity | None = None
    amount_to: Quantity | None = None
    price_ton: Quantity | None = Field(None, description="The whole cost, if it was not paid in TON as amount_from")
    counterparty: Short | None = None
    platform: Short | None = None


class Update(Result):
    id: int = Field(ge=1, lt=2**63)
    delete: bool = False


class Query(Params):
    type: Kind | None = None
    asset: Short | None = None
    outcome: Outcome | None = None
    days: int = Field(36_500, ge=1, le=36_500)
    limit: int = Field(20, ge=1, le=50)


@write
async def journal_log(chain: Chain, given: Log) -> Entry:
    """Record a trade or a deal in the trading journal, with the reason for it."""
    entry, actor = _settled({}, given.model_dump(exclude_none=True)), chain.context.actor
    with transaction(chain.home, "journal", SCHEMA) as db:
        if db.execute("SELECT count(*) FROM entries WHERE actor = ?", (actor,)).fetchone()[0] >= MOST_ENTRIES:
            raise RefusedError(f"The journal is full at {MOST_ENTRIES} entries. journal_update can delete old ones.")
        row = db.execute("INSERT INTO entries VALUES (NULL, ?, ?, ?)", (actor, int(time.time()), json.dumps(entry)))
    return {"id": row.lastrowid} | entry


@write
async def journal_update(chain: Chain, given: Update) -> Entry:
    """Close a trading journal entry with its profit or loss, add its transaction, or delete it."""
    with transaction(chain.home, "journal", SCHEMA) as db:
        mine = (given.id, chain.context.actor)
        if not (row := db.execute("SELECT entry FROM entries WHERE id = ? AND actor = ?", mine).fetchone()):
            raise RefusedError(f"Your journal has no entry {given.id}. journal_query lists them.")
        if given.delete:
            db.execute("DELETE FROM entries WHERE id = ?", (given.id,))
            return {"deleted": given.id}
        entry = _settled(json.loads(row["entry"]), given.model_dump(exclude_none=True, exclude={"id", "delete"}))
        db.execute("UPDATE entries SET entry = ? WHERE id = ?", (json.dumps(entry), given.id))
    return {"id": given.id} | entry


@read
async def journal_query(chain: Chain, given: Query) -> Entry:
    """List trading journal entries, newest first, with the total profit and loss (P&L) of all that match."""
    with transaction(chain.home, "journal", SCHEMA) as db:
        recent = (chain.context.actor, time.time() - given.days * 86_400)
        rows = db.execute("SELECT id, at, entry FROM entries WHERE actor = ? AND at >= ? ORDER BY id DESC", recent)
        entries = [
            {"id": number, "at": datetime.fromtimestamp(at, UTC).isoformat()} | json.loads(entry)
            for number, at, entry in rows
        ]
    found = [
        each
        for each in entries
        if given.type in (None, each["type"])
        and given.outcome in (None, each["outcome"])
        and (not given.asset or given.asset.upper() in (each.get(f"asset_{end}", "").upper() for end in ("from", "to")))
    ]
    outcomes = Counter(each["outcome"] for each in found)
    total = sum((Decimal(each.get("pnl_ton", 0)) for each in found if each["outcome"] != "cancelled"), Decimal(0))
    decided = outcomes["profit"] + outcomes["loss"]
    wins = f"{Decimal(100 * outcomes['profit']) / decided:.1f}" if decided else None
    return {"pnl_ton": f"{total:f}", "outcomes": outcomes, "win_percent": wins, "entries": found[: given.limit]}


def _settled(before: Entry, change: Entry) -> Entry:
    entry = {"outcome": "pending"} | before | change
    cost = entry.get("price_ton") or (
        entry.get("amount_from") if entry.get("asset_from", "").upper() == "TON" else None
    )
    if "proceeds_ton" in change:
        if not cost or "pnl_ton" in change:
            raise RefusedError("Give either pnl_ton, or proceeds_ton for an entry that has a cost in TON.")
        entry["pnl_ton"] = f"{Decimal(change['proceeds_ton']) - Decimal(cost):f}"
    elif "pnl_ton" in change:
        entry.pop("proceeds_ton", None)
    if "pnl_ton" in entry:
        profit = Decimal(entry["pnl_ton"])
        if change.get("outcome") != "cancelled" and change.keys() & {"outcome", "pnl_ton", "proceeds_ton"}:
            entry["outcome"] = "profit" if profit > 0 else "loss" if profit < 0 else "neutral"
        if cost and Decimal(cost):
            entry["pnl_percent"] = f"{profit * 100 / Decimal(cost):.2f}"
    return entry
