"""A stand-in for the internet: git hosting, PyPI, npm and any other site, by HTTPS, in a network of our own."""

import asyncio
import base64
import contextlib
import ctypes
import hashlib
import io
import json
import os
import ssl
import subprocess
import tarfile
import zipfile
from pathlib import Path

import trustme
from aiohttp import web

from .service import Seen
from .world import serving

ADDRESS = "11.0.0.1"  # public in form, which the vault's check needs; it exists only in our namespace
GIT_TOKEN = "git-token-4f9a1c77"
NAMES = [name for line in Path(__file__).with_name("hosts").read_text().splitlines() for name in line.split()[1:]]
CLONE_NEWNET = 0x40000000


def enter_own_network():
    assert os.environ.get("TESTS_ISOLATED"), "run this through tests/rig/isolate"
    assert ctypes.CDLL(None).unshare(CLONE_NEWNET) == 0
    subprocess.run(f"ip link set lo up && ip address add {ADDRESS}/32 dev lo", shell=True, check=True)


class Internet:
    def __init__(self, folder):
        self.seen = {name: [] for name in NAMES}
        self.routes = {}  # by host and path, or by host, in place of the echo
        self._repositories = folder / "repositories"

    def app(self, host=None):
        async def answer(request):
            name = host or request.host
            self.seen[name].append(Seen(request.method, request.raw_path, dict(request.headers), await request.read()))
            served = {"pypi.org": _index, "files.pythonhosted.org": _wheel, "registry.npmjs.org": _npm}
            handler = self.routes.get(name + request.path) or self.routes.get(name) or served.get(name) or _echo
            return await (self._git if ".git/" in request.path else handler)(request)

        app = web.Application(client_max_size=1 << 30)
        app.router.add_route("*", "/{path:.*}", answer)
        return app

    def page(self, address, text, content_type="text/html", **options):
        async def serve(_):
            return web.Response(
                body=text.encode() if isinstance(text, str) else text, content_type=content_type, **options
            )

        self.routes[address] = serve

    def repository(self, name):
        """One commit, with a test that passes."""
        (source := self._repositories / f"{name}.git").mkdir(parents=True)
        (source / "test_it.py").write_text("import unittest\nclass T(unittest.TestCase):\n    def test(self): pass\n")
        who = "-c user.name=Test -c user.email=test@example.org"
        allow = "git config http.receivepack true && git config receive.denyCurrentBranch ignore"
        subprocess.run(
            f"git init -qb main && git add . && git {who} commit -qm first && {allow}",
            shell=True,
            cwd=source,
            check=True,
        )
        return source

    async def _git(self, request):
        basic = base64.b64encode(f"x-access-token:{GIT_TOKEN}".encode()).decode()
        if "receive-pack" in request.path_qs and request.headers.get("Authorization") != f"Basic {basic}":
            return web.Response(status=401)
        variables = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": str(self._repositories),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": request.headers.get("Git-Protocol", ""),
            "PATH_INFO": request.path,
            "QUERY_STRING": request.query_string,
            "REQUEST_METHOD": request.method,
            "CONTENT_TYPE": request.content_type,
        }
        run = {"env": variables, "input": await request.read(), "capture_output": True}
        head, _, body = (await asyncio.to_thread(subprocess.run, ["git", "http-backend"], **run)).stdout.partition(
            b"\r\n\r\n"
        )
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        return web.Response(body=body, headers=headers, status=int(headers.pop("Status", "200")[:3]))


async def _echo(request):
    return web.json_response({"path": request.path_qs, "headers": dict(request.headers)})


async def _index(request):
    file = f"{request.path.split('/')[2]}-1.0-py3-none-any.whl"
    link = f"https://files.pythonhosted.org/packages/ab/cd/{'e' * 60}/{file}"
    return web.Response(text=f'<!DOCTYPE html><a href="{link}">{file}</a>', content_type="text/html")


async def _wheel(request):
    name, content = request.url.name.split("-")[0], io.BytesIO()
    with zipfile.ZipFile(content, "w") as wheel:
        wheel.writestr(f"{name}.py", f"print('hello from {name}')")
        wheel.writestr(f"{name}-1.0.dist-info/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
        wheel.writestr(f"{name}-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr(f"{name}-1.0.dist-info/RECORD", "")
    return web.Response(body=content.getvalue())


async def _npm(request):
    name, content = request.path.split("/")[1], io.BytesIO()
    manifest = {"name": name, "version": "1.0.0"}
    with tarfile.open(fileobj=content, mode="w") as archive:
        for file, text in (("package.json", json.dumps(manifest)), ("index.js", f"console.log('hello from {name}')")):
            (entry := tarfile.TarInfo(f"package/{file}")).size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))
    if request.path.endswith(".tgz"):
        return web.Response(body=content.getvalue())
    tarball = f"https://registry.npmjs.org/{name}/-/{name}-1.0.0.tgz"
    version = manifest | {"dist": {"tarball": tarball, "shasum": hashlib.sha1(content.getvalue()).hexdigest()}}
    return web.json_response({"name": name, "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": version}})


@contextlib.asynccontextmanager
async def open_internet(world):
    assert os.environ.get("TESTS_ISOLATED"), "run this through tests/rig/isolate"
    internet, authority, context = Internet(world.scratch), trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert(*NAMES).configure_cert(context)
    authority.cert_pem.write_to_path(trusted := world.scratch / "authority.pem")
    world.env["SSL_CERT_FILE"] = str(trusted)
    async with serving(internet.app(), ADDRESS, 443, context), serving(internet.app(), ADDRESS, 80):
        yield internet
