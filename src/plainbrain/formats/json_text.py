"""Adding to and removing from a JSON file without reformatting it. Removing what was added gives back every byte."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

Path = Sequence[str | int]

_DECODER = json.JSONDecoder()
_SPACE = re.compile(r"\s*")


@dataclass
class _Member:
    key: str | int
    start: int
    value: int
    end: int


def _skip(text: str, at: int) -> int:
    found = _SPACE.match(text, at)
    return found.end() if found else at


def _members(text: str, opening: int) -> tuple[list[_Member], int]:
    """The members of the object or array that opens here, and where it closes."""
    members: list[_Member] = []
    at = _skip(text, opening + 1)
    while text[at] not in "]}":
        key: str | int = len(members)
        value = at
        if text[opening] == "{":
            key, value = _DECODER.raw_decode(text, at)
            value = _skip(text, _skip(text, value) + 1)
        members.append(_Member(key, at, value, _DECODER.raw_decode(text, value)[1]))
        at = _skip(text, members[-1].end)
        at = _skip(text, at + 1) if text[at] == "," else at
    return members, at


def _opening(text: str, path: Path) -> int:
    at = text.index("{")
    for step in path:
        at = [member for member in _members(text, at)[0] if member.key == step][-1].value
    return at


def add(text: str, path: Path, value: Any, key: str | None = None) -> str:
    """Append to the array at `path` or, with a key, to the object there, laid out like its neighbours."""
    opening = _opening(text, path)
    members, closing = _members(text, opening)
    newline = "\r\n" if "\r\n" in text else "\n"
    unit = found[1] if (found := re.search(r"\n([ \t]+)\S", text)) else "  "
    if members:
        before = text[members[-2].end if len(members) > 1 else opening : members[-1].start]
        gap = before[len(before.rstrip()) :]
    else:
        gap = newline + unit * (len(path) + 1)
    indent = gap.rpartition("\n")[2]
    new = json.dumps(value, indent=unit if "\n" in gap else None, ensure_ascii=False).replace("\n", newline + indent)
    new = new if key is None else f"{json.dumps(key)}: {new}"
    if members:
        return f"{text[: members[-1].end]},{gap}{new}{text[members[-1].end :]}"
    return f"{text[: opening + 1]}{gap}{new}{newline}{unit * len(path)}{text[closing:]}"


def remove(text: str, path: Path) -> str:
    opening = _opening(text, path[:-1])
    members, closing = _members(text, opening)
    n = max(n for n, member in enumerate(members) if member.key == path[-1])
    if len(members) == 1:
        return text[: opening + 1] + text[closing:]
    start, end = (members[n - 1].end, members[n].end) if n else (members[0].start, members[1].start)
    return text[:start] + text[end:]
