"""Looking at the policy's state, and taking back what was given."""

from collections.abc import Callable
from dataclasses import dataclass

from relay.commands import Command, Request
from relay.outbox.quoting import inline
from relay.state.audit import Audit
from sidecar.errors import RefusedError

from .grants import Grant, Grants
from .marks import Marks
from .reasons import Reasons

MOST_SOURCES = 10


@dataclass
class PolicyCommands:
    grants: Grants
    marks: Marks
    reasons: Reasons
    audit: Audit
    stop_if_idle: Callable[[str], bool]

    def commands(self) -> list[Command]:
        return [
            Command(
                "/why",
                "Explain the last refusal or question.",
                lambda r: self.reasons.last(r.person),
                "security",
                in_groups=True,
            ),
            Command("/grants [revoke NUMBER|all]", "List or revoke lasting approvals.", self._grants, "security"),
            Command("/trust", "Clear your workspace's mark.", self._trust, "security"),
        ]

    def _grants(self, request: Request) -> str:
        person = request.person
        held = self.grants.of(None if person.admin else person.id)
        match [word.lower() for word in request.words]:
            case []:
                lines = [_describe(grant, person.id) for grant in held]
                return "\n".join([*lines, "\n`/grants revoke NUMBER` takes one back."]) if held else "There are none."
            case ["revoke", *chosen] if ended := [each for each in held if {str(each.id), "all"} & set(chosen)]:
                for grant in ended:
                    self.grants.revoke(grant)
                    self.audit.record("grant revoked", person.id, action=grant.action, place=grant.place + grant.path)
                return f"Revoked {len(ended)}."
        raise RefusedError("Write it as `/grants revoke NUMBER`, with a number from /grants, or `/grants revoke all`.")

    def _trust(self, request: Request) -> str:
        workspace = request.person.workspace
        if not (sources := self.marks.sources(workspace)):
            return "Your workspace is not marked."
        if not self.stop_if_idle(workspace):
            raise RefusedError("Work is running in your workspace. Wait for it, or /stop it first.")
        self.marks.clear(workspace)
        self.audit.record("mark cleared", request.person.id, workspace=workspace)
        named = ", ".join(sources[:MOST_SOURCES]) + ", and more" * (len(sources) > MOST_SOURCES)
        return f"Your workspace is trusted, with what came from {named}. Send /new, or this chat may mark it again."


def _describe(grant: Grant, reader: int) -> str:
    notes = (
        f", in {grant.room}" * bool(grant.room)
        + ", for one conversation" * bool(grant.conversation)
        + f", for {grant.person}" * (grant.person != reader)
    )
    return f"{grant.id}: {grant.action} {inline(grant.place + grant.path)}{notes}"
