"""How an operation is declared and run."""

import inspect
import typing
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, SecretStr, ValidationError

from relay.state.audit import HOST
from sidecar.errors import CodedError, wrong_arguments
from sidecar.handlers import params_of

from .site import Site

Handler = TypeVar("Handler", bound=Callable[..., Any])
LONGEST_AUDITED = 200
ENTRYS_OWN = ("id", "at", "event", "person", "hash")  # an argument of that name would replace them in the audit log


class Given(BaseModel):
    """A secret is a `SecretStr`, which keeps it out of the audit log."""

    model_config = ConfigDict(extra="forbid")


@dataclass(frozen=True)
class Operation:
    name: str
    area: str  # its module. A key's scopes are `AREA:read` and `AREA:write`
    writes: bool
    params: type[Given]
    handler: Callable[[Site, Any], Any]

    @property
    def scope(self) -> str:
        return f"{self.area}:{'write' if self.writes else 'read'}"

    def from_text(self, pairs: Iterable[tuple[str, str]]) -> dict[str, Any]:
        """Arguments from a form, a query or a shell. A list repeats its name, and an empty number is left out."""
        found: dict[str, Any] = {}
        for name, text in pairs:
            kind = field.annotation if (field := self.params.model_fields.get(name)) else str
            kinds = {typing.get_origin(each) or each for each in (kind, *typing.get_args(kind))}
            if kinds & {list, set, frozenset, tuple}:
                found[name] = found.get(name, []) + [text] * bool(text)
            elif text or kinds & {str, SecretStr, Any}:
                found[name] = text
        return found

    async def run(self, site: Site, arguments: Mapping[str, Any], by: str) -> Any:
        """`by` names the interface or the key, for the audit log."""
        try:
            given = self.params.model_validate(arguments)
        except ValidationError as error:
            raise CodedError("invalid_argument", wrong_arguments(error.errors())) from error
        if self.writes:
            told = {name: str(value)[:LONGEST_AUDITED] for name, value in given if not isinstance(value, SecretStr)}
            told = {f"given_{name}" if name in ENTRYS_OWN else name: value for name, value in told.items()}
            site.audit.record("managed", HOST, **told | {"operation": self.name, "by": by})
        result = self.handler(site, given)
        return await result if inspect.isawaitable(result) else result


OPERATIONS: dict[str, Operation] = {}


def reads(handler: Handler) -> Handler:
    """For `def name(site, given: SomeGiven)`, async or not, which returns JSON. Its docstring describes it."""
    return _declare(handler, writes=False)


def writes(handler: Handler) -> Handler:
    """The same, but it is audited. It returns a sentence that says what was done, or JSON."""
    return _declare(handler, writes=True)


def _declare(handler: Handler, writes: bool) -> Handler:
    params = params_of(handler)
    name, area = handler.__name__, handler.__module__.rpartition(".")[2]
    assert name not in OPERATIONS, name
    OPERATIONS[name] = Operation(name, area, writes, params, handler)
    return handler
