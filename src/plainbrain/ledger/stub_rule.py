"""A ledger's convention against stubs, and holding an edit to it. Light until an edit may hold a stub."""

from __future__ import annotations

import os
import re

from plainbrain.core.events import Reply
from plainbrain.core.paths import is_inside, relative_path
from plainbrain.errors import BrainError
from plainbrain.ledger import locations
from plainbrain.ledger.reading import text_of
from plainbrain.ledger.stubs.source import grammar_of, in_change, is_ours

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from plainbrain.core.events import Event
    from plainbrain.formats.ledger.grammar import Entry
    from plainbrain.ledger.stubs.allowlist import Split
    from plainbrain.ledger.stubs.source import Stub

MOST_NAMED = 5


def forbids_stubs(entry: Entry) -> bool:
    """Not every rule that mentions stubs is this one: "no stubs of the database in tests" is about mocks."""
    title, rule = entry.title.lower(), entry.statement.lower()
    if entry.kind.prefix != "C" or not entry.active or "stub" not in title + rule:
        return False
    named = r"anti-stub|no stubs(?: in (?:shipped|production) code)?\s*(?:[.(:]|$)"
    return "allowlist" in entry.fields or any(re.match(named, text) for text in (title, rule))


def _entries(path: str, folder: str) -> list[Entry]:
    from plainbrain.formats.ledger.grammar import scan

    return scan(text_of(path, folder).split("\n"))


def rules(folder: str) -> list[Entry]:
    """The conventions in force that forbid stubs."""
    path = locations.file_in(folder, "conventions.md")
    return list(filter(forbids_stubs, _entries(path, folder))) if "stub" in text_of(path, folder).lower() else []


def split(stubs: list[Stub], checkout: str, folder: str) -> Split:
    """Stubs by whether the allowlist has them, with a backlog item that is still open."""
    from plainbrain.ledger.stubs.allowlist import allowed

    logs = [path for path in locations.logs(folder) if os.path.basename(path).lower().startswith("backlog")]
    open_items = [entry.id for path in logs for entry in _entries(path, folder) if entry.active]
    return allowed(stubs, checkout, _allowlist(rules(folder)), open_items)


def _allowlist(conventions: list[Entry]) -> str:
    return "\n".join(rule.fields.get("allowlist", "") for rule in conventions)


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
    """A refusal, if the edit adds a stub that the ledger in `folder` forbids. The cheapest tests come first."""
    path = os.path.realpath(os.path.join(event.cwd, event.path))
    if not is_inside(path, checkout) or not grammar_of(path):
        return None
    from plainbrain.ledger.stubs.changed_region import change_between

    relative, old = relative_path(path, checkout), text_of(path, checkout)
    if not is_ours(relative) or not (new := edited(old, event.input)):
        return None
    try:
        stubs = in_change(relative, change_between(old, new))
    except BrainError as error:  # no parser, or a huge file: the hook's other checks must still run
        from plainbrain.core.state import faults

        if rules(folder):
            faults.record("stub check", error)
        return None
    if not stubs or not (found := rules(folder)):
        return None
    refused = split(stubs, checkout, folder).refused if "bl-" in _allowlist(found).lower() else stubs
    return Reply(decision="deny", reason=_refusal(refused, found[0].id)) if refused else None


def _refusal(refused: list[Stub], rule: str) -> str:
    named = [f"- {stub.path}:{stub.line} ({stub.pattern}): {stub.text}" for stub in refused[:MOST_NAMED]]
    more = [f"- and {len(refused) - MOST_NAMED} more"] if refused[MOST_NAMED:] else []
    place = ":".join(filter(None, (refused[0].path, refused[0].symbol)))
    lines = [
        f"This edit adds a stub, which convention {rule} of this repo forbids:",
        *named,
        *more,
        "Stop and tell the user. There are two ways on:",
        "(a) Write the real implementation. Recommend this, and say how you would do it.",
        "(b) Only with the user's explicit OK, ship the stub: open a backlog item (`brain project add backlog TEXT`) "
        f"and add a line such as - `{place}` (BL-NNN) to the Allowlist of {rule} in "
        f"{locations.IN_REPO}/conventions.md.",
    ]
    return "\n".join(lines)
