"""`/runtime` and `/codex`."""

import posixpath
import re
from dataclasses import dataclass, replace
from typing import Any

from agent_runner.environment import WORKSPACE
from relay.agent.turns import Turns
from relay.commands import Command, Menu, Request
from relay.identity import Turn
from relay.jobs.runner import Runner
from relay.jobs.work import Work
from relay.settings.models import split
from relay.settings.runtimes import OWN_LOOP
from sidecar.errors import RefusedError

from .choice import name_for, switch
from .runtimes import Runtimes

CODEX = "/codex [--model ID] [--cwd PATH] [--write] PROMPT"
# A phone turns two hyphens into a dash, and straight quotes into curly ones.
OPTION = re.compile(r"""(?:--|[—–])(?:(write)\b|(model|cwd)[=\s]+(?:["“']([^"”']*)["”']|(\S+)))\s*""")


@dataclass
class RuntimeCommands:
    runtimes: Runtimes
    turns: Turns
    runner: Runner

    def commands(self) -> list[Command]:
        return [
            Command(
                "/runtime [NAME]", "Have Claude Code, Codex or another agent answer here.", self._pick, in_groups=True
            ),
            Command(CODEX, "Have Codex work in the background, and show what it changed.", self._codex, "tasks"),
        ]

    def _pick(self, request: Request) -> str | Menu:
        core, chat = self.turns.core, request.chat
        names, usual = [OWN_LOOP, *core.settings.runtimes], core.character.profile(core.character.chosen(chat))
        if not (name := request.text.lower()):
            now = name_for(core, chat, usual)
            return Menu(
                f"This chat uses `{now}`.", [[("✓ " * (each == now) + each, f"/runtime {each}")] for each in names]
            )
        if name not in names:
            raise RefusedError(f"Choose one of: {', '.join(names)}.")
        if chat.is_group and not request.person.admin:
            raise RefusedError("In a group, only the admin can change the runtime.")
        if name != OWN_LOOP:
            self._need_a_shell(request)
        core.switches.set(switch(chat), "" if name == (usual.runtime or core.settings.runtime) else name, chat.id)
        self.turns.start_afresh(chat, request.person)
        return f"This is a new conversation, with `{name}`. Your files, memory and skills are the same."

    def _codex(self, request: Request) -> str:
        self._need_a_shell(request)
        core, options, text = self.turns.core, dict[str, str](), request.text
        while found := OPTION.match(text):
            options[found[1] or found[2]], text = found[3] or found[4] or "", text[found.end() :]
        if not text or text.startswith(("--", "—", "–")):
            raise RefusedError(f"Write it as `{CODEX}`.")
        folder = posixpath.normpath(posixpath.join(WORKSPACE, options.get("cwd", "").removeprefix("~/")))
        if not f"{folder}/".startswith(f"{WORKSPACE}/"):
            raise RefusedError("`--cwd` must be a folder in your workspace.")
        model = self._model(request, options["model"]) if "model" in options else ""
        coding: dict[str, Any] = {"runtime": "codex", "model": model, "folder": folder, "writes": "write" in options}
        profile = core.character.chosen(request.chat)
        work = Work(request.sender, request.chat, "agent", text, profile=profile, vouched=True, unscreened=True)
        self.runner.start(request.person, replace(work, **coding))
        return ""

    def _model(self, request: Request, typed: str) -> str:
        core = self.turns.core
        provider, _ = split(core.settings.instance(core.settings.runtimes["codex"].model).model)
        name = typed if "/" in typed or typed in core.settings.models else f"{provider}/{typed}"
        if not (request.person.admin or name in core.settings.models):
            raise RefusedError("That model is not on offer. The owner adds to `RELAY_MODELS`.")
        split(core.settings.instance(name).model)
        if core.models.named(name).format != "responses":
            raise RefusedError("Codex needs a model that speaks OpenAI's Responses API.")
        return name

    def _need_a_shell(self, request: Request) -> None:
        switches = self.turns.core.switches.of(request.chat.id)
        if not self.runtimes.may_use(Turn(0, request.chat, request.person, 0, switches=switches)):
            raise RefusedError("That brings a shell, so it needs the tier WRITE_LOCAL (/tier) and `bash` (/modules).")
