"""`relayctl hermes`."""

import asyncio
from collections.abc import Sequence
from typing import Annotated, NoReturn

import typer

from relay.stage import proof
from relay.stage.stage import open_own_stage
from relay.stage.trial import Finding
from relay.stage.workflows import CORE, PROBES, WORKFLOWS, Workflows
from sidecar.errors import RefusedError
from sidecar.home import Home

from .report import AsJson
from .verify import conclude, or_cannot_tell

hermes = typer.Typer(help="Check Hermes, live. Each check exits 0 if it passes, 1 if not, and 2 if it cannot tell.")
SCOPE = f"The scope is not empty, and includes {', '.join(CORE)}."


@hermes.command()
def prove(as_json: AsJson = False) -> None:
    """Compare the installed files with the pinned hashes, before and after a run, and sign the result."""
    with or_cannot_tell(as_json):
        signed = asyncio.run(proof.prove())
    if not as_json:
        print(f"Hermes {signed['version']}, {signed['files']} files. --json gives this signed by {signed['key']}.")
    conclude(signed["checks"], signed if as_json else None)


@hermes.command()
def check_proof(
    file: Annotated[typer.FileBinaryRead, typer.Argument(help="What `prove --json` printed, or - for stdin.")],
    key: Annotated[str, typer.Option(help="The signer's public key. [default: this install's]")] = "",
    as_json: AsJson = False,
) -> None:
    """Check a proof's signature, and that it is one of a pass."""
    with or_cannot_tell(as_json):
        findings = proof.findings_of(file.read(1 << 20), key or proof.public_key(Home.from_environment()))
    _conclude(findings, as_json)


@hermes.command()
def probe(as_json: AsJson = False) -> None:
    """Try the features and the network from inside Hermes."""
    with or_cannot_tell(as_json):
        findings = asyncio.run(_attempt(PROBES))
    _conclude(findings, as_json)


@hermes.command()
def cutover_check(
    scope: Annotated[str, typer.Option(help="The workflows that you rely on.")] = ", ".join(WORKFLOWS),
    waive: Annotated[list[str] | None, typer.Option(help="Leave this one out. Repeatable.")] = None,
    as_json: AsJson = False,
) -> None:
    """Try every workflow in the scope under Hermes, and then rehearse the way back to the built-in loop."""
    named, waived = (text.replace(",", " ").split() for text in (scope, ",".join(waive or ())))
    with or_cannot_tell(as_json):
        for name in {*named, *waived} - set(WORKFLOWS):
            raise RefusedError(f"{name} is not one of the workflows {', '.join(WORKFLOWS)}.")
        chosen = [name for name in WORKFLOWS if name in named and name not in waived]
        if missing := ", ".join(name for name in CORE if name not in chosen):
            evidence = f"{missing} cannot be waived." if chosen else "It is empty."
            findings = [Finding("scope", SCOPE, "broken", evidence)]
        else:
            findings = [Finding("scope", SCOPE, "holds"), *asyncio.run(_attempt([*chosen, "rollback"]))]
    _conclude(findings, as_json)


async def _attempt(names: Sequence[str]) -> list[Finding]:
    async with open_own_stage("hermes") as stage:
        return [await Workflows(stage).attempt(name) for name in names]


def _conclude(findings: list[Finding], as_json: bool) -> NoReturn:
    checks = [vars(each) for each in findings]
    conclude(checks, {"checks": checks} if as_json else None)
