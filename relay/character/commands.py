"""`/profile` and `/boot`."""

from collections.abc import Callable
from dataclasses import dataclass

from relay.commands import Ask, Command, Menu, Request
from relay.identity import Chat, Person
from sidecar.errors import RefusedError

from .character import Character

FIRST_MEETING = """\
This is our first meeting. Say hello, and in two sentences what you can do for me. Then get to know me, one question \
at a time: what to call me, where I live, what I do, and what I would like your help with. Remember my answers, and \
set my time zone. End by offering one thing that you could do for me every day or week."""


@dataclass
class CharacterCommands:
    character: Character
    start_afresh: Callable[[Chat, Person], object]

    def commands(self) -> list[Command]:
        profiles = "Work under another prompt, with its own skills, model and memory."
        return [
            Command("/profile [list|switch NAME|reset]", profiles, self._profile, "memory", in_groups=True),
            Command("/boot", "Meet me for the first time.", self._boot, "memory"),
        ]

    def _boot(self, _: Request) -> Ask:
        return Ask(self.character.read("BOOT.md") or FIRST_MEETING)

    def _profile(self, request: Request) -> str | Menu:
        match [word.lower() for word in request.words]:
            case [] | ["list"]:
                return self._list(request.chat)
            case ["reset"]:
                return self._switch(request, "")
            case ["switch", typed] | [typed] if typed != "switch":
                names = {name.lower(): name for name in self.character.profile_names()}
                if typed not in names:
                    raise RefusedError("There is no such profile. See `/profile list`.")
                return self._switch(request, names[typed])
        raise RefusedError("Write `/profile list`, `/profile switch NAME` or `/profile reset`.")

    def _list(self, chat: Chat) -> str | Menu:
        names, chosen = self.character.profile_names(), self.character.chosen(chat)
        if not (names or chosen):
            return "There are no profiles. The owner adds one as a file, `agent/profiles/NAME.md`."
        lines = [f"This chat uses {f'`{chosen}`' if chosen else 'no profile'}.", *map(self._describe, names)]
        buttons = [[("✓ " * (name == chosen) + name, f"/profile switch {name}")] for name in names]
        return Menu("\n".join(lines), [*buttons, [("No profile", "/profile reset")]])

    def _describe(self, name: str) -> str:
        try:
            return f"- `{name}` {self.character.profile(name).description}"
        except RefusedError as error:
            return f"- ⚠️ {error}"

    def _switch(self, request: Request, name: str) -> str:
        if request.chat.is_group and not request.person.admin:
            raise RefusedError("In a group, only the admin can change the profile.")
        self.character.profile(name)
        self.character.choose(request.chat, name)
        self.start_afresh(request.chat, request.person)  # else one profile's talk would reach the other's memory
        return f"This is a new conversation, {f'as `{name}`' if name else 'with no profile'}."
