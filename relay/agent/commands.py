"""Commands that steer a conversation."""

from relay.commands import Command, Request
from relay.policy.grants import Grants
from relay.state.database import Database

from .transcript import current_conversation, new_conversation
from .turns import Turns


def commands(database: Database, turns: Turns, grants: Grants) -> list[Command]:
    def stop(request: Request) -> str:
        if not (count := turns.stop(request.chat)):
            turns.sandboxes.stop_if_idle(request.person.workspace)
            return "Nothing is running now."
        return "Stopped." if count == 1 else f"Stopped, and dropped {count - 1} waiting."

    def new(request: Request) -> str:
        stopped = turns.stop(request.chat)
        grants.end_with(current_conversation(database, request.chat, request.person))
        new_conversation(database, request.chat, request.person)
        return "Stopped. " * bool(stopped) + "This is a new conversation. Your files are still here."

    return [
        Command("/new", "Start a new conversation.", new),
        Command("/stop", "Stop the work and all that it started.", stop, needs_verification=False),
    ]
