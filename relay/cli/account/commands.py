"""The commands: one for each action of the table, and a few of the CLI's own in the same form."""

import contextlib
from dataclasses import dataclass, field
from typing import Any

from sidecar.errors import CodedError

from .sockets import ask

Json = dict[str, Any]
Words = tuple[str, ...]
SECRETS = ("api_hash", "password")


def option(kind: str, description: str, **more: Any) -> Json:
    return {"type": kind, "description": description, **more}


GLOBAL = {
    "json": option("boolean", "Print one JSON envelope, for errors too"),
    "results_only": option("boolean", "JSON without the envelope"),
    "select": option("string", "Only these fields: id,media.name"),
    "account": option("string", "The account's alias (-a). With several, a write needs it"),
    "dry_run": option("boolean", "Show what would be done (-n)"),
    "yes": option("boolean", "Do a grave action without asking (-y)"),
    "no_input": option("boolean", "Never ask anything"),
    "enable_commands": option("string", "Allow only these: message.list,chat. Also RELAYCTL_ENABLE_COMMANDS"),
    "help": option("boolean", "Show the help (-h)"),
}
ALL = {"all": option("boolean", "Follow the cursor to the end")}
SPLIT = {"split": option("boolean", "Send a long text as several messages")}
UPLOAD = {"file_name": option("string", "The file's name in the chat. --file - reads standard input")}
DOWNLOAD = {
    "out": option("string", "Where a download goes: a file, a folder, or - for standard output"),
    "overwrite": option("boolean", "Replace that file"),
}


@dataclass
class Command:
    usage: str  # "message send CHAT TEXT"
    about: str
    effect: str = "read"
    schema: Json = field(default_factory=dict)
    action: str = ""  # none for the CLI's own

    @property
    def words(self) -> Words:
        return tuple(each for each in self.usage.split() if not each.isupper())

    @property
    def op(self) -> str:
        return ".".join(self.words)

    @property
    def positions(self) -> list[str]:
        return [each.lower().strip("[].") for each in self.usage.split() if each.isupper()]

    @property
    def params(self) -> Json:
        return {name: each for name, each in self.schema.get("properties", {}).items() if name != "account"}

    @property
    def extras(self) -> Json:
        """The flags that the CLI adds to the action's own."""
        wanted = [
            (ALL, "cursor" in self.params),
            (SPLIT, "text" in self.params and self.words[-1] in ("send", "reply")),
            (UPLOAD, "file" in self.params),
            (DOWNLOAD, "download" in f"{self.action} {self.usage} {self.about}".lower()),
        ]
        return {name: each for flags, has in wanted if has for name, each in flags.items() if name not in self.params}


def _own(usage: str, about: str, effect: str = "read", required: Words = (), /, **params: Json) -> Command:
    return Command(usage, about, effect, {"properties": params, "required": list(required)})


ALIAS = {"alias": option("string", "The account's name here. By default -a, else main")}
APP = {"api_id": option("integer", "From my.telegram.org; needed once"), "api_hash": option("string", "Its hash")}
PHONE = {"phone": option("string", "With its country code")}
PASSWORD = {"password": option("string", "The two-step password")}
CODE, FORGET = option("string", "What Telegram sent"), option("boolean", "Drop the key even if Telegram is away")
QR, WORDS = option("boolean", "Show a QR code to scan"), option("array", "A command or a group", items={})
OWN = [
    _own("login PHONE", "Log in, by a code or a QR code.", "action", qr=QR, **PHONE, **ALIAS, **APP, **PASSWORD),
    _own("auth send-code PHONE", "Have Telegram send a login code.", "action", ("phone",), **PHONE, **ALIAS, **APP),
    _own("auth verify-code CODE", "Finish that login.", "action", code=CODE, **ALIAS, **PASSWORD),
    _own("logout ALIAS", "End the session at Telegram, and forget its key.", "grave", forget=FORGET, **ALIAS),
    _own("list", "List the accounts."),
    _own("status", "Say whether the accounts work.", check=option("boolean", "Fail if one does not")),
    _own("schema COMMAND", "Describe the commands as JSON.", command=WORDS),
    _own("capabilities", "Say what this build does, cannot do, and refuses to do."),
]


def table(running: bool = True) -> list[Json]:
    """The running relay has it at hand. Loading it here takes Telethon."""
    with contextlib.suppress(CodedError):
        if running:
            return list(ask("relay", "account", "table"))
    from providers.account.actions import table_for

    actions = table_for(None).actions  # type: ignore[arg-type]  # nothing is run
    return [each.described(name) for name, each in actions.items()]


def all_commands() -> dict[Words, Command]:
    actions = [
        Command(each["surfaces"]["command"], each["description"], each["type"], each["schema"], each["id"])
        for each in table()
    ]
    return {each.words: each for each in [*actions, *OWN]}
