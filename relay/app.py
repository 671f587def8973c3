"""The one place where the parts are joined."""

import asyncio
import contextlib
import itertools
import logging
from collections.abc import Sequence

from sidecar import health, rpc
from sidecar.errors import PlainError
from sidecar.home import Home

from .about import About
from .actions import chat, host, send_file, web_search, workspace
from .actions.calls import Calls
from .actions.create import Create
from .actions.toolbox import Toolbox
from .actions.web_fetch import WebFetch
from .agent import shortening
from .agent.attachments import Attachments
from .agent.commands import ConversationCommands
from .agent.conversations import Conversations
from .agent.holding import Holding
from .agent.loop import Loop
from .agent.reception import Reception
from .agent.turns import Turns
from .approvals.cards import Cards
from .approvals.commands import commands as approval_commands
from .commands import Command
from .controls import Controls
from .gate.gate import Gate
from .gate.known_urls import KnownUrls
from .gate.services import Services
from .gate.way_out import WayOut, connect
from .inbox.intake import Intake
from .inbox.router import Router
from .inbox.store import Inbox
from .model.models import Models
from .outbox.courier import Courier
from .outbox.letters import Letters
from .outbox.outbox import Outbox
from .people.access import Access
from .people.administration import Administration
from .people.codes import Codes
from .people.door import Door, claim_notice, preset_secret
from .people.roster import Roster
from .people.second_factor import SecondFactor
from .policy.commands import PolicyCommands
from .policy.grants import Grants
from .policy.marks import Marks
from .policy.permits import Permits
from .policy.reasons import Reasons
from .redaction.censor import Censor
from .redaction.logs import redact_logs
from .redaction.personal import PersonalData
from .redaction.redactor import Redactor
from .sandbox.bubblewrap import Bubblewrap
from .sandbox.docker import Docker
from .sandbox.occupancy import Occupancy
from .sandbox.pool import Sandboxes
from .sandbox.undo import Undo
from .screening.observer import Observer
from .screening.outage import Outage
from .screening.rate_limits import RateLimits
from .screening.screen import Screen
from .settings import Settings, misspelt_variables
from .speech.speech import Speech
from .state.audit import HOST, Audit
from .state.bot import adopt
from .state.database import Database
from .state.switches import Switches
from .telegram import token
from .telegram.client import FloodError, Telegram
from .telegram.poller import Poller

log = logging.getLogger(__name__)

TICK_SECONDS, TICKS_A_MINUTE, MENU_SECONDS = 0.5, 120, 5


async def main(home: Home) -> None:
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
        tasks = await stack.enter_async_context(asyncio.TaskGroup())

        poller, observer, audit = Poller(telegram), Observer(models, settings), Audit(database, redactor)
        tasks.create_task(health.report(home, "relay", lambda: list(filter(None, [poller.problem]))))
        bot = await poller.identify()
        if adopt(database, bot):
            audit.record("bot replaced", HOST, bot=bot["id"])

        catalogue = rpc.Client(home.socket("vault", "catalogue"))
        inbox, letters, marks = Inbox(database), Letters(database), Marks(database)
        censor = Censor(redactor, catalogue)
        outbox = Outbox(tasks, letters, Courier(telegram, letters, censor), audit)
        roster, codes, limits = (Roster(database, settings, bot["id"]), Codes(database), RateLimits(database, settings))
        models.tell = outbox.tell
        second_factor = SecondFactor(rpc.Client(home.socket("totp", "verify")), roster, outbox, audit)
        cards = Cards(database, outbox, audit, settings.approval_minutes)
        grants, reasons, known = Grants(database), Reasons(database), KnownUrls(database)
        permits = Permits(marks, grants, reasons, cards, roster, second_factor, PersonalData(), censor, outbox, audit)

        services, occupancy = Services(catalogue), Occupancy()
        way_out = WayOut(vault, services, known, permits, marks, models, audit)
        backend = Docker(home) if settings.sandbox == "docker" else Bubblewrap(home)
        gate = Gate(way_out, occupancy, home.folder("relay"))
        sandboxes = Sandboxes(tasks, backend, gate, occupancy, marks, settings)
        undo, speech = Undo(sandboxes, reasons), Speech(way_out, settings)
        toolbox = Toolbox(
            [
                *workspace.actions(sandboxes, undo, settings),
                *send_file.actions(sandboxes, outbox),
                *WebFetch(way_out).actions(),
                *web_search.actions(way_out),
                *shortening.actions(database),
                *host.actions(home, backend.host, sandboxes),
                *chat.actions(outbox),
                *Create(speech, models, outbox).actions(),
            ]
        )

        access, conversations = Access(roster, Switches(database)), Conversations(database, grants, settings)
        screen = Screen(observer, Outage(tasks, cards, roster), outbox, settings)
        holding = Holding(tasks, database, inbox, roster, cards, outbox)
        attachments = Attachments(telegram, sandboxes, speech, models, redactor)
        reception = Reception(database, inbox, screen, holding, attachments, marks, known, reasons, outbox, audit)
        calls = Calls(toolbox, permits, marks, audit)
        loop = Loop(database, models, calls, reception, services, sandboxes, outbox, access.switches, settings)
        turns = Turns(tasks, database, inbox, access, conversations, reception, loop, sandboxes, outbox, audit)

        async def problems() -> list[str]:
            found = [await health.problems_of(home, service) for service in settings.services]
            return list(filter(None, [*itertools.chain(*found), observer.problem]))

        commands = [
            *ConversationCommands(turns, undo).commands(),
            *Controls(access.switches, turns, toolbox, settings, audit).commands(),
            *approval_commands(cards, second_factor),
            *PolicyCommands(grants, marks, reasons, audit, sandboxes.stop_if_idle).commands(),
            *second_factor.commands(),
            *models.commands(),
            *Administration(roster, codes, audit, bot["username"]).commands(),
        ]
        commands += About(turns, inbox, marks, models, settings, problems, list(commands)).commands()
        router = Router(
            tasks, database, inbox, access, second_factor, limits, cards, outbox, audit, commands, turns.wake
        )
        door = Door(roster, codes, audit, secret)
        intake = Intake(database, inbox, access, door, outbox, audit, redactor, bot, router.wake, turns.follow_group)

        for part in (cards, turns, router):
            part.resume()
        log.info("@%s is running.", bot["username"])
        if not roster.admin():
            log.info("%s", claim_notice(codes, bot["username"]))
        tasks.create_task(outbox.run())
        tasks.create_task(_receive(poller, settings, intake))
        tasks.create_task(audit.keep_sealing())
        tasks.create_task(_keep_menus(telegram, roster, commands))
        tasks.create_task(_check_key(models))
        for tick in itertools.count():
            turns.stop_outdated()
            sandboxes.tidy(access.still_holds)
            outbox.look_for_letters()
            if tick % TICKS_A_MINUTE == 0:
                router.expire_gated()
                inbox.prune()
                limits.prune()
                known.prune()
                letters.prune()
            await asyncio.sleep(TICK_SECONDS)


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
        for admin in {None, roster.admin()} - done:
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
