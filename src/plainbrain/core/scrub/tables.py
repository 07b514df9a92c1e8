"""The cells under a label that heads a column: in Markdown, in a program's output, or in CSV."""

from __future__ import annotations

from plainbrain.core.scrub.scan import pattern

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

_LONGEST_HEADING = 400
_RULE = r"[ \t]*[|+├]?[ :]*[-=─]{2}[-=─|+┼┤: \t]*\r?(?:\n|\Z)"
# What may part the cells. A bar with spaces around it comes first, since a password can hold a bare one.
_DIVIDERS = (r"(?:^|(?<=\s))[|│](?=\s|$)", r"(?<!\\)[|│]", r"\t", r",", r";", r"(?<=\S) {2,}")


def is_heading(text: str, position: int) -> bool:
    """Whether a rule runs under the line."""
    end = text.find("\n", position, position + _LONGEST_HEADING)
    return end >= 0 and bool(pattern(_RULE).match(text, end + 1))


def cells_under(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    """Where each cell starts and ends in the column that the label between `start` and `end` heads."""
    line_end = text.find("\n", end, end + _LONGEST_HEADING)
    before = text[max(start - _LONGEST_HEADING, 0) : start].rpartition("\n")[2]
    if line_end < 0 or len(before) == _LONGEST_HEADING:
        return
    line_start = start - len(before)
    heading = text[line_start:line_end].rstrip()
    divider = _divider(heading, is_heading(text, end))
    if not divider or not pattern(rf"[\"`*]*(?: \(\w+\))? *?(?:{divider}|$)").match(heading, end - line_start):
        return
    count = len(pattern(divider).findall(heading))
    above = text[max(line_start - _LONGEST_HEADING, 0) : max(line_start - 1, 0)].rpartition("\n")[2]
    if len(pattern(divider).findall(above)) >= count and not pattern(_RULE).match(above):
        return  # a row in the middle of a table
    column = len(pattern(divider).findall(before + "x"))
    for row in pattern(r"[^\n]*\n?").finditer(text, line_end + 1):
        dividers = list(pattern(divider).finditer(row[0].rstrip("\r\n")))
        if pattern(_RULE).match(row[0]) and row.start() == line_end + 1:
            continue
        if len(dividers) < count:
            return
        # Counted from both sides, so that a divider inside the value stays in the cell.
        left = 0
        if column:
            left = dividers[column - 1].end()
        right = len(row[0])
        if column < count:
            right = dividers[column - count].start()
        cell = row[0][left:right]
        first = row.start() + left + len(cell) - len(cell.lstrip())
        yield first, first + len(cell.strip())


def _divider(heading: str, is_ruled: bool) -> str:
    """What parts this line's cells, if it is a row of short headings."""
    for divider in _DIVIDERS:
        cells = pattern(divider).split(heading)
        if len(cells) == 1:
            continue
        if divider in ",;" and (f"{divider} " in heading or not all(cells)):
            return ""  # a sentence, or code
        if is_ruled or all(pattern(r"[\w \"*`()/\x80-\uffff-]{0,40}").fullmatch(cell) for cell in cells):
            return divider
    return ""
