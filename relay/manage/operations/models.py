"""Which models are used, and the caps on their cost."""

from typing import Any, Literal

from pydantic import SecretStr

from relay.identity import Chat
from relay.manage.site import Site
from relay.manage.table import Given, reads, writes
from relay.manage.whose import person_of
from relay.model.choices import Choices
from relay.settings.models import split

from . import settings

ROLES = ("model", "utility_model", "observer_model", "fallback_models")
CAPS = ("daily_dollars", "monthly_dollars", "user_daily_dollars", "user_monthly_dollars")


class Choice(Given):
    model: str


class Change(Given):
    name: Literal[*ROLES, *CAPS]  # type: ignore[valid-type]
    value: SecretStr


@reads
def list_models(site: Site, _: Given) -> list[dict[str, Any]]:
    """List the models that /model offers, with their prices for a million tokens."""
    choices = Choices(site.database, site.settings)
    chosen = choices.of(Chat(site.roster.admin() or 0), "").name
    return [
        {"name": name, "about": str(choices.target(name).listing), "default": name == choices.default}
        | {"chosen": name == chosen}
        for name in dict.fromkeys([*choices.offered, chosen])
    ]


@writes
def choose_model(site: Site, given: Choice) -> str:
    """Switch the model of the admin's own chat, at once."""
    models, chat = site.live.core.models, Chat(person_of(site, 0).id)
    split(name := given.model.strip())
    Choices(site.database, site.settings).choose(chat, name, models.usual(chat))
    return f"Your chat now uses {name}."


@writes
def change_model_setting(site: Site, given: Change) -> str:
    """Set a default model or a cap, in config.toml. Empty is the default, and a cap of 0 is none."""
    return settings.change(site, given.name, given.value.get_secret_value())
