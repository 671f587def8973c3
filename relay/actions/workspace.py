"""The shell and the file tools. They run in the sandbox: the relay never opens a workspace's files."""

from collections.abc import Awaitable, Callable
from typing import Any

from pydantic import Field, PositiveInt

from relay.identity import Turn
from relay.policy.decide import Effect
from relay.sandbox.pool import Sandboxes
from relay.sandbox.undo import Undo
from relay.settings import Settings
from sidecar.tiers import Tier

from . import accidents
from .table import Action, Outcome, Parameters


class Bash(Parameters):
    command: str = Field(max_length=100_000)


class Read(Parameters):
    path: str
    offset: PositiveInt = Field(1, description="The first line.")
    lines: PositiveInt = 2000


class Search(Parameters):
    pattern: str = Field(description="A regular expression. Empty lists the files.")
    path: str = "."
    glob: str = "*"


class Write(Parameters):
    path: str
    content: str


class Edit(Parameters):
    path: str
    old: str = Field(min_length=1)
    new: str
    all_matches: bool = False


def actions(sandboxes: Sandboxes, undo: Undo, settings: Settings) -> list[Action[Any]]:
    seconds, capped = settings.command_timeout_seconds, {"limit": settings.command_output_bytes - 100}

    def inside(tool: str, **limits: int) -> Callable[[Turn, Parameters], Awaitable[Outcome]]:
        async def run(turn: Turn, given: Parameters) -> Outcome:
            if tool not in ("read", "search"):
                await undo.before_a_change(turn)
            result = await sandboxes.call(turn, tool, given.model_dump() | limits)
            ending = ""
            if result.code is None:
                ending = f"[killed after {seconds:g} s. The owner can raise RELAY_COMMAND_TIMEOUT_SECONDS]"
            elif result.code and tool == "bash":
                ending = f"[exit code {result.code}]"
            text = "\n".join(filter(None, (result.text.rstrip("\n"), ending)))
            return Outcome(text if text.strip() else "(no output)", result.code != 0, {"exit_code": result.code})

        return run

    shell = (
        f"Run a command in a new bash in /workspace, for {seconds:g} s at most. "
        "Has python3, git and curl; pip and npm install into /workspace."
    )
    looking: dict[str, Any] = {"effect": Effect.INSIDE, "tier": Tier.READ_ONLY, "repeatable": True, "core": True}
    changing: dict[str, Any] = {"effect": Effect.INSIDE, "tier": Tier.SOCIAL, "core": True}
    return [
        Action(
            "bash", shell, Bash, Effect.INSIDE, Tier.WRITE_LOCAL, inside("bash"), core=True, guard=accidents.caution
        ),
        Action(
            "read",
            "Read a text, PDF or Office file, or list a folder.",
            Read,
            handler=inside("read", **capped),
            **looking,
        ),
        Action("search", "Find lines in files.", Search, handler=inside("search", **capped), **looking),
        Action("write", "Make or replace a file.", Write, handler=inside("write"), **changing),
        Action("edit", "Replace exact text in a file.", Edit, handler=inside("edit"), **changing),
    ]
