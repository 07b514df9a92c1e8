"""One round of three-way sync with a remote that only the user writes to."""

from __future__ import annotations

import os
from contextlib import suppress
from functools import partial

from plainbrain.changes.authority import is_always_loaded
from plainbrain.changes.writer import Writer
from plainbrain.core import folders
from plainbrain.core.memory import Memory
from plainbrain.core.paths import relative_path
from plainbrain.errors import Unreadable
from plainbrain.sync import keys, purges
from plainbrain.sync.connection import Connection
from plainbrain.sync.contract import Item, RemoteError, is_sealed
from plainbrain.sync.local import private_text
from plainbrain.sync.local.files import LocalFiles, Snapshot
from plainbrain.sync.local.own_changes import OwnChanges, latest_change
from plainbrain.sync.local.secret_scan import held_back
from plainbrain.sync.merging.arrivals import PULL, Arrival, apply
from plainbrain.sync.merging.files import Keeper, Outcome
from plainbrain.sync.mirror import lineage
from plainbrain.sync.personal.deletion_guard import DeletionGuard
from plainbrain.sync.personal.restore_guard import WHAT_NEXT, RestoreGuard
from plainbrain.sync.report import Choices
from plainbrain.upkeep.purge.purging import erase_remains, erase_traces, tombstones_path

HOLDS_PRIVATE = (
    "another machine deleted it, but only this one has its <private> text. Move that text elsewhere, or delete the file"
)


class PersonalSync:
    def __init__(self, writer: Writer, connection: Connection, choices: Choices) -> None:
        self._writer, self._connection, self._choices = writer, connection, choices
        self._context, self._mirror, self._report = writer.context, connection.mirror, connection.report
        self._files = LocalFiles(writer.context)
        self.purged = False  # whether a purge went out or came in
        self._purged_keys: set[str] = set()  # purged notes whose conflict copies and index lines have yet to be erased
        self._private: set[str] = set()  # the files here that hold private text
        # The files to bring back, each with its text here if that is an earlier version and so holds nothing new.
        self._coming_back: dict[str, str | None] = {}

    def run(self) -> None:
        self._connection.read()
        if any(key.startswith(keys.SHARED) and items for key, items in self._mirror.held.items()):
            raise RemoteError(self._report.remote, "a team uses it, and would get all your notes. Add it with --team.")
        latest, local = self._take_in()
        while self._erase_remains(local):  # that is a purge too, and must go out before any other change
            self._connection.save()
            latest, local = self._take_in()
        self._send(local)
        self._mirror.change = latest
        self._mirror.conceal()
        if self.purged:
            self._mirror.past.clear()  # an index's earlier text lists the note

    def _take_in(self) -> tuple[int, Snapshot]:
        """Send purges and pull. Returns the last change in the journal before the pull, and the files after it."""
        self._send_purges()
        self._move_to_host()
        latest = latest_change(self._writer.journal)
        local = self._scan()
        self._guard(local)
        self._name_unknown_repos()
        arrived, changed = self._pull(local)
        if not arrived:
            return latest, local
        self._connection.save()
        if self._report.dry_run:
            for key, text in changed.items():
                local.texts.pop(key, None)
                if text is not None:
                    local.texts[key] = self._travelling(key, text)
            return latest, local
        # Even if no file changed: it may have been edited since the scan.
        self._files = LocalFiles(self._context)
        return latest, self._scan()

    def _guard(self, local: Snapshot) -> None:
        """Decide which changes here are accidents to be mended, and which wait for the user."""
        mirror = self._mirror
        own = OwnChanges(self._writer.journal, mirror.change)
        accidents = DeletionGuard(own, mirror, self._files, local)
        accidents.lost_turns()
        if not self._choices.allow_deletions:
            self._report.warnings += accidents.lost_folders() + accidents.emptied_files()
        for key, text in local.texts.items():
            if not keys.is_episode(key):
                mirror.recognise(key, text)
        restores = RestoreGuard(self._report.remote, own, mirror, self._files, local)
        waiting = {}
        if not self._choices.allow_deletions:
            waiting = restores.waiting()
        if waiting != mirror.waiting:
            mirror.waiting = waiting
            self._connection.save()
        self._coming_back = {}
        if self._choices.bring_back:
            for key in waiting:
                self._coming_back[key] = None
                if key in local.texts and restores.is_earlier(key, local.texts[key]):
                    self._coming_back[key] = local.texts[key]

    def _name_unknown_repos(self) -> None:
        if self._mirror.roots:  # only the first sync does
            return
        unknown = self._files.unknown_repos()
        if unknown:
            self._report.warnings.append(
                f"Claude Code has memory of repos that Plainbrain has not been used in ({len(unknown):,}, such as "
                f"{unknown[0]}). To include one, run `brain sync` in it."
            )

    def _send(self, local: Snapshot) -> None:
        mirror, report = self._mirror, self._report
        report.skipped.update(local.skipped)
        report.waiting = [key for key in self._files.changed(mirror, local) if key in mirror.waiting]
        for key in report.waiting:
            report.skipped[key] = f"{mirror.waiting[key]}. {WHAT_NEXT}"
        areas = {keys.split(key)[0] for key in local.paths}
        mirror.roots = {area: self._files.roots(area) for area in areas}
        mirror.stamps = local.stamps
        self._connection.send(self._outgoing(local))
        self._connection.sweep()

    def _send_purges(self) -> None:
        items = purges.purges_without_base(self._context, self._mirror)
        if items:
            self.purged = True
            self._send_purge(items)
        self.purged |= purges.mark_local_purges(self._context, self._mirror)
        items = purges.replacements(self._mirror)
        while items:
            self._connection.save()
            self._send_purge(items)
            items = purges.replacements(self._mirror)

    def _send_purge(self, items: list[Item]) -> None:
        self._connection.send(items, from_files=False)
        self._purged_keys.update(item.key for item in items if item.is_purge)

    def _base_text(self, key: str) -> str | None:
        return next((base.text for base in self._mirror.bases.get(key, ())), None)

    def _travelling(self, key: str, text: str) -> str:
        return self._files.travelling(key, text, self._base_text(key))

    def _scan(self) -> Snapshot:
        """The files here, as a remote may have them. All that is sent comes from this."""
        local = self._files.scan(self._mirror.bases)
        self._mirror.reveal(local.paths)
        self._private = {key for key, text in local.texts.items() if private_text.hidden(key, text) != text}
        local.texts = {key: self._travelling(key, text) for key, text in local.texts.items()}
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
        outcome = Outcome(text)
        if marks and not purges.is_another_note(key, text, mirror.bases[key]):
            outcome.text = purges.without(key, text, marks)
        if key in self._coming_back:
            outcome.take(key, self._coming_back[key], purges.without(key, self._base_text(key), marks), "theirs")
        # Where the remote checks versions only one machine merges, and what the others have already keeps its name.
        keeper: Keeper = "either"
        if self._connection.remote.checks_versions:
            keeper = "theirs"
        for item in mirror.incoming(key):
            base = mirror.common(item, private_text.hidden_file(key, text))
            common = None
            if base:
                common = purges.without(key, base.text, marks)
            outcome.take(key, common, item.text, keeper)
        return outcome

    def _place_for(self, key: str, incoming: list[Item], local: Snapshot) -> str:
        """Where these revisions land. Raises Unreadable if they may not."""
        for item in incoming:
            fault = keys.fault_in(key, item.text)
            if fault:
                raise Unreadable(key, fault)
        path = self._files.path(key, local)
        if self._writer.author.kind != "user" and is_always_loaded(self._context, path):
            raise Unreadable(key, "it is loaded in every session, so it waits for your own `brain sync`")
        return path

    def _would_lose_private_text(self, key: str, incoming: list[Item], local: Snapshot) -> bool:
        if key not in self._private or not incoming or purges.new_marks(self._mirror, key):
            return False
        unedited = local.texts[key] == private_text.hidden_file(key, self._base_text(key))
        return unedited and all(item.text is None for item in incoming)

    def _pull(self, local: Snapshot) -> tuple[bool, dict[str, str | None]]:
        """Returns whether any revision arrived, and the new text of each file that changed."""
        mirror, report, arrivals = self._mirror, self._report, []
        for key in sorted({*mirror.held, *self._coming_back}):
            incoming = mirror.incoming(key)
            if not (incoming or key in self._coming_back) or not self._files.wants(key) or local.blocks(key):
                continue
            if is_sealed(key):  # of a file that this machine does not have
                purges.record(mirror, key, purges.new_marks(mirror, key))
                for item in incoming:
                    mirror.advance(item)
                continue
            if self._would_lose_private_text(key, incoming, local):
                report.skipped[key] = HOLDS_PRIVATE
                continue
            try:
                arrivals.append(Arrival(key, self._place_for(key, incoming, local), partial(self._merge, key)))
            except Unreadable as error:
                if key in local.texts or any(item.text is not None for item in incoming):
                    report.skipped[key] = error.reason
        done = apply(self._writer, arrivals, PULL + report.remote, report)
        for arrival in arrivals:
            if arrival.key in done.refused:
                continue
            if arrival.key in done.texts and is_always_loaded(self._context, arrival.path):
                report.warnings.append(f"{arrival.path} changed, and is loaded in every session.")
            self._erase_traces(arrival)
            if arrival.key in self._coming_back:
                del mirror.waiting[arrival.key]
            for item in mirror.incoming(arrival.key):
                mirror.advance(item, keep_past=self._connection.keeps_past(item))
        return bool(arrivals), done.texts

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
            if len(folders.read_json_lines(tombstones_path(self._context.state))) == self._mirror.purges + 1:
                self._mirror.purges += 1
        purges.record(self._mirror, key, marks)

    def _located(self, memory: Memory, path: str) -> Memory:
        memory = memory.replace(path=path)
        if store := next((s for s in self._context.stores(True, missing=True) if s.holds(path)), None):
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
            if key in self._report.waiting:
                if len(bases) > 1:
                    continue
                # The remote keeps the synced version, and gets it again if it has lost it.
                text = private_text.hidden_file(key, self._base_text(key))
            held = mirror.held.get(key, {})
            # This has the base's own id if nothing has changed.
            item = Item(key, text, tuple(bases[0].ancestors) if bases else (), marks)
            if len(bases) != 1 or item.id != bases[0].id:
                item = Item(key, text, lineage([*bases, *held.values()]), marks)
            elif item.id in held:
                continue
            path = local.paths.get(key, key)
            sent_before = any(text == private_text.hidden_file(key, base.text) for base in bases)
            vetted = sent_before or path in self._choices.allow
            if text and not vetted and (reason := held_back(key, text, path)):
                self._report.skipped[key] = reason
                continue
            if any(private_text.hidden_file(key, old.text) != old.text for old in held.values()):
                self._report.warnings.append(
                    f"The remote held <private> text of {key}, which is taken out. Its history or backups may keep it."
                )
            items.append(item)
        return items
