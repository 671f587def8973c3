"""One call as the relay means it, and the model that it goes to. Each format words it in its own way."""

from dataclasses import dataclass, field, replace
from typing import Self

from relay.settings.models import Instance, ModelSettings, split
from sidecar import providers
from sidecar.providers import Format

from . import catalogue
from .catalogue import Listing
from .reply import OPAQUE, Block, Json

UNSEEN = {"type": "text", "text": "[A picture, which this model cannot see.]"}
PICTURE_TOKENS, CHARACTERS_A_TOKEN = 1500, 4


@dataclass(frozen=True)
class Target:
    name: str  # as the owner wrote it
    provider: str
    model: str
    format: Format
    vision: bool
    max_tokens: int
    listing: Listing
    instance: Instance

    @classmethod
    def named(cls, name: str, settings: ModelSettings) -> Self:
        instance = settings.instance(name)
        provider, model = split(instance.model)
        usual, listing = providers.find(provider), catalogue.look_up(provider, model)
        listing = replace(listing, context_tokens=instance.context_tokens or listing.context_tokens)
        listing = listing.at(*instance.price) if instance.price else listing
        vision = usual.vision if instance.vision is None else instance.vision
        # Servers refuse a limit that does not fit beside the prompt.
        limit = instance.max_reply_tokens or min(settings.max_reply_tokens, listing.context_tokens // 4 or 1)
        return cls(name, provider, model, instance.format or usual.format, vision, limit, listing, instance)

    @property
    def maker(self) -> str:
        """What its opaque blocks are stamped with."""
        return f"{self.format}:{self.provider}/{self.model}"


@dataclass(frozen=True)
class Call:
    system: str
    messages: list[Json]
    tools: list[Json] = field(default_factory=list)
    max_tokens: int = 0  # the model's own limit, if none
    schema: Json | None = None
    conversation: int | None = None  # set where the next call will repeat this one's start

    def fitted(self, target: Target) -> Self:
        """Without what this model cannot take. A message always comes out the same, which a cache needs."""
        unfit, messages = {*OPAQUE, *["image"] * (not target.vision)}, []
        for message in self.messages:
            if any(block["type"] in unfit for block in message["content"]):
                message = message | {"content": _fit(message["content"], target)}
            if message["content"]:
                messages.append(message)
        return replace(self, messages=messages, max_tokens=min(self.max_tokens or target.max_tokens, target.max_tokens))

    def estimate(self) -> int:
        """Input tokens, for a call that ended before its provider counted them."""
        blocks = [block for message in self.messages for block in message["content"]]
        words = [block for block in blocks if block["type"] != "image"]
        size = len(str([self.system, self.tools, words])) // CHARACTERS_A_TOKEN
        return size + PICTURE_TOKENS * (len(blocks) - len(words))


def _fit(blocks: list[Block], target: Target) -> list[Block]:
    kept = [
        UNSEEN if block["type"] == "image" and not target.vision else block
        for block in blocks
        if block["type"] not in OPAQUE or block.get("made_by") == target.maker
    ]
    while kept and kept[-1]["type"] in OPAQUE:  # what it led to was cut off, and no API takes it alone
        kept.pop()
    return kept


def data_url(image: Block) -> str:
    return f"data:{image['source']['media_type']};base64,{image['source']['data']}"


def function_of(tool: Json) -> Json:
    return {"name": tool["name"], "description": tool.get("description", ""), "parameters": tool["input_schema"]}


def output_of(result: Block) -> str:
    """OpenAI's formats have no flag for a call that failed."""
    return f"{'Error: ' * bool(result.get('is_error'))}{result['content']}"
