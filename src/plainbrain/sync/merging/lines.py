"""Three-way merging of a file that holds many entries. Where both sides changed a line, both wordings stay."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import NamedTuple

from plainbrain.changes.comparing import anchors
from plainbrain.core.folders import digest
from plainbrain.formats.document import Document
from plainbrain.formats.outline import BULLET, FENCE, HEADING

STANDS_ALONE = re.compile(f"{BULLET.pattern}|{HEADING.pattern}|{FENCE.pattern}|[{{]")  # the last is a JSON record
LIKENESS = 0.5  # the share of words that a line must keep to count as reworded, not replaced
REACH = 10  # how many lines from its old place a rewording is looked for


class Line(NamedTuple):
    """A line with what it stands under, since `Status: open` in two entries is not the same line."""

    heading: str
    parent: str  # the bullet that it is nested in, or the first line of its paragraph or table
    text: str  # a whole block of code counts as one line, so that no merge takes it apart

    @property
    def id(self) -> str:
        return digest("\n".join(self))

    @property
    def has_content(self) -> bool:
        return bool(self.parent or re.search(r"\w", self.text))


@dataclass(frozen=True)
class Merged:
    text: str
    rivals: tuple[str, ...] = ()  # `line_ids` of their wording of the lines that both sides reworded


def _with_code_joined(lines: list[str]) -> list[str]:
    joined: list[str] = []
    start, fence = 0, ""
    for line in lines:
        joined.append(line)
        if fence and line.strip().startswith(fence) and not line.strip().strip(fence[0]):
            joined[start:], fence = ["\n".join(joined[start:])], ""
        elif not fence and (opening := FENCE.match(line)):
            start, fence = len(joined) - 1, opening[1]
    return joined


def _lines(text: str) -> list[Line]:
    found: list[Line] = []
    heading = outer = opening = ""
    for line in _with_code_joined(Document(text).lines):
        if HEADING.match(line):
            heading = line
        if not line.strip():
            parent = opening = ""
        elif line[0] in " \t":
            parent = outer
        elif STANDS_ALONE.match(line):
            parent, outer, opening = "", line, ""
        else:
            parent, outer = opening, line
            if not found or not found[-1].text.strip():
                opening = line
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
    at, new_at = 0, 0
    for end, new_end in [*anchors(old, new), (len(old), len(new))]:
        before, after = old[at:end], new[new_at:new_end]
        changes = SequenceMatcher(None, before, after).get_opcodes() if before != after else []
        for tag, start, stop, first, last in changes:
            if tag != "equal":
                yield range(at + start, at + stop), after[first:last]
        at, new_at = end + 1, new_end + 1


class _Side:
    """What one side did to the base."""

    def __init__(self, base: list[Line], lines: list[Line]) -> None:
        self._base, self._hunks = base, list(_hunks(base, lines))
        self.gone = {n for old, _ in self._hunks for n in old}
        self.added = defaultdict(list, {old.start: new for old, new in self._hunks})  # by the line that they precede

    def rewordings(self, wanted: set[int]) -> dict[int, Line]:
        """What these lines of the base became. One that was deleted, or replaced by other words, is left out."""
        found: dict[int, Line] = {}
        for old, new in self._hunks:
            if wanted.isdisjoint(old):
                continue
            words, pairs, taken = list(map(_words, new)), [], set()
            for n in old:
                was, middle = _words(self._base[n]), (n - old.start) * len(new) // len(old)
                for m in range(max(middle - REACH, 0), min(middle + REACH, len(new))):
                    pairs.append((2 * len(was & words[m]) / (len(was) + len(words[m]) or 1), n, m))
            for _, n, m in sorted((pair for pair in pairs if pair[0] >= LIKENESS), key=lambda pair: -pair[0]):
                if n not in found and m not in taken:
                    found[n] = new[m]
                    taken.add(m)
        return {n: line for n, line in found.items() if n in wanted}


def _words(line: Line) -> set[str]:
    return set(re.findall(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+", line.text.lower()))


def _not_in(known: set[Line], added: list[Line]) -> list[Line]:
    """Their added lines, less those that we added too."""
    kept: list[Line] = []
    for line in added:
        if line not in known:
            kept.append(line)
        elif kept and not kept[-1].text:
            kept.pop()
    return kept if kept == added or any(line.has_content for line in kept) else []


def _by_heading(lines: list[Line], first: str) -> dict[str, list[Line]]:
    sections: dict[str, list[Line]] = {first: []}
    for line in lines:
        sections.setdefault(line.heading, []).append(line)
    return sections


def _opens_paragraph(line: Line) -> bool:
    return bool(line.text) and not line.parent and not STANDS_ALONE.match(line.text)


def _both(ours: list[Line], theirs: list[Line], above: Line) -> list[Line]:
    """Two insertions at one place, each line under its own heading."""
    sections = _by_heading(ours, above.heading)
    if [line for lines in sections.values() for line in lines] != ours:  # a heading comes twice
        return ours + theirs
    our_headings = set(sections)
    for title, new in _by_heading(theirs, above.heading).items():
        old = sections.setdefault(title, [])
        if not old or any(line.has_content for line in new):
            ends_blank = bool(old) and not old[-1].text
            while old and not old[-1].text and (not new[0].text or BULLET.match(new[0].text)):
                old.pop()
            if old and old[-1].text and not above.text and _opens_paragraph(new[0]):
                old.append(Line(title, "", ""))
            old += new
            if ends_blank and old[-1].text:
                old.append(Line(title, "", ""))
    joined: list[Line] = []
    for title, lines in sections.items():
        if title not in our_headings and joined and joined[-1].text:
            joined.append(joined[-1]._replace(text=""))
        joined += lines
    return joined


def _rivals(ours: _Side, theirs: _Side, agreed: set[Line]) -> tuple[str, ...]:
    both = ours.gone & theirs.gone
    mine, other = ours.rewordings(both), theirs.rewordings(both)
    return tuple(sorted({other[n].id for n in mine.keys() & other.keys() if agreed.isdisjoint((mine[n], other[n]))}))


def merge_lines(base: str | None, ours: str, theirs: str) -> Merged:
    """With no base, nothing counts as deleted."""
    our_lines, their_lines = _lines(ours), _lines(theirs)
    if base is None:
        only_ours = _Side(our_lines, their_lines).gone
        common = [line for n, line in enumerate(our_lines) if n not in only_ours]
    else:
        common = _lines(base)
    mine, other = _Side(common, our_lines), _Side(common, their_lines)
    we_added = {line for lines in mine.added.values() for line in lines if line.has_content}
    merged: list[Line] = []
    for n in range(len(common) + 1):
        new = [] if other.added[n] == mine.added[n] else _not_in(we_added, other.added[n])
        above = merged[-1] if merged else Line("", "", "")
        merged += _both(mine.added[n], new, above) if new and mine.added[n] else mine.added[n] + new
        if n < len(common) and n not in mine.gone and n not in other.gone:
            merged.append(common[n])
    texts = [line.text for line in merged]
    # One side's very bytes where they will do, so that machines with different line ends come to rest.
    for text, lines in ((theirs, their_lines), (ours, our_lines)):
        if texts == [line.text for line in lines]:
            return Merged(text)
    document = Document(ours)
    document.set_text("".join(f"{line}\n" for line in texts))
    return Merged(document.text, _rivals(mine, other, {*common, *set(our_lines).intersection(their_lines)}))
