"""Where an entry stood in its file, as fields of the copy that is kept of it; and putting it back there."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from itertools import pairwise

from plainbrain.core.memory import Memory
from plainbrain.formats import live
from plainbrain.formats.document import Document
from plainbrain.formats.lessons import pasted_outline
from plainbrain.formats.outline import BULLET, Outline, Section

FIRST_LINE = "{}"


def of(lines: Sequence[str], entry: Memory) -> dict[str, str]:
    """The fields that record an entry's place: the heading above it, its markup and its line numbers.

    The markup is what its text lacks: a bullet, a box, or the marks of a heading of its own.
    """
    outline = pasted_outline(lines)
    first, *rest = entry.body.replace("\xa0", " ").split("\n")
    opening = "\n".join(outline.lines[entry.line - 1 : entry.end_line - len(rest)])
    before, _, after = opening.rpartition(first)
    fields = {"taken_under": "", "taken_as": f"{before}{FIRST_LINE}{after.rstrip()}", "taken_at": f"1 {entry.line}"}
    above = _section_above(outline, entry.line - 1)
    if above:
        fields["taken_under"] = "\n".join(_heading(outline, above))
        fields["taken_at"] = f"{above.start + 1} {entry.line}"
    return fields


def _section_starting(outline: Outline, line: int) -> Section | None:
    return next((section for section in outline.sections if section.start == line), None)


def _section_above(outline: Outline, line: int) -> Section | None:
    """The section that this line is in or, if the line is a heading, the one that its section is in."""
    own = _section_starting(outline, line)
    for section in reversed(outline.sections):
        if section.start < line and (not own or section.level < own.level):
            return section
    return None


def _heading(outline: Outline, section: Section) -> list[str]:
    return [*outline.lines[section.start : section.body], *live.repo_tag(live.repo_of(outline.lines, section))]


def _identity(outline: Outline, section: Section) -> tuple[list[str], str]:
    """A topic of STATUS.md is the same whatever its date and state have become."""
    topic = live.TOPIC.fullmatch(section.title)
    title = topic[1] if topic else section.title
    return title.lower().split(), live.repo_of(outline.lines, section)


def put_back(document: Document, entries: Sequence[Memory], text: str, fields: Mapping[str, str]) -> None:
    """Put an entry under its old heading, as near its old line as the file's other `entries` leave room.

    A heading that has gone comes back too.
    """
    first, newline, rest = text.partition("\n")
    before, _, after = fields.get("taken_as", f"- {FIRST_LINE}").rpartition(FIRST_LINE)
    lines = f"{before}{first}{after}{newline}{rest}".split("\n")
    heading_line, line = _old_lines(document, fields)
    outline = pasted_outline(document.lines)
    under = Outline(fields.get("taken_under", "").split("\n"))
    section = None
    if under.sections:
        section = _same_section(outline, under, heading_line)
        if section:
            line += section.start - heading_line
        else:
            lines = [*under.lines, "", *lines]
            line = heading_line
    own = _section_starting(Outline(lines), 0)
    if own:
        document.insert_block(_place_among_sections(outline, section, entries, own.level, line), lines)
    else:
        _put_among_blocks(document, outline, section, entries, lines, line)


def _old_lines(document: Document, fields: Mapping[str, str]) -> tuple[int, int]:
    """The indexes of the lines on which the heading and the entry stood. Unrecorded, the entry goes last."""
    numbers = re.fullmatch(r"(\d{1,9}) (\d{1,9})", fields.get("taken_at", ""))
    if not numbers:
        return 0, len(document.lines)
    return int(numbers[1]) - 1, int(numbers[2]) - 1


def _same_section(outline: Outline, under: Outline, heading_line: int) -> Section | None:
    """The section that the recorded heading has become. Of several, the one nearest its old line."""
    old = under.sections[0]
    same = [each for each in outline.editable() if _identity(outline, each) == _identity(under, old)]
    if same:
        return min(same, key=lambda each: abs(each.start - heading_line))
    if old.level == 1 and heading_line == 0:  # the file's title, whatever it has become
        return outline.title()
    return None


def _nearest(places: list[int], line: int) -> int:
    return min(places, key=lambda at: abs(at - line))


def _place_among_sections(
    outline: Outline, section: Section | None, entries: Sequence[Memory], level: int, line: int
) -> int:
    """Where an entry that starts with a heading of this level can stand without taking in another's text."""
    start = 1
    end = len(outline.lines)
    if section:
        start = section.body
        end = outline.close(section)
    gaps = [each.start for each in outline.editable() if start <= each.start < end and each.level <= level]
    gaps.append(outline.before_block(end))
    # A list that resumes after a lesson may hold entries of its own, so no heading need follow the old place.
    heading_lines = {each.start + 1 for each in outline.sections if each.level == level}
    for above, below in pairwise(entries):
        if above.line in heading_lines and above.end_line < below.line == line + 1:
            gaps.append(line)
    dividers = []
    for gap in gaps:
        dividers += [n for n in range(outline.after_text(start, gap), gap) if outline.roles[n] == "rule"]
    return _nearest(gaps + dividers, line)


def _put_among_blocks(
    document: Document,
    outline: Outline,
    section: Section | None,
    entries: Sequence[Memory],
    lines: list[str],
    line: int,
) -> None:
    start, end = outline.span_of(section)
    if not section and outline.sections:
        end = outline.sections[0].start
    blocks = [each for each in outline.blocks() if start <= each.start < end and not outline.marked[each.start]]
    inside = {n for entry in entries for n in range(entry.line, entry.end_line)}
    if start < end and live.REPO_TAG.match(document.lines[start]):
        start += 1
    edges = [at for block in blocks for at in (block.start, block.end)]
    gaps = [at for at in edges if at not in inside]
    at = _nearest(gaps or [outline.after_text(start, end)], line)
    in_list = any(block.bullet and at in (block.start, block.end) for block in blocks)
    if BULLET.match(lines[0]) and (in_list or (at == line == start and not blocks)):
        document.insert(at, lines)
    else:
        document.insert_block(at, lines)
