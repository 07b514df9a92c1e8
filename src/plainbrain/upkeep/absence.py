"""When nobody was working, in a repo or at all. A memory had no chance of being used then. Light."""

from __future__ import annotations

import os

from plainbrain import folders
from plainbrain.recall.salience import DAY

TYPE_CHECKING = False
if TYPE_CHECKING:
    from plainbrain.places import Places

VERSION = 1
PAUSE_DAYS = 14  # so much of any pause still counts as time at work
KEPT = 100  # absences; the pauses before them alone add up to years


class Absences:
    """Work is known from `tidy`, which follows every day's sessions. `start` is when we began to watch."""

    def __init__(self, places: Places, start: float) -> None:
        self._places, self._start, self._now = places, start, places.clock()
        self._known: dict[str, list[list[float]]] = {}

    def _path(self, repo: str) -> str:
        return os.path.join(self._places.state, "worked", f"{folders.fingerprint(repo)}.json")

    def _spans(self, repo: str) -> list[list[float]]:
        if repo not in self._known:
            stored = folders.read_json(self._path(repo))
            left = stored.get("last", self._start) + PAUSE_DAYS * DAY
            self._known[repo] = stored.get("away", []) + ([[left, self._now]] if left < self._now else [])
        return self._known[repo]

    def days_since(self, time: float, repo: str) -> float:
        """How many of the days since then were spent away from this repo or, with none, from all work."""
        return sum(max(0, min(end, self._now) - max(start, time)) for start, end in self._spans(repo)) / DAY

    def end(self) -> None:
        """Somebody is working here."""
        for repo in ("", *self._places.repo_keys):
            away = self._spans(repo)[-KEPT:]
            folders.write_json(self._path(repo), {"version": VERSION, "last": self._now, "away": away})
