"""The marked block that `brain setup` keeps in a host's user-level instruction file."""

from __future__ import annotations

from collections.abc import Sequence

from plainbrain.formats.document import Document
from plainbrain.formats.outline import Outline

BEGIN = "<!-- BEGIN plainbrain v1: `brain setup` rewrites this block -->"
END = "<!-- END plainbrain -->"


def spans(lines: Sequence[str]) -> list[tuple[int, int]]:
    """Where each whole block starts and ends. A marker without its partner, or in quoted code, marks nothing."""
    found, start = [], None
    marks = [n for n, line in enumerate(lines) if "<!--" in line and "plainbrain" in line.lower()]
    roles = Outline(lines).roles if marks else []
    for n in marks:
        line = lines[n].strip().lower() if roles[n] == "comment" else ""
        if line.startswith("<!-- begin plainbrain"):
            start = n
        elif line == END.lower() and start is not None:
            found.append((start, n + 1))
            start = None
    return found


def blanked(lines: Sequence[str]) -> list[str]:
    """The lines with ours left empty, since they are no rules of the user's."""
    ours = {n for start, end in spans(lines) for n in range(start, end)}
    return ["" if n in ours else line for n, line in enumerate(lines)]


def put(document: Document, lines: Sequence[str], new_file: bool) -> None:
    """In the old block's place, else at the end. A blank line before it records that the file was already there."""
    block = [BEGIN, *lines, END]
    ended = not document.lines or document.text.endswith(("\n", "\r"))
    if found := spans(document.lines):
        document.splice(*found[0], block)
    else:
        document.insert(len(document.lines), block if new_file else ["", *block])
    if not ended:
        document.set_text(_without_last_newline(document))


def remove(document: Document) -> bool:
    """The reverse of `put`, to the byte. True if the file was there only to hold the block."""
    found, size, ended = spans(document.lines), len(document.lines), document.text.endswith(("\n", "\r"))
    for start, end in reversed(found):
        document.splice(start - bool(start and not document.lines[start - 1]), end, [])
    if found and found[-1][1] == size and not ended:
        document.set_text(_without_last_newline(document))
    return found == [(0, size)]


def _without_last_newline(document: Document) -> str:
    return document.text.removesuffix("\n").removesuffix("\r")
