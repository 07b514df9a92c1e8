"""Three-way merging of a file that holds many entries. Where both sides changed a line, both wordings stay."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from difflib import SequenceMatcher
from typing import NamedTuple

from plainbrain.changes.comparing import anchors
from plainbrain.core.folders import digest
from plainbrain.core.record import Record
from plainbrain.formats.document import Document
from plainbrain.formats.outline import BULLET, HEADING
from plainbrain.text import fences
from plainbrain.text.words import words

LIKENESS = 0.5  # the share of words that a line must keep to count as reworded, not replaced
REACH = 10  # how many lines from its old place a rewording is looked for


class Line(NamedTuple):
    """A line with what it stands under, since `Status: open` in two entries is not the same line.

    It is a tuple because a merge hashes and compares every line many times, which a Record does in Python.
    """

    heading: str
    parent: str  # the bullet that it is nested in, or the first line of its paragraph or table
    text: str  # a whole block of code counts as one line, so that no merge takes it apart

    @property
    def id(self) -> str:
        return digest("\n".join(self))

    @property
    def has_content(self) -> bool:
        return bool(self.parent or re.search(r"\w", self.text))


class Merged(Record, kw_only=False):
    text: str
    rivals: tuple[str, ...] = ()  # `line_ids` of their wording of the lines that both sides reworded


def _stands_alone(line: str) -> bool:
    """True for a bullet, a heading, a fence or a JSON record. None of these is part of a paragraph."""
    return bool(BULLET.match(line) or HEADING.match(line) or fences.opening(line) or line.startswith("{"))


def _with_code_joined(lines: list[str]) -> Iterator[str]:
    blocks = fences.Fences(lines)
    start = 0
    while start < len(lines):
        end = blocks.end_of(start) or start + 1
        yield "\n".join(lines[start:end])
        start = end


def _lines(text: str) -> list[Line]:
    found: list[Line] = []
    heading = ""
    unindented = ""  # the latest line that is not indented
    paragraph = ""  # the first line of the paragraph or table that we are in
    for line in _with_code_joined(Document(text).lines):
        if HEADING.match(line):
            heading = line
        parent = ""
        if not line.strip():
            paragraph = ""
        elif line[0] in " \t":
            parent = unindented
        elif _stands_alone(line):
            unindented = line
            paragraph = ""
        else:
            parent = paragraph
            unindented = line
            if not found or not found[-1].text.strip():
                paragraph = line
        found.append(Line(heading, parent, line))
    return found


def line_ids(text: str, hash: Callable[[str], str] = digest) -> list[str]:
    """One for each line of the file. The lines of a block of code share theirs."""
    ids = []
    for line in _lines(text):
        ids += [hash("\n".join(line))] * (line.text.count("\n") + 1)
    return ids


def _hunks(old: list[Line], new: list[Line]) -> Iterator[tuple[range, list[Line]]]:
    """Each stretch of `old` that changed, and what stands in its place. Alone, difflib takes quadratic time."""
    old_start = 0
    new_start = 0
    for old_end, new_end in [*anchors(old, new), (len(old), len(new))]:
        before = old[old_start:old_end]
        after = new[new_start:new_end]
        if before != after:
            for tag, start, stop, first, last in SequenceMatcher(None, before, after).get_opcodes():
                if tag != "equal":
                    yield range(old_start + start, old_start + stop), after[first:last]
        old_start = old_end + 1
        new_start = new_end + 1


class _Side:
    """What one side did to the base. A line of the base goes by its number."""

    def __init__(self, base: list[Line], lines: list[Line]) -> None:
        self._base = base
        self._hunks = list(_hunks(base, lines))
        self.gone: set[int] = set()
        self.added: dict[int, list[Line]] = defaultdict(list)  # by the line that they precede
        for old, new in self._hunks:
            self.gone.update(old)
            self.added[old.start] = new

    def rewordings(self, wanted: set[int]) -> dict[int, Line]:
        """What these lines of the base became. One that was deleted, or replaced by other words, is left out."""
        found: dict[int, Line] = {}
        for old, new in self._hunks:
            if wanted.isdisjoint(old):
                continue
            taken = set()
            for number, position in self._alike(old, new):
                if number not in found and position not in taken:
                    found[number] = new[position]
                    taken.add(position)
        return {number: line for number, line in found.items() if number in wanted}

    def _alike(self, old: range, new: list[Line]) -> list[tuple[int, int]]:
        """Pairs of an old line's number and the position of a new line that is like it, the most alike first."""
        new_words = [set(words(line.text)) for line in new]
        likeness = {}
        for number in old:
            old_words = set(words(self._base[number].text))
            middle = (number - old.start) * len(new) // len(old)
            for position in range(max(middle - REACH, 0), min(middle + REACH, len(new))):
                share = _share_in_common(old_words, new_words[position])
                if share >= LIKENESS:
                    likeness[number, position] = share
        return sorted(likeness, key=lambda pair: -likeness[pair])


def _share_in_common(one: set[str], other: set[str]) -> float:
    return 2 * len(one & other) / (len(one) + len(other) or 1)


def _not_in(known: set[Line], added: list[Line]) -> list[Line]:
    """Their added lines, less those that we added too."""
    kept: list[Line] = []
    for line in added:
        if line not in known:
            kept.append(line)
        elif kept and not kept[-1].text:
            kept.pop()
    if kept == added or any(line.has_content for line in kept):
        return kept
    return []


def _by_heading(lines: list[Line], first: str) -> dict[str, list[Line]]:
    sections: dict[str, list[Line]] = {first: []}
    for line in lines:
        sections.setdefault(line.heading, []).append(line)
    return sections


def _opens_paragraph(line: Line) -> bool:
    return bool(line.text) and not line.parent and not _stands_alone(line.text)


def _both(ours: list[Line], theirs: list[Line], above: Line) -> list[Line]:
    """Join two insertions at one place, each line under its own heading."""
    sections = _by_heading(ours, above.heading)
    in_order = [line for lines in sections.values() for line in lines]
    if in_order != ours:  # a heading comes twice
        return ours + theirs
    our_headings = set(sections)
    for heading, new in _by_heading(theirs, above.heading).items():
        section = sections.setdefault(heading, [])
        if not section:
            section += new
        elif any(line.has_content for line in new):
            _extend(section, new, above)
    joined: list[Line] = []
    for heading, lines in sections.items():
        if heading not in our_headings and joined and joined[-1].text:
            joined.append(joined[-1]._replace(text=""))
        joined += lines
    return joined


def _extend(section: list[Line], new: list[Line], above: Line) -> None:
    """Add their lines to ours under one heading, so that a list stays one list and paragraphs stay apart."""
    blank = Line(new[0].heading, "", "")
    ended_blank = not section[-1].text
    if not new[0].text or BULLET.match(new[0].text):
        while section and not section[-1].text:
            section.pop()
    if section and section[-1].text and not above.text and _opens_paragraph(new[0]):
        section.append(blank)
    section += new
    if ended_blank and section[-1].text:
        section.append(blank)


def _combined(base: list[Line], ours: _Side, theirs: _Side) -> list[Line]:
    """The base with the additions of both sides, less what either side removed."""
    we_added = {line for lines in ours.added.values() for line in lines if line.has_content}
    merged: list[Line] = []
    for number in range(len(base) + 1):
        our_lines = ours.added[number]
        their_lines = []
        if theirs.added[number] != our_lines:
            their_lines = _not_in(we_added, theirs.added[number])
        if our_lines and their_lines:
            above = merged[-1] if merged else Line("", "", "")
            merged += _both(our_lines, their_lines, above)
        else:
            merged += our_lines + their_lines
        if number < len(base) and number not in ours.gone and number not in theirs.gone:
            merged.append(base[number])
    return merged


def _rivals(ours: _Side, theirs: _Side, agreed: set[Line]) -> tuple[str, ...]:
    """The ids of their wording of each line that the two sides reworded differently."""
    changed_by_both = ours.gone & theirs.gone
    our_wordings = ours.rewordings(changed_by_both)
    ids = set()
    for number, line in theirs.rewordings(changed_by_both).items():
        if number in our_wordings and our_wordings[number] not in agreed and line not in agreed:
            ids.add(line.id)
    return tuple(sorted(ids))


def merge_lines(base: str | None, ours: str, theirs: str) -> Merged:
    """With no base, nothing counts as deleted."""
    our_lines = _lines(ours)
    their_lines = _lines(theirs)
    if base is None:
        only_ours = _Side(our_lines, their_lines).gone
        common = [line for number, line in enumerate(our_lines) if number not in only_ours]
    else:
        common = _lines(base)
    our_side = _Side(common, our_lines)
    their_side = _Side(common, their_lines)
    texts = [line.text for line in _combined(common, our_side, their_side)]
    # Keep one side's very bytes where they will do, so that machines with different line ends come to rest.
    for text, lines in ((theirs, their_lines), (ours, our_lines)):
        if texts == [line.text for line in lines]:
            return Merged(text)
    document = Document(ours)
    document.set_text("".join(f"{line}\n" for line in texts))
    agreed = set(common) | (set(our_lines) & set(their_lines))
    return Merged(document.text, _rivals(our_side, their_side, agreed))
