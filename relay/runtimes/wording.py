"""What an outside runtime is told in a turn. ACP has no system prompt, so the briefing goes before the message."""

from relay.agent.transcript import Transcript
from relay.model.reply import Block, Json

from .sessions import Session

BRIEFING = (
    "<briefing>\n{}\n\nThe tools that are named here, and more by find_tools, are on the MCP server `relay`. "
    "Use its memory, schedule and web tools in place of your own.\n</briefing>"
)
RESUMED = "[A restart cut this turn off. Part of it may be done: check before you repeat anything.]"
LONGEST_PAST = 8000


def prompt(session: Session, briefing: str, transcript: Transcript, resumed: bool) -> list[Json]:
    """What it has missed goes first: an `/undo`, a turn that our own loop took, or all of a conversation."""
    entries = transcript.entries
    asked = entries[max(index for index, entry in enumerate(entries) if entry.role == "user")]
    past = "\n".join(
        f"{entry.role}: {block['text']}"
        for entry in entries
        if session.seen < entry.id < asked.id
        for block in entry.content
        if block["type"] == "text"
    )
    notes = [
        BRIEFING.format(briefing) * (briefing != session.briefing),
        past and f"[Earlier, which you have not seen]\n{past[-LONGEST_PAST:]}",
        RESUMED * resumed,
    ]
    content = [_block(each) for each in asked.content if each["type"] in ("text", "image")]
    return [*({"type": "text", "text": note} for note in notes if note), *content]


def _block(block: Block) -> Json:
    if block["type"] == "text":
        return block
    return {"type": "image", "mimeType": block["source"]["media_type"], "data": block["source"]["data"]}
