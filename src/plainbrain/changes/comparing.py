"""Comparing two versions of a file by the line, for diffs and undo, in close to linear time."""

from __future__ import annotations

from bisect import bisect_left
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from difflib import Match, SequenceMatcher

SHORT = 500  # lines, up to which difflib's quadratic search is quick


class LineMatcher(SequenceMatcher[str]):
    """difflib's matcher, except that a long file is first cut at the lines that each version has exactly once."""

    def __init__(self, old: list[str], new: list[str]) -> None:
        super().__init__(None, old, new, autojunk=False)
        self._old, self._new = old, new

    def get_matching_blocks(self) -> list[Match]:
        if max(len(self._old), len(self._new)) <= SHORT:
            return super().get_matching_blocks()
        blocks: list[Match] = []
        for a, b, size in self._runs():
            if blocks and (blocks[-1].a + blocks[-1].size, blocks[-1].b + blocks[-1].size) == (a, b):
                blocks[-1] = blocks[-1]._replace(size=blocks[-1].size + size)
            elif size:
                blocks.append(Match(a, b, size))
        return [*blocks, Match(len(self._old), len(self._new), 0)]

    def _runs(self) -> Iterator[Match]:
        a = b = 0
        for next_a, next_b in [*anchors(self._old, self._new), (len(self._old), len(self._new))]:
            old, new = self._old[a:next_a], self._new[b:next_b]
            if old == new:
                yield Match(a, b, len(old))
            else:
                for run in SequenceMatcher(None, old, new, autojunk=len(new) > SHORT).get_matching_blocks():
                    yield Match(a + run.a, b + run.b, run.size)
            yield Match(next_a, next_b, int(next_a < len(self._old)))
            a, b = next_a + 1, next_b + 1


def anchors(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[tuple[int, int]]:
    """The positions of the lines that are unique in both: as many as stand in the same order (patience sorting)."""
    in_old, in_new = Counter(old), Counter(new)
    place = {line: b for b, line in enumerate(new) if in_old[line] == in_new[line] == 1}
    ends: list[int] = []  # for each length, the earliest position in `new` at which a chain that long ends
    ranked = []
    for a, line in enumerate(old):
        if line in place:
            length = bisect_left(ends, place[line])
            ends[length : length + 1] = [place[line]]
            ranked.append((length, a, place[line]))
    chain: list[tuple[int, int]] = []
    for length, a, b in reversed(ranked):
        if length == len(ends) - 1 - len(chain):
            chain.append((a, b))
    return chain[::-1]


def near_the_change(before: str, after: str, margin: int = 50) -> tuple[str, str]:
    """Both texts with the lines far above the first change blanked, and those far below the last left off."""
    old, new = before.split("\n"), after.split("\n")
    head = max(shared_start(old, new) - margin, 0)
    tail = max(shared_start(old[head:][::-1], new[head:][::-1]) - margin, 0)
    before, after = ("\n" * head + "\n".join(lines[head : len(lines) - tail]) for lines in (old, new))
    return before, after


def hunks(old: list[str], new: list[str], context: int) -> Iterator[str]:
    """The lines of a unified diff below its file names. `difflib.unified_diff` takes no other matcher."""
    for group in LineMatcher(old, new).get_grouped_opcodes(context):
        yield f"@@ -{_range(group[0][1], group[-1][2])} +{_range(group[0][3], group[-1][4])} @@"
        for tag, start, end, new_start, new_end in group:
            yield from (f"{' ' if tag == 'equal' else '-'}{line}" for line in old[start:end])
            if tag != "equal":
                yield from (f"+{line}" for line in new[new_start:new_end])


def _range(start: int, end: int) -> str:
    return str(end) if end - start == 1 else f"{start + (end > start)},{end - start}"


def shared_start(one: list[str], other: list[str]) -> int:
    """How many first lines are the same."""
    return next((n for n, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), min(len(one), len(other)))
