"""How far into a file an edit can have made a stub, from the text alone. Light."""

from __future__ import annotations

import re

from plainbrain.changes.comparing import shared_start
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
        """Where rows of `new` that take in the change lay in `old`."""
        return range(rows.start, rows.stop + self.old.count("\n") - self.new.count("\n"))

    def excerpt(self) -> Change:
        """The same change, to a file of those statements alone."""
        rows = self.rows and range(self.rows.start - self.start, self.rows.stop - self.start)
        return self.replace(old=self.was, new=self.now, rows=rows, start=0)


def change_between(old: str, new: str) -> Change:
    old, new = (text.removeprefix("\ufeff").replace("\r\n", "\n") for text in (old, new))
    before, after = old.split("\n"), new.split("\n")
    head = shared_start(before, after)
    tail = shared_start(before[head:][::-1], after[head:][::-1])
    removed, added = before[head : len(before) - tail], after[head : len(after) - tail]
    whole = Change(old=old, new=new, rows=None, start=0, was=old, now=new)
    if _acts_from_afar(old, new, "\n".join(removed), "\n".join(added)):
        return whole
    rows = _with_neighbours(after, head, len(after) - tail, [*removed, *added])
    start, end = _statements_around(after, head, len(after) - tail)
    above, now = "\n".join(after[:start]), "\n".join(after[start:end])
    was = "\n".join(before[start : end + len(before) - len(after)])
    if _leaves_text_open(above) or not (_is_closed(was) and _is_closed(now)):
        return whole.replace(rows=rows)
    return whole.replace(rows=rows, start=start, was=was, now=now)


def _acts_from_afar(old: str, new: str, removed: str, added: str) -> bool:
    """Whether it may take away what excuses a stub elsewhere: a header, an override, an assignment or a quote."""
    if any(removed.count(mark) % 2 != added.count(mark) % 2 for mark in (*_LONG_QUOTES, "/*", "*/")):
        return True
    for mark, length in (("generated", 1000), ("go:build", 2000), ("#![cfg", 2000)):
        if mark in old[:length].lower() and old[:length] != new[:length]:
            return True
    if not removed.strip():
        return False
    if ".prototype" in removed or ("this." in removed and _lost(r"this\.(\w+) =", removed, added)):
        return True
    if not (subclasses := re.findall(_SUBCLASS_HEAD, old)):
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
    """From the line above, which may have lost its body, to the first below that no changed line is the head of."""
    depth = min((_indent(line) for line in changed if line.strip()), default=0)
    above = next((n for n in reversed(range(first)) if lines[n].strip()), 0)
    below = next((n for n in range(stop, len(lines)) if lines[n].strip() and _indent(lines[n]) <= depth), len(lines))
    return range(above, below + 1)


def _statements_around(lines: list[str], first: int, stop: int) -> tuple[int, int]:
    start = next((n for n in reversed(range(first)) if _starts_statement(lines[n])), 0)
    for n in reversed(range(start)):  # Rust's attributes go with it, since only they make a function a test
        if _starts_statement(lines[n]):
            break
        start = n if lines[n].startswith("#[") else start
    # The statement below is taken too, as the change may have been to its decorators or comment.
    below = (n for n in range(stop, len(lines)) if _starts_statement(lines[n]))
    next(below, None)
    return start, next(below, len(lines))


def _starts_statement(line: str) -> bool:
    return line[:1].isalpha() and not line.startswith(("else", "elif", "except", "finally", "where"))


def _leaves_text_open(code: str) -> bool:
    return code.count("/*") != code.count("*/") or any(code.count(quote) % 2 for quote in _LONG_QUOTES)


def _is_closed(code: str) -> bool:
    """Whether it seems to leave no bracket, long string or comment open."""
    paired = all(code.count(opener) == code.count(closer) for opener, closer in ("()", "[]", "{}"))
    return paired and not _leaves_text_open(code)
