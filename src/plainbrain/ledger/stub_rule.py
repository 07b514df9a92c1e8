"""A ledger's convention against stubs, and holding an edit to it. Light until an edit may hold a stub."""

from __future__ import annotations

import os
import re

from plainbrain.core.events import Reply
from plainbrain.core.paths import is_inside, relative_path
from plainbrain.errors import BrainError
from plainbrain.ledger import locations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from plainbrain.core.context import Context
    from plainbrain.core.events import Event
    from plainbrain.formats.ledger.grammar import Entry
    from plainbrain.ledger.stubs.allowlist import Split
    from plainbrain.ledger.stubs.source import Stub

MOST_NAMED = 5


def forbids_stubs(entry: Entry) -> bool:
    """Not every rule that mentions stubs is this one: "no stubs of the database in tests" is about mocks."""
    title = entry.title.lower()
    rule = entry.statement.lower()
    if entry.kind.prefix != "C" or not entry.active or "stub" not in title + rule:
        return False
    named = r"anti-stub|no stubs(?: in (?:shipped|production) code)?\s*(?:[.(:]|$)"
    return "allowlist" in entry.fields or any(re.match(named, text) for text in (title, rule))


def _entries(text: str) -> list[Entry]:
    from plainbrain.formats.ledger.grammar import scan

    return scan(text.split("\n"))


def rules(folder: str) -> list[Entry]:
    """The conventions in force that forbid stubs."""
    text = locations.read_inside(locations.file_in(folder, "conventions.md"), folder)
    if "stub" not in text.lower():
        return []
    return [entry for entry in _entries(text) if forbids_stubs(entry)]


def split(stubs: list[Stub], checkout: str, folder: str) -> Split:
    """Tell the allowed stubs from the refused. One is allowed if the allowlist has it, with an open backlog item."""
    from plainbrain.ledger.stubs.allowlist import allowed

    open_items = []
    for path in locations.logs(folder):
        if os.path.basename(path).lower().startswith("backlog"):
            open_items += [entry.id for entry in _entries(locations.read_inside(path, folder)) if entry.active]
    return allowed(stubs, checkout, _allowlist(rules(folder)), open_items)


def _allowlist(conventions: list[Entry]) -> str:
    return "\n".join(rule.fields.get("allowlist", "") for rule in conventions)


def edited(old: str, arguments: Mapping[str, Any]) -> str | None:
    """The file as a Write, Edit or MultiEdit would leave it, in Claude Code's words or pi's. None if unclear."""
    content = arguments.get("content")
    if isinstance(content, str):
        return content
    edits = arguments.get("edits")
    if not isinstance(edits, list):
        edits = [arguments]
    for edit in edits:
        if not isinstance(edit, dict):
            return None
        before = edit.get("old_string", edit.get("oldText"))
        after = edit.get("new_string", edit.get("newText"))
        if not isinstance(before, str) or not isinstance(after, str):
            return None
        before = before.replace("\r\n", "\n")
        if before not in old or (old and not before):
            return None
        old = old.replace(before, after, -1 if edit.get("replace_all") else 1)
    return old


def stub_verdict(context: Context, event: Event) -> Reply | None:
    """A refusal, if an edit adds a stub that the repo's conventions forbid. The cheapest tests come first."""
    if event.tool != "edit" or not context.repo:
        return None
    folder = locations.project(context)
    if not folder:
        return None
    try:
        stubs = _brought_in(context.repo.root, event)
    except BrainError as error:  # no parser, or a huge file: the hook's other checks must still run
        from plainbrain.core.state import faults

        if rules(folder):
            faults.record("stub check", error)
        return None
    if not stubs:
        return None
    conventions = rules(folder)
    if not conventions:
        return None
    if "bl-" in _allowlist(conventions).lower():
        stubs = split(stubs, context.repo.root, folder).refused
    if not stubs:
        return None
    return Reply(decision="deny", reason=_refusal(stubs, conventions[0].id))


def _brought_in(checkout: str, event: Event) -> list[Stub]:
    """The stubs that an edit would add to the repo's own source."""
    from plainbrain.ledger.stubs.source import grammar_of, in_change, is_ours

    path = os.path.realpath(os.path.join(event.cwd, event.path))
    if not is_inside(path, checkout) or not grammar_of(path):
        return []
    relative = relative_path(path, checkout)
    if not is_ours(relative):
        return []
    old = locations.read_inside(path, checkout)
    new = edited(old, event.input)
    if not new:
        return []
    from plainbrain.ledger.stubs.changed_region import change_between

    return in_change(relative, change_between(old, new))


def _refusal(refused: list[Stub], rule: str) -> str:
    named = [f"- {stub.path}:{stub.line} ({stub.pattern}): {stub.text}" for stub in refused[:MOST_NAMED]]
    if len(refused) > MOST_NAMED:
        named.append(f"- and {len(refused) - MOST_NAMED} more")
    place = refused[0].path
    if refused[0].symbol:
        place += f":{refused[0].symbol}"
    lines = [
        f"This edit adds a stub, which convention {rule} of this repo forbids:",
        *named,
        "Stop and tell the user. There are two ways on:",
        "(a) Write the real implementation. Recommend this, and say how you would do it.",
        "(b) Only with the user's explicit OK, ship the stub: open a backlog item (`brain project add backlog TEXT`) "
        f"and add a line such as - `{place}` (BL-NNN) to the Allowlist of {rule} in "
        f"{locations.IN_REPO}/conventions.md.",
    ]
    return "\n".join(lines)
