"""What a git merge does to a ledger: both sides add at the end of a log, and give their entries the same id."""

from __future__ import annotations

import os
import re
import tempfile
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from plainbrain.errors import Conflict
from plainbrain.formats import ledger_grammar as grammar
from plainbrain.formats.document import Document
from plainbrain.formats.ledger_grammar import Entry
from plainbrain.ledger.rollover import take_out
from plainbrain.repo import git
from plainbrain.words import one_line, shorten
from plainbrain.writing import ledger
from plainbrain.writing.ledger_book import Book, clean
from plainbrain.writing.plan import Plan
from plainbrain.writing.receipt import Receipt, Write


def collisions(entries: Iterable[Entry]) -> list[list[Entry]]:
    by_id = defaultdict(list)
    for entry in entries:
        by_id[entry.id].append(entry)
    return [twins for twins in by_id.values() if twins[1:]]


def renumber(plan: Plan) -> Receipt:
    book, done = ledger.book(plan), []
    sides = _sides(book)
    for path in [*book.logs(), *book.cards()]:
        if not grammar.conflict_line(plan.open(path).lines):
            continue
        if _keep_later_dates(plan.open(path)):
            done.append(Write(destination="ledger", path=path, text="kept the later dates; `git add` it to go on"))
        else:
            _keep_both_sides(book, path)
            done.append(Write(destination="ledger", path=path, text="kept both sides; `git add` it to go on"))
    while found := collisions(book.all_entries()):
        # An open session keeps its id, as the conversation that owns it knows it by that.
        kept, *_, moved = sorted(found[0], key=lambda entry: entry.word != "in-progress")
        if book.text_of(kept) == book.text_of(moved):
            take_out(plan.open(moved.path), moved)
            text = f"{moved.id} was there twice, word for word; one is left"
        else:
            text = f"{moved.id} is now {_move(book, moved, kept, sides)}: {clean(shorten(moved.title, 100))}"
        done.append(Write(destination="ledger", path=moved.path, text=text))
    if not done:
        return Receipt(action="unchanged", destination="ledger", path=book.folder, reason="Every id is used once.")
    plan.summary = "Give colliding ledger entries ids of their own"
    return Receipt(action="updated", destination="ledger", path=book.folder, also=tuple(done))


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


def _keep_both_sides(book: Book, path: str) -> None:
    """Merge again from git's three versions. Deleting the markers would mix two entries that share some lines."""
    name, document = os.path.relpath(path, book.folder).replace(os.sep, "/"), book.plan.open(path)
    by_hand = Conflict(f"{path} has a merge conflict that is not only added entries. Resolve it, then run this again.")
    stages = [git(book.folder, "show", f":{stage}:./{name}") for stage in (1, 2, 3)]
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
        merged = git(book.folder, "merge-file", "--stdout", *map(str, files))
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


def _sides(book: Book) -> list[set[tuple[str, str]]]:
    """The entries that each side of the present merge, or else of the latest, has and the other lacks."""
    for name in ("MERGE_HEAD", "REBASE_HEAD", "CHERRY_PICK_HEAD"):
        if git(book.folder, "rev-parse", "-q", "--verify", name):
            commits = ["HEAD", name]
            break
    else:
        commits = (git(book.folder, "log", "-1", "--merges", "--format=%P", "--", ".") or "").split()
    if len(commits) != 2:
        return []

    def held_by(commit: str) -> set[tuple[str, str]]:
        texts = (git(book.folder, "show", f"{commit}:./{os.path.basename(path)}") for path in book.logs())
        return {_identity(entry) for text in texts for entry in grammar.scan(Document(text or "").lines)}

    ours, theirs = map(held_by, commits)
    return [ours - theirs, theirs - ours]


def _identity(entry: Entry) -> tuple[str, str]:
    """What tells an entry from another, whatever ids are changed in it."""
    return entry.kind.prefix, re.sub(grammar.ID, "", entry.title)


def _move(book: Book, moved: Entry, kept: Entry, sides: list[set[tuple[str, str]]]) -> str:
    """Give an entry a new id, in its heading and wherever a mention is clearly of it. Name the other mentions."""
    plan, new, entries = book.plan, book.next_id(moved.kind.prefix), book.all_entries()
    mention = re.compile(rf"(?i)\b{moved.kind.prefix}-0*{moved.number}\b")

    def beside(one: Entry, other: Entry) -> set[tuple[str, int | None]]:
        """The lines of the entries that were written where the id could only mean this one."""
        side = next((side for side in sides if _identity(one) in side and _identity(other) not in side), set())
        return {(each.path, n) for each in entries if _identity(each) in side for n in range(each.start, each.end)}

    closed = {*_closes(moved)} - {*_closes(kept)}
    successors = {*_closed_by(moved)} - {*_closed_by(kept)}
    # The lines, as (path, number), where a mention is surely of the moved entry, and those where it surely is not.
    its = {(entry.path, entry.lines.get("status")) for entry in entries if entry.id in closed}
    its |= {(e.path, e.lines.get(label)) for e in entries if e.id in successors for label in ("supersedes", "resolves")}
    its |= {(moved.path, moved.start), (moved.path, moved.lines.get("status")), *beside(moved, kept)}
    not_its = beside(kept, moved) | {(kept.path, n) for n in range(kept.start, kept.end)}
    unclear = []
    for path in [*book.logs(), *book.cards()]:
        document = plan.open(path)
        for n, line in enumerate(document.lines):
            if not mention.search(line) or (path, n) in not_its:
                continue
            if (path, n) in its or (_names(line, moved) and not _names(line, kept)):
                document.splice(n, n + 1, [mention.sub(new, line)])
            elif not _names(line, kept):
                unclear.append(f"{os.path.basename(path)}:{n + 1}")
    book.reserve(new)
    if unclear:
        plan.warnings.append(f"These mentions of {moved.id} may mean {new}; check them: {', '.join(unclear[:20])}.")
    return new


def _closes(entry: Entry) -> list[str]:
    return grammar.ids_in(f"{entry.fields.get('supersedes', '')} {entry.fields.get('resolves', '')}")


def _closed_by(entry: Entry) -> list[str]:
    return grammar.ids_in(entry.fields.get("status", ""))


def _names(line: str, entry: Entry) -> bool:
    return bool(entry.title) and one_line(entry.title)[:40].lower() in one_line(line).lower()
