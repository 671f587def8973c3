"""Embeddings from an OpenAI-compatible service, through the vault, which adds the key."""

import contextlib
import json
import math
from typing import TYPE_CHECKING

import aiohttp
from yarl import URL

from relay.identity import Chat, Person, Turn
from relay.speech.service import Service
from relay.state.audit import HOST
from sidecar.tiers import Tier

if TYPE_CHECKING:
    from relay.gate.way_out import WayOut


def service(way_out: "WayOut", url: str) -> Service:
    return Service(way_out, "embedding", URL(f"{url.rstrip('/').removesuffix('/embeddings')}/embeddings"))


async def embed(service: Service, model: str, texts: list[str]) -> list[list[float]]:
    nobody = Turn(0, Chat(0), Person(HOST, Tier.READ_ONLY), 0)  # a batch holds the entries of many people
    answer = await service.post(nobody, aiohttp.JsonPayload({"model": model, "input": texts}))
    with contextlib.suppress(ValueError, LookupError, TypeError, AttributeError, OverflowError):
        listed = sorted(json.loads(answer)["data"], key=lambda each: each.get("index", 0))
        made = [list(each["embedding"]) for each in listed]
        sound = all(each and len(each) == len(made[0]) and math.isfinite(sum(each)) for each in made)
        if sound and len(made) == len(texts):
            return made
    raise service.gave_no("embeddings")
