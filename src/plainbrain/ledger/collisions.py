"""What a git merge does to a ledger: both sides add at the end of a log, and give their entries the same id."""

from __future__ import annotations

import os
import re
import tempfile
from collections import defaultdict
from collections.abc import Iterable
from itertools import count
from pathlib import Path

from plainbrain.changes.plan import Plan
from plainbrain.changes.receipt import Receipt, Write
from plainbrain.core.git import git
from plainbrain.core.paths import relative_path
from plainbrain.errors import Conflict
from plainbrain.formats.document import Document
from plainbrain.formats.ledger import grammar
from plainbrain.formats.ledger.grammar import Entry
from plainbrain.ledger.changes import write_of
from plainbrain.ledger.files import LedgerFiles, clean, open_ledger
from plainbrain.ledger.rollover import take_out
from plainbrain.text.phrasing import one_line, shorten

MARKERS = ("<<<<<<<", "|||||||", "=======", ">>>>>>>")


def collisions(entries: Iterable[Entry]) -> list[list[Entry]]:
    """The groups of entries that share an id."""
    by_id = defaultdict(list)
    for entry in entries:
        by_id[entry.id].append(entry)
    return [twins for twins in by_id.values() if len(twins) > 1]


def renumber(plan: Plan) -> Receipt:
    ledger = open_ledger(plan)
    done = []
    for path in [*ledger.logs(), *ledger.cards()]:
        if not grammar.conflict_line(plan.open(path).lines):
            continue
        if _keep_later_dates(plan.open(path)):
            done.append(Write(destination="ledger", path=path, text="kept the later dates; `git add` it to go on"))
        else:
            _keep_both_sides(ledger, path)
            done.append(Write(destination="ledger", path=path, text="kept both sides; `git add` it to go on"))
    done += _drop_copies(ledger)
    done += _give_new_ids(ledger)
    if not done:
        return Receipt(action="unchanged", destination="ledger", path=ledger.folder, reason="Every id is used once.")
    plan.summary = "Give colliding ledger entries ids of their own"
    return Receipt(action="updated", destination="ledger", path=ledger.folder, also=tuple(done))


def _keep_later_dates(document: Document) -> bool:
    """Settle a file whose two sides differ only in when something was last verified. False if they differ in more."""
    ours = []
    theirs = []
    side = ""  # the first character of the latest marker: `<` opens ours, `|` the base and `=` theirs
    for line in document.lines:
        if line.startswith(grammar.CONFLICT_MARKS) or (side and line == "======="):
            side = line[0].strip(">")
            continue
        if side in ("", "<"):
            ours.append(line)
        if side in ("", "="):
            theirs.append(line)
    if side or list(map(_undated, ours)) != list(map(_undated, theirs)):
        return False
    document.splice(0, len(document.lines), list(map(max, ours, theirs)))
    return True


def _undated(line: str) -> str:
    if line.startswith(("**Last verified", "|")):
        return re.sub(r"\d{4}-\d\d-\d\d(?=[ |]*$)", "", line)
    return line


def _keep_both_sides(ledger: LedgerFiles, path: str) -> None:
    """Merge again from git's three versions. Deleting the markers would mix two entries that share some lines."""
    by_hand = Conflict(f"{path} has a merge conflict that is not only added entries. Resolve it, then run this again.")
    name = relative_path(path, ledger.folder)
    stages = [git(ledger.folder, "show", f":{stage}:./{name}") for stage in (1, 2, 3)]
    if None in stages[1:]:
        raise by_hand
    base, ours, theirs = (Document(text or "") for text in stages)
    known_lines = {*base.lines, *ours.lines, *theirs.lines}

    # Hooks go on capturing while the merge is stopped. Any other change since then would be lost.
    document = ledger.plan.open(path)
    present = Document(document.text)
    captured = _take_out_new(present, _ids(base) | _ids(ours) | _ids(theirs))
    if any(line.strip() and not line.startswith(MARKERS) for line in set(present.lines) - known_lines):
        raise by_hand

    added = [*_take_out_new(ours, _ids(base)), *_take_out_new(theirs, _ids(base)), *captured]
    if stages[0] is None:  # both sides began this log, each with a header of its own date
        base = theirs
    merged = _merged_by_git(ledger.folder, ours, base, theirs)
    if merged is None:
        raise by_hand
    result = Document(merged)
    for lines in added:
        result.append_block(lines)
    document.set_text(result.text)


def _ids(document: Document) -> set[str]:
    return {entry.id for entry in grammar.scan(document.lines)}


def _take_out_new(document: Document, known: set[str]) -> list[list[str]]:
    """Remove the entries whose ids are not known, and return the lines of each, in their order."""
    taken = [take_out(document, entry) for entry in reversed(grammar.scan(document.lines)) if entry.id not in known]
    return taken[::-1]


def _merged_by_git(folder: str, ours: Document, base: Document, theirs: Document) -> str | None:
    """None if they conflict."""
    with tempfile.TemporaryDirectory() as scratch:
        files = []
        for name, version in (("ours", ours), ("base", base), ("theirs", theirs)):
            file = Path(scratch, name)
            text = "\n".join(version.lines).rstrip() + "\n"
            file.write_bytes(text.encode(errors="surrogateescape"))
            files.append(str(file))
        return git(folder, "merge-file", "--stdout", *files)


def _sides(ledger: LedgerFiles) -> list[set[tuple[str, str]]]:
    """The entries that each side of the present merge, or else of the latest, has and the other lacks."""
    for name in ("MERGE_HEAD", "REBASE_HEAD", "CHERRY_PICK_HEAD"):
        if git(ledger.folder, "rev-parse", "-q", "--verify", name):
            commits = ["HEAD", name]
            break
    else:
        commits = (git(ledger.folder, "log", "-1", "--merges", "--format=%P", "--", ".") or "").split()
    if len(commits) != 2:
        return []

    def held_by(commit: str) -> set[tuple[str, str]]:
        texts = (git(ledger.folder, "show", f"{commit}:./{os.path.basename(path)}") for path in ledger.logs())
        return {_identity(entry) for text in texts for entry in grammar.scan(Document(text or "").lines)}

    ours, theirs = map(held_by, commits)
    return [ours - theirs, theirs - ours]


def _identity(entry: Entry) -> tuple[str, str]:
    """What tells an entry from another, whatever ids are changed in it."""
    return entry.kind.prefix, re.sub(grammar.ID, "", entry.title)


def _drop_copies(ledger: LedgerFiles) -> list[Write]:
    """An entry that both sides took from elsewhere is there twice, word for word."""
    copies = []
    for twins in collisions(ledger.all_entries()):
        texts = [write_of(ledger.plan, entry).text for entry in twins]
        copies += [entry for n, entry in enumerate(twins) if texts[n] in texts[:n]]
    for entry in sorted(copies, key=lambda entry: -entry.start):
        take_out(ledger.plan.open(entry.path), entry)
    return [Write(destination="ledger", path=e.path, text=f"{e.id} was there twice; one is left") for e in copies]


def _give_new_ids(ledger: LedgerFiles) -> list[Write]:
    shared = collisions(ledger.all_entries())
    if not shared:
        return []
    mentions = _Mentions(ledger)
    done = []
    prefixes = {twins[0].kind.prefix for twins in shared}
    numbers = {prefix: count(int(ledger.next_id(prefix).partition("-")[2])) for prefix in prefixes}
    for twins in shared:
        # An open session keeps its id, as the conversation that owns it knows it by that.
        kept, *others = sorted(twins, key=lambda entry: entry.word != "in-progress")
        for moved in others:
            prefix = moved.kind.prefix
            new = grammar.id_of(prefix, next(numbers[prefix]))
            ledger.reserve(new)
            unclear = ", ".join(mentions.rewrite(moved, kept, new)[:20])
            if unclear:
                ledger.plan.warnings.append(f"These mentions of {moved.id} may mean {new}; check them: {unclear}.")
            text = f"{moved.id} is now {new}: {clean(shorten(moved.title, 100))}"
            done.append(Write(destination="ledger", path=moved.path, text=text))
    return done


class _Mentions:
    """The lines that name each id. Rewriting an id moves no line, so the ledger is read once."""

    def __init__(self, ledger: LedgerFiles) -> None:
        self._sides = _sides(ledger)
        self._documents = {path: ledger.plan.open(path) for path in (*ledger.logs(), *ledger.cards())}
        self._entry_at: dict[tuple[str, int], Entry] = {}
        for entry in ledger.all_entries():
            for n in range(entry.start, entry.end):
                self._entry_at[entry.path, n] = entry
        self._lines: dict[str, list[tuple[str, int]]] = defaultdict(list)
        for path, document in self._documents.items():
            for n, line in enumerate(document.lines):
                for id in grammar.ids_in(line):
                    self._lines[id].append((path, n))

    def rewrite(self, moved: Entry, kept: Entry, new: str) -> list[str]:
        """Put the new id wherever the shared one clearly means `moved`. Return the places where that is unclear."""
        mention = re.compile(rf"(?i)\b{moved.kind.prefix}-0*{moved.number}\b")
        unclear = []
        for path, n in self._lines[moved.id]:
            line = self._documents[path].lines[n]
            if not mention.search(line):  # it has been rewritten for a third entry with this id
                continue
            entry = self._entry_at.get((path, n))
            in_twin = entry and entry.id == moved.id and (path, entry.start) != (moved.path, moved.start)
            if in_twin or (entry and self._written_with(entry, kept, moved)):
                continue
            linked = entry and (_links_to(entry, n, moved, kept) or self._written_with(entry, moved, kept))
            if linked or (_names(line, moved) and not _names(line, kept)):
                self._documents[path].splice(n, n + 1, [mention.sub(new, line)])
            elif not _names(line, kept):
                unclear.append(f"{os.path.basename(path)}:{n + 1}")
        return unclear

    def _written_with(self, entry: Entry, one: Entry, other: Entry) -> bool:
        """True if `entry` comes from a side of the merge that had `one` and not `other`."""
        return any(side >= {_identity(entry), _identity(one)} and _identity(other) not in side for side in self._sides)


def _links_to(entry: Entry, line: int, moved: Entry, kept: Entry) -> bool:
    """True if this line of `entry` is the moved entry's own id, or the other end of a link that only it has."""
    if entry.id == moved.id:
        return line in (entry.start, entry.lines.get("status"))
    if line == entry.lines.get("status"):
        return entry.id in _closes(moved) and entry.id not in _closes(kept)
    is_link = line in (entry.lines.get("supersedes"), entry.lines.get("resolves"))
    return is_link and entry.id in _closed_by(moved) and entry.id not in _closed_by(kept)


def _closes(entry: Entry) -> list[str]:
    return grammar.ids_in(f"{entry.fields.get('supersedes', '')} {entry.fields.get('resolves', '')}")


def _closed_by(entry: Entry) -> list[str]:
    return grammar.ids_in(entry.fields.get("status", ""))


def _names(line: str, entry: Entry) -> bool:
    """True if the line quotes the entry's title."""
    return bool(entry.title) and one_line(entry.title)[:40].lower() in one_line(line).lower()
