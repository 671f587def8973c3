from .rig.model import Step
from .rig.networks import Networks
from .rig.world import ADMIN


async def test_the_persona_answers_and_posts_through_the_built_in_sidecar(online, internet):
    bluesky = (networks := Networks(internet)).bluesky
    bluesky.add("From before.", notify=True)
    await networks.connect(online, "bluesky")
    (folder := online.home / "agent/social").mkdir()
    (folder / "PERSONA.md").write_text("You are a heron.")
    for _ in range(30):
        if "Nothing is new on bluesky." in await online.exchange(ADMIN, "/social run", ""):
            break
    assert not online.model.calls["turn"]

    question = online.model.ask()
    mention = bluesky.add(question.text, notify=True)
    question.steps = (
        Step(tool=("social_read", {"service": "bluesky", "feed": "thread", "id": mention})),
        Step(tool=("social_reply", {"service": "bluesky", "id": mention, "text": "Wading."})),
        Step(),
    )
    assert "New posts read: 1." in await online.exchange(ADMIN, "/social run", question.answer)
    assert question.tag in question.tool_results[0]
    await online.exchange(ADMIN, "/social run", "Nothing is new")

    await online.use(ADMIN, "social_queue", text="Reeds: https://example.org/reeds")
    await online.exchange(ADMIN, "/social promote 1", "relayctl providers setup x")
    await online.tap(ADMIN, await online.card(ADMIN, "exact text"), "Post on bluesky")
    await online.hears(ADMIN, "Idea 1 is posted on bluesky: https://bsky.app/profile/")
    published = [(each.text, each.parent) for each in bluesky.published]
    assert published == [("Wading.", mention), ("Reeds: https://example.org/reeds", "")] and not bluesky.faults
