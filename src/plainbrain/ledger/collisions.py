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
from plainbrain.ledger.files import LedgerFiles, clean, open_ledger
from plainbrain.ledger.rollover import take_out
from plainbrain.text.phrasing import one_line, shorten


def collisions(entries: Iterable[Entry]) -> list[list[Entry]]:
    """The groups of entries that share an id."""
    by_id = defaultdict(list)
    for entry in entries:
        by_id[entry.id].append(entry)
    return [twins for twins in by_id.values() if twins[1:]]


def renumber(plan: Plan) -> Receipt:
    ledger, done = open_ledger(plan), []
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
    """Settle a file whose two sides differ only in when something was last verified, and say whether they did."""
    sides: dict[str, list[str]] = {"<": [], "|": [], "=": []}  # ours, the base if git shows it, and theirs
    inside = ""
    for line in document.lines:
        if line.startswith(grammar.CONFLICT_MARKS) or (inside and line == "======="):
            inside = line[0].strip(">")
        else:
            for side in inside or sides:
                sides[side].append(line)

    def undated(line: str) -> str:
        return re.sub(r"\d{4}-\d\d-\d\d(?=[ |]*$)", "", line) if line.startswith(("**Last verified", "|")) else line

    if inside or [*map(undated, sides["<"])] != [*map(undated, sides["="])]:
        return False
    document.splice(0, len(document.lines), [*map(max, sides["<"], sides["="])])
    return True


def _keep_both_sides(ledger: LedgerFiles, path: str) -> None:
    """Merge again from git's three versions. Deleting the markers would mix two entries that share some lines."""
    name, document = relative_path(path, ledger.folder), ledger.plan.open(path)
    by_hand = Conflict(f"{path} has a merge conflict that is not only added entries. Resolve it, then run this again.")
    stages = [git(ledger.folder, "show", f":{stage}:./{name}") for stage in (1, 2, 3)]
    if None in stages[1:]:
        raise by_hand
    base, ours, theirs = (Document(text or "") for text in stages)
    known = {entry.id for entry in grammar.scan(base.lines)}
    merging = {entry.id for side in (base, ours, theirs) for entry in grammar.scan(side.lines)}
    # Hooks go on capturing while the merge is stopped.
    since = Document(document.text)
    added = [take_out(since, entry) for entry in reversed(grammar.scan(since.lines)) if entry.id not in merging]
    for side in (theirs, ours):
        added += [take_out(side, entry) for entry in reversed(grammar.scan(side.lines)) if entry.id not in known]
    if stages[0] is None:  # both sides began this log, each with a header of its own date
        base = theirs
    with tempfile.TemporaryDirectory() as scratch:
        files = [Path(scratch, each) for each in ("ours", "base", "theirs")]
        for file, version in zip(files, (ours, base, theirs), strict=True):
            file.write_bytes(("\n".join(version.lines).rstrip() + "\n").encode(errors="surrogateescape"))
        merged = git(ledger.folder, "merge-file", "--stdout", *map(str, files))
    if merged is None:
        raise by_hand
    result = Document(merged)
    for lines in reversed(added):
        result.append_block(lines)
    # Any other change since the merge stopped is in none of git's versions.
    unknown = set(since.lines).difference(*(Document(text or "").lines for text in stages))
    if any(line.strip() and not line.startswith(("<<<<<<<", "|||||||", "=======", ">>>>>>>")) for line in unknown):
        raise by_hand
    document.set_text(result.text)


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
        texts = [ledger.text_of(entry) for entry in twins]
        copies += [entry for n, entry in enumerate(twins) if texts.index(texts[n]) < n]
    for entry in sorted(copies, key=lambda entry: -entry.start):
        take_out(ledger.plan.open(entry.path), entry)
    return [Write(destination="ledger", path=e.path, text=f"{e.id} was there twice; one is left") for e in copies]


def _give_new_ids(ledger: LedgerFiles) -> list[Write]:
    if not (shared := collisions(ledger.all_entries())):
        return []
    mentions, done = _Mentions(ledger), []
    prefixes = {twins[0].kind.prefix for twins in shared}
    numbers = {prefix: count(int(ledger.next_id(prefix).partition("-")[2])) for prefix in prefixes}
    for twins in shared:
        # An open session keeps its id, as the conversation that owns it knows it by that.
        kept, *others = sorted(twins, key=lambda entry: entry.word != "in-progress")
        for moved in others:
            ledger.reserve(new := grammar.id_of(moved.kind.prefix, next(numbers[moved.kind.prefix])))
            if unclear := ", ".join(mentions.rewrite(moved, kept, new)[:20]):
                ledger.plan.warnings.append(f"These mentions of {moved.id} may mean {new}; check them: {unclear}.")
            text = f"{moved.id} is now {new}: {clean(shorten(moved.title, 100))}"
            done.append(Write(destination="ledger", path=moved.path, text=text))
    return done


class _Mentions:
    """The lines that name each id. Rewriting an id moves no line, so the ledger is read once."""

    def __init__(self, ledger: LedgerFiles) -> None:
        self._sides = _sides(ledger)
        self._documents = {path: ledger.plan.open(path) for path in (*ledger.logs(), *ledger.cards())}
        self._entry_at = {
            (entry.path, n): entry for entry in ledger.all_entries() for n in range(entry.start, entry.end)
        }
        self._lines: dict[str, list[tuple[str, int]]] = defaultdict(list)
        for path, document in self._documents.items():
            for n, line in enumerate(document.lines):
                for id in grammar.ids_in(line):
                    self._lines[id].append((path, n))

    def rewrite(self, moved: Entry, kept: Entry, new: str) -> list[str]:
        """Put the new id wherever the shared one clearly means `moved`. Return the places where that is unclear."""
        mention, unclear = re.compile(rf"(?i)\b{moved.kind.prefix}-0*{moved.number}\b"), []
        for path, n in self._lines[moved.id]:
            line, entry = self._documents[path].lines[n], self._entry_at.get((path, n))
            in_twin = entry and entry.id == moved.id and (path, entry.start) != (moved.path, moved.start)
            if in_twin or not mention.search(line) or (entry and self._written_with(entry, kept, moved)):
                continue
            linked = entry and (_links_to(entry, n, moved, kept) or self._written_with(entry, moved, kept))
            if linked or (_names(line, moved) and not _names(line, kept)):
                self._documents[path].splice(n, n + 1, [mention.sub(new, line)])
            elif not _names(line, kept):
                unclear.append(f"{os.path.basename(path)}:{n + 1}")
        return unclear

    def _written_with(self, entry: Entry, one: Entry, other: Entry) -> bool:
        """Whether `entry` comes from a side of the merge that had `one` and not `other`."""
        return any(side >= {_identity(entry), _identity(one)} and _identity(other) not in side for side in self._sides)


def _links_to(entry: Entry, line: int, moved: Entry, kept: Entry) -> bool:
    """Whether this line of `entry` is the moved entry's own id, or the other end of a link that only it has."""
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
    """Whether the line quotes the entry's title."""
    return bool(entry.title) and one_line(entry.title)[:40].lower() in one_line(line).lower()
