"""The marked block that `brain setup` keeps in a host's user-level instruction file."""

from __future__ import annotations

from collections.abc import Sequence

from plainbrain.formats.document import Document
from plainbrain.formats.outline import Outline

BEGIN = "<!-- BEGIN plainbrain v1: `brain setup` rewrites this block -->"
END = "<!-- END plainbrain -->"


def spans(lines: Sequence[str]) -> list[tuple[int, int]]:
    """Where each whole block starts and ends. A marker without its partner, or in quoted code, marks nothing."""
    marks = [n for n, line in enumerate(lines) if "<!--" in line and "plainbrain" in line.lower()]
    if not marks:
        return []
    roles = Outline(lines).roles
    found = []
    start = None
    for n in marks:
        if roles[n] != "comment":
            continue
        line = lines[n].strip().lower()
        if line.startswith("<!-- begin plainbrain"):
            start = n
        elif line == END.lower() and start is not None:
            found.append((start, n + 1))
            start = None
    return found


def blanked(lines: Sequence[str]) -> list[str]:
    """The lines with ours left empty, since they are no rules of the user's."""
    kept = list(lines)
    for start, end in spans(lines):
        kept[start:end] = [""] * (end - start)
    return kept


def put(document: Document, lines: Sequence[str], new_file: bool) -> None:
    """Write the block in the old one's place, else at the end. A blank line before it shows that the file was there."""
    block = [BEGIN, *lines, END]
    ended = document.ends_in_newline
    found = spans(document.lines)
    if found:
        document.splice(*found[0], block)
    elif new_file:
        document.insert(len(document.lines), block)
    else:
        document.insert(len(document.lines), ["", *block])
    if not ended:
        document.drop_last_newline()


def remove(document: Document) -> bool:
    """The reverse of `put`, to the byte. True if the file was there only to hold the block."""
    found = spans(document.lines)
    size = len(document.lines)
    ended = document.ends_in_newline
    for start, end in reversed(found):
        if start and not document.lines[start - 1]:
            start -= 1
        document.splice(start, end, [])
    if not ended:
        document.drop_last_newline()
    return found == [(0, size)]
