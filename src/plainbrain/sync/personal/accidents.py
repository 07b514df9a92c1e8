"""Keeping an accident on this machine from taking text from the others.

A change made through Plainbrain is in the journal, and travels. Any other is looked at here:

- A plain accident, such as an emptied file or a lost folder, is mended. We forget the file's base, the revision that
  it was last synced at. It then merges as if it had never been synced, and such a merge removes nothing.
- A file that was deleted on purpose looks just like one that a restored backup lacks, so nothing is guessed. The
  change waits until the user says whether to send it or to bring the synced version back.
"""

from __future__ import annotations

import posixpath
from collections import defaultdict
from collections.abc import Iterable
from difflib import get_close_matches

from plainbrain.changes.journal import Change
from plainbrain.changes.plan import Edit
from plainbrain.formats import index_file
from plainbrain.formats.document import Document
from plainbrain.sync import keys, purges
from plainbrain.sync.local.own_changes import PULL, OwnChanges, undoes_a_pull
from plainbrain.sync.personal.working_copy import WorkingCopy
from plainbrain.text.phrasing import plural

MANY = 3  # fewer missing files are never taken for an accident, unless nothing is left
IF_MEANT = "If you meant that, do it again and run `brain sync --allow-deletions`."

# Why a change waits. Mirrors store these words.
DELETED = "it was deleted outside Plainbrain"
EARLIER = "it has gone back to an earlier version"
UNDONE = "a pull or an import of it was undone"
ALONGSIDE = "it lost text while its folder seems to have been restored"


class AccidentGuard:
    def __init__(self, remote: str, own: OwnChanges, here: WorkingCopy) -> None:
        self._remote = remote
        self._own = own
        self._here = here
        self._mirror = here.mirror
        self._texts = here.texts
        self._snapshot = here.snapshot

    def _own_edits(self, key: str) -> list[tuple[Change, Edit]]:
        return self._own.recent(self._here.real_paths(key))

    # Accidents that are mended

    def mend(self, allow_deletions: bool) -> list[str]:
        """Set the bases so that the pull fills in what was lost. Returns warnings."""
        changed = self._here.changed()
        warnings = []
        self._refill_turns(changed)
        if not allow_deletions:
            for area, synced in self._synced_by_area().items():
                warnings += self._refill_folder(area, synced, changed)
            warnings += self._refill_empty_files(changed)
        for key, text in self._texts.items():
            if not keys.is_episode(key):
                self._mirror.recognise(key, text)
        return warnings

    def _forget_bases(self, refilled: Iterable[str]) -> None:
        for key in refilled:
            # A purge that is on its way is matched against the base.
            if key not in self._texts or not purges.new_marks(self._mirror, key):
                self._mirror.bases.pop(key, None)
                self._mirror.past.pop(key, None)

    def _had_text(self, key: str) -> bool:
        return any(base.text for base in self._mirror.bases.get(key, ()))

    def _removed_by_us(self, key: str) -> bool:
        """True if a command or a pull has deleted or emptied the file since the last sync."""
        return any(not edit.after for _, edit in self._own_edits(key))

    def _refill_turns(self, changed: list[str]) -> None:
        """Only a purge takes archived turns from other machines, where no journal could bring them back."""
        for key in filter(keys.is_episode, changed):
            had: set[str] = set()
            for base in self._mirror.bases[key]:
                had.update(keys.turns(key, base.text))
            lost = had - keys.turns(key, self._texts.get(key)).keys()
            if lost and lost != self._here.files.archive.purged(list(lost)):
                self._forget_bases([key])

    def _refill_empty_files(self, changed: list[str]) -> list[str]:
        """A crash or a full disk can leave a file with no bytes."""
        warnings = []
        for key in changed:
            if self._texts.get(key) != "" or keys.is_episode(key):
                continue
            if self._had_text(key) and not self._removed_by_us(key):
                self._forget_bases([key])
                warnings.append(f"{key} was empty, so it is filled again. {IF_MEANT}")
        return warnings

    def _synced_by_area(self) -> dict[str, list[str]]:
        by_area = defaultdict(list)
        for key in self._mirror.bases:
            if self._had_text(key) and self._here.takes_part(key):
                by_area[keys.area_of(key)].append(key)
        return by_area

    def _refill_folder(self, area: str, synced: list[str], changed: list[str]) -> list[str]:
        """A folder that is gone, or has lost most of its files, is filled again."""
        folders_before = set(self._mirror.roots.get(area, ()))
        folders_now = set(self._here.files.roots(area))
        lost = [key for key in synced if key not in self._snapshot.paths]
        if folders_before <= folders_now:
            lost = self._if_most_are_lost(area, lost, len(synced))
        if folders_before and folders_before.isdisjoint(folders_now):
            self._forget_bases(synced)
        elif lost:
            # An index that was begun afresh in the emptied folder has lost its lines too.
            edited = set(changed).intersection(synced)
            indexes = [key for key in edited if keys.has_many_entries(key, self._texts.get(key, ""))]
            self._forget_bases([*lost, *indexes])
        if not lost:
            return []
        return [
            f"{area} had lost {len(lost):,} of its {plural(len(synced), 'file')}, so it is filled again. {IF_MEANT}"
        ]

    def _if_most_are_lost(self, area: str, lost: list[str], total: int) -> list[str]:
        """Those of the lost files that neither we deleted nor the user moved, if they are most of the area."""
        if len(lost) < 2 or len(lost) <= total / 2 or keys.is_episode(area):
            return []
        if len(lost) < MANY and any(keys.area_of(key) == area for key in self._snapshot.paths):
            return []
        texts = set(self._texts.values())
        unexplained = []
        for key in lost:
            moved = any(base.text in texts for base in self._mirror.bases[key])
            if not moved and key not in self._mirror.waiting and not self._removed_by_us(key):
                unexplained.append(key)
        if len(unexplained) <= total / 2:
            return []
        return unexplained

    # Changes that wait for the user

    def waiting(self) -> dict[str, str]:
        """The files whose change must wait, and why. One that waits goes on waiting if it is edited."""
        waited = self._mirror.waiting
        changed = [key for key in self._here.changed() if not keys.is_episode(key)]
        newly_changed = [key for key in changed if key not in waited]
        found = {}
        for key in newly_changed:
            reason = self._why_it_waits(key)
            if reason:
                found[key] = reason
        for key in self._moved(found):
            del found[key]
        for key in self._restored_alongside(newly_changed, found):
            found[key] = ALONGSIDE
        for key, reason in waited.items():
            if key in changed or not self._here.takes_part(key):
                found[key] = reason
        return found

    def text_if_earlier(self, key: str) -> str | None:
        """The file's text, if the file has had that text before."""
        text = self._texts.get(key)
        if text is not None and (self._mirror.has_had(key, text) or text in self._replaced_texts(key)):
            return text
        return None

    def _travelling(self, key: str, text: str | None) -> str | None:
        return text and self._here.travelling(key, text)

    def _replaced_texts(self, key: str) -> set[str | None]:
        """The file's texts in the journal that are older than the synced one."""
        texts = self._own.replaced_texts(self._here.real_paths(key), self._remote)
        return {self._travelling(key, text) for text in texts} - {self._here.synced_text(key)}

    def _outside_steps(self, key: str) -> list[tuple[str | None, str | None]]:
        """The text before and after each change that was not made through Plainbrain since the last sync."""
        synced = self._here.synced_text(key)
        text = synced
        steps = []
        for change, edit in self._own_edits(key):
            steps.append((text, self._travelling(key, edit.before)))
            text = self._travelling(key, edit.after)
            if text == synced or change.summary == PULL + self._remote:  # what came before has been looked at
                steps.clear()
        steps.append((text, self._texts.get(key)))
        return [(old, new) for old, new in steps if old != new]

    def _why_it_waits(self, key: str) -> str:
        if any(undoes_a_pull(change) for change, _ in self._own_edits(key)) and self._has_lost_text(key):
            return UNDONE
        for old, new in self._outside_steps(key):
            if new is None and self._here.synced_text(key) is not None and self._has_lost_text(key):
                return DELETED
            if new is not None and self._goes_back(key, old, new):
                return EARLIER
        return ""

    def _goes_back(self, key: str, old: str | None, new: str) -> bool:
        lost = self._lost_lines(key, old, new)
        if not lost and _lines(new) <= _lines(old):
            return False
        if self._mirror.has_had(key, new):
            return True
        if not lost or not self._has_lost_text(key):
            return False
        # A copy that keeps its dates is older than the file that it replaced.
        if self._snapshot.stamps.get(key, 0) < self._mirror.stamps.get(key, 0):
            return True
        return any(_builds_on(earlier, old, new) for earlier in self._replaced_texts(key))

    def _lost_lines(self, key: str, old: str | None, new: str | None) -> set[str]:
        """Index lines of notes that are gone do not count, nor do headings: a purge takes those, with no journal."""
        lost = {line for line in _lines(old) - _lines(new) if not self._points_nowhere(key, line)}
        if keys.has_many_entries(key, old or ""):
            return {line for line in lost if not line.startswith(("#", "<!--"))}
        return lost

    def _points_nowhere(self, key: str, line: str) -> bool:
        targets = [posixpath.join(posixpath.dirname(key), file) for file in index_file.listed([line])]
        return bool(targets) and not any(map(self._mirror.is_synced, targets))

    def _has_lost_text(self, key: str) -> bool:
        if key not in self._texts:
            return True
        return bool(self._lost_lines(key, self._here.synced_text(key), self._texts[key]))

    def _moved(self, found: dict[str, str]) -> list[str]:
        """The missing files whose text travels under a new name."""
        staying = {*found, *self._mirror.waiting}
        new_texts = set()
        for key, text in self._texts.items():
            if key not in staying and not self._mirror.is_synced(key):
                new_texts.add(text)
        return [key for key, reason in found.items() if reason == DELETED and self._here.synced_text(key) in new_texts]

    def _restored_alongside(self, changed: list[str], found: dict[str, str]) -> list[str]:
        """A backup can hold text that was never synced, and so is known only by the files around it."""
        went_back = {keys.area_of(key) for key, reason in found.items() if reason == EARLIER}
        lost_files = {keys.area_of(key) for key, reason in found.items() if reason == DELETED}
        restored = went_back | self._rewritten_areas()
        alongside = []
        for key in changed:
            if key in found or key not in self._texts or not self._outside_steps(key) or not self._has_lost_text(key):
                continue
            area = keys.area_of(key)
            if area in restored or (area in lost_files and keys.has_many_entries(key, self._texts[key])):
                alongside.append(key)
        return alongside

    def _rewritten_areas(self) -> set[str]:
        """The areas in which every file has been written anew, even the ones whose text is the same."""
        rewritten = set()
        untouched = set()
        for key, stamp in self._snapshot.stamps.items():
            if key not in self._mirror.stamps or key not in self._mirror.bases:
                continue
            if stamp == self._mirror.stamps[key]:
                untouched.add(keys.area_of(key))
            elif self._texts.get(key) == self._here.synced_text(key) and not self._own_edits(key):
                rewritten.add(keys.area_of(key))
        return rewritten - untouched


def _lines(text: str | None) -> set[str]:
    return {line for line in Document(text or "").lines if line.strip()}


def _builds_on(earlier: str | None, old: str | None, new: str) -> bool:
    """True if the new text is the earlier one, perhaps added to, with no trace of what was written in between."""
    if new == earlier:
        return True
    between = _lines(old) - _lines(earlier)
    if not between or not _lines(earlier) <= _lines(new) or between & _lines(new):
        return False
    added = _lines(new) - _lines(earlier)
    return not all(get_close_matches(line, added, n=1) for line in between)
