"""Taking a change back, hunk by hunk, from files that may have been edited since."""

from __future__ import annotations

import os
import re
from difflib import SequenceMatcher

from plainbrain import sources
from plainbrain.errors import Conflict
from plainbrain.writing.plan import Edit

LARGEST_FILE = 200_000_000


def _lines(text: str) -> list[str]:
    return re.findall(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+", text)


def revert(before: str, after: str, now: str) -> str | None:
    """`now` without the change from `before` to `after`, or None if its lines are not as it left them."""
    old, ours, current = _lines(before), _lines(after), _lines(now)
    # An editor may have changed every line ending; that is no change to the lines.
    ours_bare, current_bare = ([line.rstrip("\r\n") for line in lines] for lines in (ours, current))
    blocks = SequenceMatcher(None, ours_bare, current_bare, autojunk=False).get_matching_blocks()
    place = {start + n: at + n for start, at, size in blocks for n in range(size)}
    place |= {-1: -1, len(ours): len(current)}
    for tag, start, end, old_start, old_end in reversed(SequenceMatcher(None, ours, old, autojunk=False).get_opcodes()):
        if tag == "equal":
            continue
        if start == end:  # lines that we removed go back beside a neighbour that is still there
            if start - 1 not in place and start not in place:
                return None
            at = place[start - 1] + 1 if start - 1 in place else place[start]
        elif any(n not in place for n in range(start, end) if ours_bare[n].strip()):
            return None
        else:
            spots = [place[n] for n in range(start, end) if n in place]
            # A blank line of ours stays where it now sets off a line that was added after ours.
            followed = spots and place.get(end) != spots[-1] + 1
            if followed and not ours_bare[start].strip() and start in place and old_start == old_end:
                spots = spots[1:]
            for spot in reversed(spots):
                del current[spot]
            if not spots and old_start < old_end:
                return None
            at = spots[0] if spots else 0
        current[at:at] = old[old_start:old_end]
    newline = "\r\n" if "\r\n" in now else "\n"
    return "".join(line if line.endswith(("\n", "\r")) else line + newline for line in current[:-1]) + "".join(
        current[-1:]
    )


def reverse(edit: Edit) -> Edit:
    now = sources.read_text(edit.path, LARGEST_FILE) if os.path.lexists(edit.path) else None
    if now in (edit.after, edit.before):
        return Edit(edit.path, now, edit.before, private=edit.private)
    start = edit.template if edit.before is None else edit.before
    if start is not None and edit.after is not None and now is not None:
        text = revert(start, edit.after, now)
        if text is not None:
            return Edit(edit.path, now, text)
    raise Conflict(f"Cannot undo: those lines of {edit.path} have been changed since. Edit the file by hand.")
