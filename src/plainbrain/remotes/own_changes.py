"""What the journal knows of a synced file: the changes made through Plainbrain, and the texts that it has had."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection
from functools import cache, cached_property

from plainbrain.remotes.pulling import IMPORT, PULL
from plainbrain.writing.journal import Change, Journal
from plainbrain.writing.plan import Edit

CHANGES = 5_000  # how far back the journal is read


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

    def _of(self, paths: Collection[str], since: int) -> list[tuple[Change, Edit]]:
        listed = [(change, path) for path in paths for change in self._by_path.get(path, ()) if change.id > since]
        # A file that moves between two of these paths is deleted and made in one change. The deletion comes first.
        found = [(change, self._edits(change.id).get(path)) for change, path in listed]
        kept = [(change, edit) for change, edit in found if edit]
        return sorted(kept, key=lambda pair: (pair[0].id, pair[1].after is not None))

    def recent(self, paths: Collection[str]) -> list[tuple[Change, Edit]]:
        """The edits to these files since the last sync, oldest first."""
        return self._of(paths, self._since)

    def replaced_texts(self, paths: Collection[str], remote: str) -> set[str]:
        """What these files held before each edit up to the last pull from this remote, as far as the journal knows."""
        edits = self._of(paths, 0)
        synced = (edit for change, edit in edits if change.id <= self._since or change.summary == PULL + remote)
        return {edit.before for edit in synced if edit.before}

    def removed(self, paths: Collection[str]) -> bool:
        """Whether a command or a pull has deleted or emptied one of these files since the last sync."""
        return any(not edit.after for _, edit in self.recent(paths))
