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
    """The heading above it, what its text lacks (a bullet, a box, a heading of its own), and its line numbers."""
    outline, start = pasted_outline(lines), entry.line - 1
    own = next((section for section in outline.sections if section.start == start), None)
    above = [each for each in outline.sections if each.start < start and (not own or each.level < own.level)][-1:]
    first, *rest = entry.body.replace("\xa0", " ").split("\n")
    before, _, after = "\n".join(outline.lines[start : entry.end_line - len(rest)]).rpartition(first)
    return {
        "taken_under": "\n".join(line for each in above for line in _heading(outline, each)),
        "taken_as": f"{before}{FIRST_LINE}{after.rstrip()}",
        "taken_at": f"{above[0].start + 1 if above else 1} {entry.line}",
    }


def _heading(outline: Outline, section: Section) -> list[str]:
    return [*outline.lines[section.start : section.body], *live.repo_tag(live.repo_of(outline.lines, section))]


def _identity(outline: Outline, section: Section) -> tuple[list[str], str]:
    """A topic of STATUS.md is the same whatever its date and state have become."""
    topic = live.TOPIC.fullmatch(section.title)
    return (topic[1] if topic else section.title).lower().split(), live.repo_of(outline.lines, section)


def put_back(document: Document, entries: Sequence[Memory], text: str, fields: Mapping[str, str]) -> None:
    """Under its heading, which comes back too if it has gone, and as near its old line as `entries` leave room."""
    first, newline, rest = text.partition("\n")
    before, _, after = fields.get("taken_as", f"- {FIRST_LINE}").rpartition(FIRST_LINE)
    lines = f"{before}{first}{after}{newline}{rest}".split("\n")
    numbers = re.fullmatch(r"(\d{1,9}) (\d{1,9})", fields.get("taken_at", ""))
    heading_line, line = (int(number) - 1 for number in numbers.groups()) if numbers else (0, len(document.lines))
    outline, under = pasted_outline(document.lines), Outline(fields.get("taken_under", "").split("\n"))
    section = None
    for old in under.sections[:1]:
        same = [each for each in outline.editable() if _identity(outline, each) == _identity(under, old)]
        if old.level == 1 and not heading_line:  # the file's title, whatever it has become
            same = same or [each for each in outline.editable()[:1] if each.level == 1]
        if section := min(same, key=lambda each: abs(each.start - heading_line), default=None):
            line += section.start - heading_line
        else:
            lines, line = [*under.lines, "", *lines], heading_line
    own = next((each for each in Outline(lines).sections if not each.start), None)
    if own:
        start, end = (section.body, outline.close(section)) if section else (1, len(document.lines))
        gaps = [each.start for each in outline.editable() if start <= each.start < end and each.level <= own.level]
        gaps.append(outline.before_block(end))
        # A list that resumes after a lesson may hold entries of its own, so no heading need follow the old place.
        heads = {each.start + 1 for each in outline.sections if each.level == own.level}
        gaps += [line for one, two in pairwise(entries) if one.line in heads and one.end_line < two.line == line + 1]
        dividers = [n for at in gaps for n in range(outline.after_text(start, at), at) if outline.roles[n] == "rule"]
        document.insert_block(min(gaps + dividers, key=lambda at: abs(at - line)), lines)
    else:
        _among_blocks(document, outline, section, entries, lines, line)


def _among_blocks(
    document: Document,
    outline: Outline,
    section: Section | None,
    entries: Sequence[Memory],
    lines: list[str],
    line: int,
) -> None:
    top = outline.sections[0].start if outline.sections else len(document.lines)
    start, end = (section.body, section.end) if section else (outline.header.end, top)
    blocks = [each for each in outline.blocks() if start <= each.start < end and not outline.marked[each.start]]
    inside = {n for entry in entries for n in range(entry.line, entry.end_line)}
    if start < end and live.REPO_TAG.match(document.lines[start]):
        start += 1
    gaps = [at for block in blocks for at in (block.start, block.end) if at not in inside]
    at = min(gaps or [outline.after_text(start, end)], key=lambda at: abs(at - line))
    in_list = any(block.bullet and at in (block.start, block.end) for block in blocks)
    if BULLET.match(lines[0]) and (in_list or (at == line == start and not blocks)):
        document.insert(at, lines)
    else:
        document.insert_block(at, lines)
