"""Commands that steer a conversation."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from relay.commands import Command, Request
from relay.identity import Turn
from relay.sandbox.undo import Undo
from sidecar.errors import RefusedError
from sidecar.tiers import Tier

from .turns import Turns

UNDONE = "[The user has put the workspace back to before my last changes.]"


@dataclass
class ConversationCommands:
    turns: Turns
    undo: Undo
    erase_in_sandbox: Callable[[Turn], Awaitable[None]]

    def commands(self) -> list[Command]:
        stops = "Stop the work and all that it started."
        return [
            Command("/new", "Start a new conversation.", self._new, in_menu=True, in_groups=True),
            Command("/stop", stops, self._stop, needs_verification=False, in_menu=True, in_groups=True),
            Command("/undo", "Put the files back to before the last turn.", self._undo, in_menu=True, in_groups=True),
            Command("/clear", "Erase this chat's stored history.", self._clear, in_groups=True),
        ]

    def _stop(self, request: Request) -> str:
        if not (count := self.turns.stop(request.chat)):
            self.turns.core.sandboxes.stop_if_idle(request.person.workspace)
            return "Nothing is running now."
        return "Stopped." if count == 1 else f"Stopped, and dropped {count - 1} waiting."

    def _new(self, request: Request) -> str:
        stopped = self.turns.start_afresh(request.chat, request.person)
        return "Stopped. " * bool(stopped) + "This is a new conversation. Your files and my memory are still here."

    async def _clear(self, request: Request) -> str:
        chat, person, core = request.chat, request.person, self.turns.core
        if chat.is_group and not person.admin:
            raise RefusedError("Only the admin can erase a group's history. /new starts afresh.")
        with core.database.transaction():
            self.turns.stop(chat)
            self.turns.conversations.erase(chat, person)
            self.turns.reception.news.erase(chat)
            self.turns.reception.memory.erase(chat, person)
        conversation = self.turns.conversations.current(chat, person)
        await self.erase_in_sandbox(Turn(0, chat, person, conversation, request.sender, core.switches.of(chat.id)))
        return "This chat's stored history is erased. Your files, the facts in /memory and the audit log are not."

    async def _undo(self, request: Request) -> str:
        chat, person = request.chat, request.person
        if not person.tier.covers(Tier.SOCIAL):
            raise RefusedError("Your workspace is read-only, so there is nothing to undo.")
        busy = any(turn.person.workspace == person.workspace for turn in self.turns.running.values())
        if busy or not self.turns.core.sandboxes.is_idle(person.workspace):
            raise RefusedError("Work is running in this workspace. Wait for it, or /stop it first.")
        turn = Turn(0, chat, person, self.turns.conversations.current(chat, person), request.sender)
        report = await self.undo.restore(turn)
        transcript = self.turns.conversations.transcript(turn.conversation)
        if transcript.messages and all(each.chat != chat for each in self.turns.running.values()):
            transcript.close_abandoned_turn()
            transcript.add("assistant", [{"type": "text", "text": UNDONE}])
        return report
