"""The caps on a ledger's logs, and moving old entries to an archive."""

from __future__ import annotations

import datetime
import os
import re
import shlex
from collections.abc import Sequence

from plainbrain.changes.plan import Plan
from plainbrain.changes.receipt import Receipt, Write
from plainbrain.core.git import git, run_git
from plainbrain.core.paths import relative_path
from plainbrain.core.record import Record
from plainbrain.errors import BadInput, BrainError
from plainbrain.formats.document import Document
from plainbrain.formats.ledger import grammar, rendering, tables
from plainbrain.formats.ledger.grammar import KINDS, Entry
from plainbrain.ledger import locations
from plainbrain.ledger.files import LedgerFiles, open_ledger
from plainbrain.text.dates import given_day
from plainbrain.text.phrasing import first_few, shorten


class Cap(Record, kw_only=False):
    entries: dict[str, int]  # how many of all, open or closed entries a log may hold
    days: int
    ageing: str  # which entries the age applies to


CAPS = {
    "DEC": Cap({"all": 500}, 730, "all"),
    "BL": Cap({"all": 200}, 180, "open"),
    "S": Cap({"all": 150}, 365, "closed"),
    "G": Cap({"all": 200}, 730, "all"),
    "Q": Cap({"open": 50, "closed": 200}, 365, "open"),
}
LOGS = {KINDS[prefix].file.removesuffix(".md"): prefix for prefix in (*CAPS, "C")}


def age(date: str, today: str) -> int:
    """In days; 0 for what is not a date."""
    try:
        return (datetime.date.fromisoformat(today) - datetime.date.fromisoformat(date)).days
    except ValueError:
        return 0


def _counts_as(entry: Entry, which: str) -> bool:
    if entry.is_open:
        return which in ("all", "open")
    return which in ("all", "closed")


def excess(entries: Sequence[Entry], cap: Cap, today: str) -> tuple[int, str]:
    """How many of the oldest entries should go, and why. A full log is halved, so that it is not full again at once."""
    cut = 0
    reasons = []
    for which, most in cap.entries.items():
        counted = [n for n, entry in enumerate(entries) if _counts_as(entry, which)]
        if len(counted) > most:
            cut = max(cut, counted[-(most // 2)])
            what = f"{which} entries".removeprefix("all ")
            reasons.append(f"{len(counted)} {what}, over the cap of {most}")
    for n, entry in reversed(list(enumerate(entries))):
        if _counts_as(entry, cap.ageing) and entry.word != "in-progress" and age(entry.date, today) > cap.days:
            cut = max(cut, n + 1)
            reasons.append(f"{entry.id} is over {cap.days} days old")
            break
    return cut, "; ".join(reasons)


def _before(entries: Sequence[Entry], prefix: str, cut_off: str, today: str) -> list[Entry]:
    if re.fullmatch(rf"(?i){prefix}-\d{{1,9}}", cut_off):
        return [entry for entry in entries if entry.number < int(cut_off.partition("-")[2])]
    try:
        date = given_day(cut_off, today)
    except BadInput:
        raise BadInput(f"The cut-off must be a date (YYYY-MM-DD) or an id that starts with {prefix}-.") from None
    return [entry for entry in entries if entry.date and entry.date < date]


def rollover(plan: Plan, log: str, before: str) -> Receipt:
    ledger = open_ledger(plan)
    log = log.lower().removesuffix(".md")
    if (log or before) and log not in LOGS:
        raise BadInput(f"Name the log to roll over: {', '.join(LOGS)}.")
    if before and LOGS[log] == "C":
        raise BadInput("Conventions have no cut-off: those in force always stay. Leave out --before.")
    moves: list[Write] = []
    prefixes = [LOGS[log]] if log else list(LOGS.values())
    for prefix in prefixes:
        # Conventions have no cap of their own, and go along with any other rollover.
        if prefix == "C" and not log and not moves:
            continue
        going, reason = _due(ledger, prefix, before)
        going = [entry for entry in going if entry.word != "in-progress"]
        if going:
            moves.append(_archive(ledger, going, reason))
    if not moves:
        reason = "No entry lies before that." if before else "Every log is within its caps."
        return Receipt(action="unchanged", destination="ledger", path=ledger.folder, reason=reason)
    plan.summary = _summary(moves)
    reason = f"Rolled over. {_how_to_commit(ledger.folder, plan.context.cwd, plan.summary)}"
    return Receipt(action="updated", destination="ledger", path=ledger.folder, reason=reason, also=tuple(moves))


def _due(ledger: LedgerFiles, prefix: str, before: str) -> tuple[list[Entry], str]:
    """The entries of one log that are to be archived, and why."""
    entries = [entry for entry in ledger.entries(prefix) if not locations.is_archive(entry.path)]
    today = ledger.plan.context.today()
    if prefix == "C":
        return [entry for entry in entries if not entry.active], "out of force"
    if before:
        return _before(entries, prefix, before, today), f"before {before}"
    cut, reason = excess(entries, CAPS[prefix], today)
    return entries[:cut], reason


def _summary(moves: Sequence[Write]) -> str:
    return f"Roll over to {', '.join(os.path.basename(move.path) for move in moves)}"


def _how_to_commit(folder: str, cwd: str, summary: str) -> str:
    where = shlex.quote(relative_path(folder, cwd))
    return f"To commit it: git add {where} && git commit -m {shlex.quote(summary)} {where}"


def committed(done: Receipt, cwd: str) -> Receipt:
    """Commit a rollover's files and nothing else that is staged. If git refuses, its index is left as it was."""
    if not done.dry_run:
        summary = _summary(done.also)
        refusal = _commit(done.path, done.paths, summary)
        if refusal:
            said = shorten(refusal, 300)
            raise BrainError(f"Rolled over, but git did not commit ({said}). {_how_to_commit(done.path, cwd, summary)}")
    return done.replace(reason="Rolled over and committed.")


def _commit(folder: str, paths: Sequence[str], message: str) -> str:
    """Commit these files. Returns what git says if it refuses."""

    def run(*args: str, files: Sequence[str]) -> str:
        if not files:
            return ""
        # The repo's hooks would inherit literal pathspecs, and their own patterns would then match nothing.
        ran = run_git(folder, "--no-literal-pathspecs", *args, "--", *(f":(literal){file}" for file in files))
        if ran.returncode == 0:
            return ""
        return (ran.stderr or ran.stdout).decode(errors="replace") or "it gave no reason"

    new = (git(folder, "ls-files", "-z", "--others", "--", *paths) or "").split("\0")[:-1]
    try:
        refusal = run("add", "--intent-to-add", files=new) or run("commit", "-m", message, files=paths)
        if refusal:
            run("rm", "--cached", "--ignore-unmatch", files=new)
    except OSError as error:
        return str(error)
    return refusal


def take_out(document: Document, entry: Entry) -> list[str]:
    """Remove an entry with the blank lines and the rule below it, and return its lines."""
    lines = document.lines[entry.start : entry.end]
    start = entry.start
    end = entry.end
    while end < len(document.lines) and not document.lines[end].strip("- \t"):
        end += 1
    if end == len(document.lines) and not document.lines[start - 1].strip():  # leave no blank line at the end
        start -= 1
    document.splice(start, end, [])
    return lines


def _archive(ledger: LedgerFiles, going: list[Entry], reason: str) -> Write:
    plan = ledger.plan
    kind = going[0].kind
    dates = sorted(entry.date for entry in going if entry.date) or [plan.context.today()]
    stem = kind.file.removesuffix(".md")
    name = f"{stem}-archive-{dates[-1][:4]}.md"
    path = ledger.path(name)
    texts: list[list[str]] = []
    for entry in sorted(going, key=lambda entry: -entry.start):
        moved = Document("\n".join(take_out(plan.open(entry.path), entry)))
        if entry.superseded_by and entry.word not in grammar.ENDED:  # its successor may stay behind
            rendering.set_field(moved, grammar.scan(moved.lines)[0], "Status", f"superseded by {entry.superseded_by}")
        texts.append(moved.lines)
        plan.aliases[_memory_id(plan, entry.path, entry.id)] = _memory_id(plan, path, entry.id)
    archive = plan.open(path, f"# {stem.capitalize()}: archive\n\n> Moved here from {kind.file}. The ids still hold.\n")
    for lines in reversed(texts):
        archive.append_block(lines)
    index = ledger.path("index.md")
    if plan.exists(index):
        row = {"Archive": f"[{name}]({name})", "Source": kind.file, "Date range": f"{dates[0]} to {dates[-1]}"}
        tables.put_row(plan.open(index), "Archives", "Archive", {**row, "Reason": reason})
    still_open = [entry.id for entry in going if entry.active and entry.word == "open"]
    if still_open:
        listed = first_few(still_open, 10)
        plan.warnings.append(f"Still open, and going to the archive: {listed}. Recall and review still find them.")
    span = going[0].id if len(going) == 1 else f"{len(going)} entries, {going[0].id} to {going[-1].id}"
    return Write(destination="ledger", path=path, text=f"{span} ({reason})")


def _memory_id(plan: Plan, path: str, id: str) -> str:
    return f"repo:{plan.context.repo_key}/{locations.IN_REPO}/{os.path.basename(path)}#{id}"
