"""What time does to a recalled memory: it is shortened and ranked lower when unused, and marked when stale. Light.

No file changes here. `archiving` puts away the notes that have faded fully, and `staleness` finds what is stale.
"""

from __future__ import annotations

import os
import re

from plainbrain.core import folders
from plainbrain.core.state.usage import Usage
from plainbrain.core.times import DAY, midnight
from plainbrain.search.salience import salience
from plainbrain.text.phrasing import one_line, shorten

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence
    from typing import Any

    from plainbrain.core.context import Context
    from plainbrain.core.memory import Hit, Memory

VERSION = 1
TIERS = ("full", "summary", "line", "archive")
# The age in days at which each tier after the first begins.
THRESHOLDS = {"conservative": (14, 60, 180), "moderate": (7, 30, 90), "aggressive": (3, 14, 45), "off": ()}
FADING_FORMS = ("note", "record", "fact", "log")
IDENTITY_FILES = ("identity.md", "context.md", "prime.md")
SUMMARY_CHARS = 200
LINE_CHARS = 160
MOST_SCORE_LOST = 0.1  # enough to settle a near tie, too little to hide the one memory that answers
PAUSE_DAYS = 14  # the first days of any break still count as time at work
ABSENCES_KEPT = 100
FRESH_DAYS = 30  # for a STATUS entry or a measurement
LARGEST_RECHECKED = 500_000  # bytes


def installed(context: Context) -> float:
    """When Plainbrain first ran with this brain. Uses before then were not counted, so ageing starts no earlier."""
    path = os.path.join(context.state, "installed.json")
    since = folders.read_json(path).get("time")
    if not isinstance(since, (int, float)):
        since = context.clock()
        try:  # noqa: SIM105 - contextlib is one more import for every hook
            folders.write_json(path, {"version": VERSION, "time": since})
        except OSError:
            pass  # then nothing fades
    return since


def keep_uses(context: Context, memories: Sequence[Memory]) -> None:
    """A memory's id holds its repo's key, so carry over the uses that were counted under an earlier origin."""
    usage = Usage(context)
    counts = usage.counts()
    for key in context.repo_keys[1:]:
        carried = {}
        for memory in memories:
            earlier = memory.id.replace(f":{context.repo_key}/", f":{key}/", 1)
            if earlier != memory.id and earlier in counts:
                carried[memory.id] = counts[earlier]
        usage.merge(carried)


def is_permanent(memory: Memory) -> bool:
    return (
        memory.form not in FADING_FORMS
        or memory.priority == "critical"
        or memory.type == "user"
        or memory.fields.get("kind") == "rule"
        or memory.file.lower() in IDENTITY_FILES
        or memory.is_teammates  # its author looks after it
    )


class Absences:
    """Long breaks from work, in one repo or in all, during which no memory could have been used.

    A day of work is one on which `tidy` ran, as it does after a session. `start` is the time of installation.
    """

    def __init__(self, context: Context, start: float) -> None:
        self._context, self._start, self._now = context, start, context.clock()
        self._known: dict[str, list[list[float]]] = {}

    def _path(self, repo: str) -> str:
        return os.path.join(self._context.state, "worked", f"{folders.fingerprint(repo)}.json")

    def _spans(self, repo: str) -> list[list[float]]:
        if repo not in self._known:
            stored = folders.read_json(self._path(repo))
            left = stored.get("last", self._start) + PAUSE_DAYS * DAY
            self._known[repo] = stored.get("away", []) + ([[left, self._now]] if left < self._now else [])
        return self._known[repo]

    def days_away_since(self, time: float, repo: str) -> float:
        """How many of the days since then were spent away from this repo or, with none, from all work."""
        return sum(max(0, min(end, self._now) - max(start, time)) for start, end in self._spans(repo)) / DAY

    def record_work(self) -> None:
        """End any absence from this repo, and from work as a whole."""
        for repo in ("", *self._context.repo_keys):
            away = self._spans(repo)[-ABSENCES_KEPT:]
            folders.write_json(self._path(repo), {"version": VERSION, "last": self._now, "away": away})


class Ages:
    """How far memories have faded. Given `memories`, it looks up only their use."""

    def __init__(self, context: Context, memories: Sequence[Memory] | None = None) -> None:
        self._now, self._installed = context.clock(), installed(context)
        self._thresholds: tuple[int, ...] = THRESHOLDS[context.settings["decay"]]
        self._salient = context.settings["salience"]
        self._absences = Absences(context, self._installed)
        self.uses = Usage(context).counts(None if memories is None else [memory.id for memory in memories])

    def signs_of_life(self, memory: Memory) -> list[float]:
        """The times that its age counts from: our installation, its last use and its last change."""
        moments = (self._installed, self.uses.get(memory.id, (0, 0))[1], midnight(memory.modified))
        return list(filter(None, moments))

    def _idle_since(self, memory: Memory) -> float:
        return max(self.signs_of_life(memory))

    def idle_days(self, memory: Memory) -> int:
        return int(max(0, self._now - self._idle_since(memory)) // DAY)

    def age(self, memory: Memory, days_away: float = 0) -> float:
        """Idle days, at a rate that is divided by the number of uses."""
        count = self.uses.get(memory.id, (0, 0))[0] if self._salient else 1
        return (self.idle_days(memory) - days_away) / max(count, 1)

    def tier(self, memory: Memory) -> str:
        if is_permanent(memory) or not memory.active:
            return TIERS[0]
        age = self.age(memory)
        tier = TIERS[sum(age >= days for days in self._thresholds)]
        # One use makes a shortened memory whole, but an archived one is no longer shown, so that takes days at work.
        if tier == "archive":
            away = self._absences.days_away_since(self._idle_since(memory), memory.repo)
            return tier if self.age(memory, away) >= self._thresholds[-1] else "line"
        return tier

    def ranked(self, hit: Hit) -> Hit:
        if self.tier(hit) == "full":
            return hit
        vivid = salience("", "", (0, self._now - self.age(hit) * DAY), self._now)["recency"]
        lost = abs(hit.score) * MOST_SCORE_LOST * (1 - vivid)
        return hit.replace(score=hit.score - lost, signals={**hit.signals, "decay": -lost})

    def abridged(self, hit: Hit) -> Hit:
        if (tier := self.tier(hit)) == "full":
            return hit
        description, body = shorten(hit.description, LINE_CHARS), ""
        if tier == "summary":
            description, body = hit.description, shorten(hit.excerpt or hit.body, SUMMARY_CHARS)
        # Cutting a short memory would save less than it costs to say so.
        if len(one_line(hit.body)) <= len(body or description) + 60:
            return hit
        return hit.replace(description=description, body=body, excerpt="", notes=(*hit.notes, "abridged; see show"))


def outdated(context: Context, memory: Memory) -> tuple[str, str] | None:
    """The kind and the warning, for live state or a measurement that is too old to trust."""
    measured = "re-measure" in memory.tags or memory.fields.get("kind") == "measurement"
    if not memory.active or not (measured or memory.form == "status"):
        return None
    today = context.today()
    texts = (f"{memory.body} {memory.created if measured else ''}", memory.fields.get("section", ""), memory.modified)
    for text in texts:
        if dates := [date for date in re.findall(r"\d{4}-\d\d-\d\d", text) if date <= today and midnight(date)]:
            days = round((midnight(today) - midnight(max(dates))) / DAY)
            if days <= FRESH_DAYS:
                return None
            if measured:
                return "measurement", f"measured {days} days ago; re-measure before relying on it"
            return "status", f"this status is {days} days old; check that it still holds"
    return None


def findings_path(context: Context) -> str:
    """Where the lost citations of this checkout are kept for hooks, by memory id."""
    return os.path.join(
        context.state, "stale", f"{folders.fingerprint(context.repo.root if context.repo else '')}.json"
    )


def last_findings(context: Context) -> dict[str, list[dict[str, Any]]]:
    stored = folders.read_json(findings_path(context)) if context.repo else {}
    return stored.get("lost", {}) if stored.get("version") == VERSION else {}


def still_lost(root: str, memory: Memory, loss: Mapping[str, Any]) -> bool:
    """Whether a finding holds after an edit to the memory or a change of branch, as far as one look can tell."""
    if loss["cited"] not in f"{memory.description}\n{memory.body}".replace("\\", "/"):
        return False
    path = os.path.join(root, loss["file"])
    if loss["kind"] == "file":
        return not os.path.lexists(path)
    text = folders.read_start(path, LARGEST_RECHECKED) if os.path.isfile(path) else ""
    if loss["kind"] == "script":
        return f'"{loss["cited"]}"' not in text
    return loss["cited"] not in text or not re.search(rf"\b{re.escape(loss['cited'])}\b", text)


def _marked(context: Context, hits: list[Hit], hook: bool) -> list[Hit]:
    lost = {}
    if context.repo and any(hit.scope == "repo" for hit in hits):
        if hook:
            lost = last_findings(context)
        else:
            from plainbrain.upkeep.staleness import recheck

            lost = recheck(context, hits)
    root, marked = context.repo.root if context.repo else "", []
    for hit in hits:
        notes = [loss["message"] for loss in lost.get(hit.id, ())[:2] if still_lost(root, hit, loss)]
        notes += (outdated(context, hit) or ())[1:]
        marked.append(hit.replace(notes=(*hit.notes, *notes)) if notes else hit)
    return marked


def aged(context: Context, hits: list[Hit], hook: bool = False) -> list[Hit]:
    """The hits, ranked and marked by age. For a hook they are also abridged, and git is not asked."""
    if not hits:
        return hits
    ages = Ages(context, hits)
    hits = [ages.ranked(hit) for hit in _marked(context, hits, hook)]
    if any("decay" in hit.signals for hit in hits):
        hits.sort(key=lambda hit: -hit.score)
    return [ages.abridged(hit) for hit in hits] if hook else hits


def abridged(context: Context, hits: list[Hit]) -> list[Hit]:
    """What a model is shown of recalled hits: each whole, as a summary or as one line."""
    return list(map(Ages(context, hits).abridged, hits))
