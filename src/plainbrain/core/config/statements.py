"""config.toml one statement at a time, so that a broken line does not take the others with it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from plainbrain.core import limits
from plainbrain.core.config.decoding import LOST
from plainbrain.core.record import Record

ASSIGNMENT = re.compile(r"""\s*(?:[\w.-]|"[^"]*"|'[^']*')++\s*=""")
HEADER = re.compile(r"""\s*\[|[^=,]*\w["']?\]\s*$""")  # also one that has lost its first bracket
ITEM = re.compile(r"""\s*(["'\]}#]|$)|.*,\s*$""")  # a further line of a list
CLOSERS = ("]", "}", '"""', "'''")
MOST_TRIES = 200


class Statement(Record):
    """A table's header, or a key with its value."""

    start: int  # the index of its first line
    end: int  # and of the line after its last
    text: str
    is_header: bool = False
    value: dict[str, Any] | None = None  # as parsed on its own; None if it is not TOML


def parsed(text: str) -> dict[str, Any] | None:
    try:
        return limits.read_toml(f"{text}\n")
    except (ValueError, RecursionError):
        return None


def split(text: str) -> Iterator[Statement]:
    lines = text.split("\n")
    is_toml = parsed(text) is not None
    start = 0
    while start < len(lines):
        if not lines[start].strip() or (is_toml and lines[start].lstrip().startswith("#")):
            start += 1
            continue
        statement = _statement_at(lines, start, is_toml)
        if statement.value != {}:
            yield statement
        start = statement.end


def _statement_at(lines: list[str], start: int, is_toml: bool) -> Statement:
    first = lines[start]
    is_assignment = bool(ASSIGNMENT.match(first))
    value = parsed(first)
    end = start + 1
    if value is None and is_assignment:
        value, end = _continued(lines, start, is_toml)
    if LOST in repr(value):
        value = None
    is_header = not is_assignment and bool(HEADER.match(first))
    return Statement(start=start, end=end, text="\n".join(lines[start:end]), is_header=is_header, value=value)


def _continued(lines: list[str], start: int, is_toml: bool) -> tuple[dict[str, Any] | None, int]:
    """A value of several lines and where it ends. In a broken file it ends before what looks like a new statement."""
    end = start + 1
    tries = 0
    while end < len(lines) and tries < MOST_TRIES:
        line = lines[end]
        if not is_toml and (ASSIGNMENT.match(line) or not ITEM.match(line)):
            break
        end += 1
        if any(closer in line for closer in CLOSERS):
            tries += 1
            value = parsed("\n".join(lines[start:end]))
            if value is not None:
                return value, end
    # The comments that follow are no part of it.
    while end > start + 1 and parsed(lines[end - 1]) == {}:
        end -= 1
    return None, end
