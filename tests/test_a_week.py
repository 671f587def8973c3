"""A week of one person's use. They never send /new or /trust, so from Monday morning on all their work is marked.

They approve every card, for good where that is offered. A day passes by moving the tasks' times.
"""

import json
import time

import pytest

from .rig.model import Step
from .rig.world import ADMIN

DAYS = [
    ("owls", "My sister Ida lives in Oslo", "water the plants"),
    ("tides", "I am allergic to walnuts", "call the bank"),
    ("bread", "My bike lock is the blue one", "buy flour"),
    ("comets", "I prefer trains to planes", "book the train"),
    ("violins", "The cat is called Miso", "pay the rent"),
    ("glaciers", "I run on Sundays", "charge the watch"),
    ("bees", "Ida's birthday is on 3 May", "write to Ida"),
]


def tool(name, /, **arguments):
    return Step(tool=(name, arguments))


def research(topic):
    pages = [tool("web_fetch", url=f"https://{site}.example.org/{topic}") for site in ("wiki", "blog")]
    return [tool("web_search", query=topic), *pages]


@pytest.mark.timeout(400)
async def test_after_the_first_day_there_is_at_most_one_card_a_day(online, internet):
    async def settled(question):
        cards[-1] += len(await online.settle(ADMIN, question, "Always", "Approve"))
        blocks = [block for message in question.requests[-1]["messages"] for block in message["content"]]
        assert not any(block.get("is_error") for block in blocks), question.tool_results
        return question

    async def say(words, *steps):
        return await settled(online.ask(ADMIN, *steps, Step(), words=words))

    await online.cli("vault", "add", "tavily", stdin="search-key")
    await online.exchange(ADMIN, "/timezone Oslo", "Europe/Oslo")
    cards, briefing = [], online.model.ask()
    briefing.answered = True  # only its own run is to answer it
    for day, (topic, fact, chore) in enumerate(DAYS):
        cards.append(0)
        results = [{"title": topic, "url": f"https://{site}.example.org/{topic}"} for site in ("wiki", "blog")]
        internet.page("api.tavily.com/search", json.dumps({"results": results}), "application/json")
        internet.page("news.example.org/today", f'<a href="https://docs.example.org/story{day}">more</a>')
        await say(f"Look into {topic}.", *research(topic))
        if not day:
            task = f"{briefing.tag}: brief me from https://news.example.org/today, with the weather and my reminders"
            await say("Brief me every morning.", tool("schedule", text=task, when="cron 0 7 * * *", agent=True))
        await say(f"Remember this. {fact}.", tool("remember", text=f"{fact}."))
        await say("Note the gist of that.", tool("remember", text=f"The gist of the pages on {topic}"))
        await say(f"Remind me to {chore}.", tool("schedule", text=chore, when="tomorrow 9:00"))
        ((reminder,),) = online.query("SELECT max(id) FROM tasks")
        await say("Make that ten.", tool("change_task", task=reminder, do="edit", when="tomorrow 10:00"))
        asked = await say("Where does my sister live?", tool("search_memory", query="sister"))
        assert "Oslo" in asked.tool_results[0]

        briefing.steps = (
            tool("web_fetch", url="https://news.example.org/today"),
            tool("web_fetch", url=f"https://docs.example.org/story{day}"),
            Step(shell=f"curl -fs https://weather.example.org/oslo?day={day}"),
            tool("list_tasks"),
            Step(),
        )
        online.telegram.shown.clear()
        online.query(f"UPDATE tasks SET due = {time.time()} WHERE due")
        assert len((await settled(briefing)).tool_results) == 4
        await online.hears(ADMIN, f"⏰ {chore}")
    print("cards a day:", cards)
    assert max(cards[1:]) <= 1
