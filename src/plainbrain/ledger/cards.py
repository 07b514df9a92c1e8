"""Planning changes to module cards, and recording that a card or a file was checked."""

from __future__ import annotations

import os
import re

from plainbrain.changes.plan import Plan
from plainbrain.changes.receipt import Receipt
from plainbrain.core.paths import is_inside, relative_path
from plainbrain.errors import BadInput, Conflict, NotFound
from plainbrain.formats.ledger import grammar, rendering, tables
from plainbrain.ledger.files import LedgerFiles, clean, open_ledger
from plainbrain.ledger.scaffold import as_line, as_prose, receipt, template
from plainbrain.ledger.verified import date_in_index
from plainbrain.text.phrasing import slug

CARD_STATUSES = ("new", "active", "stable", "deprecated", "archived")


def add_card(plan: Plan, name: str, source: str, purpose: str, owner: str) -> Receipt:
    ledger = open_ledger(plan)
    name = slug(clean(name))
    code = os.path.realpath(os.path.join(plan.context.cwd, source))
    if not is_inside(code, ledger.checkout) or not os.path.exists(code):
        raise BadInput(f"{source} is not a file or folder of this repo. Name the module's code with --source.")
    path = ledger.path(f"modules/{name}.md")
    if name == "readme" or plan.exists(path):
        raise Conflict(f"modules/{name}.md is taken. Edit that card, or choose another name.")
    relative = f"`{relative_path(code, ledger.checkout)}`"
    values = {"source": as_line(relative), "owner": as_line(owner), "purpose": as_prose(purpose)}
    plan.create(path, template("card.md", name=name, today=plan.context.today(), **values))
    _list_card(ledger, path, path)
    plan.summary = f"Add a card for {name}"
    return receipt("created", path, "Fill in its sections by editing the file.", f"module-{name}")


def _list_card(ledger: LedgerFiles, was: str, path: str) -> None:
    """Add or update the card's row in the index. `was` is its path before this change."""
    index = ledger.path("index.md")
    if not ledger.plan.exists(index):
        return
    fields, _ = grammar.header(ledger.plan.open(path).lines)
    file = os.path.basename(path)
    row = {
        "Module": os.path.basename(was)[:-3],
        "Path": fields.get("source path", ""),
        "Card": f"[{file}](modules/{file})",
        "Status": fields.get("status", ""),
        "Last verified": fields.get("last verified", ""),
    }
    tables.put_row(ledger.plan.open(index), "Modules", "Card", row, f"modules/{os.path.basename(was)}")


def _called(paths: list[str], *names: str) -> str | None:
    """The first of these Markdown files that has one of the names, which are in lower case and have no ending."""
    for path in paths:
        if os.path.basename(path)[:-3].lower() in names:
            return path
    return None


def _card_called(ledger: LedgerFiles, name: str) -> str | None:
    bare = re.sub(r"^module-|^modules/|\.md$", "", name.lower())
    return _called(ledger.cards(), name.lower(), bare)


def set_card_status(plan: Plan, name: str, status: str) -> Receipt:
    ledger = open_ledger(plan)
    was = _card_called(ledger, name)
    if not was:
        raise NotFound(f"'{name}' is neither an id, such as BL-003, nor the name of a module card.")
    if status not in CARD_STATUSES:
        raise BadInput(f"A card's status is one of: {', '.join(CARD_STATUSES)}.")
    rendering.set_header_field(plan.open(was), "Status", status)
    path = was
    if status == "archived":
        path = f"{was[:-3]}-archived-{plan.context.today()[:4]}.md"
        plan.create(path, plan.open(was).text)
        plan.delete(was)
    _list_card(ledger, was, path)
    plan.summary = f"Mark the card {name} as {status}"
    return receipt("updated", path, status, name)


def verify(plan: Plan, names: list[str]) -> Receipt:
    """Date these files and cards as checked today, in their own header and in the index."""
    ledger = open_ledger(plan)
    today = plan.context.today()
    for name in names:
        stem = name.lower().removesuffix(".md")
        path = _called(ledger.logs(), stem) or _card_called(ledger, name)
        if not path:
            raise NotFound(f"The ledger has no file or module card called '{name}'.")
        is_card = path in ledger.cards()
        in_index = not is_card and date_in_index(ledger, [f"{stem}.md"])
        if not in_index or "last verified" in grammar.header(plan.open(path).lines)[0]:
            rendering.set_header_field(plan.open(path), "Last verified", today)
        if is_card:
            _list_card(ledger, path, path)
    plan.summary = f"Verify {', '.join(names)}"
    return receipt("updated", ledger.folder, f"Last verified {today}.", ", ".join(names))
