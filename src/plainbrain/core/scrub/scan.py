"""What the finders share: a text, ready to be searched cheaply."""

from __future__ import annotations

import re
import sys
from functools import cache

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

Find = tuple[int, int, str]  # start, end, and the name for the marker

MASK = "\0"  # stands for each character of a marker that is already in the text


@cache
def pattern(source: str) -> re.Pattern[str]:
    # ASCII, so that a token set in Chinese text without spaces still starts at a word boundary.
    return re.compile(source, re.ASCII)


def leading(source: str, text: str, start: int = 0, end: int = sys.maxsize) -> str:
    """What the pattern matches at the start, or nothing."""
    found = pattern(source).match(text, start, end)
    if not found:
        return ""
    return found[0]


def last_word(text: str, end: int, reach: int = 300) -> str:
    """The characters before `end`, back to the last space."""
    return leading(r"\S*", text[max(end - reach, 0) : end][::-1])[::-1]


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


@cache
def items(listed: str) -> tuple[str, ...]:
    return tuple(listed.split("|"))


def line_breaks(text: str) -> str:
    """The text's line breaks alone."""
    if text.isprintable():
        return ""
    return "".join(pattern("[\n\r\v\f\x1c-\x1e\x85\u2028\u2029]").findall(text))


class Scan:
    def __init__(self, text: str) -> None:
        self.text = text
        self.lower = text.replace("İ", "I").lower()  # the one letter whose lower case is longer

    def at(self, cues: str, source: str, *, cased: bool = False, inside: bool = False) -> Iterator[re.Match[str]]:
        """Matches that start with one of the `|`-separated cues, which must begin a word unless `inside`.

        Looking for the cue with str.find is some fifty times faster than letting the pattern try each position.
        """
        text = self.text if cased else self.lower
        for cue in items(cues):
            if cue not in text:
                continue
            start = text.find(cue)
            while start >= 0:
                previous = text[start - 1 : start]
                found = None
                if inside or not (previous.isalnum() and previous.isascii()) or self._after_escape(start):
                    found = pattern(source).match(text, start)
                if found:
                    yield found
                    start = text.find(cue, found.end())
                else:
                    start = text.find(cue, start + 1)

    def _after_escape(self, start: int) -> bool:
        return self.text.endswith(("\\n", "\\t", "%20", "%3D", "%3A"), 0, start)

    def before(self, position: int, reach: int = 80) -> str:
        """The end of the line so far, in lower case."""
        return self.lower[max(position - reach, 0) : position].rpartition("\n")[2]

    def original(self, found: re.Match[str], group: int | str = 0) -> str:
        return self.text[found.start(group) : found.end(group)]
