"""Telling a wish to delete everywhere from a mishap on this machine.

A file whose base is dropped merges as if it had never been synced, and such a merge removes nothing from either side.
"""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

from plainbrain.remotes import keys, purges
from plainbrain.remotes.local_files import LocalFiles, Snapshot
from plainbrain.remotes.mirror import Mirror
from plainbrain.writing.journal import Change, Journal

PULL = "Sync from "  # how a pull's summary begins
MANY = 3  # fewer missing files are never taken for a mishap, unless nothing is left
CHANGES = 5_000


class Mishaps:
    def __init__(self, journal: Journal, mirror: Mirror, here: LocalFiles, local: Snapshot) -> None:
        self._journal, self._mirror, self._here, self._local = journal, mirror, here, local
        self._changed = {
            key
            for key, bases in mirror.bases.items()
            if here.wants(key) and not local.blocks(key) and all(base.text != local.texts.get(key) for base in bases)
        }

    @cached_property
    def _recent(self) -> list[Change]:
        return [change for change in self._journal.history(CHANGES, all_repos=True) if change.id > self._mirror.change]

    @cached_property
    def _deleted_by_us(self) -> set[str]:
        edits = (edit for change in self._recent for edit in self._journal.details(change.id)[0])
        return {edit.path for edit in edits if edit.after is None}

    def _paths(self, key: str) -> set[str]:
        area, file = keys.split(key)
        paths = [os.path.join(root, file) for root in (self._here.home(area), *self._here.roots(area))]
        return set(map(os.path.realpath, [self._local.paths[key]] if key in self._local.paths else paths))

    def _drop_bases(self, dropped: Iterable[str]) -> None:
        for key in dropped:
            # A purge that is on its way is matched against the base.
            if key not in self._local.texts or not purges.new_marks(self._mirror, key):
                self._mirror.bases.pop(key, None)
                self._mirror.past.pop(key, None)

    def undone_pulls(self) -> list[str]:
        """Sent as an edit, the undo of a pull would erase the other machines' work. Returns warnings."""
        undos = (c for c in (self._recent if self._changed else ()) if c.summary.startswith(f"Undo: {PULL}"))
        paths = {path for change in undos for path in change.paths}
        undone = [key for key in self._changed if paths and not paths.isdisjoint(self._paths(key))]
        self._drop_bases(undone)
        return (
            ["A pull was undone here. That removes nothing elsewhere: both sides' text is kept."] if undone else []
        )

    def lost_folders(self) -> list[str]:
        """A folder that is gone, or has lost most of its files, is filled again. Returns warnings."""
        mirror, local, warnings = self._mirror, self._local, []
        live: dict[str, list[str]] = defaultdict(list)
        for key, bases in mirror.bases.items():
            if any(base.text for base in bases) and self._here.wants(key):
                live[keys.split(key)[0]].append(key)
        present, texts = {keys.split(key)[0] for key in local.paths}, set(local.texts.values())
        for area, synced in live.items():
            before, now = set(mirror.roots.get(area, ())), set(self._here.roots(area))
            lost = [key for key in synced if key not in local.paths]
            if not before - now:
                most = len(lost) > len(synced) / 2 and len(lost) >= (MANY if area in present else 2)
                if not most or keys.is_episode(area):
                    continue
                lost = [key for key in lost if self._paths(key).isdisjoint(self._deleted_by_us)]
                moved = {key for key in lost if any(base.text in texts for base in mirror.bases[key])}
                if len(lost := [key for key in lost if key not in moved]) <= len(synced) / 2:
                    continue
            if lost:
                warnings.append(
                    f"{area} had lost {len(lost):,} of its {len(synced):,} files, so it is filled again. "
                    "If you meant that, delete them again and run `brain sync --allow-deletions`."
                )
            # An index that was begun afresh in the emptied folder has lost its lines too.
            begun = [k for k in synced if k in self._changed and keys.has_many_entries(k, local.texts.get(k, ""))]
            self._drop_bases(synced if before and before.isdisjoint(now) else lost + begun if lost else ())
        return warnings
