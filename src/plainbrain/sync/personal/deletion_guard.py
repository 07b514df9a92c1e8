"""Keeping an accident on this machine from deleting text on the others.

The remedy is always to forget the file's base, the revision that it was last synced at. The file then merges as if it
had never been synced, and such a merge removes nothing from either side.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from plainbrain.sync import keys, purges
from plainbrain.sync.local.files import LocalFiles, Snapshot
from plainbrain.sync.local.own_changes import OwnChanges
from plainbrain.sync.mirror import Mirror
from plainbrain.text.phrasing import plural

MANY = 3  # fewer missing files are never taken for an accident, unless nothing is left
IF_MEANT = "If you meant that, do it again and run `brain sync --allow-deletions`."


class DeletionGuard:
    def __init__(self, own: OwnChanges, mirror: Mirror, here: LocalFiles, local: Snapshot) -> None:
        self._own, self._mirror, self._here, self._local = own, mirror, here, local
        self._changed = set(here.changed(mirror, local))

    def _removed_by_us(self, key: str) -> bool:
        return self._own.removed(self._here.real_paths(key, self._local))

    def _drop_bases(self, dropped: Iterable[str]) -> None:
        for key in dropped:
            # A purge that is on its way is matched against the base.
            if key not in self._local.texts or not purges.new_marks(self._mirror, key):
                self._mirror.bases.pop(key, None)
                self._mirror.past.pop(key, None)

    def emptied_files(self) -> list[str]:
        """A crash or a full disk can leave a file with no bytes. It is filled again. Returns warnings."""
        empty = (key for key in sorted(self._changed) if self._local.texts.get(key) == "" and not keys.is_episode(key))
        emptied = [
            key
            for key in empty
            if any(base.text for base in self._mirror.bases.get(key, ())) and not self._removed_by_us(key)
        ]
        self._drop_bases(emptied)
        return [f"{key} was empty, so it is filled again. {IF_MEANT}" for key in emptied]

    def lost_turns(self) -> None:
        """Only a purge takes archived turns from other machines, where no journal could bring them back."""
        for key in filter(keys.is_episode, self._changed):
            had = {turn for base in self._mirror.bases.get(key, ()) for turn in keys.turns(key, base.text)}
            lost = had - keys.turns(key, self._local.texts.get(key)).keys()
            if lost and lost != self._here.archive.purged(list(lost)):
                self._drop_bases([key])

    def lost_folders(self) -> list[str]:
        """A folder that is gone, or has lost most of its files, is filled again. Returns warnings."""
        mirror, local, warnings = self._mirror, self._local, []
        by_area: dict[str, list[str]] = defaultdict(list)
        for key, bases in mirror.bases.items():
            if any(base.text for base in bases) and self._here.wants(key) and not local.blocks(key):
                by_area[keys.split(key)[0]].append(key)
        for area, synced in by_area.items():
            before, now = set(mirror.roots.get(area, ())), set(self._here.roots(area))
            lost = [key for key in synced if key not in local.paths]
            if before <= now and not (lost := self._if_most(area, lost, len(synced))):
                continue
            if before and before.isdisjoint(now):
                self._drop_bases(synced)
            elif lost:
                # An index that was begun afresh in the emptied folder has lost its lines too.
                changed = self._changed.intersection(synced)
                self._drop_bases([*lost, *(k for k in changed if keys.has_many_entries(k, local.texts.get(k, "")))])
            if lost:
                warnings.append(
                    f"{area} had lost {len(lost):,} of its {plural(len(synced), 'file')}, so it is filled again. "
                    + IF_MEANT
                )
        return warnings

    def _if_most(self, area: str, lost: list[str], total: int) -> list[str]:
        """Those of the lost files that neither we deleted nor the user moved, if they are most of the area."""
        if len(lost) <= total / 2 or keys.is_episode(area):
            return []
        if len(lost) < (MANY if any(keys.split(key)[0] == area for key in self._local.paths) else 2):
            return []
        texts = set(self._local.texts.values())
        lost = [key for key in lost if key not in self._mirror.waiting and not self._removed_by_us(key)]
        lost = [key for key in lost if not any(base.text in texts for base in self._mirror.bases[key])]
        return lost if len(lost) > total / 2 else []
