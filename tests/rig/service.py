"""A stand-in for somebody's API. It keeps what it was sent, and echoes it."""

from dataclasses import dataclass

from aiohttp import web


@dataclass
class Seen:
    method: str
    path: str
    headers: dict
    body: bytes


class Service:
    def __init__(self):
        self.url = ""
        self.seen = []
        self.routes = {}  # by path, in place of the echo
        self.app = web.Application(client_max_size=1 << 30)
        self.app.router.add_route("*", "/{path:.*}", self._answer)

    async def _answer(self, request):
        self.seen.append(Seen(request.method, request.raw_path, dict(request.headers), await request.read()))
        if route := self.routes.get(request.path):
            return await route(request)
        return web.json_response({"path": request.raw_path, "headers": dict(request.headers)})
