"""Telling an edit from an older copy that was put back, which must not roll back the other machines.

A change made through Plainbrain is in the journal, and travels. Any other is looked at here. A file that was deleted
on purpose looks just like one that a backup lacks, so nothing is guessed: the change waits until the user says
whether to send it or to bring the synced version back.
"""

from __future__ import annotations

import posixpath
from collections.abc import Iterator
from difflib import get_close_matches

from plainbrain.formats import index_file
from plainbrain.formats.document import Document
from plainbrain.sync import keys
from plainbrain.sync.local import private_text
from plainbrain.sync.local.files import LocalFiles, Snapshot
from plainbrain.sync.local.own_changes import OwnChanges, undoes_a_pull
from plainbrain.sync.merging.arrivals import PULL
from plainbrain.sync.mirror import Mirror

DELETED = "it was deleted outside Plainbrain"
EARLIER = "it has gone back to an earlier version"
UNDONE = "a pull or an import of it was undone"
ALONGSIDE = "it lost text while its folder seems to have been restored"
WHAT_NEXT = (
    "Your other machines keep their version. To change them too, run `brain sync --allow-deletions`. "
    "To have their version here, run `brain sync --bring-back`"
)


def _lines(text: str | None) -> set[str]:
    return {line for line in Document(text or "").lines if line.strip()}


class RestoreGuard:
    def __init__(self, remote: str, own: OwnChanges, mirror: Mirror, here: LocalFiles, local: Snapshot) -> None:
        self._remote, self._own, self._mirror, self._here, self._local = remote, own, mirror, here, local

    def waiting(self) -> dict[str, str]:
        """The files whose change must wait for the user, and why. One that waits goes on waiting if it is edited."""
        mirror, local = self._mirror, self._local
        changed = [key for key in self._here.changed(mirror, local) if not keys.is_episode(key)]
        outside = [key for key in changed if key not in mirror.waiting and any(self._outside_steps(key))]
        found = {}
        for key in changed:
            reason = key not in mirror.waiting and self._reason(key)
            if reason:
                found[key] = reason
        for key in self._moved(found):
            del found[key]
        found.update(self._alongside(outside, found))
        for key, reason in mirror.waiting.items():
            out_of_sight = local.blocks(key) or not self._here.wants(key)
            if key in changed or out_of_sight:
                found[key] = reason
        return found

    def is_earlier(self, key: str, text: str) -> bool:
        """Whether the file has had this text before."""
        return self._mirror.has_had(key, text) or text in self._replaced_texts(key)

    def _base(self, key: str) -> str | None:
        return private_text.hidden_file(key, self._mirror.bases[key][0].text)

    def _paths(self, key: str) -> set[str]:
        return self._here.real_paths(key, self._local)

    def _travelling(self, key: str, text: str | None) -> str | None:
        return text and self._here.travelling(key, text, self._base(key))

    def _replaced_texts(self, key: str) -> set[str | None]:
        texts = {self._travelling(key, text) for text in self._own.replaced_texts(self._paths(key), self._remote)}
        return texts - {self._base(key)}

    def _outside_steps(self, key: str) -> Iterator[tuple[str | None, str | None]]:
        """The text before and after each change that was not made through Plainbrain since the last sync."""
        text = base = self._base(key)
        steps = []
        for change, edit in self._own.recent(self._paths(key)):
            steps.append((text, self._travelling(key, edit.before)))
            text = self._travelling(key, edit.after)
            if text == base or change.summary == PULL + self._remote:  # what came before has been looked at
                steps.clear()
        steps.append((text, self._local.texts.get(key)))
        return (step for step in steps if step[0] != step[1])

    def _reason(self, key: str) -> str:
        recent = self._own.recent(self._paths(key))
        if any(undoes_a_pull(change) for change, _ in recent) and self._has_lost_text(key):
            return UNDONE
        for old, new in self._outside_steps(key):
            if new is None and self._base(key) is not None and self._has_lost_text(key):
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
        if self._local.stamps.get(key, 0) < self._mirror.stamps.get(key, 0):
            return True
        return any(self._builds_on(earlier, old, new) for earlier in self._replaced_texts(key))

    @staticmethod
    def _builds_on(earlier: str | None, old: str | None, new: str) -> bool:
        """Whether the new text is the earlier one, perhaps added to, with no trace of what was written in between."""
        if new == earlier:
            return True
        between = _lines(old) - _lines(earlier)
        if not between or not _lines(earlier) <= _lines(new) or between & _lines(new):
            return False
        added = _lines(new) - _lines(earlier)
        return not all(get_close_matches(line, added, n=1) for line in between)

    def _lost_lines(self, key: str, old: str | None, new: str | None) -> set[str]:
        """Those that said anything. A purge leaves no journal, and takes along a note's index line or a heading."""
        lost = {line for line in _lines(old) - _lines(new) if not self._points_nowhere(key, line)}
        if keys.has_many_entries(key, old or ""):
            return {line for line in lost if not line.startswith(("#", "<!--"))}
        return lost

    def _points_nowhere(self, key: str, line: str) -> bool:
        targets = [posixpath.join(posixpath.dirname(key), file) for file in index_file.listed([line])]
        return bool(targets) and not any(map(self._mirror.is_synced, targets))

    def _has_lost_text(self, key: str) -> bool:
        return key not in self._local.texts or bool(self._lost_lines(key, self._base(key), self._local.texts[key]))

    def _moved(self, found: dict[str, str]) -> list[str]:
        """The missing files whose text travels under a new name."""
        staying = {*found, *self._mirror.waiting}
        unsynced = (key for key in self._local.texts if not self._mirror.is_synced(key))
        new = {self._local.texts[key] for key in unsynced if key not in staying}
        return [key for key, reason in found.items() if reason == DELETED and self._base(key) in new]

    def _alongside(self, outside: list[str], found: dict[str, str]) -> dict[str, str]:
        """A backup can hold text that was never synced, and so is known only by the files around it."""
        went_back = {keys.split(key)[0] for key, reason in found.items() if reason == EARLIER}
        lost_files = {keys.split(key)[0] for key, reason in found.items() if reason == DELETED}
        restored = went_back | self._rewritten_areas()
        waiting = {}
        for key in outside:
            if key in found or key not in self._local.texts or not self._has_lost_text(key):
                continue
            area = keys.split(key)[0]
            if area in restored or (area in lost_files and keys.has_many_entries(key, self._local.texts[key])):
                waiting[key] = ALONGSIDE
        return waiting

    def _rewritten_areas(self) -> set[str]:
        """Those in which every file has been written anew, even the ones whose text is the same."""
        rewritten, untouched = set(), set()
        for key, stamp in self._local.stamps.items():
            if key not in self._mirror.stamps or key not in self._mirror.bases:
                continue
            if stamp == self._mirror.stamps[key]:
                untouched.add(keys.split(key)[0])
            elif self._local.texts.get(key) == self._base(key) and not self._own.recent(self._paths(key)):
                rewritten.add(keys.split(key)[0])
        return rewritten - untouched
