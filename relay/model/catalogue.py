"""What models cost and how much they can read. The figures come from genai-prices."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from sidecar import providers
from sidecar.providers import ANTHROPIC

from .reply import Tokens

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo


@dataclass(frozen=True)
class Price:
    """Dollars for a million tokens."""

    input: float
    output: float
    cache_read: float
    cache_write: float
    above: int = 0  # it holds for a call with more input tokens than this


@dataclass(frozen=True)
class Listing:
    prices: tuple[Price, ...]  # by `above`, lowest first
    context_tokens: int
    assumed: bool = False

    @property
    def is_free(self) -> bool:
        return not any(each.input or each.output for each in self.prices)

    def dollars(self, tokens: Tokens) -> float:
        price = [each for each in self.prices if each.above < tokens.input or not each.above][-1]
        cached = tokens.cache_read * price.cache_read + tokens.cache_write * price.cache_write
        return (tokens.fresh * price.input + cached + tokens.output * price.output) / 1e6

    def at(self, price_in: float, price_out: float) -> "Listing":
        return replace(self, prices=(Price(price_in, price_out, price_in, price_in),), assumed=False)

    def __str__(self) -> str:
        first = self.prices[0]
        price = "free" if self.is_free else f"${first.input:g} in, ${first.output:g} out"
        return f"{price}{' (assumed)' * self.assumed}, reads {self.context_tokens // 1000:,}k"


# A model with no known price must still run into the caps, so it counts as a dear one.
UNKNOWN = Listing((Price(5, 25, 0.5, 6.25),), 128_000, assumed=True)
LOCAL = Listing((Price(0, 0, 0, 0),), 32_000)
# The defaults stand here because genai-prices takes 25 MiB. It lacks this Sonnet, which counts as the one before.
BUILT_IN = {
    "claude-sonnet-5-6": Listing((Price(2, 10, 0.1, 2.5),), 1_000_000, assumed=True),
    "claude-haiku-4-5": Listing((Price(1, 5, 0.1, 1.25),), 200_000),
}


def look_up(provider: str, model: str) -> Listing:
    if provider == "local":
        return LOCAL
    if provider == ANTHROPIC and model in BUILT_IN:
        return BUILT_IN[model]
    return next((_listing(each) for each in _models_of(provider) if each.is_match(model)), UNKNOWN)


def listed(provider: str) -> dict[str, Listing]:
    """A provider's current models that read and write text."""
    found = {each.id: _listing(each) for each in _models_of(provider) if not each.deprecated and each.context_window}
    return {name: each for name, each in found.items() if each.prices[0].output and not each.assumed}


def _models_of(provider: str) -> list["ModelInfo"]:
    if not (name := providers.find(provider).priced_as):
        return []
    from genai_prices.data_snapshot import get_snapshot

    return [model for each in get_snapshot().providers if each.id == name for model in each.models]


def _listing(model: "ModelInfo") -> Listing:
    known, context = vars(model.get_prices(datetime.now(UTC))), model.context_window or UNKNOWN.context_tokens
    if (sent := known.get("input_mtok")) is None:
        return replace(UNKNOWN, context_tokens=context)
    rates = [
        sent,
        known.get("output_mtok") or 0,
        *(known.get(f"cache_{way}_mtok") or sent for way in ("read", "write")),
    ]
    starts = sorted({0, *(tier.start for rate in rates for tier in getattr(rate, "tiers", ()))})
    return Listing(tuple(_price(rates, start) for start in starts), context)


def _price(rates: list[Any], start: int) -> Price:
    """Each rate is a number, or a base with tiers."""
    steps = [
        [getattr(rate, "base", rate), *(t.price for t in getattr(rate, "tiers", ()) if t.start <= start)]
        for rate in rates
    ]
    sent, received, read, written = (float(each[-1]) for each in steps)
    return Price(sent, received, read, written, start)
