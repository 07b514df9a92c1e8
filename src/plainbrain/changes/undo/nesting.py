"""Which line each line of a file stands under."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise

from plainbrain.formats import live, toml_text
from plainbrain.formats.outline import BULLET, Block, Outline
from plainbrain.text import headings

TOP = -1  # the parent of a line that stands under nothing, and the line before the first


class Nesting:
    """A file's lines as a tree. Blank lines are no part of it."""

    def __init__(self, lines: Sequence[str]) -> None:
        self.lines = lines
        self.filled = [n for n, line in enumerate(lines) if line.strip()]
        # What a line is known by. It leaves out the dates that every write refreshes.
        self.keys = [line.rstrip() for line in lines]
        self.parents = [TOP] * len(lines)
        self.levels = [0] * len(lines)  # of headings
        self.stamps: set[int] = set()  # lines that only say when the file last changed
        self.markers: set[int] = set()  # lines that complete the heading above them
        self.closers: dict[int, int] = {}  # the last line of each fence, comment or front matter, by its first

    @cached_property
    def previous(self) -> dict[int, int]:
        """The filled line before each one, and before the end of the file."""
        return {n: before for before, n in pairwise([TOP, *self.filled, len(self.lines)])}

    @cached_property
    def following(self) -> dict[int, int]:
        return {before: n for n, before in self.previous.items()}

    @cached_property
    def ends(self) -> dict[int, int]:
        """For each line, the line after the last that stands under it."""
        ends: dict[int, int] = {}
        for n in reversed(self.filled):
            ends.setdefault(n, n + 1)
            ends.setdefault(self.parents[n], ends[n])
        return ends

    def above(self, n: int) -> list[int]:
        """The lines that this one stands under, nearest first."""
        found = []
        while self.parents[n] != TOP:
            n = self.parents[n]
            found.append(n)
        return found

    def gap(self, n: int) -> range:
        """The blank lines before this one."""
        return range(self.previous[n] + 1, n)

    def is_bullet(self, n: int) -> bool:
        return 0 <= n < len(self.lines) and bool(BULLET.match(self.lines[n].lstrip()))

    def sections(self) -> list[list[int]]:
        """The filled lines, cut before each heading. Those above the first heading come first, even if none."""
        found: list[list[int]] = [[]]
        for n in self.filled:
            if self.levels[n]:
                found.append([])
            found[-1].append(n)
        return found


def of_toml(lines: Sequence[str]) -> Nesting:
    nesting = Nesting(lines)
    table = TOP
    for n in nesting.filled:
        if toml_text.header(lines[n]) is None:
            nesting.parents[n] = table
        else:
            nesting.levels[n] = 1
            table = n
    return nesting


def of_markdown(lines: Sequence[str], is_status: bool = False) -> Nesting:
    nesting = Nesting(lines)
    outline = Outline(lines)
    _nest_front_matter(nesting, outline)
    _nest_headings(nesting, outline)
    if is_status:
        _ignore_status_dates(nesting, outline)
    _nest_blocks(nesting, outline)
    return nesting


def _nest_front_matter(nesting: Nesting, outline: Outline) -> None:
    header = outline.header
    if not header.end:
        return
    first = nesting.filled[0]
    _nest_by_indent(nesting, range(first + 1, header.end), first)
    nesting.closers[first] = header.end - 1
    modified = header.fields.get("modified")
    if modified and modified.end == modified.start + 1:
        nesting.keys[modified.start] = f"{modified.indent}modified:"
        nesting.stamps.add(modified.start)


def _nest_headings(nesting: Nesting, outline: Outline) -> None:
    """Put every line under its heading, by way of the heading's underline and repo marker."""
    enclosing: list[tuple[int, int]] = []  # the level of each open heading, and its last line
    title = next((section for section in outline.sections if section.level == 1), None)
    for section in outline.sections:
        enclosing = [each for each in enclosing if each[0] < section.level]
        nesting.levels[section.start] = section.level
        if enclosing:
            nesting.parents[section.start] = enclosing[-1][1]
        last = section.start
        for n in range(section.start + 1, section.end):
            nesting.parents[n] = last
            is_marker = n < section.body or live.REPO_TAG.match(nesting.lines[n])
            if is_marker and nesting.previous.get(n) == last:
                nesting.markers.add(n)
                last = n
        # A file's title may be reworded freely, unless it is one such as "Never do".
        if section is not title or last >= section.body or headings.changes_meaning(section.title):
            enclosing.append((section.level, last))


def _ignore_status_dates(nesting: Nesting, outline: Outline) -> None:
    for section in outline.sections:
        topic = live.TOPIC.fullmatch(section.title)
        if topic:
            nesting.keys[section.start] = f"{'#' * section.level} {topic[1]}"
    for n in nesting.filled:
        label = live.UPDATED.match(nesting.lines[n])
        if label and outline.roles[n] == "text":
            nesting.keys[n] = label[1].rstrip()
            nesting.stamps.add(n)


def _nest_blocks(nesting: Nesting, outline: Outline) -> None:
    """Put each list, table and paragraph under its lead-in, and its own lines under its first."""
    lines = nesting.lines
    section = None
    bold_title = lead_in = TOP
    for block in outline.blocks():
        if block.section is not section:
            section = block.section
            bold_title = lead_in = TOP
        if block.start in nesting.stamps and block.end == block.start + 1:
            continue
        is_list = block.bullet or lines[block.start].lstrip().startswith("|")
        if not is_list and not (lead_in != TOP and headings.announces(lines[lead_in])):
            lead_in = TOP
        if headings.is_bold_title(lines[block.start]):
            bold_title = block.start
            lead_in = TOP
        elif max(bold_title, lead_in) != TOP:
            nesting.parents[block.start] = max(bold_title, lead_in)
        _nest_within(nesting, outline, block)
        if not is_list and outline.roles[block.end - 1] == "text":
            lead_in = block.end - 1


def _nest_within(nesting: Nesting, outline: Outline, block: Block) -> None:
    lines = nesting.lines
    _nest_by_indent(nesting, range(block.start + 1, block.end), block.start)
    opener = TOP
    for n in range(block.start, block.end):
        if opener != TOP:
            nesting.parents[n] = opener
            if re.fullmatch(rf"\s*{lines[opener].lstrip()[:3]}+\s*", lines[n]):
                nesting.closers[opener] = n
                opener = TOP
        elif outline.roles[n] == "code":
            opener = n
        elif n > block.start and "-" in lines[n] and "|" in lines[n] and not lines[n].strip("|:- \t"):
            nesting.markers.add(n)  # the rule below a table's header
            nesting.parents[n] = n - 1
            nesting.parents[n + 1 : block.end] = [n] * (block.end - n - 1)


def _nest_by_indent(nesting: Nesting, numbers: range, first: int) -> None:
    enclosing = [(-1, first)]
    for n in numbers:
        line = nesting.lines[n].expandtabs(4)
        if not line.strip():
            continue
        indent = len(line) - len(line.lstrip())
        enclosing = [each for each in enclosing if each[0] < indent]
        nesting.parents[n] = enclosing[-1][1]
        enclosing.append((indent, n))
