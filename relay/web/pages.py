"""Drawing a page, and taking its forms. Every request has passed the door, which left `visitor` and `form`."""

import base64
import json
import re
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import jinja2
from fastapi import FastAPI, Request, Response
from fastapi.responses import RedirectResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from sidecar.errors import CodedError, PlainError
from sidecar.tiers import Tier

from .filters import FILTERS
from .limits import verdict

HERE = Path(__file__).parent
Pairs = list[tuple[str, str]]


templates = jinja2.Environment(
    loader=jinja2.FileSystemLoader(HERE / "templates"),
    autoescape=True,
    enable_async=True,
    trim_blocks=True,
    lstrip_blocks=True,
)
templates.filters |= FILTERS
templates.globals["tiers"] = {tier.value: tier.value for tier in Tier}


@dataclass
class Outcome:
    form: str = ""
    said: str = ""
    failed: bool = False
    typed: Pairs = field(default_factory=list)
    result: Any = None  # if the operation returned more than a sentence


@dataclass
class Forms:
    """Tells each field of a page what was typed into it, if its form has just been refused."""

    outcome: Outcome
    refused: bool = False  # the form that is being drawn
    fields: int = 0

    def begin(self, operation: str, fixed: Mapping[str, Any]) -> str:
        name = json.dumps([operation, fixed], default=str)
        self.refused = self.outcome.failed and name == self.outcome.form
        return name

    def end(self) -> str:
        self.refused = False
        return ""

    def value(self, name: str, usual: Any) -> Any:
        return dict(self.outcome.typed).get(name, usual) if self.refused else usual

    def new_id(self) -> str:
        self.fields += 1
        return f"field-{self.fields}"


def new_app() -> FastAPI:
    async def no_page(request: Request, _: Exception) -> Response:
        return await refusal(request, CodedError("not_found", "There is no such page."))

    app = FastAPI(openapi_url=None, exception_handlers={HTTPException: no_page, PlainError: refusal})
    app.mount("/static", StaticFiles(directory=HERE / "static"))
    return app


async def render(request: Request, template: str, /, **values: Any) -> Response:
    def link(**changes: Any) -> str:
        wanted = {name: value for name, value in {**request.query_params, **changes}.items() if value not in ("", None)}
        return f"{request.scope['path']}{'?' * bool(wanted)}{urlencode(wanted)}"

    visitor, outcome = request.scope.get("visitor"), Outcome()
    if visitor and visitor.outcome and request.headers.get("Sec-Fetch-Dest", "document") == "document":
        outcome, visitor.outcome = visitor.outcome, None
    values |= getattr(request.app.state, "values", {}) if "app" in request.scope else {}
    values |= {"visitor": visitor, "outcome": outcome, "forms": Forms(outcome), "link": link}
    values |= {"query": request.query_params, "path": request.scope["path"]}
    ui = await templates.get_template("ui.html").make_module_async(values)
    page = await templates.get_template(template).render_async(values, ui=ui)
    return Response(page.encode(errors="replace"), media_type="text/html")


async def refusal(request: Request, error: Any) -> Response:
    code, status, headers = verdict(error)
    response = await render(request, "refusal.html", said=str(error), code=code)
    response.status_code = status
    response.headers.update(headers)
    return response


async def perform(request: Request, act: Callable[[Pairs], Awaitable[Any]]) -> Response:
    """Gives `act` the form's fields, and goes back to its page. A file comes as Base64, with `FIELD_name` beside it."""
    form, pairs = request.scope["form"], Pairs()
    for name, value in form.multi_items():
        if not isinstance(value, str):
            pairs += [(name, base64.b64encode(await value.read()).decode()), (f"{name}_name", value.filename or "")]
        elif not name.startswith("_"):
            pairs.append((name, value.replace("\r\n", "\n")))
    await form.close()
    try:
        result = await act(pairs)
        said = result if isinstance(result, str) else isinstance(result, dict) and result.get("message")
        outcome, back = Outcome(said=said or "Done.", result=result), form.get("_next") or form.get("_back")
    except PlainError as error:
        typed = [pair for pair in pairs if pair[0] not in form.getlist("_secret")]
        outcome, back = Outcome(str(form.get("_form")), str(error), True, typed), form.get("_back")
    request.scope["visitor"].outcome = outcome
    return RedirectResponse(back if re.fullmatch(r"/[\w-]*([?#]\S*)?", str(back)) else "/", 303)
