"""The digest of a change, which ties the user's yes to the preview that they saw.

It covers each file, each line added or removed, and the headings above those lines. It leaves out what may differ
between a preview and its confirmation without making it another change: our own time stamps, line numbers, blank lines
and the lines that the change does not touch.
"""

from __future__ import annotations

import json
import re
import tomllib
from collections.abc import Iterator, Sequence
from typing import Any

from plainbrain.changes.comparing import differences
from plainbrain.changes.plan import Edit
from plainbrain.core import folders
from plainbrain.errors import Conflict
from plainbrain.formats import live
from plainbrain.formats.document import Document
from plainbrain.formats.outline import Outline

# A field that records when, or at which line, we did something: in front matter or in JSON.
STAMP = re.compile(r'\b(modified|updated|created|archived|withdrawn|taken_at)"?: ?"?\d[\d:TZ -]*"?')
RECORD_ID = re.compile(r"\bmem_[\da-f]{8}\b")


class NotAsShown(Conflict):
    """The change is no longer the one that the user approved. Nothing was written."""

    def __init__(self, advice: str = "Look at it again.") -> None:
        super().__init__(f"This is no longer the change that you were shown, so nothing was written. {advice}")


def digest_of(edits: Sequence[Edit]) -> str:
    """Two lists of edits have the same digest if they make the same change."""
    changes = [_change(edit) for edit in sorted(edits, key=lambda edit: edit.path)]
    return folders.digest(json.dumps(changes))


def check(edits: Sequence[Edit], approved: str | None) -> None:
    """Raise NotAsShown unless these edits have the approved digest. None means that nothing was previewed."""
    if approved is not None and digest_of(edits) != approved:
        raise NotAsShown


def _change(edit: Edit) -> dict[str, Any]:
    # A new file counts from its template, so a line that is added reads the same whether or not the file is there yet.
    before = edit.before or edit.template or ""
    after = edit.after or ""
    change: dict[str, Any] = {"path": edit.path, "deleted": edit.after is None}
    if edit.path.lower().endswith(".md"):
        old, old_headings = _markdown_lines(before)
        new, new_headings = _markdown_lines(after)
        change["headings removed"] = sorted(old_headings.keys() - new_headings.keys())
        # A new heading with lines below it is covered by those lines.
        change["headings added"] = [
            name for name, used in new_headings.items() if not used and name not in old_headings
        ]
    else:
        old = _data_lines(edit.path, before)
        new = _data_lines(edit.path, _without_new_ids(before, after))
    parts = differences(old, new)
    change["removed"] = [line for part, _ in parts for line in old[part]]
    change["added"] = [line for _, part in parts for line in new[part]]
    return change


def _markdown_lines(text: str) -> tuple[list[str], dict[str, bool]]:
    """Each line with the headings and the lead-in above it; and for each heading, whether a line stands below it."""
    lines = Document(text).lines
    outline = Outline(lines)
    sections = {section.start: section for section in outline.sections}
    lead_ins = _lead_ins(outline)
    found: list[str] = []
    headings: dict[str, bool] = {}
    above: list[tuple[int, str]] = []
    for number, (line, role) in enumerate(zip(lines, outline.roles, strict=True)):
        if number in sections:
            section = sections[number]
            above = [(level, title) for level, title in above if level < section.level]
            above.append((section.level, section.title))
            headings.setdefault(section.title, False)
        elif role == "header":
            if not STAMP.fullmatch(line.strip()):
                found.append(line)
        elif role not in ("blank", "heading") and not _is_status_stamp(line):
            titles = [title for _, title in above]
            headings.update(dict.fromkeys(titles, True))
            found.append("\n".join([*titles, lead_ins.get(number, ""), line]))
    return found, headings


def _lead_ins(outline: Outline) -> dict[int, str]:
    """For each line that follows one such as "Never do these:", that lead-in."""
    found: dict[int, str] = {}
    for block in outline.blocks():
        found.update(dict.fromkeys(range(block.start, block.end), " ".join(block.lead_ins)))
    return found


def _is_status_stamp(line: str) -> bool:
    """True for a `Last updated` line that holds nothing but what we stamp it with."""
    label = live.UPDATED.match(line)
    return bool(label and live.STAMP.fullmatch(line.rstrip(), label.end()))


def _without_new_ids(before: str, after: str) -> str:
    """A new record's id is made from the time of day, so it differs in each plan."""
    for id in set(RECORD_ID.findall(after)) - set(RECORD_ID.findall(before)):
        after = after.replace(id, "mem_new")
    return after


def _data_lines(path: str, text: str) -> list[str]:
    """Settings are compared by value, since adding one moves the commas and brackets of its neighbours."""
    lines = Document(text).lines
    try:
        if path.endswith(".json"):
            lines = list(_values(json.loads(text), ()))
        elif path.endswith(".toml"):
            lines = list(_values(tomllib.loads(text), ()))
    except (ValueError, RecursionError):  # it has comments or a slip, so its lines will have to do
        pass
    return [STAMP.sub(r"\1", line) for line in lines]


def _values(value: Any, keys: tuple[str, ...]) -> Iterator[str]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _values(inner, (*keys, key))
    elif isinstance(value, list):
        for item in value:
            yield json.dumps([keys, item], default=str)
    elif keys != ("version",):  # of the format: it comes with whichever change makes the file
        yield json.dumps([keys, value], default=str)
