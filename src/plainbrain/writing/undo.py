"""Taking a change back, hunk by hunk, from files that may have been edited since."""

from __future__ import annotations

import os

from plainbrain import sources
from plainbrain.errors import Conflict
from plainbrain.formats import ledger_grammar, ledger_text
from plainbrain.formats.document import Document
from plainbrain.recall.library import Library
from plainbrain.writing.comparing import LineMatcher
from plainbrain.writing.journal import Journal
from plainbrain.writing.plan import Edit

LARGEST_FILE = 200_000_000


def revert(before: str, after: str, now: str) -> str | None:
    """`now` without the change from `before` to `after`, or None if its lines are not as it left them.

    Other line endings, or a byte-order mark, are no change to the lines, and the file keeps them.
    """
    old, ours, current = Document(before).lines, Document(after).lines, Document(now)
    # Where each line that we left stands now. The two ends of the file count as lines.
    blocks = LineMatcher(ours, current.lines).get_matching_blocks()
    place = {start + n: at + n for start, at, size in blocks for n in range(size)}
    place |= {-1: -1, len(ours): len(current.lines)}
    for tag, start, end, old_start, old_end in reversed(LineMatcher(ours, old).get_opcodes()):
        if tag == "equal":
            continue
        restored, spots = old[old_start:old_end], [place[n] for n in range(start, end) if n in place]
        if any(n not in place for n in range(start, end) if ours[n].strip()):
            return None
        if spots:
            at = spots[0]
            # A blank line of ours stays where it sets off a line that was added after ours.
            if not restored and not ours[start].strip() and start in place and place.get(end) != spots[-1] + 1:
                del spots[0]
        elif start - 1 in place or end in place:  # lines that we removed go back beside a neighbour
            at = place[start - 1] + 1 if start - 1 in place else place[end]
        elif restored:
            return None
        else:
            continue
        for spot in reversed(spots):
            current.splice(spot, spot + 1, [])
        current.insert(at, restored)
    return current.text


def _without_tallies(text: str, before: str, after: str) -> str:
    """Less the running tallies of a session that this change opened, which would be left under another's entry."""
    if f"{ledger_text.RUNNING}:**" not in text:
        return text
    old, new = ({entry.id for entry in ledger_grammar.scan(Document(each).lines)} for each in (before, after))
    document = Document(text)
    for entry in reversed(ledger_grammar.scan(document.lines)):
        if entry.id in new - old:
            ledger_text.fill(document, entry, dict.fromkeys(entry.fields, ""))
    return document.text


def reverse(edit: Edit) -> Edit:
    """The edit that takes this one back, from the file as it is now."""
    now = sources.read_text(edit.path, LARGEST_FILE) if os.path.lexists(edit.path) else None
    if now in (edit.after, edit.before):
        return Edit(edit.path, now, edit.before, private=edit.private)
    if now is not None and edit.after is not None:
        if edit.before is None and Document(now).lines == Document(edit.after).lines:
            return Edit(edit.path, now, None, private=edit.private)
        start = edit.template if edit.before is None else edit.before
        text = None if start is None else revert(start, edit.after, _without_tallies(now, start, edit.after))
        if text is not None:
            return Edit(edit.path, now, text)
    raise Conflict(f"Cannot undo: those lines of {edit.path} have been changed since. Edit the file by hand.")


def take_back(library: Library, journal: Journal, id: int, done: list[Edit]) -> tuple[list[Edit], tuple[str, ...]]:
    """The edits that undo the change `id`, and what the user should know about them."""
    edits = [reverse(edit) for edit in done]
    return [edit for edit in edits if edit.before != edit.after], ()
