"""One round of sync with a team. Each member publishes their own shared notes, and keeps quoted copies of the rest.

Nothing from a team is written among the user's own files.
"""

from __future__ import annotations

import json
import os
from collections.abc import Collection
from pathlib import Path

from plainbrain.changes.commit import locked
from plainbrain.changes.plan import Plan
from plainbrain.changes.receipt import Receipt
from plainbrain.changes.writer import Writer
from plainbrain.core import folders, state
from plainbrain.core.memory import Memory
from plainbrain.search.search import Search
from plainbrain.sync import keys, purges
from plainbrain.sync.connection import Connection
from plainbrain.sync.contract import Item, RemoteError, is_sealed
from plainbrain.sync.keys import own_key
from plainbrain.sync.local.files import LocalFiles
from plainbrain.sync.local.own_changes import PULL, latest_change
from plainbrain.sync.mirror import lineage
from plainbrain.sync.report import Choices
from plainbrain.sync.team.adopting import adoption_request
from plainbrain.sync.team.notes import copy_ending, copy_path, original, quoted
from plainbrain.sync.team.outgoing import TeamOutgoing


def _erase_copies(writer: Writer, paths: Collection[str]) -> None:
    """Take deleted copies out of the journal and the index too."""
    gone = {os.path.realpath(path) for path in paths}
    listed = [json.dumps(path) for path in {*paths, *gone}]
    with locked(writer.journal):
        writer.journal.erase(lambda text: text in gone or any(path in text for path in listed))
    writer.search.close()
    Search.erase()


class TeamSync:
    def __init__(self, writer: Writer, connection: Connection, choices: Choices) -> None:
        self._writer = writer
        self._connection = connection
        self._choices = choices
        self._context = writer.context
        self._mirror = connection.mirror
        self._report = connection.report
        self._files = LocalFiles(writer.context)
        self.purged = False  # whether a note was taken back

    def run(self) -> None:
        self._connection.read()
        if self._mirror.holds_any(keys.NOTE_AREAS):
            raise RemoteError(self._report.remote, "it holds somebody's personal memory. Give the team an empty one.")
        latest = latest_change(self._writer.journal)
        outgoing = TeamOutgoing(self._writer.journal, self._connection, self._files, self._choices)
        texts = outgoing.texts()
        taken_back = {key for key, text in texts.items() if text is None}
        mine = {*outgoing.marked, *self._mirror.bases} - taken_back
        self._connection.send(self._revisions(texts))
        self._connection.sweep()
        self._mirror.change = latest
        self._mirror.purges = outgoing.purges

        new, withdrawn = self._copies_to_change(mine)
        if new or withdrawn:
            self._change_copies(new, withdrawn)
        self._mirror.conceal()

    def _revisions(self, texts: dict[str, str | None]) -> list[Item]:
        """The revisions that make the remote hold these texts."""
        mirror = self._mirror
        sealed = {key: None for key in mirror.bases if is_sealed(key)}
        items = []
        for key, wanted in sorted({**texts, **sealed}.items()):
            heads = mirror.heads(key)
            bases = mirror.bases.get(key, [])
            if [head.text for head in heads] == [wanted]:
                mirror.bases[key] = []
                mirror.advance(heads[0])
                continue
            unchanged_here = [base.text for base in bases] == [wanted]
            # A change from the member's other machine stands, until the note changes here.
            if unchanged_here and mirror.incoming(key):
                continue
            if unchanged_here and wanted is None and not heads:
                continue
            ancestors = lineage([*bases, *mirror.held.get(key, {}).values()])
            if wanted is None:
                items.append(Item(key, None, ancestors, (purges.new_mark(),)))
                self.purged = True
            else:
                items.append(Item(key, wanted, ancestors))
        return items

    def _copies_to_change(self, mine: set[str]) -> tuple[dict[str, tuple[Item, Memory]], dict[str, str]]:
        """By path: the copies to write, each with its item and note; and the copies to delete, each with its key."""
        remote = self._report.remote
        new = {}
        withdrawn = {}
        for key in self._mirror.held:
            if is_sealed(key):
                for copy in Path(state.TEAM_NOTES.path(self._context)).glob(f"*/{remote}/*{copy_ending(key)}"):
                    withdrawn[str(copy)] = key
            heads = self._mirror.heads(key)
            if not heads or keys.fault_in(own_key(key)):
                continue
            path = copy_path(self._context, remote, key)
            item = max(heads, key=lambda head: (len(head.ancestors), head.id))
            if key in mine or item.text is None:
                self._mirror.copied.pop(path, None)
                if os.path.exists(path):
                    withdrawn[path] = key
            elif self._files.wants(own_key(key)) and self._is_new(path, item):
                memory = original(item)
                if memory:
                    new[path] = item, memory
        return new, withdrawn

    def _change_copies(self, new: dict[str, tuple[Item, Memory]], withdrawn: dict[str, str]) -> None:
        report = self._report

        def pull(plan: Plan) -> Receipt:
            for path in withdrawn:
                plan.delete(path)
            for path, (item, memory) in new.items():
                text = quoted(report.remote, item, memory)
                plan.put(path, text)
                if memory.type == "feedback":
                    plan.proposals.append(adoption_request(path, text, item, memory))
            plan.summary = PULL + report.remote
            return Receipt(action="updated")

        if not report.dry_run:
            folders.private_dir(state.TEAM_NOTES.path(self._context))
            self._withdraw_offers(new)
        report.add(self._writer.run(pull, {}, dry_run=report.dry_run))
        report.pulled += withdrawn.values()
        report.deleted += withdrawn.values()
        for path, (item, _) in new.items():
            report.pulled.append(item.key)
            self._mirror.copied[path] = item.id
        self._connection.save()
        if withdrawn and not report.dry_run:
            _erase_copies(self._writer, withdrawn)
            self.purged = True

    def _withdraw_offers(self, paths: Collection[str]) -> None:
        """An offer to adopt a copy goes before the copy changes, so that it never stands for other text."""
        for proposal in self._writer.inbox.waiting():
            if proposal.action == "adopt_shared" and proposal.args["path"] in paths:
                self._writer.inbox.settle(proposal, rejected=False)

    def _is_new(self, path: str, item: Item) -> bool:
        """A copy that the user has withdrawn stays so, until its author changes the note."""
        return self._mirror.copied.get(path) != item.id or not os.path.exists(path)
