"""The social tools. Only the persona can reply, and nobody's model can post."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import Field, StringConstraints

from relay.actions.table import Action, Outcome, Parameters
from relay.core import Core
from relay.identity import PERSONA, Turn
from relay.memory.memory import Memory
from relay.policy.decide import Effect
from sidecar.errors import RefusedError
from sidecar.tiers import Tier

from .ideas import Ideas
from .networks import Networks
from .seen import Seen, as_line
from .writes import Writes

READ = "Read the persona's notifications or timeline on a social network, or the thread of a post that you were shown."
QUEUE = "Queue an idea or draft for a public social media post (tweet). Give its exact text. The owner decides on it."
Words = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=3000)]


class Read(Parameters):
    service: str
    feed: Literal["notifications", "timeline", "thread"]
    id: str = Field("", description="For a thread.")


class Reply(Parameters):
    id: str
    service: str
    text: Words


class Queue(Parameters):
    text: Words


@dataclass
class SocialActions:
    core: Core
    memory: Memory
    networks: Networks
    seen: Seen
    writes: Writes
    ideas: Ideas

    def shared(self) -> list[Action[Any]]:
        """The admin's agent only queues, so that no stranger's post comes where the credentials are."""

        def reads(turn: Turn) -> bool:
            return turn.person == PERSONA or (turn.person.tier == Tier.SOCIAL and not turn.person.room)

        def queues(turn: Turn) -> bool:
            return reads(turn) or (turn.person.admin and not turn.person.room)

        return [
            Action("social_read", READ, Read, Effect.READ, Tier.SOCIAL, self._read, offered=reads),
            Action("social_queue", QUEUE, Queue, Effect.INSIDE, Tier.SOCIAL, self._queue, offered=queues),
        ]

    def own(self) -> list[Action[Any]]:
        """A reply needs no card: `Writes.obstacle` stands in its place."""
        about = "Reply in public to a post that you were shown. Each post gets one reply at most."
        return [*self.shared(), Action("social_reply", about, Reply, Effect.INSIDE, Tier.SOCIAL, self._reply)]

    async def _read(self, turn: Turn, given: Read) -> Outcome:
        # An id that the model made up could carry words to a server of someone's choosing.
        params = {"id": self.seen.take(given.service, given.id).id} if given.feed == "thread" else {}
        self.seen.note(given.service, found := await self.networks.posts(given.service, given.feed, **params))
        return Outcome(self.core.redactor.redact("\n".join(as_line(given.service, each) for each in found)) or "Empty.")

    async def _reply(self, turn: Turn, given: Reply) -> Outcome:
        post = self.seen.take(given.service, given.id)
        if turn.job and not post.offers:
            raise RefusedError("In a heartbeat, you may answer only the posts that a heartbeat has brought you.")
        link = await self.writes.reply(post, given.text)
        self.memory.said(turn, f"On {post.service}, {post.author} wrote: {post.text}\nI replied: {given.text}")
        return Outcome(f"Sent. {link}")

    async def _queue(self, turn: Turn, given: Queue) -> Outcome:
        number = await self.ideas.add(turn.person, given.text)
        if turn.person.admin:
            buttons = [[("Review", f"/social promote {number}"), ("Drop", f"/social drop {number}")]]
            self.core.outbox.tell(turn.chat, f"Idea {number} is queued for the persona's networks.", buttons)
        return Outcome(f"Queued as idea {number}. It is not public until the owner promotes it, in `/social queue`.")
