"""Who someone is in this chat. A group or a guest chat gets none of what is theirs in private."""

from dataclasses import replace

from relay.identity import PERSONA, Chat, Person, Turn
from relay.state.switches import Switches
from sidecar.tiers import Tier

from .roster import Roster

POLICIES = ("open", "allowlist", "admin-only", "disabled")


class Access:
    def __init__(self, roster: Roster, switches: Switches) -> None:
        self.roster, self.switches = roster, switches

    def person(self, sender: int, chat: Chat, commanding: bool = False) -> Person | None:
        """No policy shuts out the admin's commands, or it could not be changed back."""
        rules, person = self.switches.of(chat.id), self.roster.find(sender)
        policy = rules["groups" if chat.is_group else "dm"]
        if not person and policy == "open" and not self.roster.is_banned(sender):
            person = Person(sender, Tier.READ_ONLY, listed=False)
        if not person or (policy == "admin-only" and not person.admin):
            return None
        if policy == "disabled" and not (person.admin and commanding):
            return None
        if chat.is_guest:
            guest = replace(person, tier=Tier.READ_ONLY, room=f"guest-{person.id}")
            return guest if rules["guest"] == "on" and person.listed else None
        if chat.is_group:
            tier = Tier.WRITE_LOCAL if person.tier == Tier.FULL_ACCESS else person.tier
            return replace(person, tier=tier, room=self.switches.workspace(chat.id))
        return person

    def still_holds(self, turn: Turn) -> bool:
        turn = turn.origin or turn
        if turn.person == PERSONA:
            return turn.sender == self.roster.admin()
        return self.person(turn.sender, turn.chat, commanding=not turn.id) == turn.person
