"""What the agent can do with skills: read an approved one, and hand in a draft. It cannot promote."""

import re
from dataclasses import dataclass
from typing import Any

from pydantic import Base64Bytes, Field, TypeAdapter, ValidationError

from agent_runner.environment import SHELF
from agent_runner.packing import LARGEST, MAIN
from relay.actions.table import Action, Outcome, Parameters
from relay.core import Core
from relay.identity import Turn
from relay.policy.decide import Effect
from relay.sandbox.shelves import Shelves
from sidecar.errors import RefusedError
from sidecar.tiers import Tier

from .bundle import Bundle
from .library import Library, Skill
from .showing import show
from .store import DRAFT, Kept

MOST_FOUND = 10
DRAFTING = (
    "Create, change, import or install a skill: hand in a workspace folder, zip or SKILL.md for the user to approve. "
    "SKILL.md opens with `name:` and `description:` (what it does, and when to use it) between two --- lines; "
    "instructions follow. Scripts go beside it. To change a skill, start from a copy of /skills/NAME."
)


class ReadSkill(Parameters):
    name: str = Field(max_length=200)


class DraftSkill(Parameters):
    path: str


@dataclass
class SkillActions:
    core: Core
    library: Library
    shelves: Shelves

    def actions(self) -> list[Action[Any]]:
        # A draft reaches no prompt, so keeping one needs no card: the question comes with its review.
        terms: dict[str, Any] = {"effect": Effect.INSIDE, "tier": Tier.READ_ONLY, "repeatable": True}
        return [
            Action("read_skill", "Read a skill's instructions.", ReadSkill, handler=self._read, **terms),
            Action("draft_skill", DRAFTING, DraftSkill, handler=self._draft, **terms),
        ]

    async def _read(self, turn: Turn, given: ReadSkill) -> Outcome:
        offered = self.library.offered(turn)
        if not (skill := offered.get(given.name.lower())):
            raise RefusedError(f"No skill of that name is in use here; see /skills. {_closest(offered, given.name)}")
        bundle, room = self.library.open(skill), self.core.settings.command_output_bytes
        if isinstance(skill, Kept):
            self.library.store.touch(skill)
        self.shelves.look_again()
        folder, body = f"{SHELF}/{skill.name}", self.core.redactor.redact(bundle.head.body)
        rest = f"\n[more follows in {folder}/{MAIN}]" * (len(body) > room)
        where = f"[Its files are in {folder}, read-only. Its relative paths start there.]\n\n" * (len(bundle.files) > 1)
        return Outcome(where + body[:room] + rest or skill.description, facts={"digest": bundle.digest})

    async def _draft(self, turn: Turn, given: DraftSkill) -> Outcome:
        if turn.chat.is_guest or not turn.person.listed:
            raise RefusedError("Only a member can add a skill, and not in a guest chat. The admin can use /invite.")
        result = await self.core.sandboxes.call(turn, "pack", {"path": given.path}, output=LARGEST * 3 // 2)
        if result.code != 0:
            raise RefusedError(result.text[:1000] or "Reading it took too long.")
        try:
            files = TypeAdapter(dict[str, tuple[Base64Bytes, bool]]).validate_json(result.text.partition("\n")[0])
        except ValidationError as error:
            raise RefusedError("The sandbox did not hand the files over whole. Check their names.") from error
        skill = self.library.draft(turn.person.workspace, bundle := Bundle.of(files), turn.person.id)
        if skill.state != DRAFT:
            return Outcome(f"Nothing has changed: {skill.name} is {skill.state} with these very files.")
        await show(self.core.outbox, turn.chat, turn.person, skill, bundle)
        return Outcome(f"The user has been shown the draft of {skill.name}. It is not in use until they tap Promote.")


def _closest(skills: dict[str, Skill], query: str) -> str:
    words = set(re.findall(r"\w+", query.lower()))
    scores = {
        name: sum(word in f"{name} {each.description.lower()}" for word in words) for name, each in skills.items()
    }
    best = sorted(filter(scores.get, scores), key=lambda name: -scores[name])[:MOST_FOUND]
    return "".join(f"\n- {name}: {skills[name].description}" for name in best)
