"""How far into a file an edit can have made a stub, from the text alone. Light."""

from __future__ import annotations

import re

from plainbrain.core.record import Record

_LONG_QUOTES = ('"""', "'''", "`")
_SUBCLASS_HEAD = r"class\s++\w++\s*+(?:[(<[]|extends)[^:{]{0,300}"
# Python's, then JavaScript's: a name after its modifiers, and either parameters or an arrow function.
_METHOD_NAME = (
    r"(?m)\bdef\s+(\w+)|^[ \t]*+(?:(?:async|static|public|protected|private|override|get|set) )*+[*#]?(\w++) ?"
    r"(?:[<(](?:.*[{},(])?$|=.*=>)"
)
_KEYWORDS = {"if", "for", "while", "switch", "return"}  # which that pattern takes for names


class Change(Record):
    old: str
    new: str
    rows: range | None  # of `new`: the changed lines and their neighbours. None if any part may have gained a stub
    start: int  # the row where the top-level statements around them begin
    was: str  # those statements before the change; the whole file where their bounds are unclear
    now: str

    def old_rows(self, rows: range) -> range:
        """The rows of `old` that match these rows of `new`, which must include the change."""
        return range(rows.start, rows.stop + self.old.count("\n") - self.new.count("\n"))

    def excerpt(self) -> Change:
        """The same change, to a file of those statements alone."""
        rows = self.rows and range(self.rows.start - self.start, self.rows.stop - self.start)
        return self.replace(old=self.was, new=self.now, rows=rows, start=0)


def change_between(old: str, new: str) -> Change:
    old = normal_lines(old)
    new = normal_lines(new)
    before = old.split("\n")
    after = new.split("\n")
    head = _shared_lines(before, after)
    tail = _shared_lines(before[head:][::-1], after[head:][::-1])
    removed = before[head : len(before) - tail]
    added = after[head : len(after) - tail]
    whole = Change(old=old, new=new, rows=None, start=0, was=old, now=new)
    if _acts_from_afar(old, new, "\n".join(removed), "\n".join(added)):
        return whole
    rows = _with_neighbours(after, head, len(after) - tail, [*removed, *added])
    start = _start_of_statement(after, head)
    end = _end_of_next_statement(after, len(after) - tail)
    above = "\n".join(after[:start])
    now = "\n".join(after[start:end])
    was = "\n".join(before[start : end + len(before) - len(after)])
    if _leaves_text_open(above) or not (_is_closed(was) and _is_closed(now)):
        return whole.replace(rows=rows)
    return whole.replace(rows=rows, start=start, was=was, now=now)


def normal_lines(text: str) -> str:
    """The text without a byte order mark, and with Unix line ends."""
    return text.removeprefix("\ufeff").replace("\r\n", "\n")


def _shared_lines(first: list[str], second: list[str]) -> int:
    """How many lines both lists start with."""
    for count, (one, other) in enumerate(zip(first, second, strict=False)):
        if one != other:
            return count
    return min(len(first), len(second))


def _acts_from_afar(old: str, new: str, removed: str, added: str) -> bool:
    """True if the edit may take away what excuses a stub elsewhere: a header, an override, an assignment or a quote."""
    if any(removed.count(mark) % 2 != added.count(mark) % 2 for mark in (*_LONG_QUOTES, "/*", "*/")):
        return True
    for mark, length in (("generated", 1000), ("go:build", 2000), ("#![cfg", 2000)):
        if mark in old[:length].lower() and old[:length] != new[:length]:
            return True
    if not removed.strip():
        return False
    if ".prototype" in removed or ("this." in removed and _lost(r"this\.(\w+) =", removed, added)):
        return True
    subclasses = re.findall(_SUBCLASS_HEAD, old)
    if not subclasses:
        return False
    if subclasses != re.findall(_SUBCLASS_HEAD, new):
        return True
    methods = {"".join(name) for name in _lost(_METHOD_NAME, removed, added)} - _KEYWORDS
    return len(methods) > 20 or any(old.count(name) > 1 for name in methods)  # each count reads the whole file


def _lost(pattern: str, removed: str, added: str) -> set[str]:
    return {*re.findall(pattern, removed)} - {*re.findall(pattern, added)}


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _with_neighbours(lines: list[str], first: int, stop: int, changed: list[str]) -> range:
    """Widen the changed rows to the line above, which may have lost its body, and over the blocks that they head."""
    depth = min((_indent(line) for line in changed if line.strip()), default=0)
    above = max(first - 1, 0)
    while above > 0 and not lines[above].strip():
        above -= 1
    below = stop
    while below < len(lines) and (not lines[below].strip() or _indent(lines[below]) > depth):
        below += 1
    return range(above, below + 1)


def _start_of_statement(lines: list[str], first: int) -> int:
    """The row of the last top-level statement that starts above row `first`."""
    start = max(first - 1, 0)
    while start > 0 and not _starts_statement(lines[start]):
        start -= 1
    for row in reversed(range(start)):
        if _starts_statement(lines[row]):
            break
        if lines[row].startswith("#["):  # Rust's attributes go with it, since only they make a function a test
            start = row
    return start


def _end_of_next_statement(lines: list[str], stop: int) -> int:
    """The statement below a change counts too, as the change may have been to its decorators or comment."""
    starts = (row for row in range(stop, len(lines)) if _starts_statement(lines[row]))
    next(starts, None)
    return next(starts, len(lines))


def _starts_statement(line: str) -> bool:
    return line[:1].isalpha() and not line.startswith(("else", "elif", "except", "finally", "where"))


def _leaves_text_open(code: str) -> bool:
    return code.count("/*") != code.count("*/") or any(code.count(quote) % 2 for quote in _LONG_QUOTES)


def _is_closed(code: str) -> bool:
    """Whether it seems to leave no bracket, long string or comment open."""
    paired = all(code.count(opener) == code.count(closer) for opener, closer in ("()", "[]", "{}"))
    return paired and not _leaves_text_open(code)
