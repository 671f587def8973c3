"""`relayctl skills`. The running relay sees a change at its next turn."""

import re
import sys
from typing import Annotated

import typer
import yaml

from agent_runner import packing
from relay.manage.site import Site
from relay.outbox.markdown import render
from relay.outbox.quoting import visible
from relay.redaction.redactor import Redactor
from relay.skills import review
from relay.skills.bundle import HASH, Bundle
from relay.skills.folder import owned
from relay.skills.library import Library, Skill
from relay.skills.scan import scan as findings_in
from relay.skills.store import DRAFT, EVERYONE, Kept, Store, pick
from relay.state.audit import HOST
from sidecar.errors import RefusedError
from sidecar.home import Home

skills = typer.Typer(help="Add, scan and approve skills.")
Reference = Annotated[str, typer.Argument(metavar="NAME|HASH")]
Scope = Annotated[str, typer.Option("--workspace", help="Whose skill it is, such as user-42.")]


@skills.command("list")
def list_() -> None:
    """List every skill, and how it stands."""
    library = _library()
    if not (described := library.describe(library.store.all())):
        show("There are no skills yet. See `relayctl skills import --help`.")
    for each, standing, fault in described:
        about = each.description[:100] + "…" * (len(each.description) > 100)
        show(f"{each.name} ({standing}): {f'NOT IN USE. {fault}' if fault else about}")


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
def scan(reference: Reference, scope: Scope = EVERYONE) -> None:
    """Print a skill's whole text, and what the scan finds in it."""
    library = _library()
    theirs = {each.name: each for each in owned(library.folder)}
    skill = theirs.get(reference) or _find(library, scope, reference)
    show(review.contents(bundle := library.open(skill)) + "\n")
    _report(skill, bundle)


@skills.command()
def promote(reference: Reference, scope: Scope = EVERYONE) -> None:
    """Put the draft with this hash in use. Given a name, show the draft and its hash."""
    if not HASH.fullmatch(reference):
        scan(reference, scope)
        raise RefusedError("Nothing was promoted: that takes the hash of what you have read.")
    library = _library()
    library.store.promote(skill := _find(library, scope, reference), scope, HOST)
    show(f"{skill.name} is now in use for {scope}.")


@skills.command()
def remove(reference: Reference, scope: Scope = EVERYONE) -> None:
    """Remove a stored skill. If it has a draft, that goes first."""
    library = _library()
    library.store.remove(skill := _find(library, scope, reference), HOST)
    show(f"Removed {'the draft of ' * (skill.state == DRAFT)}{skill.name}.")


def _library() -> Library:
    stored = Site.open()
    return Library(Store(stored.database, stored.audit), Home.from_environment().folder("agent") / "skills")


def _find(library: Library, scope: str, reference: str) -> Kept:
    return pick([each for each in library.store.in_view(scope) if each.scope == scope], reference)


def _draft(scope: str, files: packing.Files) -> None:
    if not re.fullmatch(rf"{EVERYONE}|(user|social|group)-\d+", scope):
        raise RefusedError("A workspace is called user-ID, social-ID or group-ID.")
    _report(skill := _library().draft(scope, bundle := Bundle.of(files), HOST), bundle)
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
