"""Spans that the user marked `<private>`."""

from __future__ import annotations

from plainbrain.scrub.scan import line_breaks, pattern

_TAG = r"(?i)<(/?)private(?:[ \t][^<>\n]{0,80})?>"
_CODE = r"(?<![`\w])(?P<ticks>`{1,3})(?!`)[^\n]{1,400}?(?<!`)(?P=ticks)(?!`)"


def strip(text: str) -> str:
    """Spans may nest, and one that is never closed runs to the end. In a code span the tag is only a mention."""
    if "<" not in text or "<private" not in text.lower():
        return text
    parts: list[str] = []
    done = position = 0
    while found := pattern(f"{_TAG}|{_CODE}").search(text, position):
        position = found.end()
        if found[1] == "":
            position = _close(text, position)
            kept = text[done : found.start()]
            gap = " " if pattern(r"<[A-Za-z]*\Z").search(kept[-8:]) else ""  # the halves must not join into a tag
            parts += kept, line_breaks(text[found.start() : position]) or gap
            done = position
    return "".join(parts) + text[done:]


def _close(text: str, position: int) -> int:
    depth = 1
    for tag in pattern(_TAG).finditer(text, position):
        depth += -1 if tag[1] else 1
        if not depth:
            return tag.end()
    return len(text)
