"""What the journal knows of a synced file: the changes made through Plainbrain, and the texts that it has had."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection
from functools import cache, cached_property

from plainbrain.changes.journal import Change, Journal
from plainbrain.changes.plan import Edit

# How the summary of a pull or an import begins.
PULL = "Sync from "
IMPORT = "Import "

CHANGES = 5_000  # how far back the journal is read
VERSIONS = 30  # how many of a file's earlier texts are read from it


def latest_change(journal: Journal) -> int:
    return max((change.id for change in journal.history(1, all_repos=True)), default=0)


def undoes_a_pull(change: Change) -> bool:
    """True if it undoes a pull or an import. Either brought in text that was written elsewhere."""
    return change.summary.startswith((f"Undo: {PULL}", f"Undo: {IMPORT}"))


class OwnChanges:
    """`since` is the number of the latest change at the last sync. Paths have their links resolved."""

    def __init__(self, journal: Journal, since: int) -> None:
        self._journal = journal
        self._since = since
        self._edits = cache(self._read_edits)

    def _read_edits(self, id: int) -> dict[str, Edit]:
        return {edit.path: edit for edit in self._journal.details(id)[0]}

    @cached_property
    def _by_path(self) -> dict[str, list[Change]]:
        found = defaultdict(list)
        for change in self._journal.history(CHANGES, all_repos=True):
            for path in change.paths:
                found[path].append(change)
        return found

    def _changes(self, paths: Collection[str]) -> list[tuple[Change, str]]:
        """Each change to one of these paths, with that path, oldest first."""
        listed = []
        for path in paths:
            listed += [(change, path) for change in self._by_path.get(path, ())]
        return sorted(listed, key=lambda pair: pair[0].id)

    def _with_edits(self, changes: list[tuple[Change, str]]) -> list[tuple[Change, Edit]]:
        """A change whose texts the journal has dropped is left out."""
        found = []
        for change, path in changes:
            edit = self._edits(change.id).get(path)
            if edit:
                found.append((change, edit))
        return found

    def recent(self, paths: Collection[str]) -> list[tuple[Change, Edit]]:
        """The edits to these files since the last sync, oldest first."""
        changes = [(change, path) for change, path in self._changes(paths) if change.id > self._since]
        # A file that moves between two of these paths is deleted and made in one change. The deletion comes first.
        return sorted(self._with_edits(changes), key=lambda pair: (pair[0].id, pair[1].after is not None))

    def replaced_texts(self, paths: Collection[str], remote: str) -> set[str]:
        """What these files held before each of the latest edits, up to the last pull from this remote."""
        synced = []
        for change, path in self._changes(paths):
            if change.id <= self._since or change.summary == PULL + remote:
                synced.append((change, path))
        return {edit.before for _, edit in self._with_edits(synced[-VERSIONS:]) if edit.before}
