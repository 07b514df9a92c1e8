"""The exceptions in the Allowlist field of a project's no-stubs convention. Light."""

from __future__ import annotations

import os
import re
from itertools import pairwise

from plainbrain.core.paths import relative_path
from plainbrain.core.record import Record
from plainbrain.ledger.stubs.source import Stub, grammar_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable


class Split(Record):
    allowed: list[Stub]
    refused: list[Stub]


class _Entry(Record):
    path: str  # a file, a folder or a glob, from the repository's root
    place: str  # a line, a range of lines, a symbol, or nothing for the whole file

    def covers(self, relative: str, stub: Stub) -> bool:
        from fnmatch import fnmatchcase

        globs = (self.path, f"{self.path}/*", self.path.replace("**/", ""))
        # Compared as text first, since a path such as app/[id]/page.tsx is not a glob.
        if not (f"{relative}/".startswith(f"{self.path}/") or any(fnmatchcase(relative, glob) for glob in globs)):
            return False
        lines = re.fullmatch(r"L?(\d{1,9})(?:[-–]L?(\d{1,9}))?", self.place)
        if lines:
            return int(lines[1]) <= stub.line <= int(lines[2] or lines[1])
        symbol = self.place.removesuffix("()").replace("::", ".")
        return not self.place or f".{symbol}." in f".{stub.symbol}."


def allowed(
    stubs: Iterable[Stub], root: str | os.PathLike[str], allowlist_text: str, open_backlog_ids: Iterable[str]
) -> Split:
    """Split stubs by the allowlist. An entry counts only while a backlog item that it cites is open."""
    open_items = _backlog_numbers(" ".join(open_backlog_ids))
    entries: list[_Entry] = []
    for item in _items(allowlist_text):
        if _backlog_numbers(item) & open_items:
            entries += _entries(item)
    top = os.path.realpath(root)
    split = Split(allowed=[], refused=[])
    for stub in stubs:
        relative = relative_path(os.path.realpath(os.path.join(top, stub.path)), top)
        if any(entry.covers(relative, stub) for entry in entries):
            split.allowed.append(stub)
        else:
            split.refused.append(stub)
    return split


def _backlog_numbers(text: str) -> set[int]:
    return {int(number) for number in re.findall(r"(?i)\bBL-(\d{1,9})\b", text)}


def _items(text: str) -> list[str]:
    """The list's items: each bullet or unindented line, with the indented lines that continue it."""
    live = re.sub(r"(?s)<!--.*?(?:-->|\Z)|~~[^~\n]*~~", "", text)
    items = [""]
    for line in live.splitlines():
        if line[:1] in (" ", "\t") and not line.lstrip().startswith(("- ", "* ", "+ ")):
            items[-1] += line
        else:
            items.append(re.sub(r"^\s*(?:[-*+]|\d+\.) ", "", line))
    return items


def _words(item: str) -> list[tuple[str, bool]]:
    """Each word of the item, and whether it is written as code."""
    words = []
    for code, bare in re.findall(r"`([^`]+)`|([^\s`]+)", item):
        word = code or bare.strip("(),;").rstrip(".:")
        if word not in ("", "and"):
            words.append((word, bool(code)))
    return words


def _entries(item: str) -> list[_Entry]:
    """The item's first path, or the run of paths that starts there. One in the reason that follows allows nothing."""
    entries: list[_Entry] = []
    for (word, is_code), (following, following_is_code) in pairwise([*_words(item), ("", False)]):
        path, *rest = re.split(r"::?|#", word, maxsplit=1)
        is_path = grammar_of(path) or "/" in path or (is_code and "*" in path)
        if is_path:
            place = "".join(rest)
            if not place and following_is_code and _is_symbol(following):
                place = following
            entries.append(_Entry(path=path.removeprefix("./").rstrip("/"), place=place))
        elif entries:
            break
    return entries


def _is_symbol(word: str) -> bool:
    return bool(re.fullmatch(r"[\w.:]+(?:\(\))?", word)) and not grammar_of(word)
