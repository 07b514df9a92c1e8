"""Adding to and removing from a JSON file without reformatting it. Removing what was added gives back every byte."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from plainbrain.core.json_comments import blanked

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


def add(text: str, path: Path, value: Any, key: str | None = None, comments: bool = False) -> str:
    """Append to the array at `path` or, with a key, to the object there, laid out like its neighbours."""
    bare = blanked(text) if comments else text
    opening = _opening(bare, path)
    members, closing = _members(bare, opening)
    newline = "\r\n" if "\r\n" in text else "\n"
    unit = found[1] if (found := re.search(r'\n([ \t]+)"', bare)) else "  "
    gap = newline + unit * (len(path) + 1)
    end = len(text[:closing].rstrip())  # of the last member, or of a comment that follows it
    if members:
        before = text[members[-2].end if len(members) > 1 else opening : members[-1].start]
        before = before[len(before.rstrip()) :]
        gap = before if "\n" in before or end == members[-1].end else gap
    indent = gap.rpartition("\n")[2]
    new = json.dumps(value, indent=unit if "\n" in gap else None, ensure_ascii=False).replace("\n", newline + indent)
    new = new if key is None else f"{json.dumps(key)}: {new}"
    if members:
        return f"{text[: members[-1].end]},{text[members[-1].end : end]}{gap}{new}{text[end:]}"
    return f"{text[:closing]}{gap}{new}{newline}{unit * len(path)}{text[closing:]}"


def written(text: str, path: Path) -> str:
    """The value at `path` as the file spells it, with any comments inside it."""
    bare = blanked(text)
    members = _members(bare, _opening(bare, path[:-1]))[0]
    member = [member for member in members if member.key == path[-1]][-1]
    return text[member.value : member.end]


def put(text: str, path: Path, value: str) -> str:
    """Set a key of an object, or insert an item in an array. `value` is JSON text."""
    bare, key = blanked(text), path[-1]
    opening = _opening(bare, path[:-1])
    members = _members(bare, opening)[0]
    value = re.sub(r"\r?\n", "\r\n" if "\r\n" in text else "\n", value)
    there = [member for member in members if member.key == key]
    if there and isinstance(key, str):
        return text[: there[-1].value] + value + text[there[-1].end :]
    if there:
        return text[: there[0].start] + value + _separator(text, opening, members) + text[there[0].start :]
    if members and isinstance(key, int) and not text[members[-1].end :].lstrip(" \t").startswith("/"):
        return text[: members[-1].end] + _separator(text, opening, members) + value + text[members[-1].end :]
    # `add` finds the place, and the text then goes where its stand-in went.
    text = add(text, path[:-1], None, key if isinstance(key, str) else None, comments=True)
    added = _members(blanked(text), opening)[0][-1]
    return text[: added.value] + value + text[added.end :]


def _separator(text: str, opening: int, members: Sequence[_Member]) -> str:
    """The comma and the white space that these members have between them."""
    if len(members) > 1 and text[members[0].end : members[1].start].strip() == ",":
        return text[members[0].end : members[1].start]
    lead = text[opening : members[0].start]
    return "," + (lead[len(lead.rstrip()) :] or " ")


def remove(text: str, path: Path, comments: bool = False) -> str:
    """Comments beside the member stay."""
    bare = blanked(text) if comments else text
    members, closing = _members(bare, _opening(bare, path[:-1]))
    n = max(n for n, member in enumerate(members) if member.key == path[-1])
    head, end = text[: members[n].start], members[n].end
    if n < len(members) - 1:
        comma = _skip(bare, end)
        return head + (text[end:comma] + text[comma + 1 :]).lstrip()
    if n:
        comma = _skip(bare, members[n - 1].end)
        rest, kept = text[end:], head.rstrip()
        if text[members[n - 1].end : members[n].start].strip() == ",":
            return text[: members[n - 1].end] + rest
        # A line comment must not swallow what follows.
        ends_line = len(kept) == comma + 1 or re.match(r"[ \t]*\r?\n", rest) or kept.endswith("*/")
        return head[:comma] + (kept if ends_line else head)[comma + 1 :] + rest
    line, newline, indent = head.rpartition("\n")
    before = line.removesuffix("\r") if newline and not indent.strip() else head
    after = text[end:closing] if text[end:closing].strip() else ""
    in_comment = "//" in before[max(_opening(bare, path[:-1]), before.rfind("\n")) :]
    return head + text[end:] if in_comment else before + after + text[closing:]
