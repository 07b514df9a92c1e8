"""Auditing a ledger. Code settles what dates, counts and git can; the rest is laid out for somebody to judge."""

from __future__ import annotations

import os
import re
import shlex
from collections import Counter
from collections.abc import Iterator
from functools import cached_property

from plainbrain.changes import repeats
from plainbrain.changes.journal import Journal
from plainbrain.core import limits
from plainbrain.core.git import git
from plainbrain.core.paths import relative_path
from plainbrain.core.record import Record
from plainbrain.core.repo import find_repo
from plainbrain.core.scrub import scrub
from plainbrain.errors import BrainError, Unreadable
from plainbrain.formats.ledger import grammar, tables
from plainbrain.formats.ledger.grammar import KINDS, Entry
from plainbrain.ledger import collisions, locations, overrides, rollover, stub_rule
from plainbrain.ledger.changes import CROSS_REPO
from plainbrain.ledger.files import LedgerFiles, lines_of
from plainbrain.ledger.stubs.source import in_paths
from plainbrain.search.search import Filter
from plainbrain.text import fences
from plainbrain.text.dates import iso_date
from plainbrain.text.phrasing import shorten

CHECKS = {
    "A-0": "Structure",
    "A-1": "Stale files",
    "A-2": "Backlog",
    "A-3": "Conventions",
    "A-4": "Decisions",
    "A-5": "Sessions",
    "A-6": "Module cards",
    "A-7": "Changed since verified",
    "A-8": "Size",
    "overlay": "Global overlay",
}
STALE_DAYS = 60  # since a log was verified
CARD_DAYS = 90  # since a card was
IDLE_DAYS = 90  # of a backlog item
OPEN_DAYS = 7  # of a session
SAMPLES = 5
OVERLAY_INDEX_LINES = 100
CODE = re.compile(r"(?i)\.(py|[cm]?[jt]sx?|go|rs|java|kt|swift|rb|php|cs|c|cc|cpp|h|ex|scala|sh)$")
SMALLEST_MODULE = 3  # source files
CONTAINERS = ("src", "lib", "packages", "apps", "crates", "services", "internal", "pkg", "cmd")
NOT_MODULES = ("test", "tests", "docs", "examples", "vendor", "node_modules", "scripts")


class Finding(Record):
    check: str  # one of CHECKS
    subject: str  # an id, a file or a folder
    message: str
    action: str = ""  # what would settle it
    judge: bool = False  # code cannot tell: `message` is the thing to look into


def shown(text: str, width: int = 200) -> str:
    """A ledger's text, short and without any secret that it holds."""
    return shorten(scrub(text, identifiers=False).text, width)


def _finding(check: str, subject: str, message: str, action: str = "", judge: bool = False) -> Finding:
    return Finding(check=check, subject=subject, message=shown(message, 400), action=action, judge=judge)


class Audit:
    """A ledger, read once, and the checks on it."""

    def __init__(self, ledger: LedgerFiles) -> None:
        self.ledger = ledger
        self.plan = ledger.plan
        self.unreadable: list[Unreadable] = []
        self.files: dict[str, list[str]] = {}
        for path in [*ledger.logs(), *ledger.cards()]:
            try:
                self.files[path] = self.plan.open(path).lines
            except Unreadable as error:
                self.unreadable.append(error)
        self.entries = [entry for path in ledger.logs() if path in self.files for entry in ledger.entries_in(path)]

    def findings(self) -> list[Finding]:
        found = [
            *self.structure(),
            *self._freshness(),
            *self._backlog(),
            *self._conventions(),
            *self._decisions(),
            *self._sessions(),
            *self._modules(),
            *self._size(),
            *self._overlay(),
        ]
        return sorted(found, key=lambda finding: (list(CHECKS).index(finding.check), finding.judge))

    def of(self, prefix: str, archived: bool = False) -> list[Entry]:
        """The entries of one kind. Those in archives are left out, unless `archived`."""
        found = [entry for entry in self.entries if entry.kind.prefix == prefix]
        return [entry for entry in found if archived or not locations.is_archive(entry.path)]

    def in_force(self, prefix: str) -> list[Entry]:
        return [entry for entry in self.of(prefix) if entry.active]

    def why_rollover(self, prefix: str) -> str:
        """Why this kind's log is due for a rollover, or nothing if it is not."""
        if prefix not in rollover.CAPS:
            return ""
        _, reason = rollover.excess(self.of(prefix), rollover.CAPS[prefix], self.plan.context.today())
        return reason

    def _age(self, date: str) -> int:
        return rollover.age(date, self.plan.context.today())

    def _name(self, path: str) -> str:
        return relative_path(path, self.ledger.folder)

    def _git(self, *args: str) -> str:
        return (git(self.ledger.checkout, *args) or "").strip()

    def _changed(self, *paths: str) -> str:
        """The day of the last change to these files or folders, committed or not. Empty where git cannot tell."""
        if not paths:
            return ""
        if self._git("status", "--porcelain", "--untracked-files=no", "--", *paths):
            return self.plan.context.today()
        return self._git("log", "-1", "--format=%cs", "--", *paths)

    @property
    def _index(self) -> list[str]:
        return self.files.get(self.ledger.path("index.md"), [])

    @cached_property
    def _tracked(self) -> list[str]:
        return [file for file in self._git("ls-files", "-z").split("\0") if file]

    @cached_property
    def _code_moved(self) -> str:
        """The day of the last change to anything but the ledger."""
        top_level = {file.partition("/")[0] for file in self._tracked} - {".pi"}
        return self._changed(*top_level)

    def structure(self) -> Iterator[Finding]:
        for error in self.unreadable:
            yield _finding("A-0", self._name(error.path), error.reason)
        for path, lines in self.files.items():
            yield from self._hidden_entries(self._name(path), lines)
        for twins in collisions.collisions(self.entries):
            where = " and ".join(f"{self._name(entry.path)}:{entry.start + 1}" for entry in twins)
            yield _finding("A-0", twins[0].id, f"is the id of several entries, at {where}", "brain project renumber")
        yield from self._misspelt_fields()

    def _hidden_entries(self, name: str, lines: list[str]) -> Iterator[Finding]:
        """Merge conflicts, fences and comments, which keep entries from being read."""
        marker = grammar.conflict_line(lines)
        if marker:
            yield _finding("A-0", f"{name}:{marker}", "has an unresolved merge conflict", "brain project renumber")
        known = {entry.id for entry in self.entries}
        for n, (line, role) in enumerate(zip(lines, grammar.roles(lines), strict=True), 1):
            where = f"{name}:{n}"
            opens_comment = line.startswith("<!--") and "-->" not in line
            if role == "text" and (fences.opening(line) or opens_comment):
                yield _finding("A-0", where, "opens a code fence or comment that is never closed", "close it")
            elif role == "code" and line.startswith("## "):
                ids = grammar.ids_in(line)
                if ids and ids[0] not in known:
                    yield _finding("A-0", where, f"{ids[0]} is in a code fence, so it is no entry", judge=True)

    def _misspelt_fields(self) -> Iterator[Finding]:
        """Dates and statuses that would otherwise be passed over in silence."""
        dates = [(entry.id, entry.date_as_written) for entry in self.entries]
        for path, lines in self.files.items():
            for n, line in enumerate(lines, 1):
                found = re.match(r"(?i)\*\*last\sverified[:*]+(.*)", line)
                if found:
                    dates.append((f"{self._name(path)}:{n}", found[1]))
        for subject, text in dates:
            if re.match(r"\s*\d", text) and not iso_date(grammar.first_date(text)):
                yield _finding("A-0", subject, f"has an unclear date: {text.strip()}", "write it as YYYY-MM-DD")
        for entry in self.entries:
            if "status" not in entry.fields and re.search(r"(?im)^[-* ]{0,6}status\**:", entry.fields.get("", "")):
                message = f"has a status line that is not read, so it counts as {entry.word}"
                yield _finding("A-0", entry.id, message, "start the line with **Status:**")

    def verified(self, path: str) -> str:
        """The later of the dates that the index and the file's own header give."""
        fields, _ = grammar.header(self.files.get(path, []))
        dates = [grammar.first_date(fields.get("last verified", ""))]
        for file, date, _ in tables.verified(self._index):
            if file == os.path.basename(path).lower():
                dates.append(date)
        return max(dates)

    def _freshness(self) -> Iterator[Finding]:
        for path in self.ledger.logs():
            if locations.is_archive(path) or path not in self.files:
                continue
            name = self._name(path)
            verified = self.verified(path)
            changed = self._changed(path)
            action = f"check it, then: brain project verify {name}"
            if self._age(verified) > STALE_DAYS:
                if changed > verified:
                    yield _finding("A-7", name, f"was last verified {verified}, and changed on {changed}", action)
                yield _finding("A-1", name, f"was last verified {self._age(verified)} days ago", action)
            elif not verified and self._age(changed) > STALE_DAYS and self._code_moved > changed:
                yield _finding("A-1", name, f"is untouched since {changed}, while the code has moved on", action)

    def _waiting(self) -> list[Entry]:
        return [entry for entry in self.of("BL", archived=True) if entry.active and entry.word == "open"]

    def ripe(self) -> dict[str, str]:
        """The open backlog items whose time has come, by id, and how we know."""
        settled = {entry.id for entry in self.entries if entry.status == "done"}
        tags = self._git("tag").split()
        found = {}
        for entry in self._waiting():
            when = entry.fields.get("revisit when", "")
            date = grammar.first_date(when)
            awaited = grammar.ids_in(when)
            versions = tuple(f"{version}." for version in re.findall(r"\bv\d++(?:\.\d++)*+(?!\.x)", when))
            released = [tag for tag in tags if f"{tag}.".startswith(versions)]
            if date and date <= self.plan.context.today():
                found[entry.id] = f"{date} has come"
            elif awaited and settled.issuperset(awaited):
                found[entry.id] = f"{', '.join(awaited)} is settled"
            elif released:
                found[entry.id] = f"{released[0]} is tagged"
        return found

    def _backlog(self) -> Iterator[Finding]:
        ripe = self.ripe()
        for entry in self._waiting():
            when = entry.fields.get("revisit when", "")
            days = self._age(entry.date)
            date = grammar.first_date(when)
            if entry.id in ripe:
                action = f"take it up, or: brain project set-status {entry.id} done"
                yield _finding("A-2", entry.id, f"is ripe, as {ripe[entry.id]}: {entry.title}", action)
                continue
            if days > IDLE_DAYS and not date:
                action = f"brain project set-status {entry.id} dropped"
                yield _finding("A-2", entry.id, f"has been idle for {days} days: {entry.title}", action)
            if when and not date:
                yield _finding("A-2", entry.id, f"{entry.title}. Has this come about? {when}", judge=True)

    def _conventions(self) -> Iterator[Finding]:
        for entry in self.in_force("C"):
            if stub_rule.forbids_stubs(entry):
                yield from self._stubs(entry)
                continue
            question = f"Does the code keep this? {entry.statement}"
            if entry.fields.get("enforcement"):
                question += f" Enforcement: {entry.fields['enforcement']}"
            yield _finding("A-3", entry.id, question, judge=True)

    def _stubs(self, convention: Entry) -> Iterator[Finding]:
        checkout = self.ledger.checkout
        try:
            refused = stub_rule.split(in_paths([checkout]), checkout, self.ledger.folder).refused
        except BrainError as error:
            yield _finding("A-3", convention.id, f"could not be checked. {error}")
            return
        action = f"`brain stubs .` lists all {len(refused)}" if len(refused) > SAMPLES else ""
        for stub in refused[:SAMPLES]:
            where = f"{os.path.relpath(stub.path, checkout)}:{stub.line}"
            yield _finding("A-3", convention.id, f"is broken at {where}: {stub.text}", action)

    def _decisions(self) -> Iterator[Finding]:
        log = self._git("log", "-n500", "--diff-filter=D", "--no-renames", "--name-only", "--format=")
        deleted = set(log.split("\n")).difference(self._tracked)
        for entry in self.in_force("DEC"):
            cited = deleted.intersection(re.findall(r"`([^`\s]+)`", entry.statement))
            if cited:
                action = f"if it no longer holds: brain project add decision TEXT --supersedes {entry.id}"
                yield _finding("A-4", entry.id, f"names {', '.join(sorted(cited))}, since deleted", action)
            yield _finding("A-4", entry.id, f"Does the code still follow this? {entry.statement}", judge=True)

    def _sessions(self) -> Iterator[Finding]:
        running = [entry for entry in self.in_force("S") if entry.word == "in-progress"]
        if len(running) > 1:
            ids = ", ".join(entry.id for entry in running)
            yield _finding("A-5", ids, "are open at once, which is right only for sessions that run side by side")
        for entry in running:
            days = self._age(entry.date)
            action = f"brain project set-status {entry.id} abandoned --reason TEXT"
            if days > OPEN_DAYS:
                yield _finding("A-5", entry.id, f"has been open for {days} days: {entry.statement}", action)
            if days and self._code_moved and self._code_moved < entry.date:
                yield _finding("A-5", entry.id, f"has not advanced: no code has changed since {entry.date}", action)
            elif days:
                yield _finding("A-5", entry.id, f"Has the work advanced this goal? {entry.statement}", judge=True)

    def _modules(self) -> Iterator[Finding]:
        covered = []
        for path in self.ledger.cards():
            if path not in self.files:
                continue
            fields, _ = grammar.header(self.files[path])
            sources = _source_paths(fields.get("source path", ""))
            covered += sources
            name = self._name(path)
            verified = grammar.first_date(fields.get("last verified", ""))
            days = self._age(verified)
            action = f"check it, then: brain project verify {os.path.basename(path)[:-3]}"
            if days > CARD_DAYS:
                yield _finding("A-6", name, f"was last verified {days} days ago", action)
            if days > STALE_DAYS:
                changed = self._changed(*sources)
                if changed > verified:
                    yield _finding("A-7", name, f"was verified {verified}; its code changed {changed}", action)
        for folder, count in sorted(_modules_in(self._tracked).items()):
            if not any(f"{folder}/".startswith(f"{path}/") or path.startswith(f"{folder}/") for path in covered):
                action = f"brain project card NAME --source {shlex.quote(folder)}"
                yield _finding("A-6", f"{folder}/", f"has {count} source files and no card", action)

    def _size(self) -> Iterator[Finding]:
        for prefix in rollover.CAPS:
            reason = self.why_rollover(prefix)
            if reason:
                yield _finding("A-8", KINDS[prefix].file, f"is due for a rollover: {reason}", "brain project rollover")
        if len(self._index) > limits.INDEX_LINES:
            action = f"every session reads it, so keep it within {limits.INDEX_LINES}"
            yield _finding("A-8", "index.md", f"has {len(self._index)} lines", action)
        overlay = locations.overlay_folder()
        lines = locations.read_inside(locations.file_in(overlay, "index.md"), overlay).splitlines()
        if len(lines) > OVERLAY_INDEX_LINES:
            action = f"every repo reads it, so keep it within {OVERLAY_INDEX_LINES}"
            yield _finding("A-8", "the global index.md", f"has {len(lines)} lines", action)

    def _overlay(self) -> Iterator[Finding]:
        memories = self.plan.search.memories(Filter(form="ledger"))
        for each in overrides.involving(self.plan.search, [memory for memory in memories if memory.repo]):
            yield _finding("overlay", each.own.name, each.note.removeprefix(f"Per-repo {each.own.name} "), judge=True)
        general_rules = [memory.first_paragraph for memory in memories if memory.store == "overlay"]
        others = self._other_ledgers()
        action = "brain project add convention TEXT --global"
        for entry in self.in_force("C"):
            if entry.number <= 2 or _is_among(entry, general_rules):  # every ledger starts with the first two
                continue
            repos = [name for name, rules in others if _is_among(entry, rules)]
            if repos:
                yield _finding("overlay", entry.id, f"is also a rule in {', '.join(repos)}: {entry.title}", action)
            elif CROSS_REPO.search(entry.statement):
                yield _finding("overlay", entry.id, f"is worded for every repo: {entry.title}", action)

    def _other_ledgers(self) -> list[tuple[str, list[str]]]:
        """The name and the rules of each other repo whose ledger was written to from this machine."""
        journal = Journal(self.plan.context)
        if not os.path.exists(journal.path):
            return []
        changes = journal.history(5000, all_repos=True)
        folders = {os.path.dirname(path) for change in changes for path in change.paths}
        found = {}
        for folder in sorted(folders):
            if not folder.endswith(locations.project_folder(os.sep)):
                continue
            repo = find_repo(folder)
            if repo and repo.key != self.plan.context.repo_key:
                lines = lines_of(locations.file_in(folder, KINDS["C"].file))
                found[repo.key] = repo.name, [entry.statement for entry in grammar.scan(lines) if entry.active]
        return list(found.values())


def _is_among(convention: Entry, rules: list[str]) -> bool:
    return any(repeats.same_fact(convention.statement, rule) for rule in rules)


def _source_paths(field: str) -> list[str]:
    """The paths in a card's "Source path": those in backticks, or else the whole text."""
    named = re.findall(r"`([^`]+)`", field) or [field]
    paths = [path.strip("/ ") for path in named]
    return [path for path in paths if path]


def _modules_in(files: list[str]) -> dict[str, int]:
    """The top folders that hold code, looking inside those such as src/, with how many source files each has."""
    counts: Counter[str] = Counter()
    for file in files:
        parts = file.split("/")[:-1]
        if not parts or not CODE.search(file) or any(part in NOT_MODULES or part.startswith(".") for part in parts):
            continue
        depth = 2 if parts[0] in CONTAINERS else 1
        counts["/".join(parts[:depth])] += 1
    return {folder: count for folder, count in counts.items() if count >= SMALLEST_MODULE}
