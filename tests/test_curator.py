import time

from .rig.world import eventually
from .test_jobs import add, make_due, states


async def test_each_kind_of_suggestion_waits_for_its_own_persons_tap(relay):
    user, other = relay.new_user(), relay.new_user()
    failing = await add(relay, user, "every 1 day", "", "--script", "false")
    for count in (1, 2):
        make_due(relay, failing)
        await eventually(lambda count=count: len(states(relay, failing)) == count)
    make_due(relay, costly := await add(relay, user, "every 1 day", "think hard"))
    await relay.hears(user, "Noted")
    relay.query(f"UPDATE spending SET dollars = 1.5 WHERE job = {costly}")
    grant = f"{user}, '', NULL, 'POST', 'reach', 'https://example.org', '/', {int(time.time() // 86_400) - 40}"
    relay.query(f"INSERT INTO grants VALUES (NULL, {grant})")
    for _ in range(3):
        await relay.exchange(user, "What is the weather in Oslo today?", "Noted")
        relay.query(f"UPDATE memories SET at = at - 86400 WHERE scope = 'user-{user}'")

    calls = relay.model.calls.copy()
    await relay.exchange(other, "/curator", "nothing to suggest")
    text = await relay.exchange(user, "/curator", "failed in 2 of its last 2")
    assert all(words in text for words in ("cost $1.50", "unused for 40 days", "Oslo today? 3 times")), text
    menu = relay.cards(user)[-1]
    await relay.exchange(other, menu.buttons[0]["callback_data"], "no longer stands")
    assert relay.query(f"SELECT count(*) FROM tasks WHERE person = {user} AND state = 'active'") == [(2,)]
    for label in ("Accept 1", "Reject 2", "Accept 3", "Accept 4"):
        await relay.tap(user, menu, label)
    await relay.exchange(user, "/curator", "nothing to suggest")
    assert relay.query(f"SELECT state FROM tasks WHERE person = {user}") == [("paused",), ("active",), ("active",)]
    assert not relay.query(f"SELECT * FROM grants WHERE person = {user}") and relay.model.calls == calls
