"""Keeping `<private>` spans on this machine.

A file travels with an empty span, a *blank*, in place of each private one. Files are merged in that form, and each
machine then puts its own spans back. A blank says nothing of what it stands for, not even its length.
"""

from __future__ import annotations

import json
import re
from bisect import bisect_right
from collections import defaultdict, deque
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping, Sequence
from difflib import get_close_matches

from plainbrain.core.record import Record
from plainbrain.core.scrub import private
from plainbrain.formats import mem_jsonl
from plainbrain.formats.document import Document

OPEN = "<private>"
CLOSE = "</private>"
BLANK = OPEN + CLOSE
JSON_STRING = re.compile(r'"((?:[^"\\]|\\.)*+)"')
JSON_CHARACTER = re.compile(r"(?i)\\ud[89ab]..\\ud[c-f]..|(?-i:\\u)....|\\.|.")
DEEPEST = 20  # spans left open within one another


class Span(Record, kw_only=False):
    text: str  # as the file has it, tags included
    # Where its blank stands in the travelling text.
    line_number: int  # counted from 0
    line: str
    nth: int  # which of the line's blanks
    above: str  # the nearest lines that hold any text
    below: str


def _is_json(key: str) -> bool:
    return key.lower().endswith(".jsonl")


def _ranges_in_prose(text: str) -> Iterator[tuple[int, int]]:
    for start, end in private.spans(text):
        # One that is never closed leaves the file its last line break.
        yield start, start + len(text[start:end].rstrip())


def _ranges_in_record(line: str) -> Iterator[tuple[int, int]]:
    """A span lies within one string, where any of its characters may be escaped."""
    for string in JSON_STRING.finditer(line):
        ranges = list(_ranges_in_prose(json.loads(string[0], strict=False)))
        if not ranges:
            continue
        starts = [character.start() for character in JSON_CHARACTER.finditer(line, *string.span(1))]
        starts.append(string.end(1))
        for start, end in ranges:
            yield starts[start], starts[end]


def _is_record(line: str) -> bool:
    try:
        json.loads(line.lstrip("\ufeff \t"), strict=False)
    except (ValueError, RecursionError):
        return False
    return True


def _ranges_in_json(text: str) -> Iterator[tuple[int, int]]:
    done = 0
    for found in re.finditer(r"[^\r\n]+", text):
        at = max(found.start(), done)
        line = text[at : found.end()]
        if "<" not in line and "\\u003" not in line:
            continue
        ranges = _ranges_in_line(line, text, at)
        for start, end in ranges:
            done = at + end
            yield at + start, done


def _ranges_in_line(line: str, text: str, at: int) -> list[tuple[int, int]]:
    """The spans that begin in a line, counted from the line's start, which is `at` in the text."""
    if _is_record(line):
        return list(_ranges_in_record(line))
    # Tags typed around whole records hide them. A span that a torn line leaves open ends with that line.
    rest = text[at:]
    ranges = [(start, end) for start, end in _ranges_in_prose(rest) if start < len(line)]
    if ranges and _is_open(rest[slice(*ranges[-1])]):
        ranges[-1] = ranges[-1][0], len(line)
    return ranges


def _ranges(key: str, text: str) -> list[tuple[int, int]]:
    if _is_json(key):
        return list(_ranges_in_json(text))
    return list(_ranges_in_prose(text))


def _replaced(text: str, ranges: Sequence[tuple[int, int]], new: Sequence[str]) -> str:
    parts: list[str] = []
    done = 0
    for (start, end), each in zip(ranges, new, strict=True):
        parts += text[done:start], each
        done = end
    return "".join(parts) + text[done:]


def hidden(key: str, text: str) -> str:
    """The text as it travels."""
    ranges = _ranges(key, text)
    return _replaced(text, ranges, [BLANK] * len(ranges))


def hidden_file(key: str, text: str | None) -> str | None:
    """Like `hidden`, but None stands for a file that is not there."""
    return text and hidden(key, text)


def has_any(key: str, text: str) -> bool:
    """True if the text holds anything private. A blank does not count."""
    return hidden(key, text) != text


def spans_of(key: str, text: str) -> list[Span]:
    """Every span, in order. Blanks count too."""
    ranges = _ranges(key, text)
    if not ranges:
        return []
    shown = _replaced(text, ranges, [BLANK] * len(ranges))
    lines = Document(shown).lines
    breaks = [found.end() for found in re.finditer(r"\r\n|\n|\r", shown)]
    shrunk = 0  # how much shorter the travelling text is, up to this span
    spans: list[Span] = []
    for start, end in ranges:
        number = bisect_right(breaks, start - shrunk)
        shrunk += end - start - len(BLANK)
        nth = 0
        if spans and spans[-1].line_number == number:
            nth = spans[-1].nth + 1
        above = _first_text(lines, range(number - 1, -1, -1))
        below = _first_text(lines, range(number + 1, len(lines)))
        spans.append(Span(text[start:end], number, lines[number], nth, above, below))
    return spans


def _first_text(lines: Sequence[str], numbers: range) -> str:
    for number in numbers:
        if lines[number].strip():
            return lines[number]
    return ""


def _is_open(span: str) -> bool:
    return private.spans(f"{span}.") == [(0, len(span) + 1)]


def _closed(span: str) -> str:
    for _ in range(DEEPEST):
        if not _is_open(span):
            break
        span += CLOSE
    return span


def _filled(key: str, shown: str, texts: Mapping[int, str]) -> str:
    """The travelling text with these spans in its blanks, by number."""
    ranges = _ranges(key, shown)
    new = [texts.get(number, BLANK) for number in range(len(ranges))]
    filled = _replaced(shown, ranges, new)
    if hidden(key, filled) == shown:
        return filled
    # A span that was never closed would swallow what has been added after it.
    return _replaced(shown, ranges, list(map(_closed, new)))


# How a span's blank is known again after a merge, the surest way first.
LANDMARKS: tuple[Callable[[Span], Hashable], ...] = (
    lambda span: (span.line, span.nth, span.above, span.below),
    lambda span: (span.line, span.nth, span.above),
    lambda span: (span.line, span.nth, span.below),
    lambda span: (span.line, span.nth),
)


def _placed(spans: Sequence[Span], free: dict[int, Span]) -> tuple[dict[int, Span], list[Span]]:
    """Which span goes in which of the free blanks; and the spans whose blank is gone."""
    placed: dict[int, Span] = {}
    for landmark in LANDMARKS:
        blanks: dict[Hashable, deque[int]] = defaultdict(deque)
        for number, blank in free.items():
            if number not in placed:
                blanks[landmark(blank)].append(number)
        left = []
        for span in spans:
            if blanks[landmark(span)]:
                placed[blanks[landmark(span)].popleft()] = span
            else:
                left.append(span)
        spans = left
    homeless = []
    for span in spans:
        if span.text == BLANK:
            continue
        lines = {blank.line: number for number, blank in reversed(free.items()) if number not in placed}
        reworded = get_close_matches(span.line, lines, n=1)
        if reworded:
            placed[lines[reworded[0]]] = span
        else:
            homeless.append(span)
    return placed, homeless


def _append(key: str, document: Document, span: Span) -> None:
    """Keep a span whose place is gone, together with the line that gave it its sense."""
    pieces = span.line.split(BLANK)
    before = BLANK.join(pieces[: span.nth + 1])
    after = BLANK.join(pieces[span.nth + 1 :])
    text = before + _closed(span.text) + after
    if span.line.strip() != BLANK:
        text = _closed(OPEN + text)
    if _is_json(key):
        document.insert(len(document.lines), [mem_jsonl.render({"topic": "", "content": text})])
    else:
        document.append_block([text])


def restored(key: str, shown: str, *versions: Sequence[Span]) -> str | None:
    """The merged text with the spans of these versions put back. None if they would not be private there."""
    free = dict(enumerate(spans_of(key, shown)))
    texts: dict[int, str] = {}
    homeless: list[Span] = []
    seen = {BLANK}
    for spans in versions:
        placed, left = _placed(spans, free)
        for number, span in placed.items():
            if span.text in seen:
                continue
            if number in texts:
                left.append(span)
            else:
                texts[number] = span.text
        homeless += [span for span in left if span.text not in seen]
        seen.update(span.text for span in spans)
    document = Document(_filled(key, shown, texts))
    expected = Document(shown)
    for span in homeless:
        _append(key, document, span)
        _append(key, expected, Span(BLANK, 0, BLANK, 0, "", ""))
    if hidden(key, document.text).split() != expected.text.split():
        return None
    return document.text


def without_lines(key: str, text: str, numbers: Collection[int], rest: str) -> str:
    """`rest` is the travelling text less the lines with these numbers. Returns it with the other lines' spans."""
    kept = [span.text for span in spans_of(key, text) if span.line_number not in numbers]
    return _filled(key, rest, dict(enumerate(kept)))
