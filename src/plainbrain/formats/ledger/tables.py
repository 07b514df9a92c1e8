"""A ledger's index.md: its tables, and the dates on which its files were last verified."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

from plainbrain.formats.document import Document
from plainbrain.formats.entries import inline
from plainbrain.formats.ledger import grammar


def _cells(line: str) -> list[str]:
    return [cell.strip() for cell in re.split(r"(?<!\\)\|", line.strip().removeprefix("|").removesuffix("|"))]


def _row(cells: Sequence[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _cell(text: str) -> str:
    return inline(text).replace("|", r"\|")


def _table(lines: Sequence[str], column: str) -> tuple[list[str], range]:
    """The columns, in lower case, and the rows' lines of the table that has this column. Both are empty if none has."""
    role = grammar.roles(lines)
    for n, (line, below) in enumerate(pairwise(lines)):
        is_head = role[n] == "text" and line.startswith("|") and "-" in below and not below.strip("|:- ")
        if is_head and column.lower() in _cells(line.lower()):
            end = n + 2
            while end < len(lines) and lines[end].startswith("|"):
                end += 1
            return _cells(line.lower()), range(n + 2, end)
    return [], range(0)


def put_row(document: Document, section: str, by: str, row: Mapping[str, str], was: str = "") -> None:
    """Add a row to the table with the column `by`, made if need be. With `was`, change the row that has that cell."""
    columns, rows = _table(document.lines, by)
    if not columns:
        document.append_block([f"## {section}", "", _row(list(row)), "|---" * len(row) + "|"])
        columns, rows = _table(document.lines, by)
    given = {column.lower(): _cell(value) for column, value in row.items()}
    for n in rows:
        old = dict(zip(columns, _cells(document.lines[n]), strict=False))
        if was and was in old.get(by.lower(), ""):
            cells = old | given
            document.splice(n, n + 1, [_row([cells.get(column, "") for column in columns])])
            return
    document.insert(rows.stop, [_row([given.get(column, "") for column in columns])])


def verified(lines: Sequence[str]) -> Iterator[tuple[str, str, int]]:
    """Each file that has a block of its own, the date in that block, and the date's line."""
    role = grammar.roles(lines)
    for title, start, end in grammar.sections(lines, role):
        fields, where, _ = grammar.read_fields(lines, role, start + 1, end)
        name = re.match(r"\W*([\w-]+\.md)\b", title)
        if name and "last verified" in where:
            yield name[1].lower(), grammar.first_date(fields["last verified"]), where["last verified"]
