"""One round of three-way sync with a remote that only the user writes to."""

from __future__ import annotations

import os
from collections.abc import Collection
from contextlib import suppress
from functools import partial

from plainbrain import folders
from plainbrain.errors import Unreadable
from plainbrain.memory import Memory
from plainbrain.remotes import keys, purges
from plainbrain.remotes.connection import Connection
from plainbrain.remotes.contract import Item, RemoteError, is_sealed
from plainbrain.remotes.deletion_guard import DeletionGuard
from plainbrain.remotes.file_merge import Outcome
from plainbrain.remotes.local_files import LocalFiles, Snapshot
from plainbrain.remotes.mirror import lineage
from plainbrain.remotes.pulling import PULL, Arrival, apply
from plainbrain.remotes.secret_scan import held_back
from plainbrain.repo import relative_path
from plainbrain.upkeep.purge import erase_remains, erase_traces, tombstones_path
from plainbrain.writing.authority import is_always_loaded
from plainbrain.writing.writer import Writer


class PersonalSync:
    def __init__(self, writer: Writer, connection: Connection, allow: Collection[str], allow_deletions: bool) -> None:
        self._writer, self._connection, self._allow, self._allow_deletions = writer, connection, allow, allow_deletions
        self._places, self._mirror, self._report = writer.places, connection.mirror, connection.report
        self._files = LocalFiles(writer.places)
        self.purged = False  # whether a purge went out or came in
        self._purged_keys: set[str] = set()  # purged notes whose conflict copies and index lines have yet to be erased

    def run(self) -> None:
        connection = self._connection
        connection.read()
        if any(key.startswith(keys.SHARED) and items for key, items in self._mirror.held.items()):
            raise RemoteError(self._report.remote, "a team uses it, and would get all your notes. Add it with --team.")
        self._send_purges()
        self._move_to_host()
        latest = max((change.id for change in self._writer.journal.history(1, all_repos=True)), default=0)
        local = self._scan()
        if not self._allow_deletions:
            guard = DeletionGuard(self._writer.journal, self._mirror, self._files, local)
            self._report.warnings += guard.undone_pulls() + guard.lost_folders() + guard.emptied_files()
            guard.lost_turns()
        if not self._mirror.roots and (unknown := self._files.unknown_repos()):
            self._report.warnings.append(
                f"Claude Code has memory of repos that Plainbrain has not been used in ({len(unknown):,}, such as "
                f"{unknown[0]}). To include one, run `brain sync` in it."
            )
        arrived, changed = self._pull(local)
        if self._erase_remains(local):
            connection.save()
            self.run()  # that was a purge too, and must go out before any other change
            return
        if arrived:  # even if no file changed: it may have been edited since the scan
            connection.save()
            if self._report.dry_run:
                local.texts = {key: text for key, text in {**local.texts, **changed}.items() if text is not None}
            else:
                self._files = LocalFiles(self._places)
                local = self._scan()
        self._report.skipped.update(local.skipped)
        self._mirror.roots = {area: self._files.roots(area) for area in {keys.split(key)[0] for key in local.paths}}
        connection.send(self._outgoing(local))
        connection.sweep()
        self._mirror.change = latest
        self._mirror.conceal()
        if self.purged:
            self._mirror.past.clear()  # an index's earlier text lists the note

    def _send_purges(self) -> None:
        self.purged |= purges.mark_local_purges(self._places, self._mirror)
        while items := purges.replacements(self._mirror):
            self._connection.save()
            self._connection.send(items, from_files=False)
            self._purged_keys.update(item.key for item in items if item.is_purge)

    def _scan(self) -> Snapshot:
        local = self._files.scan(self._mirror.bases)
        self._mirror.reveal(local.paths)
        return local

    def _move_to_host(self) -> None:
        """Project memory that arrived before its repo was cloned moves to the folder that the host loads."""
        misplaced = {} if self._report.dry_run else self._files.misplaced()
        arrivals = [Arrival(key, to, Outcome, moved_from=start) for key, (start, to) in misplaced.items()]
        apply(self._writer, arrivals, "Move project memory to the host's folder", self._report)

    def _merge(self, key: str, text: str | None) -> Outcome:
        """The file's text, less what was purged elsewhere, merged with each revision that it has not seen."""
        mirror = self._mirror
        # Only what came through this remote can be what was purged.
        marks = [
            mark
            for mark in purges.new_marks(mirror, key)
            if any(purges.marked(key, base.text, [mark]) for base in mirror.bases.get(key, ()))
        ]
        outcome = Outcome(purges.without(key, text, marks))
        for item in mirror.incoming(key):
            base = mirror.common(item, text)
            outcome.take(key, purges.without(key, base.text, marks) if base else None, item.text)
        return outcome

    def _pull(self, local: Snapshot) -> tuple[bool, dict[str, str | None]]:
        """Returns whether any revision arrived, and the new text of each file that changed."""
        mirror, report, arrivals = self._mirror, self._report, []
        for key in sorted(mirror.held):
            incoming = mirror.incoming(key)
            if not incoming or not self._files.wants(key) or local.blocks(key):
                continue
            if is_sealed(key):  # of a file that this machine does not have
                purges.record(mirror, key, purges.new_marks(mirror, key))
                for item in incoming:
                    mirror.advance(item)
                continue
            try:
                if fault := next(filter(None, (keys.fault_in(key, item.text) for item in incoming)), ""):
                    raise Unreadable(key, fault)
                path = self._files.path(key, local)
                if self._writer.author.kind != "user" and is_always_loaded(self._places, path):
                    raise Unreadable(key, "it is loaded in every session, so it waits for your own `brain sync`")
            except Unreadable as error:
                if any(item.text is not None for item in incoming):
                    report.skipped[key] = error.reason
                continue
            arrivals.append(Arrival(key, path, partial(self._merge, key)))
        changed = apply(self._writer, arrivals, PULL + report.remote, report)
        for arrival in arrivals:
            if arrival.key in changed and is_always_loaded(self._places, arrival.path):
                report.warnings.append(f"{arrival.path} changed, and is loaded in every session.")
            self._erase_traces(arrival)
            for item in mirror.incoming(arrival.key):
                mirror.advance(item, keep_past=self._connection.keeps_past(item))
        return bool(arrivals), changed

    def _erase_traces(self, arrival: Arrival) -> None:
        """Take what was purged elsewhere out of this machine's journal, index and archive."""
        key, marks = arrival.key, purges.new_marks(self._mirror, arrival.key)
        found = {m.key: m for base in self._mirror.bases.get(key, ()) for m in purges.marked(key, base.text, marks)}
        for memory in () if self._report.dry_run else found.values():
            self.purged = True
            if not memory.key:
                self._purged_keys.add(key)
            left = erase_traces(self._writer, self._located(memory, arrival.path))
            self._report.warnings += [f"A memory in {key} was purged on another machine, and is erased here.", *left]
            # That left a tombstone, for other remotes. This one has heard already.
            if len(folders.read_json_lines(tombstones_path(self._places.state))) == self._mirror.purges + 1:
                self._mirror.purges += 1
        purges.record(self._mirror, key, marks)

    def _located(self, memory: Memory, path: str) -> Memory:
        memory = memory.replace(path=path)
        if store := next((s for s in self._places.stores(True, missing=True) if s.holds(path)), None):
            memory.store, memory.file = store.id, relative_path(path, store.root)
        return memory

    def _erase_remains(self, local: Snapshot) -> bool:
        """Erase what the purging machine had not seen: a conflict's copy, an index line. True if a file changed."""
        gone, self._purged_keys, changed = self._purged_keys, set(), False
        for key in () if self._report.dry_run else sorted(gone):
            with suppress(Unreadable):  # it has no place on this machine
                if not os.path.exists(path := self._files.path(key, local)):
                    changed |= erase_remains(self._writer, self._located(Memory(), path))
        return changed

    def _outgoing(self, local: Snapshot) -> list[Item]:
        """A revision of each file that was changed or deleted here, or that the remote has lost."""
        mirror, items = self._mirror, []
        for key in sorted({*local.texts, *mirror.bases}):
            if not self._files.wants(key) or local.blocks(key) or mirror.incoming(key):
                continue
            text, bases, marks = local.texts.get(key), mirror.bases.get(key, []), purges.all_marks(mirror, key)
            if text is None and not is_sealed(key) and not self._files.home(keys.split(key)[0]):
                continue
            held = mirror.held.get(key, {})
            # This has the base's own id if nothing has changed.
            item = Item(key, text, tuple(bases[0].ancestors) if bases else (), marks)
            if len(bases) != 1 or item.id != bases[0].id:
                item = Item(key, text, lineage([*bases, *held.values()]), marks)
            elif item.id in held:
                continue
            path = local.paths.get(key, key)
            vetted = path in self._allow or any(text == base.text for base in bases)
            if text and not vetted and (reason := held_back(key, text, path)):
                self._report.skipped[key] = reason
                continue
            items.append(item)
        return items
