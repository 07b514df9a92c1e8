"""A ledger's convention against stubs, and holding an edit to it. Light until an edit may hold a stub."""

from __future__ import annotations

import os
import re

from plainbrain import ledger_folders
from plainbrain.errors import BrainError
from plainbrain.ledger.reading import file_in, text_of
from plainbrain.repo import is_inside
from plainbrain.sessions.events import Reply

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from plainbrain.formats.ledger_grammar import Entry
    from plainbrain.sessions.events import Event
    from plainbrain.stubs import Split, Stub

SOURCE_ENDS = (".py", ".js", ".jsx", ".mjs", ".cjs", ".ts", ".mts", ".cts", ".tsx", ".go", ".rs")
MOST_NAMED = 5


def forbids_stubs(entry: Entry) -> bool:
    """Not every rule that mentions stubs is this one: "no stubs of the database in tests" is about mocks."""
    title, rule = entry.title.lower(), entry.statement.lower()
    if entry.kind.prefix != "C" or not entry.active or "stub" not in title + rule:
        return False
    named = r"anti-stub|no stubs(?: in (?:shipped|production) code)?\s*(?:[.(:]|$)"
    return "allowlist" in entry.fields or any(re.match(named, text) for text in (title, rule))


def _entries(path: str, folder: str) -> list[Entry]:
    from plainbrain.formats.ledger_grammar import scan

    return scan(text_of(path, folder).split("\n"))


def rules(folder: str) -> list[Entry]:
    path = file_in(folder, "conventions.md")
    return list(filter(forbids_stubs, _entries(path, folder))) if "stub" in text_of(path, folder).lower() else []


def split(stubs: list[Stub], checkout: str, folder: str) -> Split:
    """Stubs by whether the allowlist has them, with a backlog item that is still open."""
    from plainbrain.stubs import allowed

    allowlist = "\n".join(rule.fields.get("allowlist", "") for rule in rules(folder))
    logs = [path for path in ledger_folders.logs(folder) if os.path.basename(path).lower().startswith("backlog")]
    open_items = [entry.id for path in logs for entry in _entries(path, folder) if entry.active]
    return allowed(stubs, checkout, allowlist, open_items)


def edited(old: str, arguments: Mapping[str, Any]) -> str | None:
    """The file as a Write, Edit or MultiEdit would leave it, in Claude Code's words or pi's. None if unclear."""
    if isinstance(content := arguments.get("content"), str):
        return content
    edits = arguments.get("edits")
    for edit in edits if isinstance(edits, list) else [arguments]:
        if not isinstance(edit, dict):
            return None
        before, after = edit.get("old_string", edit.get("oldText")), edit.get("new_string", edit.get("newText"))
        if not isinstance(before, str) or not isinstance(after, str):
            return None
        before = before.replace("\r\n", "\n")
        if before not in old or (old and not before):
            return None
        old = old.replace(before, after, -1 if edit.get("replace_all") else 1)
    return old


def verdict(checkout: str, folder: str, event: Event) -> Reply | None:
    if not event.path.lower().endswith(SOURCE_ENDS):
        return None
    path = os.path.realpath(os.path.join(event.cwd, event.path))
    if not is_inside(path, checkout) or not (found := rules(folder)):
        return None
    from plainbrain.stubs.source import in_source, is_ours

    relative, old = os.path.relpath(path, checkout).replace(os.sep, "/"), text_of(path, checkout)
    new = edited(old, event.input) if is_ours(relative) else None
    try:
        stubs = in_source(relative, new, old) if new else []
    except BrainError as error:  # no parser, or a huge file: the hook's other checks must still run
        from plainbrain import faults

        faults.record("stub check", error)
        return None
    if not stubs or not (refused := split(stubs, checkout, folder).refused):
        return None
    named = [f"- {stub.path}:{stub.line} ({stub.pattern}): {stub.text}" for stub in refused[:MOST_NAMED]]
    more = [f"- and {len(refused) - MOST_NAMED} more"] if refused[MOST_NAMED:] else []
    place = f"{relative}:{refused[0].symbol}" if refused[0].symbol else relative
    lines = [
        f"This edit adds a stub, which convention {found[0].id} of this repo forbids:",
        *named,
        *more,
        "Stop and tell the user. There are two ways on:",
        "(a) Write the real implementation. Recommend this, and say how you would do it.",
        "(b) Only with the user's explicit OK, ship the stub: open a backlog item (`brain project add backlog TEXT`) "
        f"and add a line such as - `{place}` (BL-NNN) to the Allowlist of {found[0].id} in "
        f"{ledger_folders.IN_REPO}/conventions.md.",
    ]
    return Reply(decision="deny", reason="\n".join(lines))
