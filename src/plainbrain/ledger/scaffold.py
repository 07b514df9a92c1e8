"""Planning the parts of a ledger that are not logs: its first files, module cards and verification dates."""

from __future__ import annotations

import os
import re
from importlib.resources import files
from importlib.util import find_spec
from string import Template

from plainbrain import extras, ledger_folders
from plainbrain.errors import BadInput, Conflict, NotFound
from plainbrain.formats import ledger_grammar as grammar
from plainbrain.formats import ledger_index, ledger_text
from plainbrain.formats.entries import inline
from plainbrain.formats.ledger import UNKNOWN
from plainbrain.formats.ledger_grammar import GLOBAL, KINDS
from plainbrain.repo import git, is_inside
from plainbrain.words import slug
from plainbrain.writing import ledger
from plainbrain.writing.ledger_book import Book, clean
from plainbrain.writing.plan import Plan, Request
from plainbrain.writing.receipt import Receipt

POINTER = (
    "## Project memory",
    "",
    "This repo keeps its decisions, conventions and deferred work in `.pi/project/`. Before any larger task, read",
    "`.pi/project/index.md` and the files that it names for that task. Add entries; never rewrite one.",
)
CARD_STATUSES = ("new", "active", "stable", "deprecated", "archived")


def _template(file: str, **values: str) -> str:
    return Template((files("plainbrain.ledger") / "templates" / file).read_text("utf-8")).substitute(values)


def _prose(text: str) -> str:
    return "\n".join(ledger_text.escaped(clean(text))) or UNKNOWN


def _line(text: str) -> str:
    return _prose(inline(clean(text)))


def _done(action: str, path: str, reason: str, name: str = "") -> Receipt:
    return Receipt(action=action, destination="ledger", path=path, reason=reason, name=name)


def _create_missing(pages: Book, texts: dict[str, str]) -> list[str]:
    missing = [name for name in texts if not pages.plan.exists(pages.path(name))]
    for name in missing:
        pages.plan.create(pages.path(name), texts[name])
    return missing


def init_overlay(plan: Plan) -> Receipt:
    pages, today = Book(plan, ledger_folders.overlay_folder()), plan.places.today()
    if plan.exists(pages.path("index.md")):
        return _done("unchanged", pages.folder, "There is an overlay already. Nothing was changed.")
    plan.summary = "Set up the global overlay"
    logs = {KINDS[prefix].file: ledger_text.new_log(KINDS[prefix], today) for prefix in GLOBAL}
    _create_missing(pages, {"index.md": _template("overlay.md", today=today), **logs})
    return _done("created", pages.folder, "It takes rules and decisions that are worded for every repo.")


def init(plan: Plan, goal: str, non_goals: str, quality_bar: str, user: str, pointer: bool) -> Receipt:
    places, today = plan.places, plan.places.today()
    if not (repo := places.repo) or repo.root in (places.brain, os.path.realpath(os.path.expanduser("~"))):
        raise BadInput("A ledger belongs to a project. Run this in a repo, or add --global for the overlay.")
    if not places.writable_repo:
        raise BadInput("This is a fork of somebody else's repo, and is never written to.")
    pages = Book(plan, ledger_folders.project_folder(repo.root))
    if plan.exists(pages.path("index.md")):
        return _done("unchanged", pages.folder, "There is a ledger already. Nothing was changed.")
    plan.summary = "Set up the project ledger"
    taken = {entry.kind.prefix for entry in pages.all_entries()}
    common = {"project": _line(repo.name), "today": today, "user": _line(user)}
    answers = {"goal": _prose(goal), "non_goals": _prose(non_goals), "quality_bar": _prose(quality_bar)}
    texts = {
        "index.md": _template("index.md", **common),
        "charter.md": _template("charter.md", **common, **answers),
        **{kind.file: ledger_text.new_log(kind, today) for kind in KINDS.values() if kind.prefix not in GLOBAL},
        "modules/README.md": _template("modules.md"),
        "modules/_template.md": _template(
            "card.md", name="NAME", today="YYYY-MM-DD", **dict.fromkeys(("source", "owner", "purpose"), UNKNOWN)
        ),
    }
    if "C" not in taken:
        texts["conventions.md"] += _template("conventions.md", today=today)
    made = _create_missing(pages, texts)
    if "sessions.md" in made and "S" not in taken:
        title, now = "Set up the project ledger", ledger.minute(places)
        fields = {"Date": today, "Goal": title, "Status": f"achieved (closed {now})", "Ended at": now}
        pages.append(KINDS["S"], title, fields, "S-001")
    if pointer and (path := places.repo_file("AGENTS.md", "CLAUDE.md")) and _lacks_pointer(plan, path):
        if plan.by == "user":
            plan.open(path).append_block(POINTER)
        else:
            summary = f"Point {os.path.basename(path)} at the ledger in {repo.name}"
            plan.proposals.append(Request("point_to_ledger", {"path": path}, summary))
    if git(repo.root, "--no-literal-pathspecs", "check-ignore", f"{ledger_folders.IN_REPO}/index.md"):
        plan.warnings.append("Git ignores .pi/project/ here, so nobody else will see the ledger. Check .gitignore.")
    if not find_spec("ast_grep_py"):
        plan.warnings.append(f"C-001, no stubs, is not checked yet. {extras.advice('stubs')}")
    return _done("created", pages.folder, "It takes this repo's decisions, conventions, gotchas and deferred work.")


def _lacks_pointer(plan: Plan, path: str) -> bool:
    return ledger_folders.IN_REPO not in plan.open(path).text


def point_to_ledger(plan: Plan, path: str) -> Receipt:
    plan.summary = f"Point {os.path.basename(path)} at the ledger"
    if not _lacks_pointer(plan, path):
        return Receipt(action="unchanged", destination="instructions", path=path)
    plan.open(path).append_block(POINTER)
    return Receipt(action="updated", destination="instructions", path=path, text="\n".join(POINTER))


def add_card(plan: Plan, name: str, source: str, purpose: str, owner: str) -> Receipt:
    pages, name = ledger.book(plan), slug(clean(name))
    checkout = os.path.dirname(os.path.dirname(pages.folder))
    code = os.path.realpath(os.path.join(plan.places.cwd, source))
    if not is_inside(code, checkout) or not os.path.exists(code):
        raise BadInput(f"{source} is not a file or folder of this repo. Name the module's code with --source.")
    if name == "readme" or plan.exists(path := pages.path(f"modules/{name}.md")):
        raise Conflict(f"modules/{name}.md is taken. Edit that card, or choose another name.")
    relative = f"`{os.path.relpath(code, checkout).replace(os.sep, '/')}`"
    values = {"source": _line(relative), "owner": _line(owner), "purpose": _prose(purpose)}
    plan.create(path, _template("card.md", name=name, today=plan.places.today(), **values))
    _list_card(pages, path, path)
    plan.summary = f"Add a card for {name}"
    return _done("created", path, "Fill in its sections by editing the file.", f"module-{name}")


def _list_card(pages: Book, was: str, path: str) -> None:
    if pages.plan.exists(index := pages.path("index.md")):
        fields, file = grammar.header(pages.plan.open(path).lines)[0], os.path.basename(path)
        row = {
            "Module": os.path.basename(was)[:-3],
            "Path": fields.get("source path", ""),
            "Card": f"[{file}](modules/{file})",
            "Status": fields.get("status", ""),
            "Last verified": fields.get("last verified", ""),
        }
        ledger_index.put_row(pages.plan.open(index), "Modules", "Card", row, f"modules/{os.path.basename(was)}")


def _card_called(pages: Book, name: str) -> str | None:
    wanted = {name.lower(), re.sub(r"^module-|^modules/|\.md$", "", name.lower())}
    return next((path for path in pages.cards() if os.path.basename(path)[:-3].lower() in wanted), None)


def set_card_status(plan: Plan, name: str, status: str) -> Receipt:
    pages = ledger.book(plan)
    if not (was := _card_called(pages, name)):
        raise NotFound(f"'{name}' is neither an id, such as BL-003, nor the name of a module card.")
    if status not in CARD_STATUSES:
        raise BadInput(f"A card's status is one of: {', '.join(CARD_STATUSES)}.")
    ledger_text.set_header_field(plan.open(path := was), "Status", status)
    if status == "archived":
        plan.create(path := f"{was[:-3]}-archived-{plan.places.today()[:4]}.md", plan.open(was).text)
        plan.delete(was)
    _list_card(pages, was, path)
    plan.summary = f"Mark the card {name} as {status}"
    return _done("updated", path, status, name)


def verify(plan: Plan, names: list[str]) -> Receipt:
    """Date these files and cards as checked today, in their own header and in the index."""
    pages, today = ledger.book(plan), plan.places.today()
    index = plan.open(pages.path("index.md"))
    for name in names:
        file = f"{name.lower().removesuffix('.md')}.md"
        path = next((path for path in pages.logs() if os.path.basename(path).lower() == file), None)
        if not (path := path or _card_called(pages, name)):
            raise NotFound(f"The ledger has no file or module card called '{name}'.")
        is_card = path in pages.cards()
        blocks = [n for each, _, n in ledger_index.verified(index.lines) if each == file and not is_card]
        for n in blocks:
            index.splice(n, n + 1, [f"**Last verified:** {today}"])
        if not blocks or "last verified" in grammar.header(plan.open(path).lines)[0]:
            ledger_text.set_header_field(plan.open(path), "Last verified", today)
        if is_card:
            _list_card(pages, path, path)
    plan.summary = f"Verify {', '.join(names)}"
    return _done("updated", pages.folder, f"Last verified {today}.", ", ".join(names))
