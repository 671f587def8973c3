"""Which runtime a turn is for, and which model that is to call."""

from dataclasses import dataclass

from relay.core import Core
from relay.identity import Chat, Profile, Turn
from relay.model.call import Target
from relay.settings.runtimes import OWN_LOOP, PROVIDER_OF, Runtime
from sidecar.errors import RefusedError
from sidecar.scope import LOGIN


@dataclass(frozen=True)
class Choice:
    name: str
    runtime: Runtime
    target: Target
    login: str  # the subscription that pays, if any


def name_for(core: Core, chat: Chat, profile: Profile) -> str:
    return str(core.switches.of(chat.id).get(switch(chat)) or profile.runtime or core.settings.runtime)


def switch(chat: Chat) -> str:
    return f"runtime {chat.topic}"


async def choose(core: Core, turn: Turn, name: str) -> Choice:
    if not (runtime := core.settings.runtimes.get(name)):
        raise RefusedError(f"There is no runtime called {name}. See /runtime, or send `/runtime {OWN_LOOP}`.")
    asked = [turn.profile.model] if turn.job else []
    names = filter(None, [*asked, core.models.target(turn).name, runtime.model])
    if not (target := next((each for each in map(core.models.named, names) if each.format in runtime.formats), None)):
        raise RefusedError(f"{name} needs a model that speaks {' or '.join(runtime.formats)}. Choose one with /model.")
    held = {each.host for each in (await core.services.recent()).scopes if each.owner == LOGIN}
    # A subscription is one person's, and is only for its provider's own models.
    entitled = turn.person.admin and not turn.person.room and target.provider == PROVIDER_OF.get(runtime.login)
    return Choice(name, runtime, target, runtime.login if entitled and runtime.login in held else "")
