"""All that the prompt holds of skills: names and descriptions, within a fixed room."""

from collections.abc import Mapping

from .library import Skill

ROOM, LEAST_DESCRIPTION = 8000, 40
OPENING = (
    "Skills are instructions for certain tasks. When one fits, read it before you start: "
    'use_tool {"name": "read_skill", "arguments": {"name": NAME}}.'
)


def listing(skills: Mapping[str, Skill]) -> str:
    """The longest descriptions are cut first, and then the last skills are left out."""
    if not skills:
        return ""
    longest = max(len(each.description) for each in skills.values())
    while longest > LEAST_DESCRIPTION and _size(skills, longest) > ROOM:
        longest = longest * 4 // 5
    lines, room = [OPENING], ROOM
    for shown, (name, each) in enumerate(skills.items()):
        line = f"- {name}: {each.description[:longest]}" + "…" * (len(each.description) > longest)
        if (room := room - len(line)) < 0:
            lines.append(f"There are {len(skills) - shown} more. To find one, give read_skill some words as the name.")
            break
        lines.append(line)
    return "\n".join(lines)


def _size(skills: Mapping[str, Skill], longest: int) -> int:
    return sum(len(f"- {name}: …") + min(longest, len(each.description)) for name, each in skills.items())
