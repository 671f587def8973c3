"""The real MiniLM, downloaded as on a first run."""

import asyncio

from ..test_search import Rig, workers


async def test_the_default_model_finds_by_meaning_and_a_hurried_search_does_not_wait_for_it(home):
    rig = Rig(home)
    texts = ("My puppy chewed the sofa", "The invoice is due on Friday", "We fly to Lisbon next spring")
    dog, bill, trip = map(rig.add, texts)
    await (first := rig.open()).catch_up()
    await first.close()
    assert not first.problem and not workers()

    rig.search = rig.open()
    assert await rig.find("dog", hurried=True) == []
    async with asyncio.timeout(30):
        while await rig.find("dog", 1, hurried=True) != [dog]:  # noqa: ASYNC110
            await asyncio.sleep(0.1)
    assert await rig.find("When must I pay that bill?", 1) == [bill]
    await rig.search.close()

    [folder] = (path.parent for path in home.root.rglob("tokenizer.json"))
    rig.search = rig.open(embedding_model=str(folder))
    await rig.search.catch_up()
    assert await rig.find("holiday in Portugal", 1) == [trip]
    await rig.search.close()


async def test_an_english_model_adds_no_noise_in_scripts_that_it_cannot_read(home):
    rig = Rig(home)
    texts = {"烤鸭": "我喜欢吃烤鸭", "ข้าวผัด": "ฉันชอบกินข้าวผัด", "Москва": "Я живу в Москве", "كتاب": "قرأت الكتاب"}
    ids = {query: rig.add(text) for query, text in texts.items()}
    for other in ("猫睡觉", "สวัสดี", "Просто текст", "صباح الخير"):
        rig.add(other)
    rig.search = rig.open()
    await rig.search.catch_up()
    assert not rig.search.problem
    assert {query: await rig.find(query) for query in ids} == {query: [entry] for query, entry in ids.items()}
    await rig.search.close()


async def test_a_model_without_onnx_weights_is_named(home):
    rig = Rig(home)
    rig.add("tea")
    await (search := rig.open(embedding_model="openai/whisper-tiny")).catch_up()
    assert "ONNX weights of openai/whisper-tiny" in search.problem and not workers()
