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


def _table(lines: Sequence[str], column: str) -> tuple[list[str], range] | None:
    """The columns, in lower case, and the rows' lines of the table that has this column."""
    role = grammar.roles(lines)
    for n, (line, below) in enumerate(pairwise(lines)):
        ruled = role[n] == "text" and line.startswith("|") and "-" in below and not below.strip("|:- ")
        if ruled and column.lower() in (columns := _cells(line.lower())):
            end = next((m for m in range(n + 2, len(lines)) if not lines[m].startswith("|")), len(lines))
            return columns, range(n + 2, end)
    return None


def put_row(document: Document, section: str, by: str, row: Mapping[str, str], was: str = "") -> None:
    """Add a row to the table with the column `by`, made if need be. With `was`, change the row that has that cell."""
    if not _table(document.lines, by):
        document.append_block([f"## {section}", "", _row(list(row)), "|---" * len(row) + "|"])
    columns, rows = _table(document.lines, by) or ([], range(0))
    given = {column.lower(): _cell(value) for column, value in row.items()}
    for n in rows if was else ():
        old = dict(zip(columns, _cells(document.lines[n]), strict=False))
        if was in old.get(by.lower(), ""):
            document.splice(n, n + 1, [_row([{**old, **given}.get(column, "") for column in columns])])
            return
    document.insert(rows.stop, [_row([given.get(column, "") for column in columns])])


def verified(lines: Sequence[str]) -> Iterator[tuple[str, str, int]]:
    """Each file that has a block of its own, the date in that block, and the date's line."""
    role = grammar.roles(lines)
    for title, start, end in grammar.sections(lines, role):
        fields, where, _ = grammar.read_fields(lines, role, start + 1, end)
        if (name := re.match(r"\W*([\w-]+\.md)\b", title)) and "last verified" in where:
            yield name[1].lower(), grammar.first_date(fields["last verified"]), where["last verified"]
