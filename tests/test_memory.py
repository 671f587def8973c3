import json

from .rig.model import Step


async def test_a_fact_is_in_the_next_conversation_and_in_nobody_elses(relay):
    ann, bob = relay.new_user(), relay.new_user()
    assert "Kept as #" in await relay.use(ann, "remember", "My boat is moored at Kiel.", text="Ann's cat is Biscuit")
    await relay.exchange(ann, "/new", "new conversation")
    request = (await relay.converse(ann, words="Where is my boat?")).requests[0]
    assert "Biscuit" in json.dumps(request["system"]) and "Kiel" in json.dumps(request["messages"])
    assert "Biscuit" in await relay.use(ann, "search_memory", query="cat")
    assert "Nothing" in await relay.use(bob, "search_memory", query="cat boat")
