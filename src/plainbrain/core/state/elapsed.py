"""How many days have really passed, for everything that expires. Light.

A clock can be wrong, so we keep the days on which we were in use, in the order in which they came. A step back counts
for nothing. A long step forward counts as one day until the days that follow bear it out. Whatever was stamped on a
day is as old as that day's place in the list, however wrong the day was.
"""

from __future__ import annotations

import time

from plainbrain.core import folders, state
from plainbrain.core.times import DAY

TYPE_CHECKING = False
if TYPE_CHECKING:
    from plainbrain.core.context import Context

VERSION = 1
SHORT_GAP = 3  # days; a weekend counts in full at once
WITNESSES = 3  # later days of use that bear out a longer gap
DAYS_KEPT = 1_000


def _day(moment: float) -> int:
    """The number of a local day."""
    try:
        offset = time.localtime(moment).tm_gmtoff
    except (OverflowError, OSError, ValueError):
        offset = 0
    return int((moment + offset) // DAY)


class Elapsed:
    """Make one, and ask it about many moments. Asking writes nothing; `save` records today as a day of use."""

    def __init__(self, context: Context) -> None:
        self._stored = folders.read_json(state.DAYS_OF_USE.user_path())
        self._days: list[int] = list(self._stored.get("days", ()))
        # Days ahead of any that we were in use on, with the day on which we first met something stamped so.
        self._ahead: dict[str, int] = dict(self._stored.get("ahead", {}))
        self._today = _day(context.clock())
        # A clock that goes to and fro between two days adds each of them once.
        if self._today not in self._days[-WITNESSES - 1 :]:
            self._days.append(self._today)
        self._counts = [0]  # for each of the days, how many had really passed since the first
        for place in range(1, len(self._days)):
            self._counts.append(self._count_at(place))
        self._place_of = {day: place for place, day in enumerate(self._days)}

    def days_since(self, moment: float) -> int:
        """The whole days that have surely passed since the clock showed this moment."""
        return self._counts[-1] - self._count_of(_day(moment))

    def outlived(self, moment: float, days: int) -> bool:
        """Whether something stamped at this moment has been kept for more than so many days."""
        return self.days_since(moment) > days

    def save(self) -> None:
        """Call this after stamping something that expires, and after expiring."""
        record = {"version": VERSION, "days": self._days[-DAYS_KEPT:], "ahead": self._ahead}
        if record != self._stored:
            try:  # noqa: SIM105 - contextlib is one more import for every hook
                folders.write_json(state.DAYS_OF_USE.user_path(), record)
            except OSError:
                pass  # then things are kept a little longer

    def _is_borne_out(self, place: int) -> bool:
        run = self._days[place : place + WITNESSES + 1]
        return len(run) > WITNESSES and run == sorted(run)

    def _count_at(self, place: int) -> int:
        day = self._days[place]
        before = self._counts[place - 1]
        gap = day - self._days[place - 1]
        if gap <= SHORT_GAP:
            return before + max(gap, 0)
        if not self._is_borne_out(place):
            return before + 1
        # A clock that had fallen behind has only caught up, so measure from the nearest day that it had reached.
        reached, count = max(pair for pair in zip(self._days, self._counts, strict=False) if pair[0] <= day)
        return max(before + 1, count + day - reached)

    def _count_of(self, day: int) -> int:
        if day in self._place_of:
            return self._counts[self._place_of[day]]
        later = [each for each in self._place_of if each > day]
        if not later:
            first_met = self._ahead.setdefault(str(day), self._today)
            return self._counts[self._place_of.get(first_met, 0)]
        # We were not in use on that day, so count back from the next day on which we were.
        place = self._place_of[min(later)]
        count = self._counts[place] - (min(later) - day)
        if place:
            return max(count, self._counts[place - 1])
        if self._is_borne_out(0):
            return count
        return 0
