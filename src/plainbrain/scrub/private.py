"""Spans that the user marked `<private>`."""

from __future__ import annotations

from plainbrain.scrub.scan import line_breaks, pattern

_TAG = r"(?i)<(/?)private(?:[ \t][^<>\n]{0,80})?>"
_CODE = r"(?<![`\w])(?P<ticks>`{1,3})(?!`)[^\n]{1,400}?(?<!`)(?P=ticks)(?!`)"


def spans(text: str) -> list[tuple[int, int]]:
    """Spans may nest, and one that is never closed runs to the end. In a code span the tag is only a mention."""
    if "<" not in text or "<private" not in text.lower():
        return []
    found, position = [], 0
    while tag := pattern(f"{_TAG}|{_CODE}").search(text, position):
        position = tag.end()
        if tag[1] == "":
            position = _close(text, position)
            found.append((tag.start(), position))
    return found


def strip(text: str) -> str:
    """The text without its private spans, but with their line breaks."""
    parts: list[str] = []
    done = 0
    for start, end in spans(text):
        kept = text[done:start]
        gap = " " if pattern(r"<[A-Za-z]*\Z").search(kept[-8:]) else ""  # the halves must not join into a tag
        parts += kept, line_breaks(text[start:end]) or gap
        done = end
    return "".join(parts) + text[done:]


def _close(text: str, position: int) -> int:
    depth = 1
    for tag in pattern(_TAG).finditer(text, position):
        depth += -1 if tag[1] else 1
        if not depth:
            return tag.end()
    return len(text)
