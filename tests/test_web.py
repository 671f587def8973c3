import asyncio
import json

import pytest
from aiohttp import web

from relay.actions.readable import readable

from .rig.model import Step
from .rig.world import ADMIN

RESULTS = [{"title": "Owls", "url": "https://wiki.example.org/owls", "content": "Birds."}]
BRAVE_RESULTS = {
    "web": {"results": [{"title": "Owls", "url": "https://wiki.example.org/owls", "description": "Birds."}]}
}


@pytest.fixture
async def reader(online):
    await online.exchange(ADMIN, f"/tier {(user := online.new_user())} READ_ONLY", str(user))
    return user


def test_a_page_reads_as_text_with_its_links():
    page = (
        "<title>T</title><script>x()</script><nav><a href=/n>N</a></nav><h1>Grüße</h1>"
        "<p>a\n  <a href='b'>link</a><ul><li>one<li>two</ul><pre>x\n  y</pre>"
    )
    text = "T\n\n# Grüße\n\na link <https://a.example/b>\n\n- one\n- two\n\nx\n  y"
    assert readable("https://a.example/", page.encode(), None) == (text, ["https://a.example/b"])
    assert readable("", '<meta charset="windows-1251">Привет'.encode("cp1251"), None)[0] == "Привет"
    assert readable("", b"<div>" * 100_000 + b"deep", None)[0] == "deep"


async def test_a_long_page_is_paged_and_fetched_once(online, internet, reader):
    internet.page("docs.example.org/long", "".join(f"<p>line {n}</p>" for n in range(3000)))
    first = await online.use(reader, "web_fetch", url="docs.example.org/long")
    rest = await online.use(reader, "web_fetch", url="docs.example.org/long", offset=20_000)
    assert first.startswith("line 0\n") and "offset=20000" in first and rest.endswith("line 2999")
    assert len(internet.seen["docs.example.org"]) == 1


async def test_an_endless_page_is_cut_and_a_picture_is_explained(online, internet):
    async def endless(request):
        await (response := web.StreamResponse(headers={"Content-Type": "text/plain"})).prepare(request)
        while request.transport and not request.transport.is_closing():
            request.transport.write(b"10000\r\n" + b"x" * 0x10000 + b"\r\n")
            await asyncio.sleep(0.001)
        return response

    internet.routes["news.example.org/endless"] = endless
    internet.page("news.example.org/picture", b"\x89PNG", "image/png")
    assert "cut at 5 MiB" in await online.use(
        online.new_user(), "web_fetch", url="news.example.org/endless", offset=5 << 20
    )
    assert "image/png, not text" in await online.use(online.new_user(), "web_fetch", url="news.example.org/picture")


async def test_each_redirect_passes_the_policy(online, internet, service):
    internet.page("blog.example.org/moved", "", status=301, headers={"Location": "https://wiki.example.org/new"})
    internet.page("wiki.example.org/new", "arrived")
    internet.page("blog.example.org/inward", "", status=302, headers={"Location": service.url})
    internet.page("blog.example.org/round", "", status=302, headers={"Location": "/round"})
    for path, expected in (("moved", "arrived"), ("inward", "private network"), ("round", "redirects more than")):
        assert expected in await online.use(online.new_user(), "web_fetch", url=f"blog.example.org/{path}")
    assert not service.seen


async def test_with_no_search_service_it_says_how_to_get_one(online, reader):
    assert "relayctl vault add tavily" in await online.use(reader, "web_search", query="owls")


@pytest.mark.parametrize("name", ["tavily", "brave", "searxng"])
async def test_search_works_for_every_tier_and_its_results_are_known(online, internet, service, reader, name):
    async def results(_):
        return web.json_response({"results": RESULTS})

    internet.routes["api.tavily.com/search"] = service.routes["/search"] = results
    internet.page("api.search.brave.com/res/v1/web/search", json.dumps(BRAVE_RESULTS), "application/json")
    await online.cli("vault", "add", name, *["--upstream", service.url] * (name == "searxng"), stdin="search-key")
    found = await online.use(reader, "web_search", query="owls & wiki.example.org")
    await online.cli("vault", "remove", name)
    assert found == "Owls\nhttps://wiki.example.org/owls\nBirds."
    [seen] = {"tavily": internet.seen["api.tavily.com"], "brave": internet.seen["api.search.brave.com"]}.get(
        name, service.seen
    )
    assert ("search-key" in str(seen.headers)) == (name != "searxng") and (
        "owls+%26" in seen.path or b"owls &" in seen.body
    )
    for path, cards in (("owls", 0), ("owls?more", 1)):
        step = Step(tool=("web_fetch", {"url": f"https://wiki.example.org/{path}"}))
        assert len((await online.attempt(reader, step))[1]) == cards


@pytest.mark.parametrize("charset", ["punycode", "utf-7", "nonsense"])
async def test_an_odd_charset_is_read_as_utf_8(online, internet, charset):
    internet.page("news.example.org/odd", "x+2AA-y é", None, headers={"Content-Type": f"text/plain; charset={charset}"})
    assert await online.use(online.new_user(), "web_fetch", url="news.example.org/odd") == "x+2AA-y é"


def test_relative_links_cannot_multiply_a_page():
    assert len(readable("https://a.example/" + "x" * 1900, b"<a href=?a>x</a>" * 100_000, None)[0]) < 5 << 20
