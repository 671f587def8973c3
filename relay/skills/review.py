"""What a person reads before they promote a skill."""

from relay.outbox.quoting import inline, visible

from .bundle import HASH_DIGITS, LONGEST_DESCRIPTION, Bundle
from .scan import Finding, is_text

NO_BOUNDARY = "A scan knows only common tricks, so read the skill: the agent will follow it as it follows you."


def report(bundle: Bundle, findings: list[Finding], most_findings: int | None = None) -> str:
    """As Markdown."""
    count = len(bundle.files)
    size = sum(len(content) for content, _ in bundle.files.values())
    lines = [
        f"`{bundle.head.name}`: {inline(bundle.head.description, LONGEST_DESCRIPTION)}",
        f"{count} file{'s' * (count > 1)}, {size:,} bytes, SHA-256 `{bundle.digest[:HASH_DIGITS]}`",
        "",
        f"❗ Findings: {len(findings)}" if findings else "The scan found nothing.",
    ]
    for path, line, what, excerpt in findings[:most_findings]:
        lines.append(f"- {inline(f'{path}:{line}')} {what}" + f": {inline(excerpt)}" * bool(excerpt))
    if len(findings) > len(findings[:most_findings]):
        lines.append("- The rest are in the file above.")
    return "\n".join([*lines, "", NO_BOUNDARY])


def contents(bundle: Bundle) -> str:
    """Every file, SKILL.md first. Each line has a margin, so that no file can pose as the start of another."""
    parts = []
    for path, (content, runs) in sorted(bundle.files.items(), key=lambda each: each[0] != "SKILL.md"):
        parts.append(f"{path}{' (executable)' * runs}")
        if is_text(content):
            text = visible(content.decode("utf-8-sig").replace("\r\n", "\n"))
            parts += [f"{number:>3}| {line}" for number, line in enumerate(text.splitlines(), 1)]
        else:
            parts.append(f"   | {len(content):,} bytes that are not text")
        parts.append("")
    return "\n".join(parts).strip()
