"""What the agent can do in the Telegram chat that it is working in, besides answering."""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import Annotated, Any, Literal

from pydantic import Field

from relay.identity import Turn
from relay.inbox.parsing import CHOICE
from relay.outbox.outbox import Outbox
from relay.policy.decide import Effect
from sidecar.errors import RefusedError
from sidecar.tiers import Tier

from .table import Action, Given, Outcome, Parameters

MessageId = Annotated[
    int, Field(0, ge=0, description="The # of a message. By default the one replied to, or the last.")
]
Label = Annotated[str, Field(min_length=1, max_length=60)]
Call = tuple[str, dict[str, Any]]


class OnMessage(Parameters):
    message: MessageId


class React(Parameters):
    emoji: str
    message: MessageId


class Poll(Parameters):
    question: str = Field(max_length=300)
    options: list[Label] = Field(min_length=2, max_length=12)


class Choices(Parameters):
    question: str = Field(min_length=1, max_length=4000)
    options: list[Label] = Field(min_length=1, max_length=12)


class Dice(Parameters):
    emoji: Literal["🎲", "🎯", "🏀", "⚽", "🎳", "🎰"] = "🎲"


class Sticker(Parameters):
    file_id: str = Field(description="Of a sticker that was sent here.")


class Post(Parameters):
    name: Label = Field(description="Your own name for it. Using it again edits that message.")
    text: str = Field(min_length=1, max_length=4000)


class Forward(Parameters):
    to_chat: int
    message: MessageId


class Member(Parameters):
    user: int


class Mute(Member):
    minutes: int = Field(60, ge=1, le=500_000)


def actions(outbox: Outbox) -> list[Action[Any]]:
    def call(
        name: str, about: str, parameters: type[Given], effect: Effect, make: Callable[[Turn, Given], Call]
    ) -> Action[Given]:
        async def run(turn: Turn, given: Given) -> Outcome:
            method, arguments = make(turn, given)
            result = await outbox.perform(turn.chat, method, **{"chat_id": turn.chat.id} | arguments)
            return Outcome(
                f"It shows {result['dice']['value']}." if isinstance(result, dict) and "dice" in result else "Done."
            )

        changes_others = effect != Effect.INSIDE
        tier = Tier.WRITE_LOCAL if changes_others else Tier.READ_ONLY
        return Action(name, about, parameters, effect, tier, run, marks=False, theirs=not changes_others, precheck=here)

    async def here(turn: Turn, given: Parameters) -> None:
        """A card must name the very message, so the default is settled before it."""
        if turn.chat.is_guest or (isinstance(given, Member) and not turn.chat.is_group):
            raise RefusedError("That cannot be done in this kind of chat.")
        if isinstance(given, OnMessage | React | Forward):
            given.message = given.message or turn.replies_to or turn.number

    async def offer(turn: Turn, given: Choices) -> Outcome:
        labels = [await outbox.censor.text(option) for option in given.options]
        outbox.send(turn.chat, given.question, buttons=[[(label, f"{CHOICE}{n}")] for n, label in enumerate(labels)])
        return Outcome("Shown. The choice will come as the user's next message.")

    async def post(turn: Turn, given: Post) -> Outcome:
        outbox.send(turn.chat, given.text, f"post:{turn.conversation}:{given.name}")  # never a card's tag
        return Outcome("Done.")

    inside, act, anyone = Effect.INSIDE, Effect.ACT, Tier.READ_ONLY
    declared: list[Action[Any]] = [
        Action("offer_choices", "Ask a question with choice buttons.", Choices, inside, anyone, offer, precheck=here),
        Action(
            "post_message",
            "Send a message that you can edit later, or edit it.",
            Post,
            inside,
            anyone,
            post,
            precheck=here,
        ),
        call("react", "React to a message with an emoji.", React, inside, _react),
        call("send_poll", "Start a poll.", Poll, inside, _poll),
        call("roll_dice", "Roll a dice.", Dice, inside, lambda t, g: ("SendDice", _in_topic(t, emoji=g.emoji))),
        call("send_sticker", "Send a sticker.", Sticker, inside, _sticker),
        call(
            "pin_message", "Pin a message.", OnMessage, act, lambda _, g: ("PinChatMessage", {"message_id": g.message})
        ),
        call(
            "delete_message",
            "Delete a message.",
            OnMessage,
            act,
            lambda _, g: ("DeleteMessage", {"message_id": g.message}),
        ),
        call("forward_message", "Forward a message to another chat.", Forward, act, _forward),
        call("mute_member", "Mute a member of this group.", Mute, act, _mute),
        call(
            "ban_member",
            "Ban a member from this group.",
            Member,
            Effect.GRAVE,
            lambda _, g: ("BanChatMember", {"user_id": g.user}),
        ),
    ]
    return [replace(each, offered=lambda turn: not turn.chat.is_account) for each in declared]  # they need the bot


def _in_topic(turn: Turn, **arguments: Any) -> dict[str, Any]:
    return arguments | {"message_thread_id": turn.chat.topic or None}


def _react(_: Turn, given: React) -> Call:
    return "SetMessageReaction", {"message_id": given.message, "reaction": [{"type": "emoji", "emoji": given.emoji}]}


def _poll(turn: Turn, given: Poll) -> Call:
    return "SendPoll", _in_topic(turn, question=given.question, options=[{"text": each} for each in given.options])


def _sticker(turn: Turn, given: Sticker) -> Call:
    if not given.file_id.replace("-", "_").isidentifier():  # Telegram would fetch a URL here, and so carry data out
        raise RefusedError("That is not a sticker's file id.")
    return "SendSticker", _in_topic(turn, sticker=given.file_id)


def _forward(turn: Turn, given: Forward) -> Call:
    return "ForwardMessage", {"chat_id": given.to_chat, "from_chat_id": turn.chat.id, "message_id": given.message}


def _mute(_: Turn, given: Mute) -> Call:
    until = int(time.time()) + 60 * given.minutes
    return "RestrictChatMember", {
        "user_id": given.user,
        "permissions": {"can_send_messages": False},
        "until_date": until,
    }
