"""The dashboard: templates that read the table of operations, and forms that write through it."""

import base64
from typing import Any
from urllib.parse import quote

from fastapi import FastAPI, Request, Response

from relay.manage.operations import everything
from relay.manage.site import Site
from relay.manage.table import Operation
from sidecar.errors import CodedError

from . import pages

BY = "dashboard"
NAVIGATION = {
    "Watch": {
        "health": "Health",
        "usage": "Usage",
        "conversations": "Conversations",
        "approvals": "Approvals",
        "traffic": "Traffic",
        "audit": "Audit",
        "logs": "Logs",
    },
    "Agent": {
        "memory": "Memory",
        "prompts": "Prompts",
        "files": "Files",
        "schedules": "Schedules",
        "skills": "Skills",
        "mcp": "MCP servers",
        "plugins": "Plugins",
    },
    "Set up": {
        "people": "People",
        "models": "Models",
        "credentials": "Credentials",
        "settings": "Settings",
        "keys": "API keys",
    },
}


def dashboard(site: Site) -> FastAPI:
    app, operations = pages.new_app(), everything()
    known = {path.stem for path in (pages.HERE / "templates/pages").glob("*.html")}

    def find(name: str, writes: bool) -> Operation:
        if name not in operations or operations[name].writes != writes:
            raise CodedError("not_found", "There is no such operation.")
        return operations[name]

    async def read(name: str, /, **arguments: Any) -> Any:
        """A parameter that the address lacks, or leaves empty, takes its default."""
        given = {key: value for key, value in arguments.items() if value or value in (0, [])}
        return await find(name, writes=False).run(site, given, BY)

    app.state.values = {"read": read, "navigation": NAVIGATION, "known": known, "bot": site.username}

    @app.get("/")
    @app.get("/{name}")
    async def page(request: Request) -> Response:
        if (name := request.path_params.get("name", "health")) not in known:
            raise CodedError("not_found", "There is no such page.")
        return await pages.render(request, f"pages/{name}.html", here=name)

    @app.get("/files/download")
    async def download(request: Request) -> Response:
        """Whatever the agent wrote, the browser must save it and not show it."""
        file = await read("download_file", **request.query_params)
        saved_as = {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(file['name'], safe='')}"}
        return Response(base64.b64decode(file["content"]), headers=saved_as, media_type="application/octet-stream")

    @app.post("/do/{name}")
    async def do(request: Request, name: str) -> Response:
        operation = find(name, writes=True)
        return await pages.perform(request, lambda pairs: operation.run(site, operation.from_text(pairs), BY))

    return app
