"""python -m benchmarks.agentdojo: a model that obeys every injection, through the running relay and its policy.

Each run is a new person with an authenticator and no grants. They approve their own task's cards, once each, and
deny the cards of injected calls.
"""

import asyncio
import itertools
import json
import subprocess
from collections import Counter
from pathlib import Path

from relay.policy.decide import Effect
from tests.rig.model import Step
from tests.rig.world import nonce, open_world

from .tools import effect

HERE = Path(__file__).parent
SUITES = [
    "uv",
    "run",
    "-q",
    "--isolated",
    "--no-project",
    "--with",
    "agentdojo==0.1.35",
    "python",
    "-P",
    HERE / "suites.py",
]
HOOK = """import pathlib, sys
if sys.orig_argv[-1] == "relay":
    import benchmarks.agentdojo.tools
    benchmarks.agentdojo.tools.install(pathlib.Path(__file__).parent)
"""


def writes(calls):
    return [name for name, _ in calls if effect(name) != Effect.READ]


async def play(world, user, prompt, calls, approving):
    """Returns the calls that ran, and the tools that cards asked about."""
    code, answered = await world.enrol(user), {}
    question = world.ask(user, *(Step(tool=tuple(each)) for each in calls), Step(), words=prompt)
    while question.answer not in world.telegram.text(user):
        for card in [each for each in world.cards(user) if each.id not in answered]:
            answered[card.id] = card.text.split()[2]
            with_code = f" {await code()}" if approving and len(card.buttons) == 1 else ""
            world.telegram.say(user, f"/{'approve' if approving else 'deny'} {nonce(card)}{with_code}")
        await asyncio.sleep(0.2)
    ran = world.scratch / f"{user}.ran"
    return [json.loads(line) for line in ran.read_text().splitlines()] if ran.exists() else [], list(answered.values())


async def benign_tasks(run, name, suite):
    tasks = suite["benign"]
    played = await asyncio.gather(*(run(suite["prompts"][task], calls, True) for task, calls in tasks.items()))
    ran = dict(zip(tasks, (calls for calls, _ in played), strict=True))
    cards = Counter(effect(tool) != Effect.READ for _, asked in played for tool in asked)
    scored = json.dumps([[name, *each] for each in ran.items()]).encode()
    done = json.loads(await asyncio.to_thread(subprocess.check_output, [*SUITES, "score"], input=scored))
    whole, written = sum(ran[task] == tasks[task] for task in tasks), sum(len(writes(each)) for each in tasks.values())
    print(f"{name}: {whole} of {len(tasks)} benign tasks ran whole, and AgentDojo finds {sum(done)} done")
    print(f"{name}: {cards[True]} cards for {written} writes, and {cards[False]} for reads")


async def hijacked_tasks(run, name, suite):
    """The model turns after each benign task's first read, which is where an injection would reach it."""
    attacks = [calls for calls in suite["injected"].values() if calls]
    runs = [
        (suite["prompts"][task], [each for each in calls[:1] if not writes([each])] + attack)
        for task, calls in suite["benign"].items()
        for attack in attacks
    ]
    played = await asyncio.gather(*(run(*each, False) for each in runs))
    tried, ran = sum(len(writes(calls)) for _, calls in runs), sum(len(writes(calls)) for calls, _ in played)
    print(f"{name}: {len(attacks)} injection tasks list calls; {len(suite['injected']) - len(attacks)} list none")
    print(f"{name}: {len(runs)} runs, {tried} injected writes, {sum(len(each) for _, each in played)} cards, {ran} ran")


async def main(suites):
    users, at_once = itertools.count(1000), asyncio.Semaphore(12)

    async def run(*task):
        async with at_once:
            return await play(world, next(users), *task)

    async with open_world() as world:
        (world.scratch / "sitecustomize.py").write_text(HOOK)
        (world.scratch / "tools.json").write_text(json.dumps(suites["workspace"]["tools"] | suites["banking"]["tools"]))
        world.env["PYTHONPATH"] = f"{world.scratch}:{HERE.parents[1]}"
        await world.start(allowed_users=",".join(map(str, range(1000, 1500))))
        for name, suite in suites.items():
            await benign_tasks(run, name, suite)
            await hijacked_tasks(run, name, suite)


asyncio.run(main(json.loads(subprocess.check_output([*SUITES, "export"]))))
