"""The structure of a Markdown file by line: headings, bullets, code, comments and other tools' marked blocks."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

from plainbrain.core.scrub import private
from plainbrain.formats import frontmatter
from plainbrain.text import headings
from plainbrain.text.fences import outside_code

BULLET = re.compile(r"( {0,3})([-*+]|\d{1,3}[.)])[ \t\xa0]+")  # text pasted from a page has no-break spaces
HEADING = re.compile(r" {0,3}(#{1,6})[ \t\xa0]+(\S.*)")
FENCE = re.compile(r"\s*(`{3,}(?=[^`]*$)|~{3,})")
RULE = re.compile(r"([-*_=])(?: ?\1){2,}")
LINK_DEFINITION = re.compile(r"\[[^\[\]^]+\]: +\S+")
OPENS = re.compile(r"(?i)(?<![a-z])(begin|start)(?![a-z])")
CLOSES = re.compile(r"(?i)(?<![a-z])(end|stop)(?![a-z])|<!--\s*/")


@dataclass
class Section:
    title: str
    level: int
    start: int  # the heading's line
    body: int  # the line after the heading
    end: int  # the next heading of any level
    titles: tuple[str, ...] = ()  # of the sections that it lies in, then its own


@dataclass
class Block:
    """A bullet with all that is nested in it, or a paragraph with the code that follows it."""

    start: int
    end: int
    section: Section | None
    bullet: bool
    lead_ins: tuple[str, ...] = ()  # the bold line and the paragraph above it that say what it is
    has_afterword: bool = False  # the last of those stands below it

    @property
    def heading(self) -> str:
        titles = self.section.titles if self.section else ()
        return headings.joined([*titles, *self.lead_ins])


class Outline:
    def __init__(self, lines: Sequence[str]) -> None:
        self.lines = lines
        self.header = frontmatter.parse(lines)
        # For each line: header, blank, text, heading, rule (or link definition), code or comment.
        self.roles = ["header"] * self.header.end
        # Lines that are not ours to edit: between another tool's markers, or in a private passage.
        self.marked = _private_passages(lines)
        self.sections: list[Section] = []
        self._closings: dict[str, int] = {}  # the last answer for each pattern, so no line is searched twice
        opened: list[int] = []
        outermost: list[tuple[int, int]] = []
        while (n := len(self.roles)) < len(lines):
            role, end = self._role(n)
            self.roles += [role] * (end - n)
            if role == "comment" and end == n + 1:
                if opened and CLOSES.search(lines[n]) and not re.match(r"(?i)\s*<!--\s*(begin|start)\b", lines[n]):
                    start = opened.pop()
                    while outermost and outermost[-1][0] > start:
                        outermost.pop()
                    outermost.append((start, end))
                elif OPENS.search(lines[n]):
                    opened.append(n)
        for start, end in outermost:
            self.marked[start:end] = [True] * (end - start)
        for section, following in pairwise(self.sections):
            section.end = following.start
        self._nest_sections()

    def _nest_sections(self) -> None:
        enclosing: list[Section] = []
        for section in self.sections:
            enclosing = [other for other in enclosing if other.level < section.level]
            enclosing.append(section)
            section.titles = tuple(each.title for each in enclosing)

    def _role(self, n: int) -> tuple[str, int]:
        lines, line = self.lines, self.lines[n].strip()
        if not line:
            return "blank", n + 1
        if (fence := FENCE.match(line)) and (end := self._closing(n + 1, rf"^\s*{fence[1]}+\s*$")):
            return "code", end
        if line.startswith("<!--") and (end := self._closing(n, "-->")):
            return ("comment", end) if lines[end - 1].rstrip().endswith("-->") else ("text", n + 1)
        if heading := HEADING.match(lines[n]):
            title = heading[2].strip()
            title = bare.strip() if (bare := title.rstrip("#")).endswith(" ") else title
            self.sections.append(Section(title, len(heading[1]), n, n + 1, len(lines)))
            return "heading", n + 1
        if RULE.fullmatch(line) or LINK_DEFINITION.fullmatch(line):
            return "rule", n + 1
        alone = (not n or self.roles[-1] != "text") and not BULLET.match(line)
        if alone and n + 1 < len(lines) and re.fullmatch(r"={3,}|-{3,}", under := lines[n + 1].strip()):
            self.sections.append(Section(line, 1 if under[0] == "=" else 2, n, n + 2, len(lines)))
            return "heading", n + 2
        return "text", n + 1

    def _closing(self, start: int, pattern: str) -> int:
        """The line after the one that closes a fence or comment. One that never closes is mere text."""
        end = self._closings.get(pattern)
        if end is None or 0 < end <= start:
            closes = re.compile(pattern).search
            end = self._closings[pattern] = next(
                (n + 1 for n in range(start, len(self.lines)) if closes(self.lines[n])), 0
            )
        return end

    def blocks(self) -> Iterator[Block]:
        for _, group in groupby(self._bare_blocks(), key=lambda block: id(block.section)):
            blocks = list(group)
            self._give_lead_ins(blocks)
            self._give_afterwords(blocks)
            yield from blocks

    def _text_of(self, block: Block) -> str:
        return "\n".join(self.lines[block.start : block.end])

    def _give_lead_ins(self, blocks: list[Block]) -> None:
        """Give each block of one section the title line and the paragraph that introduce it."""
        title = paragraph = ""
        follows_list = False
        for block in blocks:
            text = self._text_of(block)
            first_line = self.lines[block.start]
            if block.bullet:
                block.lead_ins = tuple(filter(None, (title, paragraph)))
            elif headings.is_bold_title(text) or headings.is_opening_tag(first_line):
                title = first_line
                paragraph = ""
                block.lead_ins = (title,) if block.end > block.start + 1 else ()
            else:
                is_announced = headings.announces(paragraph) and not follows_list
                block.lead_ins = tuple(filter(None, (title, paragraph if is_announced else "")))
                is_prose = "code" not in self.roles[block.start : block.end]
                paragraph = text if is_prose and headings.leads_into_list(text) else ""
            if headings.is_opening_tag(title) and text.rstrip().endswith(f"</{title.strip()[1:]}"):
                title = paragraph = ""
            follows_list = block.bullet

    def _give_afterwords(self, blocks: list[Block]) -> None:
        """A paragraph such as "Never do any of the above." governs the list before it."""
        afterword = ""
        for block in reversed(blocks):
            if block.bullet and afterword:
                block.lead_ins += (afterword,)
                block.has_afterword = True
            elif not block.bullet:
                text = self._text_of(block)
                afterword = text if headings.is_afterword(text) else ""

    def _bare_blocks(self) -> Iterator[Block]:
        sections, section = iter(self.sections), None
        block: Block | None = None
        depth = 0
        for n, (line, role) in enumerate(zip(self.lines, self.roles, strict=True)):
            if role == "blank":
                continue
            bullet = BULLET.match(line) if role == "text" else None
            indent = len(line) - len(line.lstrip()) + 3 * line.startswith("\t")
            if block and role in ("text", "code"):
                nested = block.bullet and indent > depth + 1
                if nested or role == "code" or (block.end == n and not bullet):
                    block.end = n + 1
                    continue
            if block:
                yield block
            block, depth = Block(n, n + 1, section, bool(bullet)) if role in ("text", "code") else None, indent
            if role == "heading" and (not section or n >= section.body):
                section = next(sections)
        if block:
            yield block

    def is_marked(self, start: int, end: int) -> bool:
        return any(self.marked[start:end])

    def editable(self) -> list[Section]:
        return [section for section in self.sections if not self.marked[section.start]]

    def close(self, section: Section) -> int:
        """Where a section ends, its subsections included."""
        later = (other for other in self.sections if other.start > section.start and other.level <= section.level)
        return next((other.start for other in later), len(self.lines))

    def after_text(self, start: int, end: int) -> int:
        """Where text added to these lines belongs: after the last of their own, before trailing rules and markers."""
        own = (n + 1 for n in reversed(range(start, end)) if self.roles[n] in ("text", "code") and not self.marked[n])
        return next(own, start)

    def before_block(self, line: int) -> int:
        """`line`, or the start of the marked block that it is in."""
        while 0 < line < len(self.lines) and self.marked[line] and self.marked[line - 1]:
            line -= 1
        return line


def _private_passages(lines: Sequence[str]) -> list[bool]:
    """The lines of private spans that cross a line end. Removing one of them could make the others public."""
    text, inside = "\n".join([*lines, ""]), [False] * len(lines)
    line = position = 0
    for start, end in private.spans(text):
        first = line + text.count("\n", position, start)
        line, position = first + text.count("\n", start, end), end
        if line > first:
            inside[first : line + 1] = [True] * (min(line + 1, len(lines)) - first)
    return inside


def wikilinks(text: str) -> tuple[str, ...]:
    if "[[" not in text:
        return ()
    found = re.findall(r"\[\[([^\[\]|#\n]{1,200})[^\[\]\n]{0,200}\]\]", " ".join(outside_code(text)[::2]))
    return tuple(dict.fromkeys(target.strip() for target in found if not target.startswith(" ")))
