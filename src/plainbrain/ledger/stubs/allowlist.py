"""The exceptions in the Allowlist field of a project's no-stubs convention. Light."""

from __future__ import annotations

import os
import re

from plainbrain.core.paths import relative_path
from plainbrain.core.record import Record
from plainbrain.ledger.stubs.source import Stub, grammar_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator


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
        if lines := re.fullmatch(r"L?(\d{1,9})(?:[-–]L?(\d{1,9}))?", self.place):
            return int(lines[1]) <= stub.line <= int(lines[2] or lines[1])
        return not self.place or f".{self.place.removesuffix('()').replace('::', '.')}." in f".{stub.symbol}."


def allowed(
    stubs: Iterable[Stub], root: str | os.PathLike[str], allowlist_text: str, open_backlog_ids: Iterable[str]
) -> Split:
    """Split stubs by the allowlist. An entry counts only while a backlog item that it cites is open."""
    open_items = _backlog_numbers(" ".join(open_backlog_ids))
    entries = [
        entry for item in _items(allowlist_text) if _backlog_numbers(item) & open_items for entry in _entries(item)
    ]
    top = os.path.realpath(root)
    split = Split(allowed=[], refused=[])
    for stub in stubs:
        relative = relative_path(os.path.realpath(os.path.join(top, stub.path)), top)
        (split.allowed if any(entry.covers(relative, stub) for entry in entries) else split.refused).append(stub)
    return split


def _backlog_numbers(text: str) -> set[int]:
    return {int(number) for number in re.findall(r"(?i)\bBL-(\d{1,9})\b", text)}


def _items(text: str) -> list[str]:
    """One for each bullet or unindented line; an indented line goes on from the one above."""
    live = re.sub(r"(?s)<!--.*?(?:-->|\Z)|~~[^~\n]*~~", "", text)
    items = [""]
    for line in live.splitlines():
        if line[:1] in (" ", "\t") and not line.lstrip().startswith(("- ", "* ", "+ ")):
            items[-1] += line
        else:
            items.append(re.sub(r"^\s*(?:[-*+]|\d+\.) ", "", line))
    return items


def _entries(item: str) -> Iterator[_Entry]:
    """The item's first path, or the run of paths that starts there. One in the reason that follows allows nothing."""
    words = [
        (quoted or bare.strip("(),;").rstrip(".:"), bool(quoted))
        for quoted, bare in re.findall(r"`([^`]+)`|([^\s`]+)", item)
    ]
    words = [(word, quoted) for word, quoted in words if word not in ("", "and")]
    started = False
    for position, (word, quoted) in enumerate(words):
        path, place = [*re.split(r"::?|#", word, maxsplit=1), ""][:2]
        if not (grammar_of(path) or "/" in path or (quoted and "*" in path)):
            if started:
                return
            continue
        started = True
        following, is_code = words[position + 1] if position + 1 < len(words) else ("", False)
        names_symbol = is_code and re.fullmatch(r"[\w.:]+(?:\(\))?", following)
        if not place and names_symbol and not grammar_of(following):
            place = following
        yield _Entry(path=path.removeprefix("./").rstrip("/"), place=place)
