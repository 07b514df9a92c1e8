"""What a team remote should hold of this member's notes: only text that the user has approved with `brain share`."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

from plainbrain.changes.journal import Journal
from plainbrain.core import config
from plainbrain.core.memory import Memory
from plainbrain.core.record import Record
from plainbrain.sync import keys, purges
from plainbrain.sync.connection import Connection
from plainbrain.sync.keys import SHARED, own_key
from plainbrain.sync.local import private_text
from plainbrain.sync.local.files import LocalFiles
from plainbrain.sync.local.own_changes import OwnChanges
from plainbrain.sync.local.secret_scan import held_back
from plainbrain.sync.report import Choices
from plainbrain.sync.team.notes import EVERY_TEAM, is_approved, plain, published, shared_with, why_not_shareable

GONE = "it is gone, but was not forgotten through Plainbrain"
UNMARKED = "its `shared` mark was removed outside Plainbrain"
EARLIER = "it has gone back to a version that the team has had before"


class Marked(Record, kw_only=False):
    """A note that names this team in its `shared` field."""

    file_key: str
    memory: Memory


class TeamOutgoing:
    def __init__(self, journal: Journal, connection: Connection, files: LocalFiles, choices: Choices) -> None:
        self._context = connection.context
        self._mirror = connection.mirror
        self._report = connection.report
        self._files = files
        self._choices = choices
        self._prefix = f"{SHARED}{plain(connection.author) or 'member'}/"
        self._own = OwnChanges(journal, self._mirror.change)
        self._snapshot = files.scan(map(own_key, self._mirror.bases))
        self._waited = dict(self._mirror.waiting)
        self.purges = len(purges.tombstones(self._context))
        self.marked: dict[str, Marked] = {}  # by key on the remote
        for file_key, text in self._snapshot.texts.items():
            for key, memory in self._marked_in(file_key, text):
                self.marked[key] = Marked(file_key, memory)

    def _marked_in(self, file_key: str, text: str | None) -> Iterator[tuple[str, Memory]]:
        """Each marked note in this text, with its key on the remote."""
        if not text or not file_key.startswith(keys.NOTE_AREAS) or "shared" not in text.lower():
            return
        for memory in keys.memories(file_key, text):
            if {self._report.remote, EVERY_TEAM}.isdisjoint(shared_with(memory)):
                continue
            if memory.key:  # a record, which goes as a note of its own
                yield self._prefix + keys.note_key(memory.repo, f"{plain(memory.key)}.md"), memory
            else:
                yield self._prefix + file_key, memory

    def texts(self) -> dict[str, str | None]:
        """The text for each key on the remote. None takes a note back, and a key that is left out stays as it is."""
        mirror = self._mirror
        mirror.reveal(self.marked)
        mirror.waiting = {}
        self._claim_withdrawn()
        texts: dict[str, str | None] = {}
        for key, marked in self.marked.items():
            if not self._may_be_shared(key, marked):
                if key in mirror.bases:
                    texts[key] = None
                continue
            text = published(marked.memory)
            reason = self._why_it_waits(key, marked, text)
            if reason:
                self._report.skipped[own_key(key)] = reason
                texts.update(self._as_it_is(key))
            else:
                texts[key] = text
        for key in mirror.bases:
            if not key.startswith(SHARED) or key in self.marked or self._snapshot.blocks(own_key(key)):
                continue
            if self._is_taken_back(key, texts):
                texts[key] = None
            else:
                texts.update(self._as_it_is(key))
        return {key: text for key, text in texts.items() if not self._is_in_doubt(key)}

    def _is_in_doubt(self, key: str) -> bool:
        """A slip in the settings keeps a repo out of sync until it is mended. That takes nothing from the team."""
        repo = keys.repo_of(own_key(key))
        return bool(repo and not self._files.allows_repo(repo) and config.slips())

    def _claim_withdrawn(self) -> None:
        """Once the state folder is deleted, nothing says what we sent. A note that was since withdrawn still goes."""
        mirror = self._mirror
        purged = purges.purged_bodies(self._context, mirror)
        for key in mirror.held:
            if not key.startswith(self._prefix) or key in mirror.bases:
                continue
            own = own_key(key)
            for head in mirror.heads(key):
                if key in self.marked:
                    withdrawn = not self.marked[key].memory.active
                else:
                    notes = keys.memories(own, head.text)
                    was_purged = any(purges.is_among(purged, self._context, own, note) for note in notes)
                    withdrawn = (was_purged and own not in self._snapshot.texts) or self._withdrawn_by_us(key)
                if head.text and withdrawn:
                    mirror.advance(head)

    def _withdrawn_by_us(self, key: str) -> bool:
        return any(self._changed_by_us(key, file_key, None) for file_key in [own_key(key), *self._record_files])

    def _as_it_is(self, key: str) -> dict[str, str | None]:
        """What was sent last, so that a remote which has lost it gets it again."""
        bases = self._mirror.bases.get(key, [])
        if len(bases) == 1 and bases[0].text:
            return {key: bases[0].text}
        return {}

    def _may_be_shared(self, key: str, marked: Marked) -> bool:
        memory = marked.memory
        if not memory.active or (memory.repo and not self._files.allows_repo(memory.repo)):
            return False
        refusal = why_not_shareable(memory) or keys.fault_in(own_key(key))
        if refusal:
            self._report.skipped[marked.file_key] = refusal
        return not refusal

    def _why_it_waits(self, key: str, marked: Marked, text: str) -> str:
        """Why the team may not have this text yet; or nothing."""
        mirror = self._mirror
        memory = marked.memory
        heads = mirror.heads(key)
        if any(text == known.text for known in [*heads, *mirror.bases.get(key, ())]):
            return ""
        if not is_approved(memory, self._report.remote, text):
            advice = f"To read and approve it, run `brain share {memory.short_name} --with {self._report.remote}`"
            if any(head.text for head in heads):
                return f"it has changed since you shared it, so the team keeps the earlier text. {advice}"
            return f"it is marked as shared, but you have not approved this text. {advice}"
        had = mirror.has_had(key, text) or any(head.ancestor_with(text) for head in heads)
        if had and not self._choices.allow_deletions and not self._changed_by_us(key, marked.file_key, text):
            self._report.waiting.append(own_key(key))
            return f"{EARLIER}. To send it, run `brain sync --allow-deletions`"
        path = self._snapshot.paths[marked.file_key]
        if path in self._choices.allow:
            return ""
        if memory.key:
            return held_back("", text, path)
        return held_back("", private_text.hidden(marked.file_key, self._snapshot.texts[marked.file_key]), path)

    def _is_taken_back(self, key: str, texts: dict[str, str | None]) -> bool:
        """True if a shared note that has lost its mark goes from the team. It waits if a backup may be the cause."""
        own = own_key(key)
        if self._choices.allow_deletions or not self._mirror.is_synced(key) or not self._files.wants(own):
            return True
        if self._mirror.bases[key][0].text in [texts.get(other) for other in self.marked]:  # it has moved
            return True
        reason = GONE
        if own in self._snapshot.texts:
            reason = UNMARKED
        # A purge leaves nothing in the journal.
        if reason == GONE and self.purges != self._mirror.purges and self._waited.get(key) != GONE:
            return True
        if self._withdrawn_by_us(key):
            return True
        advice = "To take it back, run `brain sync --allow-deletions`"
        self._report.skipped[own] = f"{reason}, so the team keeps it. {advice}"
        self._report.waiting.append(own)
        self._mirror.waiting[key] = reason
        return False

    @cached_property
    def _record_files(self) -> list[str]:
        return [key for key in self._snapshot.texts if key.lower().endswith(".jsonl") and not keys.is_episode(key)]

    def _changed_by_us(self, key: str, file_key: str, text: str | None) -> bool:
        """True if a change in the journal gave the note this approved text or, for None, stopped its sharing."""

        def state(file_text: str | None) -> tuple[str, bool] | None:
            memory = dict(self._marked_in(file_key, file_text)).get(key)
            if not memory or not memory.active:
                return None
            shown = published(memory)
            return shown, is_approved(memory, self._report.remote, shown)

        wanted = text and (text, True)
        edits = self._own.recent(self._files.real_paths(file_key, self._snapshot))
        return any(state(edit.after) == wanted and state(edit.before) != wanted for _, edit in edits)
