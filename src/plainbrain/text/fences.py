"""Telling code from prose in Markdown. Light."""

from __future__ import annotations

import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

MARKS = ("```", "~~~")


def opening(line: str) -> str:
    """The run of backticks or tildes with which the line would open a block of code, or nothing."""
    line = line.lstrip()
    if not line.startswith(MARKS):
        return ""
    rest = line.lstrip(line[0])
    if line[0] == "`" and "`" in rest:  # a code span
        return ""
    return line[: len(line) - len(rest)]


def closes(line: str, fence: str) -> bool:
    """True if the line ends the block that this fence opened."""
    line = line.strip()
    return line.startswith(fence) and not line.strip(fence[0])


class Fences:
    """The blocks of code in some lines. A fence that is never closed is only text."""

    def __init__(self, lines: Sequence[str]) -> None:
        self._lines = lines
        self._never_closed: set[str] = set()  # so that no line is searched twice for the same fence

    def end_of(self, start: int) -> int:
        """The line after the block that line `start` opens, or 0 if it opens none. Ask in the order of the lines."""
        fence = opening(self._lines[start])
        if not fence or fence in self._never_closed:
            return 0
        for number in range(start + 1, len(self._lines)):
            if closes(self._lines[number], fence):
                return number + 1
        self._never_closed.add(fence)
        return 0


def in_code(lines: Sequence[str]) -> list[bool]:
    """For each line, whether it is in a block of code or is one of its fences."""
    fences = Fences(lines)
    found: list[bool] = []
    while len(found) < len(lines):
        end = fences.end_of(len(found))
        if end:
            found += [True] * (end - len(found))
        else:
            found.append(False)
    return found


def fence_for(text: str) -> str:
    """A fence that nothing in the text can close."""
    longest = max(map(len, re.findall("`+", text)), default=0)
    return "`" * max(3, longest + 1)


def outside_code(text: str) -> list[str]:
    """Text split so that the even items are prose and the odd ones code spans or fences."""
    return re.split(r"(```[\s\S]{0,20000}?```|`[^`\n]+`)", text)


def change_prose(text: str, change: Callable[[str], str]) -> str:
    """The text with a change made to all that is not code."""
    parts = outside_code(text)
    parts[::2] = [change(prose) for prose in parts[::2]]
    return "".join(parts)
