"""What a chat command is. Each feature lists its own, and `app.py` joins the lists."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from .identity import Chat, Person


@dataclass(frozen=True)
class Request:
    person: Person
    sender: int  # the Telegram account that wrote, which may be a linked one
    chat: Chat
    text: str  # all that follows the command's name
    number: int = 0  # Telegram's id for the message

    @property
    def words(self) -> list[str]:
        return self.text.split()


@dataclass(frozen=True)
class Menu:
    """A reply with buttons. Each sends a command of at most 64 bytes, as whoever taps it."""

    text: str
    buttons: Sequence[Sequence[tuple[str, str]]]  # rows of label and command
    own: bool = True  # else it holds a model's words, so the vault must look at it first


@dataclass(frozen=True)
class Ask:
    """In place of a reply: a turn runs, as if its sender had written this."""

    text: str


@dataclass(frozen=True)
class Command:
    usage: str
    summary: str
    # Returns the reply as Markdown, or nothing. A `PlainError` is shown as the reply.
    # A plain function commits together with its reply, so a crash cannot run it twice.
    run: Callable[[Request], str | Menu | Ask | Awaitable[str | Menu]]
    topic: str = "chat"
    admin_only: bool = False
    needs_verification: bool = True
    in_menu: bool = False
    in_groups: bool = False  # its reply holds nothing personal
    apart: bool = False  # it may be slow or wait for a card, so its sender's next messages do not wait for it

    @property
    def name(self) -> str:
        return self.usage.split()[0].removeprefix("/")
