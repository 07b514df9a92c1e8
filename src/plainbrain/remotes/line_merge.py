"""Three-way merging of a file that holds many entries. Where both sides changed a line, both wordings stay."""

from __future__ import annotations

import re
from collections import defaultdict
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import NamedTuple

from plainbrain.folders import fingerprint
from plainbrain.formats.document import Document


class Line(NamedTuple):
    """A line with what it stands under, since `Status: open` in two entries is not the same line."""

    heading: str
    parent: str
    text: str


@dataclass(frozen=True)
class Merged:
    text: str
    rivals: tuple[str, ...] = ()  # `line_ids` of their wording of the lines that both sides changed


def _lines(text: str) -> list[Line]:
    found, heading, parent, fenced = [], "", "", False
    for line in Document(text).lines:
        fenced ^= line.startswith(("```", "~~~"))
        if not fenced and re.match(r"#{1,6} ", line):
            heading = line
        nested = line[:1] in (" ", "\t")
        parent = parent if nested or not line else line
        found.append(Line(heading, parent if nested else "", line))
    return found


def line_ids(text: str) -> list[str]:
    return [fingerprint("\n".join(line)) for line in _lines(text)]


def _changes(base: list[Line], side: list[Line]) -> tuple[dict[int, int], dict[int, list[Line]]]:
    """The lines of the base that went, each with the gap where its replacement stands; and what came, by gap."""
    gone, added = {}, defaultdict(list)
    for tag, start, end, side_start, side_end in SequenceMatcher(None, base, side).get_opcodes():
        if tag != "equal":
            gone.update(dict.fromkeys(range(start, end), start))
            added[start] = side[side_start:side_end]
    return gone, added


def _says_something(line: Line) -> bool:
    return bool(re.search(r"\w", line.text)) and not line.text.lstrip().startswith(("```", "~~~"))


def _both(ours: list[Line], theirs: list[Line], heading: str) -> list[Line]:
    """Two insertions at one place, each line under its own heading. `heading` is the one in force there."""
    sections: dict[str, list[Line]] = {heading: []}
    for line in ours:
        sections.setdefault(line.heading, []).append(line)
    if [line for lines in sections.values() for line in lines] != ours:  # a heading comes twice
        return ours + theirs
    for title in dict.fromkeys(line.heading for line in theirs):
        old, new = sections.setdefault(title, []), [line for line in theirs if line.heading == title]
        if not old or any(map(_says_something, new)):
            ends_blank = bool(old) and not old[-1].text
            while old and not old[-1].text and (not new[0].text or new[0].text.startswith(("- ", "* "))):
                old.pop()
            old += new
            if ends_blank and old[-1].text:
                old.append(Line(title, "", ""))
    joined: list[Line] = []
    for title, lines in sections.items():
        if title != heading and joined and joined[-1].text and lines[0] not in ours:
            joined.append(joined[-1]._replace(text=""))
        joined += lines
    return joined


def merge_lines(base: str | None, ours: str, theirs: str) -> Merged:
    """With no base, nothing counts as deleted."""
    mine, other = _lines(ours), _lines(theirs)
    if base is None:
        blocks = SequenceMatcher(None, mine, other).get_matching_blocks()
        common = [line for start, _, size in blocks for line in mine[start : start + size]]
    else:
        common = _lines(base)
    (my_gone, my_added), (their_gone, their_added) = _changes(common, mine), _changes(common, other)
    known, in_theirs = set(common), set(other)
    said = {line for lines in my_added.values() for line in lines if _says_something(line)}
    merged: list[Line] = []
    for gap in range(len(common) + 1):
        new = [line for line in their_added[gap] if line not in said]
        if their_added[gap] == my_added[gap] or (new != their_added[gap] and not any(map(_says_something, new))):
            new = []
        heading = merged[-1].heading if merged else ""
        merged += _both(my_added[gap], new, heading) if new and my_added[gap] else my_added[gap] + new
        if gap < len(common) and gap not in my_gone and gap not in their_gone:
            merged.append(common[gap])
    rivals: list[str] = []
    for my_gap, their_gap in {(my_gone[n], their_gone[n]) for n in my_gone.keys() & their_gone.keys()}:
        if any(line in said and line not in in_theirs and line not in known for line in my_added[my_gap]):
            rivals += [
                fingerprint("\n".join(x))
                for x in their_added[their_gap]
                if _says_something(x) and x not in said and x not in known
            ]
    texts = [line.text for line in merged]
    # One side's very bytes where they will do, so that machines with different line ends come to rest.
    for text, lines in ((theirs, other), (ours, mine)):
        if texts == [line.text for line in lines]:
            return Merged(text)
    document = Document(ours)
    document.set_text("".join(f"{line}\n" for line in texts))
    return Merged(document.text, tuple(sorted(set(rivals))))
