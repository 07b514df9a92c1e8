"""What the journal knows of a synced file: the changes made through Plainbrain, and the texts that it has had."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection
from functools import cache, cached_property

from plainbrain.changes.journal import Change, Journal
from plainbrain.changes.plan import Edit
from plainbrain.sync.merging.arrivals import IMPORT, PULL

CHANGES = 5_000  # how far back the journal is read
VERSIONS = 30  # how many of a file's earlier texts are read from it


def latest_change(journal: Journal) -> int:
    return max((change.id for change in journal.history(1, all_repos=True)), default=0)


def undoes_a_pull(change: Change) -> bool:
    """Or an import. Either brought in text that was written elsewhere."""
    return change.summary.startswith((f"Undo: {PULL}", f"Undo: {IMPORT}"))


class OwnChanges:
    """`since` is the number of the latest change at the last sync. Paths have their links resolved."""

    def __init__(self, journal: Journal, since: int) -> None:
        self._journal, self._since = journal, since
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
        listed = [(change, path) for path in paths for change in self._by_path.get(path, ())]
        return sorted(listed, key=lambda pair: pair[0].id)

    def _with_edits(self, changes: list[tuple[Change, str]]) -> list[tuple[Change, Edit]]:
        """Those whose images the journal still has."""
        found = [(change, self._edits(change.id).get(path)) for change, path in changes]
        return [(change, edit) for change, edit in found if edit]

    def recent(self, paths: Collection[str]) -> list[tuple[Change, Edit]]:
        """The edits to these files since the last sync, oldest first."""
        edits = self._with_edits([(change, path) for change, path in self._changes(paths) if change.id > self._since])
        # A file that moves between two of these paths is deleted and made in one change. The deletion comes first.
        return sorted(edits, key=lambda pair: (pair[0].id, pair[1].after is not None))

    def replaced_texts(self, paths: Collection[str], remote: str) -> set[str]:
        """What these files held before each of the latest edits, up to the last pull from this remote."""
        synced = [
            (change, path)
            for change, path in self._changes(paths)
            if change.id <= self._since or change.summary == PULL + remote
        ]
        return {edit.before for _, edit in self._with_edits(synced[-VERSIONS:]) if edit.before}

    def removed(self, paths: Collection[str]) -> bool:
        """Whether a command or a pull has deleted or emptied one of these files since the last sync."""
        return any(not edit.after for _, edit in self.recent(paths))
