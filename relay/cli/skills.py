"""`relayctl skills`. The running relay sees a change at its next turn."""

import sys
from typing import Annotated

import typer
import yaml

from agent_runner import packing
from relay.manage.operations import skills as operations
from relay.manage.site import Site
from relay.manage.table import Given
from relay.outbox.markdown import render
from relay.outbox.quoting import visible
from relay.redaction.redactor import Redactor
from relay.skills import review
from relay.skills.bundle import HASH, Bundle
from relay.skills.library import Skill
from relay.skills.scan import scan as findings_in
from relay.skills.store import DRAFT, EVERYONE, Kept
from sidecar.errors import RefusedError

from .report import AsJson, report

skills = typer.Typer(help="Add, scan and approve skills.")
Reference = Annotated[str, typer.Argument(metavar="NAME|HASH")]
Scope = Annotated[str, typer.Option("--workspace", help="Whose skill it is, such as user-42.")]


@skills.command("list")
def list_(as_json: AsJson = False) -> None:
    """List every skill, and how it stands."""
    described = operations.list_skills(Site.open(), Given())
    if as_json:
        show_json(described)
        return
    if not described:
        show("There are no skills yet. See `relayctl skills import --help`.")
    for each in described:
        about = each["description"][:100] + "…" * (len(each["description"]) > 100)
        show(f"{each['name']} ({each['standing']}): " + (f"NOT IN USE. {each['fault']}" if each["fault"] else about))


@skills.command()
def create(name: str, description: str, scope: Scope = EVERYONE) -> None:
    """Draft a skill. Its instructions are read from standard input."""
    if sys.stdin.isatty():
        print("Write its instructions, and end with Ctrl-D.", file=sys.stderr)
    head = yaml.safe_dump({"name": name, "description": description}, allow_unicode=True, sort_keys=False)
    _draft(scope, {packing.MAIN: (f"---\n{head}---\n\n".encode() + sys.stdin.buffer.read(packing.LARGEST), False)})


@skills.command("import")
def import_(source: str, scope: Scope = EVERYONE) -> None:
    """Draft a skill from a folder, a zip, a tar, a SKILL.md, standard input (-), or a git URL[#FOLDER]."""
    try:
        files = packing.obtain(source)
    except (OSError, ValueError) as error:
        raise RefusedError(visible(f"Cannot import that. {error}")) from error
    _draft(scope, files)


@skills.command()
def scan(reference: Reference, scope: Scope = EVERYONE, as_json: AsJson = False) -> None:
    """Print a skill's whole text, and what the scan finds in it."""
    site, chosen = Site.open(), operations.Chosen(reference=reference, workspace=scope)
    if as_json:
        show_json(operations.read_skill(site, chosen))
        return
    skill = operations.skill_of(site, chosen)
    show(review.contents(bundle := operations.library_of(site).open(skill)) + "\n")
    _report(skill, bundle)


@skills.command()
def promote(reference: Reference, scope: Scope = EVERYONE) -> None:
    """Put the draft with this hash in use. Given a name, show the draft and its hash."""
    if not HASH.fullmatch(reference):
        scan(reference, scope)
    show(operations.change_skill(Site.open(), operations.Change(reference=reference, workspace=scope, verb="promote")))


@skills.command()
def remove(reference: Reference, scope: Scope = EVERYONE) -> None:
    """Remove a stored skill. If it has a draft, that goes first."""
    show(operations.change_skill(Site.open(), operations.Change(reference=reference, workspace=scope, verb="remove")))


def _draft(scope: str, files: packing.Files) -> None:
    _report(skill := operations.draft(Site.open(), scope, bundle := Bundle.of(files)), bundle)
    if skill.state != DRAFT:
        show(f"Nothing has changed: it is {skill.state} with these very files.")


def _report(skill: Skill, bundle: Bundle) -> None:
    show(render(review.report(bundle, findings_in(bundle))).text)
    if isinstance(skill, Kept) and skill.state == DRAFT:
        where = f" --workspace {skill.scope}" * (skill.scope != EVERYONE)
        show(f"\nIt is a draft. To read it: relayctl skills scan {skill.name}{where}")
        show(f"To use it: relayctl skills promote {skill.hash}{where}")


def show(text: str) -> None:
    """A skill or a plugin must not send the terminal a control sequence. It is UTF-8, whatever the locale."""
    sys.stdout.buffer.write(f"{visible(Redactor().redact(text))}\n".encode())
    sys.stdout.buffer.flush()


def show_json(data: object) -> None:
    report(True, Redactor().redact_all(data), [])
