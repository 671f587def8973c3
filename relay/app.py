"""The one place where the parts are joined."""

import asyncio
import contextlib
import itertools
import logging
import os
import sys
from collections.abc import Callable, Sequence
from typing import Any

import aiohttp

from sidecar import health
from sidecar.errors import PlainError
from sidecar.home import Home

from .about import About
from .account.account import Account
from .actions import chat, host, send_file, web_search, workspace
from .actions.calls import Calls
from .actions.create import Create
from .actions.table import Action
from .actions.toolbox import Toolbox
from .actions.web_fetch import WebFetch
from .agent import shortening
from .agent.attachments import Attachments
from .agent.briefing import Briefing
from .agent.commands import ConversationCommands
from .agent.conversations import Conversations
from .agent.holding import Holding
from .agent.loop import Loop
from .agent.news import News
from .agent.reception import Reception
from .agent.turns import Turns
from .alerts import open_alerts
from .approvals.commands import commands as approval_commands
from .character.commands import CharacterCommands
from .commands import Command
from .controls import Controls
from .core import Core
from .curator import Curator
from .gate.way_out import connect
from .inbox.intake import Intake
from .inbox.router import Router
from .inbox.store import Inbox
from .jobs.jobs import Jobs
from .manage.live import Live
from .mcp.servers import McpServers
from .memory.memory import Memory
from .model.models import Models
from .people.administration import Administration
from .people.codes import Codes
from .people.door import Door, claim_notice, preset_secret
from .people.roster import Roster
from .plugins.plugins import Plugins
from .policy.commands import PolicyCommands
from .providers.commands import ProviderCommands
from .providers.providers import Providers
from .redaction.logs import redact_logs
from .redaction.redactor import Redactor
from .runtimes.commands import RuntimeCommands
from .runtimes.runtimes import Runtimes
from .sandbox.undo import Undo
from .screening.observer import Observer
from .screening.outage import Outage
from .screening.rate_limits import RateLimits
from .screening.screen import Screen
from .settings import Settings, misspelt_variables
from .setup import start
from .skills.skills import Skills
from .social.social import Social
from .speech.speech import Speech
from .state.audit import HOST
from .state.bot import adopt
from .state.database import Database
from .telegram import token
from .telegram.client import FloodError, Telegram
from .telegram.poller import Poller
from .ton.wallet import Wallet
from .upkeep.clock import keep_backing_up
from .upkeep.retention import Retention
from .upkeep.watch import Watch
from .web.switch import Switch

log = logging.getLogger(__name__)

TICK_SECONDS, TICKS_A_MINUTE, MENU_SECONDS = 0.5, 120, 5


async def main(home: Home) -> None:
    if start.is_needed(home):
        from .web.setup import set_up

        await set_up(home)
        # A new process: no model has a turn in the memory that held a key, a seed or a wallet's words.
        os.execv(sys.executable, [sys.executable, *sys.orig_argv[1:]])
    settings, bot_token, secret = Settings.load(home), token.require(home), preset_secret()
    redactor = Redactor([bot_token, secret])
    redact_logs(redactor)
    for warning in misspelt_variables():
        log.warning("%s", warning)
    async with contextlib.AsyncExitStack() as stack:
        database = stack.enter_context(contextlib.closing(Database(home)))
        telegram = await stack.enter_async_context(Telegram(bot_token))
        models = await stack.enter_async_context(Models(home, database, settings))
        vault = await stack.enter_async_context(connect(home))
        model_socket = await stack.enter_async_context(connect(home, "model"))
        tasks = await stack.enter_async_context(asyncio.TaskGroup())

        poller = Poller(telegram)
        checks: list[Callable[[], str]] = [lambda: poller.problem]
        tasks.create_task(health.report(home, "relay", lambda: [found for check in checks if (found := check())]))
        core = Core(tasks, telegram, await poller.identify(), models, vault, redactor)
        checks.append(core.outbox.problem)
        await start.close_windows(home)
        if adopt(database, core.bot):
            core.audit.record("bot replaced", HOST, bot=core.bot["id"])
        await Relay(core, model_socket, secret).run(poller)


class Relay:
    def __init__(self, core: Core, model_socket: aiohttp.ClientSession, claim_secret: str) -> None:
        tasks, database, settings, outbox, audit = core.tasks, core.database, core.settings, core.outbox, core.audit
        self.core, self.inbox, self.codes = core, Inbox(database), Codes(database)
        self.observer, self.limits = Observer(core.models, settings), RateLimits(database, settings)
        self.undo, self.speech = Undo(core.sandboxes, core.reasons), Speech(core.way_out, settings)
        self.memory, self.skills = Memory(core), Skills(core)
        self.toolbox = Toolbox()
        self.providers = Providers(core, self.toolbox)

        screen = Screen(self.observer, Outage(tasks, core.cards, core.roster), outbox, settings)
        holding = Holding(tasks, database, self.inbox, core.roster, core.cards, outbox)
        attachments = Attachments(core.courier, core.sandboxes, self.speech, core.models, core.redactor)
        reception = Reception(core, self.inbox, screen, holding, attachments, self.memory, News(database))
        loop = Loop(
            core,
            Briefing(core, self.memory, self.skills, self.providers.listing),
            Calls(self.toolbox, core.permits, core.marks, audit),
        )
        self.turns = Turns(core, self.inbox, Conversations(database, core.grants, settings), reception, loop)

        self.runtimes = Runtimes(loop, self.undo, model_socket)
        loop.outside = self.runtimes.engine_for
        self.mcp = McpServers(core, self.toolbox)
        self.plugins = plugins = Plugins(self.turns, lambda: self.commands)
        loop.calls.hooks = loop.briefing.hooks = reception.hooks = self.turns.hooks = plugins.hooks_of
        self.jobs = Jobs(self.turns, self.undo)
        self.social = Social(self.turns, self.providers)
        self.wallet = Wallet(core, self.providers)
        self.toolbox.add(self._actions())
        self.commands: list[Command] = self._commands()
        self.router = Router(
            core, self.inbox, self.limits, self.commands, self.turns.wake, plugins.commands_of, plugins.inline_query
        )
        door = Door(core.roster, self.codes, audit, claim_secret, core.moves)
        self.intake = Intake(core, self.inbox, door, self.router.wake, self.turns.follow_group)
        self.account = Account(core, self.providers, self.intake)
        self.live = Live(
            core,
            self.turns,
            self.jobs,
            self.memory,
            self.skills,
            self.mcp,
            self.providers,
            self._problems,
            self.commands,
        )

    async def run(self, poller: Poller) -> None:
        core = self.core
        retention = Retention(core.database, core.alerts, core.backend, core.settings.history_megabytes)
        retention.compact_if_old()
        self.plugins.tick()  # before any turn resumes
        await self.providers.start()
        for part in (core.cards, self.turns, self.router):
            part.resume()
        log.info("@%s is running.", core.bot["username"])
        if not core.roster.admin():
            log.info("%s", claim_notice(self.codes, core.bot["username"]), extra={"host_only": True})
        for duty in (
            core.outbox.run(),
            _receive(poller, core.settings, self.intake),
            core.audit.keep_sealing(),
            _keep_menus(core.telegram, core.roster, self.commands),
            _check_key(core.models),
            self.memory.run(),
            self.mcp.run(),
            Watch(core.alerts, core.models, self.providers.connected).run(),
            retention.run(),
            self.jobs.listen(),
            Switch(self.live).run(),
            keep_backing_up(core.home, core.database, core.alerts),
        ):
            core.tasks.create_task(duty)
        for tick in itertools.count():
            self.turns.stop_outdated()
            self.jobs.tick()
            self.plugins.tick()
            self.social.tick()
            self.account.tick()
            self.wallet.tick()
            core.sandboxes.tidy(core.access.still_holds)
            core.outbox.look_for_letters()
            if tick % TICKS_A_MINUTE == 0:
                self.router.expire_gated()
                for store in (self.inbox, self.limits, core.known, core.letters, self.jobs):
                    store.prune()
            await asyncio.sleep(TICK_SECONDS)

    def _actions(self) -> list[Action[Any]]:
        core = self.core
        return [
            *workspace.actions(core.sandboxes, self.undo, core.settings),
            *send_file.actions(core.sandboxes, core.outbox),
            *WebFetch(core.way_out).actions(),
            *web_search.actions(core.way_out),
            *shortening.actions(core.database),
            *host.actions(core.home, core.backend.host, core.sandboxes),
            *chat.actions(core.outbox),
            *Create(self.speech, core.models, core.outbox).actions(),
            *self.memory.actions(),
            *self.skills.actions(),
            *self.jobs.actions(),
            *self.runtimes.bridge.actions(),
        ]

    def _commands(self) -> list[Command]:
        core, turns = self.core, self.turns
        commands = [
            *ConversationCommands(turns, self.undo, self.runtimes.erase).commands(),
            *Controls(core.switches, turns, self.jobs, self.toolbox, core.settings, core.audit).commands(),
            *self.memory.commands(self.jobs.tasks.pause_from),
            *CharacterCommands(core.character, turns.start_afresh).commands(),
            *self.skills.commands(),
            *self.mcp.commands(),
            *self.plugins.commands(),
            *self.jobs.commands(),
            *RuntimeCommands(self.runtimes, turns, self.jobs.runner).commands(),
            *Curator(core, self.jobs, self.memory, self.skills).commands(),
            *approval_commands(core.cards, core.second_factor),
            *PolicyCommands(core.grants, core.marks, core.reasons, core.audit, core.sandboxes.stop_if_idle).commands(),
            *ProviderCommands(self.providers).commands(),
            *self.social.commands(),
            *self.wallet.commands(),
            *core.second_factor.commands(),
            *core.models.commands(),
            *Administration(core.roster, self.codes, core.audit, core.bot["username"]).commands(),
        ]
        about = About(
            turns,
            self.jobs,
            self.inbox,
            core.marks,
            core.models,
            core.settings,
            self._problems,
            commands,
            self.plugins.commands_of,
        )
        return commands + about.commands()

    async def _problems(self) -> list[str]:
        found = [await health.problems_of(self.core.home, service) for service in self.core.settings.services]
        found.append(list(self.providers.problems.values()) + self.social.problems() + open_alerts(self.core.database))
        return list(filter(None, [*itertools.chain(*found), self.observer.problem, self.jobs.heartbeat.problem]))


async def _receive(poller: Poller, settings: Settings, intake: Intake) -> None:
    if not settings.webhook_url:
        return await poller.run(intake.store)
    from .telegram.webhook import Webhook

    webhook = Webhook(settings.webhook_port)
    await poller.hand_over_to(settings.webhook_url, webhook.secret)
    return await webhook.serve(intake.store)


async def _keep_menus(telegram: Telegram, roster: Roster, commands: Sequence[Command]) -> None:
    """Everyone's short menu, and a longer one in the admin's chat, whoever that becomes."""
    done: set[int | None] = set()
    while True:
        for admin in {None, (owner := roster.admin()) and telegram.account_of(owner)} - done:
            shown = {each.name: each.summary for each in commands if each.in_menu and (admin or not each.admin_only)}
            with contextlib.suppress(PlainError, FloodError):
                await telegram.set_menu(shown, admin)
            done.add(admin)
        await asyncio.sleep(MENU_SECONDS)


async def _check_key(models: Models) -> None:
    """The relay keeps running, since `relayctl vault add` can mend this without a restart."""
    try:
        await models.probe(free=True)
    except PlainError as error:
        log.error("%s", error)
