"""`--help`, `schema` and `capabilities`."""

import textwrap
from collections.abc import Callable

from .commands import GLOBAL, Command, Json, Words
from .flags import dashed, described, flags_of, forms, wrong
from .output import EMPTY, EXITS

MANAGEMENT = {
    "key": "The keys of REST and MCP.",
    "mcp": "The MCP server, on standard input and output.",
    "skill": "The skill file for other agents.",
    "webhook": "Signed webhooks for events.",
    "rule": "Auto-replies and forwards.",
    "events": "The events that an account reports.",
    "user-mode": "Let the agent converse as the account.",
}
EFFECTS = {"read": "It only reads.", "action": "It writes.", "grave": "It is grave: it asks first, or needs --yes."}
LIMITS = {
    "unsupported": {
        "calls and secret chats": "They need encryption and media streams that this build lacks.",
        "sign-up and bot logins": "Only an existing user account can log in.",
    },
    "account_dependent": {
        "Premium and admin rights": "Telegram decides, and its refusal is exit 6.",
    },
    "refused": {
        "this bot's chats and BotFather's": "Else the agent could approve its own cards.",
        "login codes": "Whoever reads one can take the account.",
        "bursts of writes": "They are paced, since Telegram bans for them.",
    },
}


def help_for(command: Command) -> str:
    rows = {}
    for name, schema in flags_of(command).items():
        default, required = schema.get("default"), name in command.schema.get("required", ())
        switch = [each.get("type") for each in forms(schema, command.schema)] == ["boolean"]
        flag = dashed(f"no_{name}" if default is True else name)
        flag += "" if switch else f" {described(schema, command.schema)}"
        note = "(required)" if required else f"(default: {default})" if default and not switch else ""
        note = f"(also --no-{flag[2:]})" if switch and "anyOf" in schema else note
        rows[f"{name.upper()}, " * (name in command.positions) + flag] = f"{schema.get('description', '')} {note}"
    parts = [f"Usage: relayctl account {command.usage} [OPTIONS]"]
    parts += [textwrap.fill(f"{command.about} {EFFECTS[command.effect]}", 100), _section("Parameters", rows)]
    if any(" TIME" in each for each in rows):
        parts.append("A TIME is 2030-01-31T09:00 (local, or with an offset), Unix seconds, or from now: 30m, 2h, -1d.")
    return "\n\n".join(filter(None, [*parts, _options()]))


def help_of_group(path: Words, commands: dict[Words, Command]) -> str:
    rows: dict[str, str] = {} if path else dict(MANAGEMENT)
    for words, command in sorted(commands.items()):
        if words[: len(path)] == path and (path or len(words) == 1):
            rows[command.usage.removeprefix(" ".join(path)).strip()] = command.about.partition(". ")[0]
        elif not path and words[1] not in (known := rows.get(words[0], "")).split(", "):
            rows[words[0]] = f"{known}, {words[1]}".removeprefix(", ")
    usage = f"Usage: {' '.join(['relayctl account', *path])} COMMAND [OPTIONS]"
    return "\n\n".join([usage, _section("Commands", dict(sorted(rows.items()))), _options()])


def schema(commands: dict[Words, Command], command: list[str]) -> Json:
    path = tuple(" ".join(command).replace(".", " ").split())
    ops = {
        each.op: {"usage": each.usage, "summary": each.about, "action": each.action, "effect": each.effect}
        | {"mutating": each.effect != "read", "destructive": each.effect == "grave", "params": each.schema}
        | {"flags": list(map(dashed, flags_of(each)))}
        for words, each in sorted(commands.items())
        if words[: len(path)] == path
    }
    if not ops:
        raise wrong(f"There is no command {' '.join(path)}.")
    return {"schema_version": 1, "ops": ops, "exit_codes": {"EMPTY": EMPTY, **dict(EXITS.values())}}


def capabilities(commands: dict[Words, Command], enabled: Callable[[str], bool]) -> Json:
    allowed = [each for _, each in sorted(commands.items()) if enabled(each.op)]
    counts = {effect: [each.op for each in allowed if each.effect == effect] for effect in EFFECTS}
    return {"commands": counts, "disabled": len(commands) - len(allowed), **LIMITS}


def _options() -> str:
    return _section("Options, before or after the command", {dashed(k): v["description"] for k, v in GLOBAL.items()})


def _section(title: str, rows: dict[str, str]) -> str:
    width = min(max(map(len, rows), default=0), 36) + 4
    lines = [
        textwrap.fill(text.strip(), 110, initial_indent=f"  {name}  ".ljust(width), subsequent_indent=" " * width)
        or f"  {name}"
        for name, text in rows.items()
    ]
    return "\n".join([f"{title}:", *lines]) if rows else ""
