"""Shows one skill in a chat: all of its text, the findings, and buttons that name its hash."""

import asyncio

from relay.identity import Chat, Person
from relay.outbox.markdown import render
from relay.outbox.outbox import Outbox
from relay.outbox.quoting import block

from .bundle import Bundle
from .library import Skill, may_change
from .review import contents, report
from .scan import scan
from .store import ACTIVE, DISABLED, DRAFT, EVERYONE, Kept

LONGEST_INLINE, MOST_FINDINGS = 2500, 8
NEXT_STEP = {DRAFT: "Promote", ACTIVE: "Disable", DISABLED: "Enable"}


async def show(outbox: Outbox, chat: Chat, person: Person, skill: Skill, bundle: Bundle) -> None:
    text, findings = await asyncio.to_thread(lambda: (contents(bundle), scan(bundle)))
    summary = report(bundle, findings, MOST_FINDINGS)
    if len(text) > LONGEST_INLINE or len(findings) > MOST_FINDINGS:
        whole = await asyncio.to_thread(lambda: f"{render(report(bundle, findings)).text}\n\n{text}\n")
        await outbox.send_file(chat, f"{skill.name}.txt", whole.encode())
        shown = "Its whole text is in the file above."
    else:
        shown = block(text)
    title = f"**{skill.state.title()} skill**" if isinstance(skill, Kept) else "**The owner's skill**"
    outbox.send(chat, f"{title} {summary}\n\n{shown}", buttons=_buttons(person, skill))


def _buttons(person: Person, skill: Skill) -> list[list[tuple[str, str]]]:
    """In a group they are there for the admin, whoever asked."""
    if not isinstance(skill, Kept) or not (skill.scope == person.workspace or may_change(person, skill.scope)):
        return []
    rows = [[(label, f"/skills {label.lower()} {skill.hash}") for label in (NEXT_STEP[skill.state], "Remove")]]
    if skill.scope != EVERYONE and may_change(person, EVERYONE):
        rows.append([("Give to everyone", f"/skills share {skill.hash}")])
    return rows
