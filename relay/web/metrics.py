"""Prometheus metrics. They are worked out when they are asked for, so a turn does no counting."""

from prometheus_client import (
    CONTENT_TYPE_PLAIN_0_0_4,
    CollectorRegistry,
    Counter,
    Gauge,
    ProcessCollector,
    disable_created_metrics,
    generate_latest,
)

from relay.manage.operations.health import health
from relay.manage.site import Site
from relay.manage.table import Given
from relay.model import ledger

disable_created_metrics()  # type: ignore[no-untyped-call]
TYPE = CONTENT_TYPE_PLAIN_0_0_4
COUNTS = {
    "turns": "Turns that are running.",
    "jobs": "Jobs that are running or waiting.",
    "messages_waiting": "Messages that wait for a turn, a code or an approval.",
    "replies_waiting": "Replies that Telegram has not yet taken.",
    "cards_waiting": "Cards that wait for the admin.",
}


async def now(site: Site) -> bytes:
    found, registry = await health(site, Given()), CollectorRegistry()
    ProcessCollector(registry=registry)
    Gauge("relayctl_problems", "Problems that /status would name.", registry=registry).set(len(found["problems"]))
    state = Gauge("relayctl_state", "1 for the state that the work is in.", ["state"], registry=registry)
    for each in ("running", "paused", "stopped"):
        state.labels(each).set(found["state"] == each)
    for name, meaning in COUNTS.items():
        Gauge(f"relayctl_{name}", meaning, registry=registry).set(found[name])
    dollars = Counter("relayctl_dollars", "Money spent.", ["model"], registry=registry)
    tokens = Counter("relayctl_tokens", "Tokens. `cached` is part of `input`.", ["model", "kind"], registry=registry)
    for row in ledger.totals(site.database, "what", ""):
        dollars.labels(row.key).inc(row.dollars)
        for kind in ("input", "cached", "output"):
            tokens.labels(row.key, kind).inc(getattr(row, kind))
    return generate_latest(registry)
