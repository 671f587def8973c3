"""`/model` and `/usage`."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass

from relay.commands import Command, Menu, Request
from relay.identity import Chat
from relay.settings.models import split
from relay.state.database import Database
from sidecar.errors import RefusedError
from sidecar.providers import PROVIDERS

from . import catalogue, ledger
from .budget import Budget
from .choices import Choices
from .ledger import in_words, money

PRICES = "Prices are for a million tokens."
LONGEST_IN_A_BUTTON = 50


@dataclass
class ModelCommands:
    database: Database
    choices: Choices
    budget: Budget
    usual: Callable[[Chat], str]

    def commands(self) -> list[Command]:
        return [
            Command("/model [NAME]", "Switch this chat's model.", self._model, in_menu=True, in_groups=True),
            Command("/usage", "Show tokens, cost and caps.", self._usage, in_menu=True),
        ]

    def _model(self, request: Request) -> str | Menu:
        if request.chat.id < 0 and not request.person.admin:
            raise RefusedError("In a group, only the admin can use /model.")
        if not request.words:
            return self._menu(request)
        word, offered = " ".join(request.words), self.choices.offered
        name = next((each for each in offered if word.lower() in (each.lower(), _handle(each))), "")
        if not name and request.person.admin and word.lower() in PROVIDERS:
            return _listed(word.lower())
        if not name and not (request.person.admin and ("/" in word or word.startswith("claude-"))):
            raise RefusedError(
                "That model is not on offer. /model shows those that are; the owner adds to `RELAY_MODELS`."
            )
        split(name := name or word)
        listing = self.choices.target(name).listing
        self.choices.choose(request.chat, name, self.usual(request.chat))
        return f"This chat now uses `{name}` ({listing}). The conversation goes on."

    def _menu(self, request: Request) -> Menu:
        current, offered = self.choices.of(request.chat, self.usual(request.chat)).name, self.choices.offered
        lines = [f"This chat uses `{current}`. {PRICES}", ""]
        lines += [f"- `{name}`: {self.choices.target(name).listing}" for name in offered]
        lines += ["", "`/model PROVIDER` lists more, and `/model PROVIDER/MODEL` takes any."] * request.person.admin
        return Menu(
            "\n".join(lines), [[("✓ " * (name == current) + name, f"/model {_handle(name)}")] for name in offered]
        )

    def _usage(self, request: Request) -> str:
        """Only the admin sees what everyone spent, and only in private."""
        person, month = request.person, ledger.month_start()
        lines = [f"Last turn: {in_words(row)}" for row in ledger.totals(self.database, "turn", month, person.id)[-1:]]
        for title, since in (("Today", ledger.today()), ("This month", month)):
            rows = ledger.totals(self.database, "person", since, person.id)
            lines.append(f"{title}: {in_words(rows[0]) if rows else 'nothing'}")
        for cap in reversed(self.budget.caps(person)):
            if cap.person is not None and cap.limit:
                lines.append(f"{cap.title}: {money(max(cap.limit - cap.spent, 0))} left")
            elif cap.person is None and person.admin and request.chat.id > 0:
                limit = f"of {money(cap.limit)}" if cap.limit else "with no cap"
                lines.append(f"Everyone, {cap.period}: {money(cap.spent)} {limit}")
        return "\n".join(lines)


def _handle(name: str) -> str:
    """A button's command has room for 64 bytes."""
    return name if len(name.encode()) <= LONGEST_IN_A_BUTTON else hashlib.sha256(name.encode()).hexdigest()[:12]


def _listed(provider: str) -> str:
    lines = [f"- `{provider}/{name}`: {listing}" for name, listing in catalogue.listed(provider).items()]
    return (
        "\n".join([PRICES, "", *lines])
        if lines
        else f"No list is known for {provider}. Send `/model {provider}/MODEL`."
    )
