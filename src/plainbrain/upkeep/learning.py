"""Lessons and daily logs: writing them, and reading them back by the day."""

from __future__ import annotations

import os
import time
from functools import cached_property
from typing import TYPE_CHECKING, Any

from plainbrain.changes.claim import Claim, read_claim
from plainbrain.changes.plan import Plan
from plainbrain.changes.receipt import Receipt
from plainbrain.changes.writer import Writer
from plainbrain.core import folders
from plainbrain.core.context import LESSON_FILES
from plainbrain.core.memory import Memory
from plainbrain.core.paths import home
from plainbrain.core.record import Record
from plainbrain.core.store import find_file
from plainbrain.errors import BadInput, check_choice
from plainbrain.filing.revise import receipt_for
from plainbrain.formats import daily, entries, lessons
from plainbrain.search.search import Filter, Search
from plainbrain.text.dates import given_day, shifted
from plainbrain.text.phrasing import shorten

if TYPE_CHECKING:
    from plainbrain.guards.editing import Guards

NO_CATEGORY = "General"
BRIEF_LOGS = 3
WEEK = 7
MOST_DAYS = 366


class Period(Record):
    """What the logs and lessons say of some days, oldest first."""

    start: str
    end: str
    entries: tuple[Memory, ...] = ()  # each has `time`, `kind` and `text` among its fields
    lessons: tuple[Memory, ...] = ()


def _lessons_file(plan: Plan, everywhere: bool) -> str:
    context = plan.context
    if everywhere or not context.repo:
        folder = context.brain
    elif context.writable_repo and context.repo.root != os.path.realpath(home()):
        return context.repo_file(*LESSON_FILES) or os.path.join(context.repo.root, LESSON_FILES[0])
    else:
        folder = context.project_dir()
    return os.path.join(folder, find_file(folder, LESSON_FILES[0]) or LESSON_FILES[0])


def _read_back(plan: Plan, path: str, text: str) -> Receipt:
    if not (new := plan.new_in(path)) or new[-1].form not in ("lesson", "log"):
        raise BadInput(f"{path} would not read back as a list of entries. Check its front matter and code fences.")
    return receipt_for(new[-1], "created", "", text)


def add_lesson(plan: Plan, lesson: dict[str, Any], everywhere: bool) -> Receipt:
    path = _lessons_file(plan, everywhere)
    document = plan.open(path, lessons.TEMPLATE)
    plan.summary = f"Learn: {shorten(lesson['rule'], 100)}"
    for old in plan.memories_in(path):
        same = all(old.fields.get(role, "") == lesson[role] for role in ("mistake", "rule", "session"))
        if same and old.created == lesson["date"]:
            return receipt_for(old, "unchanged", "That lesson is already there.")
    return _read_back(plan, path, lessons.add(document, **lesson))


def add_log_entry(plan: Plan, date: str, clock: str, kind: str, text: str, everywhere: bool) -> Receipt:
    path = os.path.join(plan.context.brain, "daily", f"{date}.md")
    document, repo = plan.open(path, daily.template(date)), None if everywhere else plan.context.repo
    title, key = (entries.inline(repo.name), repo.key) if repo else (NO_CATEGORY, "")
    plan.summary, plan.routine = f"Log: {shorten(text, 100)}", plan.by == "hook"
    for old in plan.memories_in(path):
        if (old.repo, old.fields.get("kind"), old.fields.get("text")) == (key, kind, text):
            return receipt_for(old, "unchanged", "That is already in the day's log.").replace(destination="log")
    return _read_back(plan, path, daily.add(document, clock, kind, text, title, key)).replace(destination="log")


class Learning:
    def __init__(self, writer: Writer) -> None:
        self._writer, self._context = writer, writer.context

    @cached_property
    def guards(self) -> Guards:
        from plainbrain.guards.editing import Guards

        return Guards(self._writer)

    def _claim(self, what: str, text: str, date: str | None = None) -> Claim:
        claim = read_claim(self._context, text, {"date": date}) if text.strip() else None
        if not claim or not any(map(str.isalnum, claim.text)):
            raise BadInput(f"The {what} is empty, or holds only private text. Give it in a sentence.")
        return claim.replace(text=entries.inline(claim.text))

    def learn(
        self,
        mistake: str,
        cause: str,
        rule: str,
        *,
        category: str | None = None,
        date: str | None = None,
        everywhere: bool = False,
        dry_run: bool = False,
    ) -> Receipt:
        """Add a lesson to the repo's lessons.md, or with `everywhere` to the brain's. One that recurs is proposed."""
        given = {"mistake": mistake, "cause": cause, "rule": rule, "category": category or NO_CATEGORY}
        claims = {role: self._claim(role, text, date) for role, text in given.items()}
        session = self._writer.author.session
        lesson = {role: claim.text for role, claim in claims.items()}
        lesson |= {"date": claims["rule"].date, "session": session and folders.fingerprint(session)[:8]}
        done = self._writer.run(add_lesson, {"lesson": lesson, "everywhere": everywhere}, dry_run=dry_run)
        if done.change and self._context.settings["promotion"] == "propose":
            from plainbrain.upkeep.promotion import promote

            done.proposals = promote(self._writer, involving=done.id).proposals
        return done.with_removals(*claims.values())

    def log(
        self, text: str, kind: str = "done", *, date: str | None = None, everywhere: bool = False, dry_run: bool = False
    ) -> Receipt:
        """Add to the day's log, in the brain. Unless `everywhere`, the entry is recalled only in this repo."""
        check_choice("kind of log entry", kind, daily.KINDS)
        return self._log(self._claim("entry", text, date), kind, everywhere, dry_run)

    def log_session(self, text: str) -> Receipt:
        """The line that a session leaves when it ends. The same line is not added twice in a day."""
        if not text.strip():
            return Receipt(action="unchanged")
        return self._log(self._claim("entry", shorten(text, 2_000)), daily.SESSION, False, False)

    def _log(self, claim: Claim, kind: str, everywhere: bool, dry_run: bool) -> Receipt:
        now = (
            time.strftime("%H:%M", time.localtime(self._context.clock())) if claim.date == self._context.today() else ""
        )
        args = {"date": claim.date, "clock": now, "kind": kind, "text": claim.text, "everywhere": everywhere}
        return self._writer.run(add_log_entry, args, dry_run=dry_run).with_removals(claim)

    def promote(self, dry_run: bool = False) -> Receipt:
        """Propose a rule for each thing that has come up often enough or, if the settings say so, write it."""
        from plainbrain.upkeep.promotion import promote

        return promote(self._writer, dry_run)

    # Reading back

    def brief(self, days: int | None = None, all_repos: bool = False) -> Period:
        """The last three days, or as many more, up to seven, as it takes to find three logs."""
        today = self._context.today()
        if days is not None:
            return self._period(today, days - 1, 0, all_repos)
        week = self._period(today, WEEK - 1, 0, all_repos)
        logged = sorted({entry.created for entry in week.entries})
        start = logged[-BRIEF_LOGS] if len(logged) >= BRIEF_LOGS else week.start
        return _between(start, today, [*week.entries, *week.lessons])

    def retro(self, days: int = WEEK, all_repos: bool = False) -> Period:
        return self._period(self._context.today(), days - 1, 0, all_repos)

    def rca(self, date: str, before: int = 3, after: int = 1, all_repos: bool = False) -> Period:
        """The days around an incident."""
        return self._period(given_day(date, self._context.today()), before, after, all_repos)

    def _period(self, day: str, before: int, after: int, all_repos: bool) -> Period:
        if not (0 <= before < MOST_DAYS and 0 <= after < MOST_DAYS):
            raise BadInput(f"Ask for between 1 and {MOST_DAYS} days.")
        start, end = shifted(day, -before), shifted(day, after)
        with Search(self._context, all_repos) as search:
            search.refresh()
            found = search.memories(Filter(form="log", since=start, inactive=True))
            found += search.memories(Filter(form="lesson", since=start))
        return _between(start, end, found)


def _between(start: str, end: str, memories: list[Memory]) -> Period:
    found = sorted((m for m in memories if start <= m.created <= end), key=lambda m: (m.created, m.path, m.line))
    logged, learnt = (tuple(memory for memory in found if memory.form == form) for form in ("log", "lesson"))
    return Period(start=start, end=end, entries=logged, lessons=learnt)
