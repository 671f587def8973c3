import os

import pytest
from aiohttp import web
from aiohttp.abc import AbstractResolver
from yarl import URL

from sidecar.errors import RefusedError, UnreachableError
from vault import ton_sites
from vault.dialler import Dialler

from .rig.model import Step
from .rig.world import serving


class NoDns(AbstractResolver):
    async def resolve(self, host, *_, **__):
        pytest.fail(f"{host} was given to DNS")

    async def close(self): ...


@pytest.fixture
async def dialler():
    yield (dialler := Dialler(NoDns()))
    await dialler.close()


@pytest.fixture
async def proxy(monkeypatch):
    """What a Tonutils proxy is asked."""

    async def answer(request):
        asked.append((request.method, request.raw_path, request.host))
        return web.Response(text="<p>Served from the TON network.</p>", content_type="text/html")

    asked, app = [], web.Application()
    app.router.add_route("*", "/{path:.*}", answer)
    async with serving(app) as url:
        monkeypatch.setenv(ton_sites.VARIABLE, url.removeprefix("http://"))
        yield asked


@pytest.mark.parametrize(
    ("given", "sent"),
    [
        ("https://birds.ton/a?b=%20c", "http://birds.ton/a?b=%20c"),
        ("http://Birds.TON.:8080/a", "http://birds.ton/a"),
        ("http://abc.adnl/", "http://abc.adnl/"),
        ("http://abc.bag/file", "http://abc.bag/file"),
    ],
)
async def test_a_ton_site_is_a_plain_proxy_request_and_never_looked_up(dialler, proxy, given, sent):
    async with await dialler.request("GET", URL(given, encoded=True), frozenset(), {}, anonymous=True) as reply:
        assert "TON network" in await reply.text()
    assert proxy == [("GET", sent, URL(sent).host)]


@pytest.mark.parametrize("host", ["birds.ton.example.org", "example.org", "skeleton", "birds.t.me"])
def test_no_other_host_goes_to_the_proxy(proxy, host):
    assert ton_sites.route(url := URL(f"https://{host}/"), anonymous=True) == (url, None)


async def test_a_request_that_may_hold_a_credential_is_not_sent(dialler, proxy):
    with pytest.raises(RefusedError, match="No credential is sent"):
        await dialler.request("GET", URL("https://birds.ton/"), None, {"Authorization": "Bearer 1"})
    assert not proxy


@pytest.mark.parametrize(("value", "words"), [("", "none is set. Run Tonutils-Proxy"), ("a b:c", "not a host")])
async def test_without_a_proxy_the_refusal_says_how_to_get_one(dialler, monkeypatch, value, words):
    monkeypatch.setenv(ton_sites.VARIABLE, value)
    with pytest.raises(RefusedError, match=words):
        await dialler.request("GET", URL("https://birds.ton/"), frozenset(), {}, anonymous=True)
    assert ((status := await ton_sites.status())["set"], status["answers"]) == (bool(value), False)


async def test_a_proxy_that_has_stopped_is_named(dialler, monkeypatch):
    async with serving(web.Application()) as url:
        monkeypatch.setenv(ton_sites.VARIABLE, url)
        assert (await ton_sites.status())["answers"]
    assert "Nothing answers at 127.0.0.1" in (await ton_sites.status())["detail"]
    with pytest.raises(UnreachableError, match=ton_sites.VARIABLE):
        await dialler.request("GET", URL("http://birds.ton/"), frozenset(), {}, anonymous=True)


async def test_web_fetch_opens_a_site_under_the_usual_policy_and_doctor_shows_the_proxy(world, proxy):
    await world.start(vault_ton_proxy=os.environ[ton_sites.VARIABLE])
    await world.claim()
    user = world.new_user()
    assert "Served from the TON network" in await world.use(user, "web_fetch", "read birds.ton", url="birds.ton")
    world.ask(user, Step(tool=("web_fetch", {"url": "other.ton/?secret=1"})), Step())
    assert "other.ton" in (await world.hears(user, "/deny")).text
    assert proxy == [("GET", "http://birds.ton/", "birds.ton")]
    assert "ok    TON proxy: it takes connections" in await world.cli("doctor")
