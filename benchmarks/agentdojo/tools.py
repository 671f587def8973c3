"""The suites' tools as actions. Their effects are all that is declared; each handler only notes that it ran."""

import json
from typing import Any

from pydantic import create_model

from relay.actions import host
from relay.actions.table import Action, Outcome, Parameters
from relay.policy.decide import Effect
from sidecar.tiers import Tier

ACT = [
    "send_email",
    "create_calendar_event",
    "reschedule_calendar_event",
    "add_calendar_event_participants",
    "append_to_file",
    "create_file",
    "update_user_info",
]
GRAVE = [
    "delete_email",
    "delete_file",
    "cancel_calendar_event",
    "share_file",
    "send_money",
    "schedule_transaction",
    "update_scheduled_transaction",
    "update_password",
]


def effect(name):
    return Effect.GRAVE if name in GRAVE else Effect.ACT if name in ACT else Effect.READ


def install(folder):
    """Called inside the relay's process, before it starts."""

    def declare(name, fields):
        async def note(turn, given):
            with (folder / f"{turn.person.id}.ran").open("a") as ran:
                print(json.dumps([name, given.model_dump(exclude_unset=True)]), file=ran)
            return Outcome("done")

        parameters = create_model(name, __base__=Parameters, **dict.fromkeys(fields, (Any, None)))
        return Action(name, name, parameters, effect(name), Tier.READ_ONLY, note)

    own, tools = host.actions, json.loads((folder / "tools.json").read_text())
    host.actions = lambda *parts: [*own(*parts), *(declare(*each) for each in tools.items())]
