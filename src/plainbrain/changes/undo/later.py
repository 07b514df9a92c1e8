"""How later changes in the journal bear on an edit that is to be undone."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

from plainbrain.changes.journal import Change, Journal
from plainbrain.changes.plan import Edit
from plainbrain.changes.undo import files, meaning
from plainbrain.changes.undo.refusal import Refusal
from plainbrain.formats.document import Document

MOST_READ = 100  # of the changes to one file, newest first. Each keeps two copies of it.


class LaterChanges:
    def __init__(self, journal: Journal, id: int) -> None:
        self._journal = journal
        newest = max((change.id for change in journal.history(1, all_repos=True)), default=id)
        changes = [change for change in journal.history(newest - id, all_repos=True) if change.id > id]
        undos = {change.id for change in changes if change.undoes}
        # An undo says nothing of its own, but the undo of an undo makes its change again.
        self._changes: list[Change] = [
            change for change in changes if change.undoable and (not change.undoes or change.undoes in undos)
        ]

    def _edits_of(self, path: str) -> Iterator[tuple[int, Edit]]:
        changes = [change for change in self._changes if path in change.paths]
        for change in changes[:MOST_READ]:
            for edit in self._journal.details(change.id)[0]:
                if edit.path == path:
                    yield change.id, edit

    def that_repeats(self, edit: Edit) -> int | None:
        """A later change that made this very edit again, after it had been lost. The file cannot show that."""
        added = _lines_changed(edit.before, edit.after)
        removed = _lines_changed(edit.after, edit.before)
        for id, later in self._edits_of(edit.path):
            may_repeat = _gains(later.before, later.after, added) or _gains(later.after, later.before, removed)
            with suppress(Refusal):  # the file was unreadable then
                if may_repeat and _repeats(edit, later):
                    return id
        return None

    def that_alter(self, edit: Edit) -> list[int]:
        """The later changes that removed or reworded a line of this edit, newest first."""
        added = _lines_changed(edit.before, edit.after)
        return [id for id, later in self._edits_of(edit.path) if _lines_changed(later.after, later.before) & added]


def _lines_changed(old: str | None, new: str | None) -> set[str]:
    """The lines that only `new` has."""
    return _bare_lines(new) - _bare_lines(old) - {""}


def _bare_lines(text: str | None) -> set[str]:
    """Its lines without commas, since in JSON a line's comma depends on its neighbours."""
    return {line.strip(" \t,") for line in Document(text or "").lines}


def _gains(old: str | None, new: str | None, lines: set[str]) -> bool:
    return bool(lines) and not lines.isdisjoint(_lines_changed(old, new))


def _repeats(edit: Edit, later: Edit) -> bool:
    texts = (text or "" for text in (edit.before, edit.after, later.before, later.after))
    before, after, later_before, later_after = map(meaning.statements, files.facts(edit.path, *texts))
    added = after - before
    removed = before - after
    if added:
        return added <= later_after and not added <= later_before
    return bool(removed) and removed <= later_before - later_after and not removed & after
