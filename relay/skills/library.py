"""Which skills a person may use, see and change."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

from agent_runner.packing import Files
from relay.identity import PERSONA, Person, Turn
from relay.sandbox.shelves import Parcel
from sidecar.errors import RefusedError

from .bundle import Bundle
from .folder import Owned, owned
from .store import ACTIVE, EVERYONE, Kept, Store

Skill = Kept | Owned
COVERED = "The one in agent/skills is used instead. Remove or rename one of them."


@dataclass
class Library:
    store: Store
    folder: Path

    def usable(self, workspace: str) -> dict[str, Skill]:
        """Under one name, the owner's folder wins, then the workspace's own, then everyone's."""
        stored, folder = self.store.in_view(workspace), self._folder_for(workspace)
        if workspace == PERSONA.workspace:  # it talks to strangers, and a skill for everyone may hold what is private
            stored = [each for each in stored if each.scope == workspace]
        found: dict[str, Skill] = {each.name: each for each in reversed(stored) if each.state == ACTIVE}
        return dict(sorted((found | {each.name: each for each in owned(folder) if not each.fault}).items()))

    def offered(self, turn: Turn) -> dict[str, Skill]:
        chosen = turn.profile.skills
        return {
            name: each for name, each in self.usable(turn.person.workspace).items() if chosen is None or name in chosen
        }

    def visible(self, person: Person) -> list[Kept]:
        return [
            each
            for each in self.store.in_view(person.workspace)
            if each.state == ACTIVE or each.scope != EVERYONE or may_change(person, EVERYONE)
        ]

    def open(self, skill: Skill) -> Bundle:
        return skill.open() if isinstance(skill, Owned) else self.store.open(skill)

    def draft(self, scope: str, bundle: Bundle, by: int) -> Kept:
        if (name := bundle.head.name) in [each.name for each in owned(self._folder_for(scope))]:
            raise RefusedError(f"The owner's folder has a skill called {name}. Give this one another `name:`.")
        return self.store.draft(scope, bundle, by)

    def parcels(self, person: Person) -> dict[str, Parcel]:
        return {
            name: Parcel(each.stamp() if isinstance(each, Owned) else each.digest, partial(self._files, each))
            for name, each in self.usable(person.workspace).items()
        }

    def describe(self, stored: list[Kept]) -> list[tuple[Skill, str, str]]:
        """The owner's skills and these, each with how it stands and what is wrong with it."""
        theirs = owned(self.folder)
        covered = {each.name for each in theirs if not each.fault}
        return [
            *((each, "in agent/skills", _fault(each)) for each in theirs),
            *((each, f"{each.state}, for {each.scope}", COVERED * (each.name in covered)) for each in stored),
        ]

    def _folder_for(self, workspace: str) -> Path:
        return self.folder.parent / "social/skills" if workspace == PERSONA.workspace else self.folder

    def _files(self, skill: Skill) -> Files:
        return self.open(skill).files


def may_change(person: Person, scope: str) -> bool:
    """A group's skills steer every member's turns, so they are the admin's to approve."""
    if scope == EVERYONE:
        return person.admin and not person.room
    return scope == person.workspace and (person.admin or not person.room)


def _fault(skill: Owned) -> str:
    try:
        skill.open()
    except RefusedError as error:
        return str(error)
    return ""
