"""Taking a change out of a file by the line, with an eye on what each line stands under."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import pairwise

from plainbrain.changes.undo import aligning
from plainbrain.changes.undo.nesting import TOP, Nesting
from plainbrain.changes.undo.refusal import Refusal, quoted
from plainbrain.core.record import Record
from plainbrain.formats.document import Document


def revert(before: str, after: str, now: str, nest: Callable[[Sequence[str]], Nesting]) -> str:
    """`now` without the change from `before` to `after`. Its line endings and byte-order mark stay."""
    document = Document(now)
    reversal = _Reversal(nest(Document(before).lines), nest(Document(after).lines), nest(document.lines))
    rows = reversal.rows()
    document.rearrange(reversal.spaced(rows))
    ends_as_before = rows[-2].old == reversal.old.previous[len(reversal.old.lines)]
    if ends_as_before and Document(after).ends_in_newline and not Document(before).ends_in_newline:
        document.drop_last_newline()
    return document.text


class _Row(Record, kw_only=False):
    """A line of the result, by its number in the file before the change and in the present one."""

    old: int | None
    now: int | None


class _Reversal:
    """`old` is the file before the change, `ours` the file that the change left, and `now` the present one."""

    def __init__(self, old: Nesting, ours: Nesting, now: Nesting) -> None:
        self.old = old
        self.ours = ours
        self.now = now
        self.old_to_ours = {TOP: TOP, **aligning.in_order(old, ours)}
        self.ours_to_now = {TOP: TOP, **aligning.anywhere(ours, now)}
        self.old_to_now = {n: self.ours_to_now[at] for n, at in self.old_to_ours.items() if at in self.ours_to_now}
        self.added = set(ours.filled) - set(self.old_to_ours.values())
        self.needed = self._needed()

    def _needed(self) -> set[int]:
        """The present lines under which something has been put since."""
        undisturbed = set()
        for n, at in self.ours_to_now.items():
            if n != TOP and self.ours_to_now.get(self.ours.parents[n]) == self.now.parents[at]:
                undisturbed.add(at)
        needed = set()
        for n in set(self.now.filled) - undisturbed:
            needed.update(self.now.above(n))
        return needed | {last for first, last in self.now.closers.items() if first in needed}

    def _is_untouched(self, n: int) -> bool:
        return self.ours.lines[n] == self.now.lines[self.ours_to_now[n]]

    def _going(self) -> set[int]:
        """The lines that we added, less those that later writes need or have given a later date."""
        going = set()
        for n in self.added & self.ours_to_now.keys():
            if n not in self.ours.stamps or self._is_untouched(n):
                going.add(self.ours_to_now[n])
        return going - self.needed

    def _returning(self) -> set[int]:
        """The lines that we removed, with any heading of theirs that has gone since."""
        returning = set(self.old.filled) - self.old_to_ours.keys()
        with_lines_left = {self.ours.parents[n] for n in self.ours_to_now if n != TOP}
        for n in list(returning):
            for parent in self.old.above(n):
                if parent in self.old_to_now or parent in returning:
                    break
                is_heading = self.old.levels[parent] or parent in self.old.markers
                if not is_heading or self.old_to_ours[parent] in with_lines_left:
                    raise Refusal(f"the text stood under {quoted(self.old.lines[parent])}, which has changed since")
                returning.add(parent)
        return returning

    def rows(self) -> list[_Row]:
        """The result's filled lines, between a row for the start of the file and one for its end."""
        returning = self._returning()
        placed: dict[int, int] = {}  # for each returning line, the present line before which it goes
        arrivals = defaultdict(list)
        for n in sorted(returning):
            placed[n] = self._place(n, placed)
            arrivals[placed[n]].append(_Row(n, None))
        going = self._going()
        now_to_old = {at: n for n, at in self.old_to_now.items()}
        rows = [_Row(TOP, TOP)]
        for n in self.now.filled:
            rows += arrivals[n]
            if n not in going:
                rows.append(_Row(now_to_old.get(n), n))
        end = len(self.now.lines)
        return [*rows, *arrivals[end], _Row(len(self.old.lines), end)]

    def _place(self, n: int, placed: dict[int, int]) -> int:
        """The present line before which the old line `n` goes back."""
        old = self.old
        now = self.now
        parent = old.parents[n]
        previous = old.previous[n]
        if parent in placed:
            if previous in placed:
                return placed[previous]
            return max(placed[parent], now.following[self.old_to_now.get(previous, TOP)])
        replacement = self._replacement(n)
        if replacement is not None:
            return replacement
        child = old.following[n]
        if child in self.old_to_now and old.parents[child] == n:
            return self.old_to_now[child]
        place = self._after_sibling(n, placed)
        while place < len(now.lines) and self._would_govern(n, place):
            place = now.following[now.ends[place] - 1]
        return place

    def _would_govern(self, n: int, place: int) -> bool:
        """True if the old line, put before this present one, would become its heading or lead-in."""
        old = self.old
        now = self.now
        if old.levels[n]:
            return not 0 < now.levels[place] <= old.levels[n]
        if self.old_to_now.get(old.following[old.ends[n] - 1]) == place:  # they stood so before
            return False
        is_sibling = now.parents[place] == self.old_to_now[old.parents[n]]
        return is_sibling and now.is_bullet(place) and not old.is_bullet(n)

    def _replacement(self, n: int) -> int | None:
        """Where the line stands that we wrote in the place of this one, if it is still under the same line."""
        previous = self.old_to_ours.get(self.old.previous[n])
        if previous is None:
            return None
        written = self.ours.following[previous]
        if written not in self.added or written not in self.ours_to_now:
            return None
        at = self.ours_to_now[written]
        is_alike = self.now.levels[at] == self.old.levels[n]
        if is_alike and self.now.parents[at] == self.old_to_now[self.old.parents[n]]:
            return at
        return None

    def _after_sibling(self, n: int, placed: dict[int, int]) -> int:
        """After the nearest earlier line that stands under the same parent, or else first under that parent."""
        old = self.old
        now = self.now
        parent = self.old_to_now[old.parents[n]]
        sibling = old.previous[n]
        while sibling > old.parents[n]:
            if old.parents[sibling] == old.parents[n]:
                if sibling in placed:
                    return max(placed[sibling], self._after_last_survivor(sibling))
                at = self.old_to_now.get(sibling)
                if at is not None and now.parents[at] == parent:
                    return now.following[now.ends[at] - 1]
            sibling = old.previous[sibling]
        return now.following[parent]

    def _after_last_survivor(self, n: int) -> int:
        below = (self.old_to_now.get(line, TOP) for line in range(n, self.old.ends[n]))
        return self.now.following[max(below)]

    def spaced(self, rows: list[_Row]) -> list[int | str]:
        """Every line of the result: the number of a present line, or the text of another."""
        lines: list[int | str] = []
        for above, row in pairwise(rows):
            lines += self._gap(above, row)
            if row is not rows[-1]:
                lines.append(self._line(row))
        return lines

    def _line(self, row: _Row) -> int | str:
        if row.old is None:
            assert row.now is not None
            return row.now
        if row.now is None:
            return self.old.lines[row.old]
        # A date or state that we refreshed goes back too, unless a later write has relied on it.
        ours = self.old_to_ours[row.old]
        was_refreshed = self.old.lines[row.old] != self.ours.lines[ours]
        if was_refreshed and self._is_untouched(ours) and row.now not in self.needed:
            return self.old.lines[row.old]
        return row.now

    def _gap(self, above: _Row, row: _Row) -> Sequence[int | str]:
        """The blank lines between two rows: as they are, else as they were, else as the rows need."""
        old = self.old
        now = self.now
        if row.now is not None and now.previous[row.now] == above.now:
            return now.gap(row.now)
        if row.old is not None and old.previous[row.old] == above.old:
            return [old.lines[n] for n in old.gap(row.old)]
        if above.now == TOP:
            return []
        if row.now == len(now.lines):
            return now.gap(row.now)
        upper, top = self._source(above)
        lower, bottom = self._source(row)
        sizes = (len(upper.gap(upper.following[top])), len(lower.gap(bottom)))
        is_returning = above.now is None or row.now is None
        if is_returning and upper.is_bullet(top) and lower.is_bullet(bottom):
            return [""] * min(sizes)
        is_paragraph = not (lower.is_bullet(bottom) or lower.levels[bottom] or lower.lines[bottom][0].isspace())
        if is_paragraph and any(map(upper.is_bullet, (top, *upper.above(top)))):
            return [""] * max(1, *sizes)  # or it would read as part of the bullet
        return [""] * max(sizes)

    def _source(self, row: _Row) -> tuple[Nesting, int]:
        if row.now is not None:
            return self.now, row.now
        assert row.old is not None
        return self.old, row.old
