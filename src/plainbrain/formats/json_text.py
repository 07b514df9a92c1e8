"""Adding to and removing from a JSON file without reformatting it. Removing what was added gives back every byte."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from typing import Any

from plainbrain.core.json_comments import blanked
from plainbrain.core.record import Record
from plainbrain.formats.document import newline_of

Path = Sequence[str | int]

_DECODER = json.JSONDecoder(strict=False)  # the caller has checked the text, as strictly as it wishes
_SPACE = re.compile(r"\s*")


class Member(Record):
    """Where an object's key and value, or an array's item, stands in the text."""

    key: str | int
    start: int
    value: int  # where its value starts
    end: int


def _skip_space(text: str, at: int) -> int:
    found = _SPACE.match(text, at)
    return found.end() if found else at


def _trailing_space(text: str) -> str:
    return text[len(text.rstrip()) :]


def members(text: str, opening: int) -> list[Member]:
    """The members of the object or array that opens at this position. The text must be free of comments."""
    found: list[Member] = []
    at = _skip_space(text, opening + 1)
    while text[at] not in "]}":
        key: str | int = len(found)
        value = at
        if text[opening] == "{":
            key, key_end = _DECODER.raw_decode(text, at)
            colon = _skip_space(text, key_end)
            value = _skip_space(text, colon + 1)
        _, end = _DECODER.raw_decode(text, value)
        found.append(Member(key=key, start=at, value=value, end=end))
        at = _skip_space(text, end)
        if text[at] == ",":
            at = _skip_space(text, at + 1)
    return found


class _Container:
    """The object or array at a path."""

    def __init__(self, text: str, path: Path, comments: bool) -> None:
        self.bare = blanked(text) if comments else text
        self.opening = self.bare.index("{")
        self.members = members(self.bare, self.opening)
        for step in path:
            self.opening = self.members[self.index(step)].value
            self.members = members(self.bare, self.opening)

    def index(self, key: str | int) -> int:
        """The position of a member. Of a repeated key, a reader takes the last."""
        return [n for n, member in enumerate(self.members) if member.key == key][-1]

    @property
    def closing(self) -> int:
        if self.members:
            return _skip_space(self.bare, self.members[-1].end)
        return _skip_space(self.bare, self.opening + 1)


def add(text: str, path: Path, value: Any, key: str | None = None, comments: bool = False) -> str:
    """Append to the array at `path` or, with a key, to the object there, laid out like its neighbours."""
    container = _Container(text, path, comments)
    closing = container.closing
    newline = newline_of(text)
    unit = _indent_unit(container.bare)
    gap = newline + unit * (len(path) + 1)
    if not container.members:
        new = _laid_out(key, value, gap, unit, newline)
        return f"{text[:closing]}{gap}{new}{newline}{unit * len(path)}{text[closing:]}"
    last = container.members[-1]
    end = len(text[:closing].rstrip())  # of the last member, or of a comment that follows it
    last_gap = _trailing_space(text[container.opening : last.start])
    if "\n" in last_gap or end == last.end:  # after a comment, the new member needs a line of its own
        gap = last_gap
    new = _laid_out(key, value, gap, unit, newline)
    return f"{text[: last.end]},{text[last.end : end]}{gap}{new}{text[end:]}"


def _indent_unit(text: str) -> str:
    found = re.search(r'\n([ \t]+)"', text)
    return found[1] if found else "  "


def _laid_out(key: str | None, value: Any, gap: str, unit: str, newline: str) -> str:
    """A member that is to follow the white space `gap`. It takes several lines only if it starts a line."""
    if "\n" in gap:
        indent = gap.rpartition("\n")[2]
        text = json.dumps(value, indent=unit, ensure_ascii=False).replace("\n", newline + indent)
    else:
        text = json.dumps(value, ensure_ascii=False)
    if key is None:
        return text
    return f"{json.dumps(key)}: {text}"


def written(text: str, path: Path) -> str:
    """The value at `path` as the file spells it, with any comments inside it."""
    container = _Container(text, path[:-1], comments=True)
    member = container.members[container.index(path[-1])]
    return text[member.value : member.end]


def put(text: str, path: Path, value: str) -> str:
    """Set a key of an object, or insert an item in an array. `value` is JSON text."""
    container = _Container(text, path[:-1], comments=True)
    key = path[-1]
    value = re.sub(r"\r?\n", newline_of(text), value)
    there = [member for member in container.members if member.key == key]
    if isinstance(key, str):
        if there:
            return text[: there[-1].value] + value + text[there[-1].end :]
        return _append(text, path[:-1], value, key)
    if there:
        at = there[0].start
        return text[:at] + value + _separator(text, container) + text[at:]
    if container.members:
        at = container.members[-1].end
        if not text[at:].lstrip(" \t").startswith("/"):  # no comment follows the last item
            return text[:at] + _separator(text, container) + value + text[at:]
    return _append(text, path[:-1], value, None)


def _append(text: str, path: Path, value: str, key: str | None) -> str:
    """Let `add` place a null, then put the JSON text where that went."""
    text = add(text, path, None, key, comments=True)
    added = _Container(text, path, comments=True).members[-1]
    return text[: added.value] + value + text[added.end :]


def _separator(text: str, container: _Container) -> str:
    """The comma and the white space that its members have between them."""
    first, *others = container.members
    if others and text[first.end : others[0].start].strip() == ",":
        return text[first.end : others[0].start]
    return "," + (_trailing_space(text[container.opening : first.start]) or " ")


def remove(text: str, path: Path, comments: bool = False) -> str:
    """Take out the member at `path`. Comments beside it stay."""
    container = _Container(text, path[:-1], comments)
    member = container.members[container.index(path[-1])]
    if len(container.members) == 1:
        return _without_only_member(text, container)
    if member is container.members[-1]:
        return _without_last_member(text, container)
    comma = _skip_space(container.bare, member.end)
    rest = text[member.end : comma] + text[comma + 1 :]
    return text[: member.start] + rest.lstrip()


def _without_last_member(text: str, container: _Container) -> str:
    previous, member = container.members[-2:]
    rest = text[member.end :]
    if text[previous.end : member.start].strip() == ",":
        return text[: previous.end] + rest
    comma = _skip_space(container.bare, previous.end)
    between = text[comma + 1 : member.start]
    # A line comment keeps the newline after it, unless the rest has one, or it would swallow what follows.
    if not between.strip() or between.rstrip().endswith("*/") or re.match(r"[ \t]*\r?\n", rest):
        between = between.rstrip()
    return text[:comma] + between + rest


def _without_only_member(text: str, container: _Container) -> str:
    [member] = container.members
    before = text[: member.start]
    above, newline, indent = before.rpartition("\n")
    if newline and not indent.strip():
        before = above.removesuffix("\r")
    last_line = before[max(container.opening, before.rfind("\n")) :]
    if "//" in last_line:  # the comment would swallow the closing bracket
        return text[: member.start] + text[member.end :]
    if text[member.end : container.closing].strip():
        return before + text[member.end :]
    return before + text[container.closing :]
