"""Taking a change out of a mem.jsonl, record by record and field by field."""

from __future__ import annotations

from typing import Any

from plainbrain.changes.undo import markdown, meaning, values
from plainbrain.changes.undo.refusal import Refusal, quoted
from plainbrain.changes.undo.values import MISSING, canonical
from plainbrain.formats import mem_jsonl
from plainbrain.formats.document import Document
from plainbrain.formats.mem_jsonl import Fields


def revert(before: str, after: str, now: str) -> str:
    document = Document(now)
    old_lines = Document(before).lines
    old = mem_jsonl.records(old_lines)
    ours = mem_jsonl.records(Document(after).lines)
    present = mem_jsonl.records(document.lines)
    rows: list[list[int | str]] = [[n] for n in range(len(document.lines))]  # what each present line becomes
    for key, (_, written) in ours.items():
        if key in old and old[key][1] == written:
            continue
        changed = Refusal(f"the record {quoted(str(written.get('topic', key)))} has been changed since")
        if key not in present:
            raise changed
        n, record = present[key]
        if key not in old:
            if record != written:
                raise changed
            rows[n] = []
        elif record == written:
            rows[n] = [old_lines[old[key][0]]]
        else:
            rows[n] = [mem_jsonl.updated(document.lines[n], _changes(old[key][1], written, record))]
    # A record that the change removed goes back after the nearest earlier one that is still there.
    first: list[int | str] = []
    neighbour = first
    for key, (n, _) in old.items():
        if key in present and key not in ours:
            raise Refusal(f"the record {quoted(key)} has been added again since")
        if key in present:
            neighbour = rows[present[key][0]]
        elif key not in ours:
            neighbour.append(old_lines[n])
    document.rearrange([line for row in (first, *rows) for line in row])
    return document.text


def _changes(old: Fields, ours: Fields, now: Fields) -> dict[str, Any]:
    """The fields to set, or to drop where the value is None."""
    changes: dict[str, Any] = {}
    for key in {**old, **ours}:
        was, written, value = (each.get(key, MISSING) for each in (old, ours, now))
        if key in meaning.RECORD_STAMPS or canonical(was) == canonical(written):
            continue
        if key == "content":
            changes[key] = markdown.revert(was, written, value)
            continue
        for step in values.steps(was, written, value, (key,)):
            if len(step.path) == 1:
                changes[key] = None if step.value is MISSING else step.value
            elif not isinstance(step.path[1], int):
                raise Refusal(f"{quoted(key)} has been changed since")
            elif step.value is MISSING:
                del changes.setdefault(key, list(now.get(key, ())))[step.path[1]]
            else:
                changes.setdefault(key, list(now.get(key, ()))).insert(step.path[1], step.value)
    return changes
