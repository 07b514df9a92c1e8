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
    ledger, name = open_ledger(plan), slug(clean(name))
    checkout = os.path.dirname(os.path.dirname(ledger.folder))
    code = os.path.realpath(os.path.join(plan.context.cwd, source))
    if not is_inside(code, checkout) or not os.path.exists(code):
        raise BadInput(f"{source} is not a file or folder of this repo. Name the module's code with --source.")
    if name == "readme" or plan.exists(path := ledger.path(f"modules/{name}.md")):
        raise Conflict(f"modules/{name}.md is taken. Edit that card, or choose another name.")
    relative = f"`{relative_path(code, checkout)}`"
    values = {"source": as_line(relative), "owner": as_line(owner), "purpose": as_prose(purpose)}
    plan.create(path, template("card.md", name=name, today=plan.context.today(), **values))
    _list_card(ledger, path, path)
    plan.summary = f"Add a card for {name}"
    return receipt("created", path, "Fill in its sections by editing the file.", f"module-{name}")


def _list_card(ledger: LedgerFiles, was: str, path: str) -> None:
    """Add or update the card's row in the index. `was` is its path before this change."""
    if ledger.plan.exists(index := ledger.path("index.md")):
        fields, file = grammar.header(ledger.plan.open(path).lines)[0], os.path.basename(path)
        row = {
            "Module": os.path.basename(was)[:-3],
            "Path": fields.get("source path", ""),
            "Card": f"[{file}](modules/{file})",
            "Status": fields.get("status", ""),
            "Last verified": fields.get("last verified", ""),
        }
        tables.put_row(ledger.plan.open(index), "Modules", "Card", row, f"modules/{os.path.basename(was)}")


def _card_called(ledger: LedgerFiles, name: str) -> str | None:
    wanted = {name.lower(), re.sub(r"^module-|^modules/|\.md$", "", name.lower())}
    return next((path for path in ledger.cards() if os.path.basename(path)[:-3].lower() in wanted), None)


def set_card_status(plan: Plan, name: str, status: str) -> Receipt:
    ledger = open_ledger(plan)
    if not (was := _card_called(ledger, name)):
        raise NotFound(f"'{name}' is neither an id, such as BL-003, nor the name of a module card.")
    if status not in CARD_STATUSES:
        raise BadInput(f"A card's status is one of: {', '.join(CARD_STATUSES)}.")
    rendering.set_header_field(plan.open(path := was), "Status", status)
    if status == "archived":
        plan.create(path := f"{was[:-3]}-archived-{plan.context.today()[:4]}.md", plan.open(was).text)
        plan.delete(was)
    _list_card(ledger, was, path)
    plan.summary = f"Mark the card {name} as {status}"
    return receipt("updated", path, status, name)


def verify(plan: Plan, names: list[str]) -> Receipt:
    """Date these files and cards as checked today, in their own header and in the index."""
    ledger, today = open_ledger(plan), plan.context.today()
    for name in names:
        file = f"{name.lower().removesuffix('.md')}.md"
        path = next((path for path in ledger.logs() if os.path.basename(path).lower() == file), None)
        if not (path := path or _card_called(ledger, name)):
            raise NotFound(f"The ledger has no file or module card called '{name}'.")
        is_card = path in ledger.cards()
        in_index = not is_card and date_in_index(ledger, [file])
        if not in_index or "last verified" in grammar.header(plan.open(path).lines)[0]:
            rendering.set_header_field(plan.open(path), "Last verified", today)
        if is_card:
            _list_card(ledger, path, path)
    plan.summary = f"Verify {', '.join(names)}"
    return receipt("updated", ledger.folder, f"Last verified {today}.", ", ".join(names))
